// A manifest is rendered once, and so is a chart whose release has no Helm record. A cluster that renders with values of
// its own gets another manifest, for which the answer may not hold.
import { isJsonObject, type JsonObject, stringifyJson } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import type { PreflightResult } from "../../engine/preflight/result.ts";
import type { Question } from "./documents.ts";

const KEYS_SHOWN = 8;

/** Each value as JSON text, under its dotted key. A list is one value, since Helm replaces a list whole. */
export function flatValues(values: JsonObject, prefix = ""): Record<string, string> {
  const entries = Object.entries(values).flatMap(([key, value]) => {
    if (value === undefined) return [];
    return isJsonObject(value)
      ? Object.entries(flatValues(value, `${prefix}${key}.`))
      : [[prefix + key, stringifyJson(value)]];
  });
  return Object.fromEntries(entries);
}

/** The keys of `own` that the manifest was not rendered with, and that nobody has vouched for. */
export function differingKeys(
  own: JsonObject,
  { values, ignoredValues }: Pick<Question, "values" | "ignoredValues">,
): string[] {
  return Object.entries(flatValues(own))
    .filter(
      ([key, value]) => values[key] !== value && !ignoredValues.some((ignored) => `${key}.`.startsWith(`${ignored}.`)),
    )
    .map(([key]) => key)
    .sort();
}

/** Only keys are named, since a value may be a secret. */
export function describeOwnValues(keys: string[]): string {
  return (
    `The cluster renders this release with values of its own (${firstFew(keys, KEYS_SHOWN)}), so its manifest may differ. ` +
    "Pass them with --values, or name those that make no difference with --ignore-values."
  );
}

/** A failure is as doubtful as a pass, unless the release is stuck, which no manifest changes. */
export function withDoubts(result: PreflightResult, doubts: PreflightResult["unchecked"]): PreflightResult {
  if (doubts.length === 0) return result;
  const isStuck = result.findings.some(({ rule, fatal }) => fatal && rule === "stuck-release");
  const verdict = isStuck ? result.verdict : "unknown";
  const releases = result.releases.map((release) => (isStuck ? release : { ...release, verdict }));
  return { ...result, verdict, releases, unchecked: [...result.unchecked, ...doubts] };
}
