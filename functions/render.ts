// Runs Helm for a fleet's pre-flight. Its role may do nothing, not even write a log, since charts and errors hold values.
import { ENVIRONMENT } from "../shared/fleet/model/deployment.ts";
import { render } from "../shared/render/render.ts";
import { packed, type RenderRequest, unpacked } from "../shared/render/request.ts";

export async function handler(event: string): Promise<string> {
  return packed(await render(unpacked(event) as RenderRequest, process.env[ENVIRONMENT.helm] ?? "helm"));
}
