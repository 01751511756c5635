import { Rule } from "aws-cdk-lib/aws-events";
import { SqsQueue } from "aws-cdk-lib/aws-events-targets";
import { SqsSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import type { FieldwardenProps } from "../props.ts";
import type { Queues } from "./queues.ts";

/** Delivers SNS messages and EventBridge events to the notification queue, in envelopes that say when they were sent. */
export class NotificationSources extends Construct {
  constructor(scope: Construct, id: string, queues: Queues, props: FieldwardenProps) {
    super(scope, id);
    const undelivered = { deadLetterQueue: queues.notificationDeadLetters };
    for (const topic of props.notificationTopics ?? []) {
      topic.addSubscription(new SqsSubscription(queues.notifications, undelivered));
    }
    for (const [index, { pattern, eventBus }] of (props.notificationEvents ?? []).entries()) {
      const targets = [new SqsQueue(queues.notifications, undelivered)];
      new Rule(this, `Events${index}`, { eventPattern: pattern, eventBus, targets });
    }
  }
}
