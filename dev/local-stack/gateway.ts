import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request as send } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { LOOPBACK } from "../processes.ts";
import { type Answer, deniedAnswer, describeStacks, errorAnswer, invocationAnswer } from "./aws-answers.ts";
import { type AwsCall, decodeCall } from "./aws-call.ts";

/** The caller whose calls are not checked, hooked or recorded. */
export const HARNESS = "harness";

const FAUXQS_SERVICES = ["sqs", "sns", "s3"];

/** `fail-after` and `kill-after` let the call take effect, and lose its answer. */
export type Fault = "fail" | "fail-after" | "kill-before" | "kill-after" | { status: number; code: string };
export type CallHook = (call: AwsCall) => Fault | undefined | Promise<Fault | undefined>;

interface EmulatorUrls {
  fauxqs: string;
  moto: string;
  dynamodb?: string;
}

/** What the gateway needs to know of the stack behind it. */
export interface Deployment {
  stackName: string;
  outputs: Record<string, string>;
  /** Why IAM would refuse the call, if it would. */
  refusalOf(call: AwsCall): string | undefined;
  killCaller(call: AwsCall): Promise<void>;
  queuesChanged(): void;
  invoke(name: string, event: unknown): Promise<unknown>;
}

/** The one AWS endpoint that functions and the CLI see. It checks, records and can break each call. */
export class Gateway {
  readonly calls: AwsCall[] = [];
  readonly refusals: string[] = [];
  readonly hooks = new Set<CallHook>();
  deployment?: Deployment;

  readonly #emulators: EmulatorUrls;
  readonly #agent = new Agent({ keepAlive: true });
  /** moto takes no locks: two conditional writes at once could both succeed. */
  readonly #oneAtATime = pLimit(1);
  readonly #server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    this.#answer(request).then(
      ({ status, headers, body }) => response.writeHead(status, headers).end(body),
      () => response.destroy(),
    );
  });

  constructor(emulators: EmulatorUrls) {
    this.#emulators = emulators;
  }

  async listen(): Promise<string> {
    await once(this.#server.listen(0, LOOPBACK), "listening");
    return `http://${LOOPBACK}:${(this.#server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const body = await buffer(request);
    const call = decodeCall(request, body);
    const forward = (): Promise<Answer> => this.#forward(call, request, body);
    if (call.caller === HARNESS) return forward();

    this.calls.push(call);
    const answer = this.#refuse(call) ?? (await this.#withFaults(call, forward));
    call.status = answer.status;
    call.responseBytes = answer.body.length;
    // S3 admits that an object is missing only to those who may list the bucket.
    return (call.service === "s3" && call.status === 404 && this.#refuse(call)) || answer;
  }

  #refuse(call: AwsCall): Answer | undefined {
    const refusal = this.deployment?.refusalOf(call);
    if (refusal === undefined) return undefined;
    this.refusals.push(refusal);
    return deniedAnswer(call, refusal);
  }

  async #withFaults(call: AwsCall, forward: () => Promise<Answer>): Promise<Answer> {
    let fault: Fault | undefined;
    for (const hook of this.hooks) fault ??= await hook(call);
    if (fault === undefined) return forward();
    if (typeof fault === "object") return errorAnswer(call, fault.status, fault.code, "injected fault");
    if (fault.endsWith("-after")) await forward();
    if (fault.startsWith("kill-")) await this.deployment?.killCaller(call);
    return errorAnswer(call, 500, "InternalFailure", "injected fault");
  }

  async #forward(call: AwsCall, request: IncomingMessage, body: Buffer): Promise<Answer> {
    const { deployment } = this;
    if (call.service === "cloudformation" && deployment) {
      return describeStacks(call, deployment.stackName, deployment.outputs);
    }
    if (call.service === "lambda" && deployment) {
      return invocationAnswer(call, body, (event) => deployment.invoke(String(call.input.FunctionName), event));
    }
    const { dynamodb } = this.#emulators;
    if (call.service === "dynamodb" && dynamodb) return this.#relay(dynamodb, request, body);
    if (!FAUXQS_SERVICES.includes(call.service)) {
      return this.#oneAtATime(() => this.#relay(this.#emulators.moto, request, body));
    }
    const answer = await this.#relay(this.#emulators.fauxqs, request, body);
    if (call.service === "sqs") deployment?.queuesChanged();
    return answer;
  }

  async #relay(emulator: string, request: IncomingMessage, body: Buffer): Promise<Answer> {
    const { expect: _expect, "transfer-encoding": _chunked, ...headers } = request.headers;
    const options = { method: request.method, path: request.url, headers, agent: this.#agent };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      send(emulator, options, resolve).on("error", reject).end(body);
    });
    const { connection: _connection, "keep-alive": _keepAlive, ...answerHeaders } = response.headers;
    return { status: response.statusCode ?? 502, headers: answerHeaders, body: await buffer(response) };
  }
}
