// Who may do what. The local stack refuses any call that these statements do not allow.
import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { FunctionName } from "../../shared/fleet/deployment.ts";
import type { Queues } from "../service/queues.ts";
import type { Statements } from "./statements.ts";

export type Permissions = Record<FunctionName | "operator" | "viewer", PolicyStatement[]>;

const CONSUME = ["ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes"];

export function permissionsOf(may: Statements, queues: Queues): Permissions {
  const { work, workDeadLetters, notifications, notificationDeadLetters } = queues;

  const intake = [
    ...may.useItems(["GetItem"]),
    ...may.useObjects(["PutObject"], "archive"),
    ...may.useQueues(["SendMessage"], work),
  ];
  const viewer = [
    ...may.findStack(),
    ...may.useItems(["GetItem", "Query"]),
    ...may.useQueues(["GetQueueAttributes"], work, workDeadLetters, notifications, notificationDeadLetters),
  ];

  return {
    "audit-webhook": intake,
    "cloudwatch-logs": intake,
    notify: [
      ...may.useItems(["GetItem", "Query", "PutItem"]),
      ...may.useObjects(["PutObject"], "manifests"),
      ...may.useQueues(CONSUME, notifications),
      ...may.useQueues(["SendMessage"], work, notificationDeadLetters),
      ...may.fetchManifests(),
    ],
    remediate: [
      ...may.useItems(["GetItem", "Query", "PutItem", "UpdateItem", "DeleteItem"]),
      ...may.useObjects(["GetObject"], "manifests"),
      ...may.useObjects(["GetObject", "PutObject"], "journal"),
      ...may.useQueues(CONSUME, work),
      ...may.useQueues(["SendMessage"], workDeadLetters),
      ...may.readKubeconfigs(),
      ...may.assumeClusterRoles(),
    ],
    schedule: [...may.useItems(["GetItem", "Query", "PutItem", "DeleteItem"]), ...may.useQueues(["SendMessage"], work)],
    viewer,
    operator: [
      ...viewer,
      ...may.useItems(["PutItem", "DeleteItem"]),
      ...may.useObjects(["GetObject", "PutObject"], "manifests"),
      ...may.useObjects(["GetObject"], "archive"),
      ...may.useQueues(["SendMessage"], work, notifications),
      ...may.useQueues(CONSUME, workDeadLetters, notificationDeadLetters),
      ...may.writeKubeconfigs(),
    ],
  };
}
