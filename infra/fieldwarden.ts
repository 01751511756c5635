import { CfnOutput, Stack } from "aws-cdk-lib";
import type { IDomainName } from "aws-cdk-lib/aws-apigatewayv2";
import type { Dashboard, IAlarm } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { type IManagedPolicy, type IRole, ManagedPolicy, type PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { distinct } from "../shared/basics/collections.ts";
import {
  DEFAULT_JOURNAL_DAYS,
  type Deployment,
  kubeconfigSecretPrefix,
  kubeconfigStoreSetting,
  OUTPUTS,
  RENDER_OUTPUT,
} from "../shared/fleet/model/deployment.ts";
import { ecrRegistryAt } from "../shared/registry/ecr-host.ts";
import { permissionsOf } from "./access/permissions.ts";
import { Statements } from "./access/statements.ts";
import { acknowledge, acknowledgeRedundantDependencies } from "./acknowledge.ts";
import { problemsOf } from "./check-props.ts";
import { Alarms } from "./monitoring/alarms.ts";
import { postToSlack } from "./monitoring/chat.ts";
import { createDashboard } from "./monitoring/dashboard.ts";
import { ADMINISTRATOR_OUTPUTS } from "./outputs.ts";
import type { FieldwardenProps } from "./props.ts";
import { Queues } from "./service/queues.ts";
import { createRenderer } from "./service/renderer.ts";
import { Service } from "./service/service.ts";
import { State } from "./state/state.ts";

const DEFAULT_ARCHIVE_DAYS = 30;

/**
 * Finds and repairs field-ownership faults across a fleet of Kubernetes clusters. It only observes until
 * `fieldwarden fleet enforce`. A stack holds one, because the command line finds it by the stack's name.
 */
export class Fieldwarden extends Construct {
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly encryptionKey: IKey;
  /** Let your release pipeline send to this. */
  readonly notificationQueue: IQueue;
  readonly webhookUrl: string;
  /** With `webhookDomain`: the target for your DNS record. */
  readonly webhookDomainName?: IDomainName;
  /** The identity that EKS clusters and their roles must trust. */
  readonly remediateRole: IRole;
  /** Any EKS log group of the account may be subscribed to this. */
  readonly eksLogsFunction: IFunction;
  /** Allows every `fieldwarden fleet` command. */
  readonly operatorPolicy: IManagedPolicy;
  /** Allows the commands that show status, findings, journals, rollouts and policy, and the report. */
  readonly viewerPolicy: IManagedPolicy;
  /** Tells of what needs a person, such as a halted rollout or a repair that waits for approval, as JSON. */
  readonly eventTopic: ITopic;
  /** The same events as chat messages, for Amazon Q Developer in chat applications. */
  readonly chatTopic: ITopic;
  readonly alarmTopic: ITopic;
  readonly alarms: readonly IAlarm[];
  readonly dashboard: Dashboard;

  constructor(scope: Construct, id: string, props: FieldwardenProps = {}) {
    super(scope, id);
    const fleetName = props.fleetName ?? Stack.of(this).stackName;
    this.#check({ ...props, fleetName });

    const archiveDays = props.retention?.archive?.toDays() ?? DEFAULT_ARCHIVE_DAYS;
    const journalDays = props.retention?.journal?.toDays() ?? DEFAULT_JOURNAL_DAYS;
    const { encryptionKey, deletionProtection = true } = props;
    const state = new State(this, "State", { encryptionKey, deletionProtection, archiveDays, journalDays });
    const queues = new Queues(this, "Queues", fleetName);
    this.eventTopic = new Topic(this, "Events", { masterKey: state.key, enforceSSL: true });
    this.chatTopic = new Topic(this, "Chat", { masterKey: state.key, enforceSSL: true });
    const renderer = createRenderer(this);
    const permissions = permissionsOf(
      new Statements(state, fleetName, props),
      queues,
      [this.eventTopic, this.chatTopic],
      renderer,
    );
    const addresses = addressesOf(state, queues, fleetName, props);
    const values = {
      ...addresses,
      fleetName,
      eventTopicArn: this.eventTopic.topicArn,
      chatTopicArn: this.chatTopic.topicArn,
      renderFunction: renderer?.functionName,
      journalDays: String(journalDays),
      allowedHosts: withEcrBlobHosts(props.allowedHosts ?? []).join(","),
      allowedBuckets: (props.manifestBuckets ?? []).map(({ bucketName }) => bucketName).join(","),
      registrySecret: props.registrySecret?.secretFullArn ?? props.registrySecret?.secretName,
    };
    const service = new Service(this, "Service", { given: props, queues, permissions, values });
    const watched = { fleetName, queues, service };
    const runbookUrl = props.runbookUrl ?? "docs/runbook.md";
    const alarms = new Alarms(this, "Alarms", { ...watched, topic: props.alarmTopic, runbookUrl });
    if (props.slack) postToSlack(this, fleetName, props.slack, [this.chatTopic, alarms.topic]);

    this.table = state.table;
    this.bucket = state.bucket;
    this.encryptionKey = state.key;
    this.notificationQueue = queues.notifications;
    this.webhookUrl = service.webhook.url;
    this.webhookDomainName = service.webhook.domainName;
    this.remediateRole = service.functions.remediate.role;
    this.eksLogsFunction = service.functions["cloudwatch-logs"].handler;
    this.operatorPolicy = this.#createPolicy("Operator", permissions.operator);
    this.viewerPolicy = this.#createPolicy("Viewer", permissions.viewer);
    this.alarmTopic = alarms.topic;
    this.alarms = alarms.all;
    this.dashboard = createDashboard(this, watched, alarms.names);
    acknowledgeRedundantDependencies(this);

    this.#output(OUTPUTS, { ...addresses, webhookUrl: this.webhookUrl });
    if (renderer) this.#output({ name: RENDER_OUTPUT }, { name: renderer.functionName });
    this.#output(ADMINISTRATOR_OUTPUTS, {
      operatorPolicy: this.operatorPolicy.managedPolicyArn,
      viewerPolicy: this.viewerPolicy.managedPolicyArn,
      remediateRole: this.remediateRole.roleArn,
      eksLogsFunction: this.eksLogsFunction.functionArn,
      alarmTopic: this.alarmTopic.topicArn,
      eventTopic: this.eventTopic.topicArn,
      chatTopic: this.chatTopic.topicArn,
      encryptionKey: this.encryptionKey.keyArn,
    });
  }

  #check(props: FieldwardenProps): void {
    const stack = Stack.of(this);
    const problems = problemsOf(props, stack.region);
    const other = stack.node
      .findAll()
      .find((each) => each instanceof Fieldwarden && each !== this && Stack.of(each) === stack);
    if (other) problems.push(`the stack already has ${other.node.path}; give each fleet a stack of its own`);
    if (problems.length > 0) throw new Error(`${this.node.path}: ${problems.join("; ")}`);
  }

  #createPolicy(person: string, statements: PolicyStatement[]): ManagedPolicy {
    const policy = new ManagedPolicy(this, `${person}Policy`, { description: `fieldwarden ${person}`, statements });
    acknowledge(
      policy,
      "IAM5",
      "Each action is named. Wildcards stand for the stack's id, or for what is under one prefix.",
    );
    return policy;
  }

  #output<Key extends string>(names: Record<Key, string>, values: Record<Key, string>): void {
    for (const key of Object.keys(names) as Key[]) {
      new CfnOutput(this, names[key], { key: names[key], value: values[key] });
    }
  }
}

function withEcrBlobHosts(hosts: readonly string[]): string[] {
  return distinct([...hosts, ...hosts.flatMap((host) => ecrRegistryAt(host)?.blobHost ?? [])]);
}

function addressesOf(
  state: State,
  queues: Queues,
  fleetName: string,
  props: FieldwardenProps,
): Omit<Deployment, "webhookUrl"> {
  const places = { keyArn: state.key.keyArn, secretPrefix: kubeconfigSecretPrefix(fleetName) };
  return {
    table: state.table.tableName,
    bucket: state.bucket.bucketName,
    workQueueUrl: queues.work.queueUrl,
    workDeadLettersUrl: queues.workDeadLetters.queueUrl,
    notificationQueueUrl: queues.notifications.queueUrl,
    notificationDeadLettersUrl: queues.notificationDeadLetters.queueUrl,
    kubeconfigStore: kubeconfigStoreSetting(props.kubeconfigStore, places),
  };
}
