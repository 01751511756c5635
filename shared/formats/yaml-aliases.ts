import { isJsonObject, type Json, type JsonObject } from "../basics/json.ts";
import { describeSize, LIMITS } from "./limits.ts";
import { MERGE_MARK } from "./yaml-scalars.ts";

/** About what one more value costs in memory. */
const BYTES_PER_COPY = 32;
const ARRAY_INDEX = /^(?:0|[1-9]\d*)$/;

/**
 * Turns a loaded document into a plain tree: aliases become copies, and merge keys are carried out. The budget is
 * shared by the documents of one file. `refuse` throws.
 */
export function expandAliases(document: Json, budget: { bytes: number }, refuse: (problem: string) => never): Json {
  const seen = new Set<object>();

  function charge(bytes: number): void {
    budget.bytes -= bytes;
    if (budget.bytes < 0)
      refuse(`aliases expand to more than the limit of ${describeSize(LIMITS.aliasExpansionBytes)}`);
  }

  function expand(value: Json, depth: number): Json {
    if (typeof value === "string") {
      charge(value.length);
      return value.startsWith(MERGE_MARK) ? "<<" : value;
    }
    if (Number.isNaN(value)) refuse("JSON has no .inf or .nan; put the value in quotes");
    if (typeof value !== "object" || value === null) return value;
    if (depth > LIMITS.nesting) refuse(`an alias contains itself, or nests deeper than ${LIMITS.nesting} levels`);
    if (seen.has(value)) charge(BYTES_PER_COPY * (1 + Object.keys(value).length));
    seen.add(value);
    return Array.isArray(value) ? value.map((item) => expand(item, depth + 1)) : expandMapping(value, depth);
  }

  /** In go-yaml the later key wins, merged or not; within a list of merges, the earlier mapping. */
  function expandMapping(mapping: JsonObject, depth: number): JsonObject {
    const entries = new Map<string, Json | undefined>();
    for (const [key, unexpanded = null] of Object.entries(mapping)) {
      const value = expand(unexpanded, depth + 1);
      if (!key.startsWith(MERGE_MARK)) {
        charge(key.length);
        entries.set(key, value);
        continue;
      }
      for (const merged of Array.isArray(value) ? value.toReversed() : [value]) {
        if (!isJsonObject(merged)) refuse("<< takes a mapping or a list of mappings");
        for (const [name, inherited] of Object.entries(merged)) {
          // JavaScript forgets where a key such as 8080 stood. By custom, a merge comes before the keys that override it.
          const isOverridden = ARRAY_INDEX.test(name) && Object.hasOwn(mapping, name);
          if (!isOverridden) entries.set(name, inherited);
        }
      }
    }
    return Object.fromEntries(entries);
  }

  return expand(document, 1);
}
