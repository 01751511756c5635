// Who may do what. The local stack refuses any call that these statements do not allow.
import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { FunctionName } from "../../shared/fleet/model/deployment.ts";
import type { Queues } from "../service/queues.ts";
import type { Partition, Statements } from "./statements.ts";

export type Permissions = Record<FunctionName | "operator" | "viewer", PolicyStatement[]>;

const READ = ["GetItem", "Query"];
const WRITE = ["PutItem", "DeleteItem"];
/** Everything in the table but kubeconfigs. */
const RECORDS: Partition[] = ["settings", "cluster", "state", "source", "module", "rollout", "broadcast", "budget"];
const CONSUME = ["ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes"];

export function permissionsOf(may: Statements, queues: Queues, topics: ITopic[], renderer?: IFunction): Permissions {
  const { work, workDeadLetters, notifications, notificationDeadLetters, lostAuditEvents } = queues;

  const intake = [
    ...may.useItems(["GetItem"], ["settings", "cluster", "state", "source", "module"]),
    ...may.useObjects(["PutObject"], "archive"),
    ...may.useQueues(["SendMessage"], work),
  ];
  const viewer = [
    ...may.findStack(),
    ...may.useItems(["Query"], ["decision"]),
    ...may.useItems(READ, RECORDS),
    ...may.useQueues(["GetQueueAttributes"], work, workDeadLetters, notifications, notificationDeadLetters),
  ];

  return {
    "audit-webhook": intake,
    "cloudwatch-logs": intake,
    notify: [
      ...may.useItems(READ, RECORDS),
      ...may.useItems(["PutItem"], ["state", "module", "rollout", "broadcast"]),
      ...may.useObjects(["PutObject"], "manifests"),
      ...may.useQueues(CONSUME, notifications),
      ...may.useQueues(["SendMessage"], work, notificationDeadLetters),
      ...may.fetchManifests(),
    ],
    remediate: [
      ...may.useItems(READ, RECORDS),
      ...may.useItems(WRITE, ["cluster", "state", "rollout"]),
      ...may.useItems(["UpdateItem"], ["budget"]),
      ...may.useObjects(["GetObject"], "manifests"),
      ...may.useObjects(["GetObject", "PutObject"], "journal"),
      ...may.useObjects(["GetObject", "PutObject"], "preflight"),
      ...may.useItems(["PutItem"], ["preflight"]),
      ...may.useQueues(CONSUME, work),
      ...may.useQueues(["SendMessage"], workDeadLetters),
      ...may.readKubeconfigs(),
      ...may.assumeClusterRoles(),
      ...may.invoke(renderer),
    ],
    schedule: [
      ...may.useItems(READ, RECORDS),
      ...may.useItems(WRITE, ["state", "rollout", "broadcast"]),
      ...may.useQueues(["SendMessage"], work),
      ...may.publishTo(topics),
    ],
    viewer,
    operator: [
      ...viewer,
      ...may.useItems(["PutItem"], ["decision"]),
      ...may.useItems(WRITE, ["settings", "cluster", "state", "source", "module", "rollout", "broadcast"]),
      ...may.useObjects(["GetObject", "PutObject"], "manifests"),
      ...may.useObjects(["GetObject"], "archive"),
      ...may.useObjects(["GetObject", "PutObject"], "preflight"),
      ...may.useItems(["Query"], ["preflight"]),
      ...may.useQueues(["SendMessage"], work, notifications),
      ...may.useQueues(CONSUME, workDeadLetters, notificationDeadLetters),
      ...may.useQueues(["GetQueueUrl", "PurgeQueue"], workDeadLetters, notificationDeadLetters, lostAuditEvents),
      ...may.writeKubeconfigs(),
    ],
  };
}
