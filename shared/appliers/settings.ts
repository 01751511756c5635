import { dig, isJsonObject } from "../basics/json.ts";
import type { KubeObject } from "../fields/object.ts";

/** The settings under `path` that are in use and not `known`, spelled as in `spec.syncPolicy.retry`. */
export function strangeKeys(source: KubeObject, path: string[], known: readonly string[]): string[] {
  const settings = dig(source, ...path);
  return Object.entries(isJsonObject(settings) ? settings : {})
    .filter(([key, value]) => !known.includes(key) && value !== null)
    .map(([key]) => [...path, key].join("."));
}
