// The three-way strategic merge patch, which client-side deployers send for built-in kinds. It is two comparisons,
// joined: the removals from the last manifest to the new one, and the changes from the live object to the new one.
import { distinct, groupBy, partition } from "../../basics/collections.ts";
import { dig, isJsonObject, type Json, type JsonObject, own, sameJson, stringifyJson } from "../../basics/json.ts";
import { entriesOf, removals, unlessEmpty } from "./merge-patch.ts";
import type { PatchSchema } from "./patch-schema.ts";

/** The deployer cannot work out a patch either, and stops before it sends one. The message holds no field's value. */
export class UnpatchableError extends Error {
  override readonly name = "UnpatchableError";
  /** The names of the fields on the way to the one that is at fault. */
  readonly names: string[] = [];
}

type Seeking = "removals" | "changes";
type Entry = [string, Json];

export function threeWayStrategicPatch(
  original: JsonObject,
  modified: JsonObject,
  live: JsonObject,
  schema: PatchSchema,
): JsonObject {
  return joinMaps(
    diffMaps(original, modified, schema, "removals"),
    diffMaps(live, modified, schema, "changes"),
    schema,
  );
}

function diffMaps(from: JsonObject, to: JsonObject, schema: PatchSchema, seeking: Seeking): JsonObject {
  const gone = removals(from, to);
  const entries = [
    ...entriesOf(to).flatMap(([name, value]) =>
      inField(name, () => diffField(name, own(from, name), value, schema, seeking)),
    ),
    ...(seeking === "removals" ? gone : []),
  ];
  // In a union, such as a volume's source, the server clears every field that the manifest does not name.
  const differs = entries.length > 0 || gone.some(([name]) => own(from, name) !== null);
  if (schema.strategies.includes("retainKeys") && differs) {
    const named = entriesOf(to).flatMap(([name, value]) => (value === null ? [] : [name]));
    entries.push(...unlessEmpty("$retainKeys", named.sort()));
  }
  return Object.fromEntries(entries);
}

function inField(name: string, work: () => Entry[]): Entry[] {
  try {
    return work();
  } catch (error) {
    if (error instanceof UnpatchableError) error.names.unshift(name);
    throw error;
  }
}

function diffField(name: string, from: Json | undefined, to: Json, parent: PatchSchema, seeking: Seeking): Entry[] {
  const whole: Entry[] = seeking === "changes" ? [[name, to]] : [];
  const schema = parent.field(name);
  if (isJsonObject(from) && isJsonObject(to) && schema) {
    return schema.strategies.includes("replace") ? whole : unlessEmpty(name, diffMaps(from, to, schema, seeking));
  }
  if (Array.isArray(from) && Array.isArray(to) && from.length > 0 && schema?.strategies.includes("merge")) {
    return schema.mergeKey ? diffItems(name, from, to, schema, seeking) : diffValues(name, from, to, seeking);
  }
  if (sameJson(from, to)) return [];
  const areAlike = (isJsonObject(from) && isJsonObject(to)) || (Array.isArray(from) && Array.isArray(to));
  if (areAlike && !schema) throw new UnpatchableError(`the field "${name}" changes, and the kind has no such field`);
  return whole;
}

/** A merged list of plain values, such as finalizers. */
function diffValues(name: string, from: Json[], to: Json[], seeking: Seeking): Entry[] {
  const order = unlessEmpty(`$setElementOrder/${name}`, to);
  if (seeking === "changes") {
    const added = to.filter((value) => !from.includes(value));
    // Client libraries sort the live list before they compare the order.
    return sameJson(from.toSorted(), to) ? [] : [...unlessEmpty(name, added), ...order];
  }
  const removed = distinct(from.filter((value) => !to.includes(value))).sort();
  return removed.length > 0 ? [[`$deleteFromPrimitiveList/${name}`, removed], ...order] : [];
}

function diffItems(name: string, from: Json[], to: Json[], schema: PatchSchema, seeking: Seeking): Entry[] {
  const { mergeKey = "" } = schema;
  const keyOf = (item: Json): Json => {
    const key = dig(item, mergeKey);
    if (key === undefined) throw new UnpatchableError(`an item of "${name}" has no "${mergeKey}"`);
    return key;
  };
  const unpaired = groupBy(from as JsonObject[], keyOf);
  // Items that share a key, as a port does for TCP and UDP, are paired from the last to the first.
  const patches = [...groupBy(to as JsonObject[], keyOf)].flatMap(([key, items]) =>
    items.toReversed().flatMap((item) => {
      const old = unpaired.get(key)?.pop();
      if (!old) return seeking === "changes" ? [item] : [];
      const patch = diffMaps(old, item, schema, seeking);
      return Object.keys(patch).length > 0 ? [{ ...patch, [mergeKey]: key }] : [];
    }),
  );
  const order = to.map(keyOf);
  if (!isSubsequence(patches.map(keyOf), order)) {
    const repeated = order.find((key, index) => order.indexOf(key) !== index);
    throw new UnpatchableError(`"${name}" has two items whose ${mergeKey} is ${stringifyJson(repeated)}`);
  }

  const dropped = seeking === "removals" ? [...unpaired.values()].flat().map(keyOf).sort() : [];
  const items = [...patches, ...dropped.map((key) => ({ [mergeKey]: key, $patch: "delete" }))];
  if (items.length === 0 && (seeking === "removals" || sameJson(from.map(keyOf), order))) return [];
  const keys = order.map((key) => ({ [mergeKey]: key }));
  return [...unlessEmpty(name, items), ...unlessEmpty(`$setElementOrder/${name}`, keys)];
}

function isSubsequence(keys: Json[], order: Json[]): boolean {
  return order.reduce<number>((matched, key) => matched + Number(keys[matched] === key), 0) === keys.length;
}

function joinMaps(first: JsonObject, second: JsonObject, parent: PatchSchema | undefined): JsonObject {
  const entries = entriesOf(second).map(([name, value]): Entry => {
    const [earlier, schema] = [own(first, name), parent?.field(name)];
    if (isJsonObject(earlier) && isJsonObject(value)) return [name, joinMaps(earlier, value, schema)];
    if (!Array.isArray(earlier) || !Array.isArray(value) || !schema?.mergeKey) return [name, value];
    const order = own(second, `$setElementOrder/${name}`);
    return [name, joinItems(earlier, value, Array.isArray(order) ? order : value, schema)];
  });
  return { ...first, ...Object.fromEntries(entries) };
}

function joinItems(first: Json[], second: Json[], order: Json[], schema: PatchSchema): Json[] {
  const positionIn = (list: Json[], item: Json): number =>
    list.findIndex((each) => dig(each, schema.mergeKey ?? "") === dig(item, schema.mergeKey ?? ""));
  const items = [...first] as JsonObject[];
  for (const item of second as JsonObject[]) {
    const position = positionIn(items, item);
    if (position < 0) items.push(item);
    else items[position] = joinMaps(items[position] ?? {}, item, schema);
  }
  const [deletions, kept] = partition(items, (item) => item.$patch);
  return [...kept.sort((a, b) => positionIn(order, a) - positionIn(order, b)), ...deletions];
}
