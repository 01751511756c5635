// Usage: runtime.ts FILE EXPORT
// Lambda's part in a function's process: loads the bundle, then runs one invocation at a time.
import "./shifted-clock.ts";
import { pathToFileURL } from "node:url";

export interface Invocation {
  requestId: string;
  event: unknown;
  timeoutMs: number;
  clockShiftMs: number;
}

/** Printed as a line of standard output, so that it cannot overtake the invocation's logs. */
export interface Ending {
  endOf: string;
  result?: unknown;
  error?: string;
  milliseconds: number;
  processorMilliseconds?: number;
  peakMegabytes?: number;
}

const [file = "", exported = ""] = process.argv.slice(2);
const loading = import(pathToFileURL(file).href);

async function invoke({ requestId, event, timeoutMs, clockShiftMs }: Invocation): Promise<void> {
  process.env.LOCAL_STACK_CLOCK_SHIFT_MS = String(clockShiftMs);
  const deadline = performance.now() + timeoutMs;
  const handler = (await loading)[exported];
  const context = {
    awsRequestId: requestId,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: "$LATEST",
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: (): number => Math.floor(deadline - performance.now()),
  };
  const [started, usedBefore] = [performance.now(), process.cpuUsage()];
  const ending: Ending = { endOf: requestId, milliseconds: 0 };
  try {
    ending.result = await handler(event, context);
  } catch (error) {
    ending.error = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  }
  ending.milliseconds = performance.now() - started;
  const { user, system } = process.cpuUsage(usedBefore);
  ending.processorMilliseconds = (user + system) / 1000;
  ending.peakMegabytes = process.resourceUsage().maxRSS / 1024;
  console.log(JSON.stringify(ending));
}

process.on("message", invoke);
process.on("disconnect", () => process.exit());
