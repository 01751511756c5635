import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import pLimit, { type LimitFunction } from "p-limit";
import { stopProcess, tieToThisProcess } from "../processes.ts";
import type { Ending, Invocation } from "./runtime.ts";
import { parseLine, type Telemetry } from "./telemetry.ts";

export interface FunctionDefinition {
  name: string;
  ref: string;
  arn: string;
  roleArn: string;
  file: string;
  exported: string;
  timeoutSeconds: number;
  maxProcesses: number;
  environmentOf(process: number): Record<string, string>;
}

interface Sandbox {
  child: ChildProcess;
  /** Ends the invocation in progress. */
  finish?: (ending: Omit<Ending, "endOf">) => void;
  /** What to blame when the process ends. */
  fate?: string;
}

/** Does Lambda's part: a pool of warm processes, each running one invocation at a time. */
export class LocalFunction {
  readonly definition: FunctionDefinition;
  readonly #telemetry: Telemetry;
  readonly #clock: { shiftMs: number };
  readonly #limit: LimitFunction;
  readonly #sandboxes = new Map<number, Sandbox>();
  #started = 0;
  #retired = false;

  constructor(definition: FunctionDefinition, telemetry: Telemetry, clock: { shiftMs: number }) {
    this.definition = definition;
    this.#telemetry = telemetry;
    this.#clock = clock;
    this.#limit = pLimit(definition.maxProcesses);
  }

  get busy(): boolean {
    return this.#limit.activeCount + this.#limit.pendingCount > 0;
  }

  /** Rejects with the handler's error, a timeout or a kill. */
  async invoke(event: unknown): Promise<unknown> {
    const { name } = this.definition;
    const ending = await this.#limit(() => this.#run(event));
    const { result, error, milliseconds, processorMilliseconds = 0, peakMegabytes = 0 } = ending;
    this.#telemetry.invocations.push({ function: name, milliseconds, processorMilliseconds, peakMegabytes, error });
    if (error !== undefined) throw new Error(`${name} failed: ${error}`);
    return result;
  }

  /** Kills one process, or all of them. */
  async kill(process?: number): Promise<void> {
    const doomed = [...this.#sandboxes].filter(([id]) => process === undefined || id === process);
    await Promise.all(doomed.map(([, sandbox]) => end(sandbox, "killed")));
  }

  /** Kills every process, and starts no other. */
  retire(): Promise<void> {
    this.#retired = true;
    return this.kill();
  }

  async #run(event: unknown): Promise<Omit<Ending, "endOf">> {
    if (this.#retired) return { error: "the stack has stopped", milliseconds: 0 };
    const sandbox = [...this.#sandboxes.values()].find(({ finish, fate }) => !finish && !fate) ?? this.#start();
    const timeoutMs = this.definition.timeoutSeconds * 1000;
    const timer = setTimeout(() => end(sandbox, "timed out"), timeoutMs);
    const invocation: Invocation = { requestId: randomUUID(), event, timeoutMs, clockShiftMs: this.#clock.shiftMs };
    try {
      return await new Promise((resolve) => {
        sandbox.finish = resolve;
        // A send fails only if the process has ended, which its close event reports.
        sandbox.child.send(invocation, () => {});
      });
    } finally {
      clearTimeout(timer);
      sandbox.finish = undefined;
    }
  }

  #start(): Sandbox {
    const { name, file, exported, environmentOf } = this.definition;
    const id = ++this.#started;
    const options = { env: environmentOf(id), execArgv: [], silent: true };
    const child = tieToThisProcess(fork(new URL("runtime.ts", import.meta.url), [file, exported], options));
    const sandbox: Sandbox = { child };
    for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
      createInterface({ input }).on("line", (text) => {
        const line = parseLine(name, text);
        if (line.json?.endOf) sandbox.finish?.(line.json as unknown as Ending);
        else this.#telemetry.record(line);
      });
    }
    child.on("close", (status) => {
      this.#sandboxes.delete(id);
      sandbox.finish?.({ error: sandbox.fate ?? `its process ended with status ${status}`, milliseconds: 0 });
    });
    this.#sandboxes.set(id, sandbox);
    return sandbox;
  }
}

function end(sandbox: Sandbox, fate: string): Promise<void> {
  sandbox.fate = fate;
  return stopProcess(sandbox.child);
}
