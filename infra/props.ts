import type { Duration } from "aws-cdk-lib";
import type { ICertificate } from "aws-cdk-lib/aws-certificatemanager";
import type { ISecurityGroup, IVpc, SubnetSelection } from "aws-cdk-lib/aws-ec2";
import type { EventPattern, IEventBus } from "aws-cdk-lib/aws-events";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { ILogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { ITopic } from "aws-cdk-lib/aws-sns";

export interface FieldwardenProps {
  /**
   * Names the fleet in metrics, queues and secrets: up to 50 letters, digits and hyphens.
   * Changing it later replaces the queues, and their messages are lost. With Secrets Manager as the store, the
   * clusters must then be imported again.
   * @default the stack's name
   */
  readonly fleetName?: string;

  /**
   * Where the two functions run that dial out: `remediate` to clusters, `notify` to registries.
   * @default outside any VPC, so they reach public addresses only
   */
  readonly network?: Network;

  /**
   * Encrypts the table and the bucket, and seals kubeconfigs in the table store.
   * @default a new key, rotated yearly and retained
   */
  readonly encryptionKey?: IKey;

  /**
   * The keys that `encryptionKey` has replaced. What they encrypted stays under them: manifests, before-images and
   * sealed kubeconfigs. They are used only to decrypt.
   */
  readonly earlierEncryptionKeys?: readonly IKey[];

  /**
   * Whether DynamoDB refuses to delete the table. It refuses CloudFormation too, so turn this off for the first
   * deployment: if that fails, its rollback then leaves nothing behind.
   * @default true
   */
  readonly deletionProtection?: boolean;

  /**
   * `secrets-manager` keeps one secret for each cluster. `table` seals each kubeconfig with the key, and has no
   * monthly price for each cluster.
   * @default the table, unless an earlier version has registered clusters in Secrets Manager
   */
  readonly kubeconfigStore?: "secrets-manager" | "table";

  /**
   * The roles that stored EKS kubeconfigs may name. `*` may stand for an account or for part of a name.
   * @default none: EKS tokens are minted with the role of `remediate`
   */
  readonly assumableRoleArns?: readonly string[];

  /** EKS control-plane log groups (`/aws/eks/CLUSTER/cluster`) of this account and region to subscribe to. */
  readonly eksLogGroups?: readonly ILogGroup[];

  /** @default API Gateway's own endpoint, with tokens only */
  readonly webhookDomain?: WebhookDomain;

  /**
   * Above this rate the webhook answers 429, and API servers try again.
   * @default 1000
   */
  readonly webhookRequestsPerSecond?: number;

  /**
   * The registries and hosts from which manifests may be fetched: `host`, `host:port` or `*.example.com`.
   * List the hosts of a registry's token service and of its redirects too. A private ECR registry needs only its own
   * host, and is read with the role of `notify`.
   * @default none
   */
  readonly allowedHosts?: readonly string[];

  /** The buckets from which manifests may be fetched. Import one that has a key of its own with that key. */
  readonly manifestBuckets?: readonly IBucket[];

  /** Registry credentials, as a Docker `config.json`. */
  readonly registrySecret?: ISecret;

  /** SNS topics whose messages are notifications. For one in another region, SNS keeps no dead letters. */
  readonly notificationTopics?: readonly ITopic[];

  /** EventBridge events whose detail is a notification. */
  readonly notificationEvents?: readonly NotificationEvents[];

  /**
   * How many clusters are worked on at once, from 2 to 1,000.
   * @default 200
   */
  readonly concurrency?: number;

  readonly retention?: Retention;

  /**
   * Hears each alarm, and its end.
   * @default a new topic
   */
  readonly alarmTopic?: ITopic;

  /**
   * Posts what needs a person, and the alarms, to this channel. Authorise the workspace once, in the console of
   * Amazon Q Developer in chat applications.
   */
  readonly slack?: SlackChannel;

  /**
   * Where your team reads the runbook. Each alarm links to its entry there.
   * @default "docs/runbook.md", which the package holds
   */
  readonly runbookUrl?: string;
}

export interface SlackChannel {
  readonly workspaceId: string;
  readonly channelId: string;
}

export interface Network {
  readonly vpc: IVpc;
  /** @default the private subnets */
  readonly subnets?: SubnetSelection;
  /** @default a new group for each function, which allows all outbound traffic */
  readonly securityGroups?: readonly ISecurityGroup[];
}

export interface WebhookDomain {
  readonly domainName: string;
  /** An ACM certificate for the name, in the stack's region. */
  readonly certificate: ICertificate;
  /** A PEM bundle of the authorities that sign client certificates. With it, the domain requires one. */
  readonly trustStore?: { readonly bucket: IBucket; readonly key: string; readonly version?: string };
  /** Proves that the domain is yours. Needed with a trust store if `certificate` is imported or private. */
  readonly ownershipCertificate?: ICertificate;
  /**
   * Keeps API Gateway's own endpoint open beside the domain, for clusters that have a token and no certificate.
   * @default false
   */
  readonly keepDefaultEndpoint?: boolean;
}

export interface NotificationEvents {
  readonly pattern: EventPattern;
  /** @default the account's default bus */
  readonly eventBus?: IEventBus;
}

export interface Retention {
  /**
   * How far back a replay can go, in whole days.
   * @default 30 days
   */
  readonly archive?: Duration;
  /**
   * How long a repair can be undone, in whole days.
   * @default 90 days
   */
  readonly journal?: Duration;
  /** @default one month */
  readonly logs?: RetentionDays;
}
