// From recorded calls to the units in which AWS bills them.

import { SIZES } from "../../../infra/service/sizes.ts";
import { type FunctionName, TABLE } from "../../../shared/fleet/model/deployment.ts";
import type { AwsCall } from "../../local-stack/aws-call.ts";
import type { LocalStack } from "../../local-stack/stack.ts";

export const UNITS = [
  "invocations",
  "busySeconds",
  "remediateSeconds",
  "gigabyteSeconds",
  "clusterRequests",
  "webhookRequests",
  "queueRequests",
  "readUnits",
  "writeUnits",
  "bucketPuts",
  "bucketGets",
  "secretReads",
  "keyRequests",
  "logBytes",
] as const;
export type Unit = (typeof UNITS)[number];
export type Usage = Record<Unit, number>;

/** A function's duration is its processor time plus these waits. The emulators' own speed says nothing of AWS's. */
const WAIT_SECONDS = { cluster: 0.03, table: 0.005, otherService: 0.02 };
/** Lambda gives a function a whole processor at this much memory, and below it a share. */
const MEGABYTES_OF_A_PROCESSOR = 1769;
/** What Lambda logs of each invocation, and API Gateway of each request. */
export const PLATFORM_LOG_BYTES = 350;

export function usageOf(amountOf: (unit: Unit) => number): Usage {
  return Object.fromEntries(UNITS.map((unit) => [unit, amountOf(unit)])) as Usage;
}

/** Everything that the stack has recorded, during which the functions sent `clusterRequests` to clusters. */
export function recordedUsage(
  { calls, invocations, logs }: Pick<LocalStack, "calls" | "invocations" | "logs">,
  clusterRequests: number,
): Usage {
  const usage = usageOf(() => 0);
  const run = (name: FunctionName, seconds: number): void => {
    usage.busySeconds += seconds;
    usage.gigabyteSeconds += (seconds * SIZES[name].memoryMegabytes) / 1024;
    if (name === "remediate") usage.remediateSeconds += seconds;
  };
  for (const invocation of invocations) {
    const name = invocation.function as FunctionName;
    run(
      name,
      invocation.processorMilliseconds / 1000 / Math.min(1, SIZES[name].memoryMegabytes / MEGABYTES_OF_A_PROCESSOR),
    );
    usage.invocations++;
    if (name === "audit-webhook") usage.webhookRequests++;
    // Lambda's own receive and delete.
    if (name === "remediate" || name === "notify") usage.queueRequests += 2;
  }
  run("remediate", clusterRequests * WAIT_SECONDS.cluster);
  usage.clusterRequests = clusterRequests;
  for (const { text } of logs) usage.logBytes += text.length;
  usage.logBytes += (usage.invocations + usage.webhookRequests) * PLATFORM_LOG_BYTES;
  for (const call of calls) {
    const [unit, amount] = billed(call);
    usage[unit] += amount;
    run(call.caller as FunctionName, call.service === "dynamodb" ? WAIT_SECONDS.table : WAIT_SECONDS.otherService);
  }
  return usage;
}

/** Sizes are those on the wire, which are a little more than DynamoDB counts. */
function billed({ service, operation, input, requestBytes, responseBytes }: AwsCall): [Unit, number] {
  if (service === "sqs") return ["queueRequests", Math.ceil(requestBytes / 65_536)];
  if (service === "s3") return [operation === "GetObject" ? "bucketGets" : "bucketPuts", 1];
  if (service === "secretsmanager") return ["secretReads", 1];
  if (service === "kms") return ["keyRequests", 1];
  // SNS has the same price for a request.
  if (service === "sns") return ["queueRequests", 1];
  if (service !== "dynamodb") throw new Error(`there is no price for ${service} ${operation}`);
  if (operation === "GetItem" || operation === "Query") {
    return ["readUnits", Math.ceil(responseBytes / 4096) * (input.ConsistentRead ? 1 : 0.5)];
  }
  // An entry whose key changes costs an index two writes. Each is counted as if it did.
  const item = Object(input.Item);
  const indexes = [TABLE.dueIndex, TABLE.listIndex].filter(({ partitionKey }) => partitionKey in item).length;
  return ["writeUnits", Math.ceil(requestBytes / 1024) * (1 + 2 * indexes)];
}
