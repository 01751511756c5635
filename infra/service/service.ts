import { Duration } from "aws-cdk-lib";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { FunctionName, Variable } from "../../shared/fleet/model/deployment.ts";
import type { Permissions } from "../access/permissions.ts";
import type { FieldwardenProps, Network } from "../props.ts";
import { EksLogs } from "./eks-logs.ts";
import { NotificationSources } from "./notification-sources.ts";
import type { Queues } from "./queues.ts";
import { ServiceFunction } from "./service-function.ts";
import { Webhook } from "./webhook.ts";

/** Twice what the sweeps of 5,000 large clusters take. It reserves nothing, and idle workers cost nothing. */
export const DEFAULT_CONCURRENCY = 200;
const DEFAULT_WEBHOOK_RATE = 1000;
/** A burst of notifications should not become a burst of pulls from one registry. */
const NOTIFY_CONCURRENCY = 10;

type Optional = "registrySecret" | "renderFunction";

export interface ServiceProps {
  given: FieldwardenProps;
  queues: Queues;
  permissions: Permissions;
  values: Record<Exclude<Variable, "webhookUrl" | "helm" | Optional>, string> & Partial<Record<Optional, string>>;
}

/** The functions, and what invokes each. */
export class Service extends Construct {
  readonly functions: Record<FunctionName, ServiceFunction>;
  readonly webhook: Webhook;

  constructor(scope: Construct, id: string, { given, queues, permissions, values }: ServiceProps) {
    super(scope, id);
    const logRetention = given.retention?.logs ?? RetentionDays.ONE_MONTH;
    const create = (name: FunctionName, network?: Network): ServiceFunction =>
      new ServiceFunction(this, name, { variables: values, statements: permissions[name], logRetention, network });
    this.functions = {
      "audit-webhook": create("audit-webhook"),
      "cloudwatch-logs": create("cloudwatch-logs"),
      notify: create("notify", given.network),
      remediate: create("remediate", given.network),
      schedule: create("schedule"),
    };

    this.webhook = new Webhook(this, "Webhook", {
      fleetName: values.fleetName,
      handler: this.functions["audit-webhook"].handler,
      requestsPerSecond: given.webhookRequestsPerSecond ?? DEFAULT_WEBHOOK_RATE,
      logRetention,
      domain: given.webhookDomain,
    });
    new EksLogs(this, "EksLogs", {
      handler: this.functions["cloudwatch-logs"].handler,
      logGroups: given.eksLogGroups ?? [],
      failures: queues.lostAuditEvents,
    });
    new NotificationSources(this, "NotificationSources", queues, given);
    this.#consume(queues.notifications, "notify", NOTIFY_CONCURRENCY);
    this.#consume(queues.work, "remediate", given.concurrency ?? DEFAULT_CONCURRENCY);
    this.#runEachMinute("schedule");
  }

  #consume(queue: IQueue, name: FunctionName, maxConcurrency: number): void {
    this.functions[name].handler.addEventSourceMapping("Queue", {
      eventSourceArn: queue.queueArn,
      // Records that are handed back untried would use up their receive count.
      batchSize: 1,
      reportBatchItemFailures: true,
      maxConcurrency,
    });
  }

  #runEachMinute(name: FunctionName): void {
    const { handler } = this.functions[name];
    const minute = Duration.minutes(1);
    // The next run is the retry.
    handler.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: minute });
    new Rule(this, "EachMinute", { schedule: Schedule.rate(minute), targets: [new LambdaFunction(handler)] });
  }
}
