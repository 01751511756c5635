import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  type Message,
  ReceiveMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import type { SQSBatchResponse } from "aws-lambda";
import type { LocalFunction } from "./local-function.ts";
import { REGION, type Resource } from "./template.ts";

/** How soon a message whose delay or visibility has run out is noticed. Others wake the poller. */
const POLL_MS = 200;

export interface MappingProperties {
  EventSourceArn: string;
  FunctionName: string;
  BatchSize?: number;
  FunctionResponseTypes?: string[];
}

export interface DeliveryOptions {
  sqs: SQSClient;
  queue: Resource<unknown>;
  target: LocalFunction;
  mapping: MappingProperties;
  /** How soon a failed message comes back. While it runs it has the template's visibility timeout. */
  visibilitySeconds: number;
}

/** Does an event source mapping's part. */
export class Delivery {
  readonly options: DeliveryOptions;
  readonly #batches = new Set<Promise<void>>();
  #timer?: NodeJS.Timeout;
  #polling?: Promise<void>;
  #pollAgain = false;

  constructor(options: DeliveryOptions) {
    this.options = options;
  }

  get paused(): boolean {
    return this.#timer === undefined;
  }

  resume(): void {
    this.#timer ??= setInterval(() => this.wake(), POLL_MS);
    this.wake();
  }

  /** Receives nothing more. Batches that are running go on. */
  async pause(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await this.#polling;
  }

  async drained(): Promise<void> {
    await Promise.all(this.#batches);
  }

  wake(): void {
    this.#pollAgain = true;
    this.#polling ??= this.#poll().finally(() => {
      this.#polling = undefined;
    });
  }

  async #poll(): Promise<void> {
    const { sqs, queue, mapping, target } = this.options;
    while (this.#pollAgain && !this.paused && this.#batches.size < target.definition.maxProcesses) {
      this.#pollAgain = false;
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({
          QueueUrl: queue.ref,
          MaxNumberOfMessages: Math.min(mapping.BatchSize ?? 10, 10),
          MessageSystemAttributeNames: ["All"],
          MessageAttributeNames: ["All"],
        }),
      );
      if (Messages.length === 0) continue;
      this.#pollAgain = true;
      const batch = this.#deliver(Messages).finally(() => {
        this.#batches.delete(batch);
        this.wake();
      });
      this.#batches.add(batch);
    }
  }

  async #deliver(messages: Message[]): Promise<void> {
    const { sqs, queue, visibilitySeconds } = this.options;
    const failed = await this.#failuresOf(messages).catch(() => messages);
    const answers = messages.map((message) => {
      const receipt = { QueueUrl: queue.ref, ReceiptHandle: message.ReceiptHandle };
      return failed.includes(message)
        ? sqs.send(new ChangeMessageVisibilityCommand({ ...receipt, VisibilityTimeout: visibilitySeconds }))
        : sqs.send(new DeleteMessageCommand(receipt));
    });
    // A receipt is void once its message has been purged, or shown again by the function itself.
    await Promise.allSettled(answers);
  }

  async #failuresOf(messages: Message[]): Promise<Message[]> {
    const { queue, mapping, target } = this.options;
    const event = { Records: messages.map((message) => recordOf(message, queue.arn)) };
    const response = (await target.invoke(event)) as Partial<SQSBatchResponse> | undefined;
    if (!mapping.FunctionResponseTypes?.includes("ReportBatchItemFailures")) return [];
    const named = (response?.batchItemFailures ?? []).map(({ itemIdentifier }) =>
      messages.find(({ MessageId }) => MessageId === itemIdentifier),
    );
    // To Lambda, an id that it does not know fails the whole batch.
    return named.every((message) => message !== undefined) ? named : messages;
  }
}

function recordOf(message: Message, queueArn: string): object {
  const messageAttributes = Object.entries(message.MessageAttributes ?? {}).map(([name, attribute]) => [
    name,
    { dataType: attribute.DataType, stringValue: attribute.StringValue },
  ]);
  return {
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    md5OfBody: message.MD5OfBody,
    attributes: message.Attributes,
    messageAttributes: Object.fromEntries(messageAttributes),
    eventSource: "aws:sqs",
    eventSourceARN: queueArn,
    awsRegion: REGION,
  };
}
