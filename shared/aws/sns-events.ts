import { PublishCommand, SNSClient, type SNSClientConfig } from "@aws-sdk/client-sns";
import type { FleetEvent } from "../fleet/model/events.ts";
import type { EventSink } from "../fleet/ports.ts";
import { chatMessageOf } from "./chat-message.ts";
import { clientConfig } from "./client-config.ts";
import { messageBody } from "./sqs-queue.ts";

/** SNS refuses a subject of 100 characters or more. */
const MAX_SUBJECT_LENGTH = 99;

/** ARNs. Each topic gets every event: one as JSON for programs, and one as a chat message. */
interface Topics {
  events: string;
  chat: string;
}

export class SnsEvents implements EventSink {
  readonly #topics: Topics;
  readonly #fleetName: string;
  readonly #client: SNSClient;

  constructor(topics: Topics, fleetName: string, config: SNSClientConfig = {}) {
    this.#topics = topics;
    this.#fleetName = fleetName;
    this.#client = new SNSClient({ ...clientConfig(), ...config });
  }

  /** The attributes are for subscriptions' filter policies, and the subject is for mail. */
  async publish(event: FleetEvent): Promise<void> {
    const { type, cluster, module, rollout } = event;
    const attributes = Object.entries({ fleet: this.#fleetName, type, cluster, module })
      .filter(([, text]) => text)
      .map(([name, text]) => [name, { DataType: "String", StringValue: text }]);
    const subject = [`${this.#fleetName}: ${type}`, rollout ?? module, cluster].filter(Boolean).join(" ");
    const envelope = {
      Subject: subject.replace(/[^ -~]/g, "?").slice(0, MAX_SUBJECT_LENGTH),
      MessageAttributes: Object.fromEntries(attributes),
    };
    const send = (topic: string, message: object): Promise<unknown> =>
      this.#client.send(new PublishCommand({ ...envelope, TopicArn: topic, Message: messageBody(message) }));
    await send(this.#topics.events, event);
    // Last, so that a retry after a failure repeats nothing to people.
    await send(this.#topics.chat, chatMessageOf(event, this.#fleetName));
  }
}
