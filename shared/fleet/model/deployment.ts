// What the code and the infrastructure must agree on.

/** Each is `functions/<name>.ts`, which exports `handler`. So is `render`, which has none of what these share. */
export const FUNCTIONS = ["audit-webhook", "cloudwatch-logs", "notify", "remediate", "schedule"] as const;
export type FunctionName = (typeof FUNCTIONS)[number];

export const DEFAULT_STACK_NAME = "Fieldwarden";

/** The variable that carries each value to the functions. On the command line, it overrides the stack's output. */
export const ENVIRONMENT = {
  /** Names this deployment in metrics. */
  fleetName: "FIELDWARDEN_FLEET_NAME",
  table: "FIELDWARDEN_TABLE",
  bucket: "FIELDWARDEN_BUCKET",
  workQueueUrl: "FIELDWARDEN_WORK_QUEUE_URL",
  workDeadLettersUrl: "FIELDWARDEN_WORK_DEAD_LETTERS_URL",
  notificationQueueUrl: "FIELDWARDEN_NOTIFICATION_QUEUE_URL",
  notificationDeadLettersUrl: "FIELDWARDEN_NOTIFICATION_DEAD_LETTERS_URL",
  eventTopicArn: "FIELDWARDEN_EVENT_TOPIC_ARN",
  chatTopicArn: "FIELDWARDEN_CHAT_TOPIC_ARN",
  /** The whole URL, with `WEBHOOK_PATH`. */
  webhookUrl: "FIELDWARDEN_WEBHOOK_URL",
  /** See `kubeconfigStoreSetting`. */
  kubeconfigStore: "FIELDWARDEN_KUBECONFIG_STORE",
  /** How many days journal entries stay in the table. Their images must stay in the bucket as long. */
  journalDays: "FIELDWARDEN_JOURNAL_DAYS",
  /** Comma-separated hosts from which manifests may be fetched. */
  allowedHosts: "FIELDWARDEN_ALLOWED_HOSTS",
  /** Comma-separated buckets from which manifests may be fetched. */
  allowedBuckets: "FIELDWARDEN_ALLOWED_BUCKETS",
  /** Optional: a secret that holds registry credentials as a Docker `config.json`. */
  registrySecret: "FIELDWARDEN_REGISTRY_SECRET",
  /** Optional: the function that runs Helm. */
  renderFunction: "FIELDWARDEN_RENDER_FUNCTION",
  /** For that function alone: where Helm is. */
  helm: "FIELDWARDEN_HELM",
} as const;
export type Variable = keyof typeof ENVIRONMENT;

/** The stack's outputs. A construct may put a prefix before these names, and a hash after them. */
export const OUTPUTS = {
  table: "FieldwardenTable",
  bucket: "FieldwardenBucket",
  workQueueUrl: "FieldwardenWorkQueueUrl",
  workDeadLettersUrl: "FieldwardenWorkDeadLettersUrl",
  notificationQueueUrl: "FieldwardenNotificationQueueUrl",
  notificationDeadLettersUrl: "FieldwardenNotificationDeadLettersUrl",
  webhookUrl: "FieldwardenWebhookUrl",
  kubeconfigStore: "FieldwardenKubeconfigStore",
} as const satisfies Partial<Record<Variable, string>>;
/** Only a stack that can render charts has it. */
export const RENDER_OUTPUT = "FieldwardenRenderFunction";
export type Deployment = Record<keyof typeof OUTPUTS, string>;

/** Keys are strings, but for `dueAt`. Both indexes are global and sparse, and project every attribute. */
export const TABLE = {
  partitionKey: "pk",
  sortKey: "sk",
  timeToLive: "expiresAt",
  dueIndex: { name: "due", partitionKey: "dueShard", sortKey: "dueAt" },
  listIndex: { name: "list", partitionKey: "listKey", sortKey: "listSort" },
} as const;

/** How partition keys begin, by kind of item, so that a role can be limited to some. */
export const PARTITIONS = {
  settings: "settings#",
  /** A cluster's registration. */
  cluster: "cluster#",
  /** What is known of one cluster: its checks, findings, journal and status in rollouts. */
  state: "state#",
  /** Which cluster a log group or a client certificate stands for. */
  source: "source#",
  module: "module#",
  rollout: "rollout#",
  broadcast: "broadcast#",
  budget: "budget#",
  /** Who decided what. */
  decision: "decision#",
  /** The clusters' verdicts in one pre-flight. They expire. */
  preflight: "preflight#",
  /** Sealed kubeconfigs. They are in no index. */
  kubeconfig: "kubeconfig#",
} as const;

export const BUCKET_PREFIXES = {
  /** Kept audit events, without field values. */
  archive: "archive/",
  /** Published manifests. They may hold Secrets, and must never expire. */
  manifests: "manifests/",
  /** Objects before and after each write. They may hold Secrets. */
  journal: "journal/",
  /** What a pre-flight asks, which may hold Secrets, and the clusters' answers. */
  preflight: "preflight/",
} as const;

/** How long a pre-flight's manifest and answers are kept. */
export const PREFLIGHT_DAYS = 1;

export const DEFAULT_JOURNAL_DAYS = 90;

/** A cluster's secret is named by this prefix and the cluster's name. */
export function kubeconfigSecretPrefix(fleetName: string): string {
  return `fieldwarden/${fleetName}/kubeconfig/`;
}

/** The key of the KMS encryption context under which the table store seals a kubeconfig. */
export const KUBECONFIG_CONTEXT_KEY = "fieldwarden:cluster";

export function kubeconfigStoreSetting(
  store: "secrets-manager" | "table" | undefined,
  { secretPrefix, keyArn }: { secretPrefix: string; keyArn: string },
): string {
  if (!store) return `auto:${secretPrefix} ${keyArn}`;
  return `${store}:${store === "table" ? keyArn : secretPrefix}`;
}

/** POST, in payload format 2.0. The credential alone says which cluster is calling. */
export const WEBHOOK_PATH = "/audit";
/** Where a deployer says that a release has changed. It takes the same credentials. */
export const RELEASE_WEBHOOK_PATH = "/deployed";

/** Of both queues' redrive policies. A consumer's last attempt files the dead letter itself, with the reason. */
export const MAX_RECEIVE_COUNT = 5;

export const METRIC_NAMESPACE = "Fieldwarden";
/** The only dimension. Its value is the fleet's name. */
export const METRIC_DIMENSION = "service";

/** How many there are now, as the scheduler reports it from time to time. Take the maximum. */
export const GAUGES = [
  "HaltedRollouts",
  "FindingsPlanned",
  "FindingsHeld",
  "FindingsReported",
  "FindingsBlocked",
  "FindingsFailed",
] as const;

/** All are counts. Sum those that are not gauges. */
export const METRICS = [
  "EventsReceived",
  "EventsKept",
  "EventsMalformed",
  "RequestsRefused",
  "Notifications",
  "Passes",
  "Repairs",
  "RepairsHeld",
  "RepairsFailed",
  "RepairsUndone",
  "Regressions",
  "ClustersUnreachable",
  "DeadLetters",
  "SchedulerRuns",
  "ChecksQueued",
  "OverdueChecks",
  ...GAUGES,
] as const;
export type Metric = (typeof METRICS)[number];
