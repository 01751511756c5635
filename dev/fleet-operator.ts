// What `fieldwarden fleet` does, in this process: for set-ups that would otherwise start it thousands of times.
import { DynamoTable } from "../shared/aws/dynamo-table.ts";
import { openKubeconfigStore } from "../shared/aws/kubeconfig-store.ts";
import { S3Blobs } from "../shared/aws/s3-blobs.ts";
import { SqsQueue, workQueue } from "../shared/aws/sqs-queue.ts";
import type { KubeObject } from "../shared/fields/object.ts";
import { type Deployment, OUTPUTS } from "../shared/fleet/model/deployment.ts";
import { fleetPolicySchema } from "../shared/fleet/model/fleet-policy.ts";
import type { Labels } from "../shared/fleet/model/names.ts";
import type { Notification } from "../shared/fleet/model/notification.ts";
import { type Registrar, register } from "../shared/fleet/operate/clusters.ts";
import { setPolicy } from "../shared/fleet/operate/policy.ts";
import type { FleetWithBlobs } from "../shared/fleet/ports.ts";
import { publish } from "../shared/fleet/store/releases.ts";
import { Store } from "../shared/fleet/store/store.ts";
import { checkStoredKubeconfig } from "../shared/kube/credentials/stored-kubeconfig.ts";
import { Actors, APPLIER } from "./actors.ts";
import type { LocalStack } from "./local-stack/stack.ts";

export interface FleetOperator extends Registrar, FleetWithBlobs {
  output(name: keyof Deployment): string;
  /** Takes effect at once, on every cluster. */
  setPolicy(policy: object): Promise<void>;
  /**
   * Does not contact the cluster. Resolves to the webhook token, if the cluster is new. `uid` is pinned without being
   * taken, so that one API server can stand for many clusters.
   */
  register(name: string, kubeconfig: string, uid: string, labels?: Labels): Promise<string | undefined>;
  publish(module: string, version: string, objects: KubeObject[]): Promise<void>;
  notify(notification: Omit<Notification, "version">): Promise<void>;
}

export async function uidOf(access: ConstructorParameters<typeof Actors>[0]): Promise<string> {
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "kube-system" } };
  return String((await new Actors(access, "default").get(namespace))?.metadata.uid);
}

/** Its calls are neither recorded nor hooked. */
export async function operatorOf(stack: LocalStack): Promise<FleetOperator> {
  const { clientConfig: config } = stack;
  const output = (name: keyof Deployment): string => String(stack.outputs[OUTPUTS[name]]);
  const table = new DynamoTable(output("table"), config);
  const notifications = new SqsQueue(output("notificationQueueUrl"), config);
  const operator: FleetOperator = {
    store: new Store(table),
    blobs: new S3Blobs(output("bucket"), config),
    work: workQueue(new SqsQueue(output("workQueueUrl"), config)),
    kubeconfigs: await openKubeconfigStore(output("kubeconfigStore"), table, config),
    now: () => stack.now().toISOString(),
    log() {},
    count() {},
    output,
    async setPolicy(policy) {
      await setPolicy(operator, () => fleetPolicySchema.parse(policy), { atOnce: true });
    },
    async register(name, kubeconfig, uid, labels) {
      const { token } = await register(operator, { name, labels, credential: checkStoredKubeconfig(kubeconfig) });
      await operator.store.clusters.update({ name }, (cluster) => ({ uid, ...cluster }));
      return token;
    },
    async publish(module, version, objects) {
      await publish(operator, { module, version, applier: APPLIER }, objects);
    },
    notify: (notification) =>
      notifications.send([{ body: JSON.stringify({ version: 1, at: operator.now(), ...notification }) }]),
  };
  return operator;
}
