import type { Address, ApiError, KubeApi } from "../cluster/kube-api.ts";
import type { JsonPatch } from "../fields/edit.ts";
import type { KubeObject } from "../fields/object.ts";
import { OWN_MANAGER } from "../ownership/owners.ts";
import { isRefusal } from "./refusal.ts";

/** What the server would store, with the warnings that it sent, or why it refuses. */
export type DryRun =
  { after: KubeObject; warnings: string[]; refusal?: undefined } | { after?: undefined; refusal: ApiError };

export function dryRun(api: KubeApi, address: Address, patch: JsonPatch, subresource?: "status"): Promise<DryRun> {
  return answerTo((onWarning) =>
    api.patch(address, patch, { manager: OWN_MANAGER, dryRun: true, subresource, onWarning }),
  );
}

/** Only validation and admission refuse. Any other error, such as a conflict or a missing right, is thrown. */
export async function answerTo(request: (onWarning: (text: string) => void) => Promise<KubeObject>): Promise<DryRun> {
  const warnings: string[] = [];
  try {
    return { after: await request((text) => warnings.push(text)), warnings };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { refusal: error };
  }
}
