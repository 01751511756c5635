// What release 0.1.0 (commit 01a8965; c6ccc2a for `causes`) stored and printed, recorded by running it. Never edit a sample:
// users' tables, buckets, journals and scripts hold the same. Only paths, tokens and certificates were replaced.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const SAMPLES = join(import.meta.dirname, "samples");

export const sample = (name) => JSON.parse(readFileSync(join(SAMPLES, name), "utf8"));

/** Their keys come from users' objects and names, so they are data and not format. */
const FREE_FORM = new Set(["before", "after", "labels"]);

/** Every key, as a path such as `.findings[].rule`. */
function keysOf(value, path = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  return Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, child]) => [
    `${path}.${key}`,
    ...(FREE_FORM.has(key) ? [] : keysOf(child, `${path}.${key}`)),
  ]);
}

/** The keys that the release printed and today's output lacks. */
export function lostKeys(frozen, today): string[] {
  const printed = new Set(keysOf(today));
  return [...new Set(keysOf(frozen))].filter((key) => !printed.has(key));
}
