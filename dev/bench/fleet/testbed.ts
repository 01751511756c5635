// The local stack, with a module published and as many clusters as a benchmark adds.
import { randomUUID } from "node:crypto";
import { WEBHOOK_PATH } from "../../../shared/fleet/model/deployment.ts";
import { kubeconfigOf } from "../../../shared/kube/credentials/kubeconfig.ts";
import { Actors } from "../../actors.ts";
import { type ControlPlaneOptions, startControlPlane } from "../../control-plane.ts";
import { startDynalite } from "../../dynalite.ts";
import { type FleetOperator, operatorOf, uidOf } from "../../fleet-operator.ts";
import { type LocalStack, type LocalStackOptions, startLocalStack } from "../../local-stack/stack.ts";
import { MODULE } from "./sample-module.ts";
import { startVirtualClusters, type VirtualClusters } from "./virtual-clusters.ts";

/** No wave, budget or restart slot holds a benchmark's repairs back. The gate still asks for each. */
export const POLICY = {
  mode: "enforce",
  outsideModules: false,
  rollout: { waves: [] },
  budgets: { restartsPerHour: 1_000_000 },
  checks: { restartSeconds: 0 },
};

export type TestbedOptions = LocalStackOptions & Pick<ControlPlaneOptions, "auditPolicy">;

export interface BenchCluster {
  name: string;
  actors: Actors;
  /** Stores a new credential, so that no function has this cluster's connection cached. */
  rotate(): Promise<unknown>;
  token: string;
  postAudit(body: string): Promise<void>;
}

export interface Testbed {
  stack: LocalStack;
  operator: FleetOperator;
  servers: VirtualClusters[];
  addCluster(name: string): Promise<BenchCluster>;
  /** Tells of version 2, on these clusters or on all. */
  notifyApplied(clusters?: string[]): Promise<void>;
}

export async function withTestbed<Result>(
  { auditPolicy, ...options }: TestbedOptions,
  work: (testbed: Testbed) => Promise<Result>,
): Promise<Result> {
  const dynalite = await startDynalite();
  const [stack, server] = await Promise.all([
    startLocalStack({ ...options, dynamodbUrl: dynalite.url }),
    startControlPlane({ auditPolicy }).then(startVirtualClusters),
  ]);
  try {
    const operator = await operatorOf(stack);
    await operator.setPolicy(POLICY);
    return await work(testbedOf(stack, operator, server));
  } finally {
    await stack.stop();
    server.stop();
    await Promise.all([dynalite.stop(), server.plane.stop()]);
  }
}

function testbedOf(stack: LocalStack, operator: FleetOperator, server: VirtualClusters): Testbed {
  return {
    stack,
    operator,
    servers: [server],

    async addCluster(name) {
      const { plane, url } = server;
      const cluster = { server: url, "certificate-authority-data": btoa(plane.certificate) };
      const register = async (): Promise<string | undefined> => {
        const kubeconfig = kubeconfigOf({ cluster, user: { token: `${name}.${randomUUID()}` } });
        return operator.register(name, JSON.stringify(kubeconfig), await uidOf(plane));
      };
      const token = String(await register());
      const postAudit = async (body: string): Promise<void> => {
        const { status, text } = await stack.post(WEBHOOK_PATH, {
          body,
          headers: { authorization: `Bearer ${token}` },
        });
        if (status !== 200) throw new Error(`the webhook answered ${status}: ${text}`);
      };
      return { name, actors: await Actors.inNewNamespace(plane, name), rotate: register, token, postAudit };
    },

    notifyApplied: (clusters) =>
      operator.notify({
        module: MODULE,
        moduleVersion: "2",
        phase: "applied",
        ...(clusters ? { clusters } : { selector: {} }),
      }),
  };
}
