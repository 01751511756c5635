import { DynamoTable } from "../../shared/aws/dynamo-table.ts";
import { type FoundDeployment, findDeployment } from "../../shared/aws/find-deployment.ts";
import { openKubeconfigStore } from "../../shared/aws/kubeconfig-store.ts";
import { S3Blobs } from "../../shared/aws/s3-blobs.ts";
import { SqsQueue, workQueue } from "../../shared/aws/sqs-queue.ts";
import type { FleetWithBlobs, KubeconfigStore } from "../../shared/fleet/ports.ts";
import { Store } from "../../shared/fleet/store/store.ts";

export type QueueName = "work" | "notifications";

export interface FleetContext extends FleetWithBlobs {
  stack: string;
  deployment: FoundDeployment;
  kubeconfigs: KubeconfigStore;
  queues: Record<QueueName, { source: SqsQueue; deadLetters: SqsQueue }>;
  /** The ARN of whoever runs the command. */
  caller(): Promise<string>;
}

export async function openStack(stack: string): Promise<FleetContext> {
  // On Node 20 the SDK warns that its later versions will not run, and the one here is bundled.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const deployment = await findDeployment(stack);
  const table = new DynamoTable(deployment.table);
  const queues: FleetContext["queues"] = {
    work: { source: new SqsQueue(deployment.workQueueUrl), deadLetters: new SqsQueue(deployment.workDeadLettersUrl) },
    notifications: {
      source: new SqsQueue(deployment.notificationQueueUrl),
      deadLetters: new SqsQueue(deployment.notificationDeadLettersUrl),
    },
  };
  return {
    stack,
    deployment,
    queues,
    store: new Store(table),
    blobs: new S3Blobs(deployment.bucket),
    work: workQueue(queues.work.source),
    kubeconfigs: await openKubeconfigStore(deployment.kubeconfigStore, table),
    caller: async () => (await import("../../shared/aws/caller.ts")).callerArn(),
    now: () => new Date().toISOString(),
    // A command says what it did on standard output, and publishes no metrics.
    log() {},
    count() {},
  };
}
