import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { type Json, textAt } from "../basics/json.ts";
import { type ChartRenderer, packed, RendererError, renderingSchema, unpacked } from "../render/request.ts";
import { clientConfig } from "./client-config.ts";

/** Longer than the function may run. */
const TIMEOUT_SECONDS = 70;

export function lambdaRenderer(functionName: string): ChartRenderer {
  const client = new LambdaClient(clientConfig(TIMEOUT_SECONDS));
  return async (request) => {
    const invocation = new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(packed(request)) });
    const { FunctionError: hasFailed, Payload: payload } = await client.send(invocation).catch((cause: Error) => {
      throw new RendererError(`the function render cannot be invoked (${cause.name})`, { cause });
    });
    const answer: Json = JSON.parse(payload?.transformToString() ?? "null");
    if (hasFailed) throw new RendererError(textAt(answer, "errorMessage") ?? "the function render failed");
    // That function has run a stranger's code.
    return renderingSchema.parse(unpacked(String(answer)));
  };
}
