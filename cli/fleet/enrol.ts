import { ApiError, ClusterUnreachableError } from "../../shared/cluster/kube-api.ts";
import { type Registered, type Registration, register } from "../../shared/fleet/operate/clusters.ts";
import { identify, whoAmI } from "../../shared/fleet/remediate/identity.ts";
import type { MintEksToken } from "../../shared/formats/eks-identity.ts";
import { KubeClient } from "../../shared/kube/client.ts";
import { connectStored } from "../../shared/kube/credentials/stored-connection.ts";
import { checkStoredKubeconfig } from "../../shared/kube/credentials/stored-kubeconfig.ts";
import type { FleetContext } from "./open-stack.ts";

const TIMEOUT_MS = 15_000;

export interface Enrolment extends Omit<Registration, "credential" | "identity" | "storeName"> {
  kubeconfig: string;
  context?: string | undefined;
  /** Do not contact the cluster, which only the functions may be able to reach. */
  offline?: boolean | undefined;
}

const mintEksToken: MintEksToken = async (identity) =>
  (await import("../../shared/aws/eks-token.ts")).mintEksToken(identity);

/** Checks a kubeconfig, asks the cluster which it is, and registers or refreshes it. */
export async function enrolCluster(fleet: FleetContext, enrolment: Enrolment): Promise<Registered> {
  const { kubeconfig, context, offline, ...registration } = enrolment;
  const credential = checkStoredKubeconfig(kubeconfig, context);
  const identity = offline ? undefined : await identityOf(registration.name, credential.kubeconfig);
  return register(fleet, { ...registration, credential, identity, storeName: fleet.deployment.kubeconfigStore });
}

async function identityOf(name: string, kubeconfig: string): Promise<Registration["identity"]> {
  const connection = await connectStored({ load: async () => kubeconfig, mintEksToken });
  const api = new KubeClient(connection, { timeoutMs: TIMEOUT_MS });
  try {
    return { uid: await identify(api, undefined), ownUser: await whoAmI(api) };
  } catch (cause) {
    if (!(cause instanceof ClusterUnreachableError || cause instanceof ApiError)) throw cause;
    throw new Error(`cannot identify ${name}: ${cause.message}; --offline registers it without asking`, { cause });
  } finally {
    connection.close();
  }
}
