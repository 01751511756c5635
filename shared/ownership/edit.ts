import { isJsonObject, type Json } from "./json.ts";
import { childAt, isItem, nameOf, type Path, positionsOf, type Step } from "./path.ts";

export type JsonPatch = ({ op: "remove"; path: string } | { op: "add" | "replace"; path: string; value: Json })[];

/** Sets a field, or removes it if there is no value. */
export interface Edit {
  path: Path;
  value?: Json | undefined;
  /** The items that come before a new list item, nearest last. Order matters to variables and init containers. */
  follows?: readonly Step[] | undefined;
}

/** Makes `edits` on a copy of `root`, and spells them as a JSON Patch that mentions no other value. */
export function applyEdits<Root extends Json>(root: Root, edits: readonly Edit[]): { edited: Root; patch: JsonPatch } {
  const patch: JsonPatch = [];
  const edited = edits.reduce<Json>((value, edit) => editWithin(value, edit, 0, "", patch), root);
  return { edited: edited as Root, patch };
}

function editWithin(parent: Json, edit: Edit, depth: number, pointer: string, patch: JsonPatch): Json {
  const step = edit.path[depth] as Step;
  const existing = childAt(parent, step);
  const isLast = depth === edit.path.length - 1;
  if (existing === undefined && edit.value === undefined) return parent;

  const childFor = (childPointer: string): Json => {
    if (isLast) {
      patch.push({ op: existing === undefined ? "add" : "replace", path: childPointer, value: edit.value as Json });
      return edit.value as Json;
    }
    const container = existing ?? (isItem(edit.path[depth + 1]) ? [] : {});
    if (container !== existing) patch.push({ op: "add", path: childPointer, value: container });
    return editWithin(container, edit, depth + 1, childPointer, patch);
  };
  const removes = isLast && edit.value === undefined;

  if (Array.isArray(parent)) {
    const positions = positionsOf(parent, step);
    if (removes) {
      for (const position of positions.toReversed()) patch.push({ op: "remove", path: `${pointer}/${position}` });
      return parent.filter((_, position) => !positions.includes(position));
    }
    const position = positions[0] ?? insertionPoint(parent, edit.follows);
    return parent.toSpliced(position, existing === undefined ? 0 : 1, childFor(`${pointer}/${position}`));
  }
  if (!isJsonObject(parent)) return parent;
  const name = nameOf(step);
  const childPointer = `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  if (!removes) return { ...parent, [name]: childFor(childPointer) };
  patch.push({ op: "remove", path: childPointer });
  return Object.fromEntries(Object.entries(parent).filter(([each]) => each !== name));
}

function insertionPoint(list: Json[], follows: readonly Step[] | undefined): number {
  if (!follows) return list.length;
  return (follows.flatMap((step) => positionsOf(list, step)).at(-1) ?? -1) + 1;
}
