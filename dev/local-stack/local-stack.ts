import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ADMINISTRATOR_OUTPUTS } from "../../infra/outputs.ts";
import type { FleetEvent } from "../../shared/fleet/model/events.ts";
import { ROOT } from "../root.mjs";
import { type ProgramResult, runProgram } from "../run-program.ts";
import type { AwsCall } from "./aws-call.ts";
import type { Delivery } from "./delivery.ts";
import type { ClientConfig } from "./emulators.ts";
import { type CallHook, type Gateway, HARNESS } from "./gateway.ts";
import type { LocalFunction } from "./local-function.ts";
import { bodiesIn, queuesWithMessages } from "./queue-contents.ts";
import type { InvocationRecord, LogLine, MetricValue, Telemetry } from "./telemetry.ts";
import type { ResolvedTemplate } from "./template.ts";
import { postTo, type Webhook, type WebhookPost } from "./webhook.ts";
import { functionAt, NODE_COMPILE_CACHE } from "./wiring.ts";

export const CLI = join(ROOT, "dist/cli/fieldwarden.js");

type Person = "operator" | "viewer";

export interface Parts {
  template: ResolvedTemplate;
  gateway: Gateway;
  webhook: Webhook;
  functions: LocalFunction[];
  deliveries: Delivery[];
  scheduled: LocalFunction[];
  telemetry: Telemetry;
  clock: { shiftMs: number };
  clientConfig: ClientConfig;
  fauxqsUrl: string;
  environmentFor(person: Person): Record<string, string>;
  stopServers(): Promise<void>;
}

export interface FleetOptions {
  input?: string | Uint8Array;
  environment?: Record<string, string>;
  as?: Person;
}

/** A running stack, as tests, benchmarks and the demo drive it. */
export class LocalStack {
  /** Points `fieldwarden fleet` at the stack, as an operator. */
  readonly environment: Record<string, string>;
  readonly outputs: Record<string, string>;
  /** For a test's own SDK clients, whose calls are not checked, hooked or recorded. */
  readonly clientConfig: ClientConfig;
  readonly webhook: Webhook;
  readonly queueUrls: string[];
  readonly calls: AwsCall[];
  /** The calls that IAM refused. `idle` and `stop` fail unless this is empty. */
  readonly refusals: string[];
  readonly logs: LogLine[];
  readonly metrics: MetricValue[];
  readonly invocations: InvocationRecord[];

  readonly #parts: Parts;
  #schedule?: NodeJS.Timeout;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.environment = parts.environmentFor("operator");
    this.outputs = parts.template.outputs();
    this.clientConfig = parts.clientConfig;
    this.webhook = parts.webhook;
    this.queueUrls = parts.template.all("AWS::SQS::Queue").map(({ ref }) => ref);
    ({ calls: this.calls, refusals: this.refusals } = parts.gateway);
    ({ logs: this.logs, metrics: this.metrics, invocations: this.invocations } = parts.telemetry);

    this.resumeDelivery();
  }

  /** The arguments of Node, and the variables, that run the CLI on the stack's present clock. */
  get cli(): { args: string[]; clock: Record<string, string> } {
    const { shiftMs } = this.#parts.clock;
    const preload = shiftMs === 0 ? [] : ["--import", new URL("shifted-clock.ts", import.meta.url).href];
    return { args: [...preload, CLI], clock: { LOCAL_STACK_CLOCK_SHIFT_MS: String(shiftMs) } };
  }

  /** Runs `fieldwarden fleet ARGS`. */
  fleet(args: string[], { input, environment, as = "operator" }: FleetOptions = {}): Promise<ProgramResult> {
    const { args: program, clock } = this.cli;
    const env = {
      PATH: process.env.PATH,
      NODE_COMPILE_CACHE,
      ...clock,
      ...this.#parts.environmentFor(as),
      ...environment,
    };
    return runProgram(process.execPath, [...program, "fleet", ...args], { env, input });
  }

  post(path: string, request: WebhookPost): Promise<{ status: number; text: string }> {
    return postTo(this.webhook, path, request);
  }

  invoke(name: string, event: unknown): Promise<unknown> {
    return functionAt(this.#parts.functions, name).invoke(event);
  }

  /** Runs what the schedule runs, once. It does not wait for the work that this queues. */
  async tick(): Promise<void> {
    const event = { source: "aws.events", "detail-type": "Scheduled Event", time: this.now(), detail: {} };
    await Promise.all(this.#parts.scheduled.map((target) => target.invoke(event)));
  }

  tickEvery(seconds: number): void {
    clearInterval(this.#schedule);
    // As in AWS, a run that fails is on record, and the next one comes anyway.
    this.#schedule = setInterval(() => this.tick().catch(() => {}), seconds * 1000);
  }

  /** Waits until nothing runs, and no message waits on a queue that is being delivered. */
  async idle(seconds = 60): Promise<void> {
    const deadline = Date.now() + seconds * 1000;
    for (;;) {
      const running = this.#running();
      const activity = running.length > 0 ? running : [...(await this.#backlog()), ...this.#running()];
      this.#assertNoRefusals();
      if (activity.length === 0) return;
      if (Date.now() > deadline) throw new Error(`still busy after ${seconds} s: ${[...new Set(activity)].join(", ")}`);
      await sleep(25);
    }
  }

  /** Moves the clock of the functions and of `fleet` forward. Clusters and queues keep the real time. */
  advanceClock(seconds: number): void {
    this.#parts.clock.shiftMs += seconds * 1000;
  }

  now(): Date {
    return new Date(Date.now() + this.#parts.clock.shiftMs);
  }

  async pauseDelivery(name?: string): Promise<void> {
    await Promise.all(this.#deliveriesTo(name).map((delivery) => delivery.pause()));
  }

  resumeDelivery(name?: string): void {
    for (const delivery of this.#deliveriesTo(name)) delivery.resume();
  }

  /** Kills a function's processes, or every function's. The next invocation is cold. */
  async restart(name?: string): Promise<void> {
    const { functions } = this.#parts;
    await Promise.all((name ? [functionAt(functions, name)] : functions).map((each) => each.kill()));
  }

  /** Sees each AWS call before it is made, and may stall or break it. Returns a function that removes the hook. */
  onCall(hook: CallHook): () => void {
    this.#parts.gateway.hooks.add(hook);
    return () => this.#parts.gateway.hooks.delete(hook);
  }

  /** The bodies in a queue. Looking does not count as receiving. */
  messages(queueUrl: string): Promise<string[]> {
    return bodiesIn(this.#parts.fauxqsUrl, basename(queueUrl));
  }

  /** What a subscriber of the event topic has received, in no particular order. */
  events(): Promise<FleetEvent[]> {
    return this.published("eventTopic");
  }

  async published<Message>(topic: "eventTopic" | "chatTopic"): Promise<Message[]> {
    const name = String(this.outputs[ADMINISTRATOR_OUTPUTS[topic]]?.split(":").at(-1));
    return (await this.messages(name)).map((envelope) => JSON.parse(JSON.parse(envelope).Message));
  }

  metricTotal(name: string): number {
    return this.metrics.filter((metric) => metric.name === name).reduce((sum, { value }) => sum + value, 0);
  }

  /** A function's variables, with the credentials of `clientConfig`. */
  environmentOf(name: string): Record<string, string> {
    return { ...functionAt(this.#parts.functions, name).definition.environmentOf(0), AWS_ACCESS_KEY_ID: HARNESS };
  }

  async stop(): Promise<void> {
    clearInterval(this.#schedule);
    await this.pauseDelivery();
    await Promise.all(this.#parts.functions.map((each) => each.retire()));
    await Promise.all(this.#parts.deliveries.map((delivery) => delivery.drained()));
    await this.#parts.stopServers();
    this.#assertNoRefusals();
  }

  #deliveriesTo(name: string | undefined): Delivery[] {
    const target = name && functionAt(this.#parts.functions, name);
    return this.#parts.deliveries.filter(({ options }) => !target || options.target === target);
  }

  #running(): string[] {
    return this.#parts.functions.filter(({ busy }) => busy).map(({ definition }) => definition.name);
  }

  async #backlog(): Promise<string[]> {
    const delivered = this.#parts.deliveries.filter(({ paused }) => !paused).map(({ options }) => options.queue.name);
    return (await queuesWithMessages(this.#parts.fauxqsUrl)).filter((name) => delivered.includes(name));
  }

  #assertNoRefusals(): void {
    if (this.refusals.length === 0) return;
    throw new Error(
      `infra/access/permissions.ts does not allow these calls:\n${[...new Set(this.refusals)].join("\n")}`,
    );
  }
}
