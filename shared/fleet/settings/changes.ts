import { isDeepStrictEqual } from "node:util";
import { distinct } from "../../basics/collections.ts";
import { isJsonObject, own } from "../../basics/json.ts";

/** One setting that differs. A side that is missing is not set. */
export interface Change {
  /** Dotted, such as `budgets.restartsPerHour`. */
  key: string;
  before?: unknown;
  after?: unknown;
}

/** An item that joins or leaves a list is a change of its own, so that a long list is not shown whole. */
export function differences(before: unknown, after: unknown, key = ""): Change[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isJsonObject(before) && isJsonObject(after)) {
    return distinct([...Object.keys(before), ...Object.keys(after)]).flatMap((name) =>
      differences(own(before, name), own(after, name), key ? `${key}.${name}` : name),
    );
  }
  const items = Array.isArray(before) && Array.isArray(after) ? itemChanges(before, after, `${key}[]`) : [];
  return items.length > 0 ? items : [{ key, before, after }];
}

function itemChanges(before: unknown[], after: unknown[], key: string): Change[] {
  const onlyIn = (list: unknown[], other: unknown[]): unknown[] =>
    list.filter((item) => !other.some((each) => isDeepStrictEqual(each, item)));
  return [
    ...onlyIn(before, after).map((item) => ({ key, before: item })),
    ...onlyIn(after, before).map((item) => ({ key, after: item })),
  ];
}

export function describeChange({ key, before, after }: Change): string {
  const [old, fresh] = [before, after].map((value) => JSON.stringify(value));
  if (before === undefined) return `+ ${key}: ${fresh}`;
  return after === undefined ? `- ${key}: ${old}` : `~ ${key}: ${old} -> ${fresh}`;
}
