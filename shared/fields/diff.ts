import { distinct } from "../basics/collections.ts";
import { isJsonObject, type Json, sameJson } from "../basics/json.ts";
import type { Edit } from "./edit.ts";
import { type FieldSet, subsetAt } from "./field-set.ts";
import { contains } from "./manifest.ts";
import type { KubeObject } from "./object.ts";
import { field, isItem, type Path, type Step } from "./path.ts";
import { childrenOf, type FieldNode, isAtomic, isStringMap, rootOf, shapeOf } from "./tree.ts";

/** A field that was added, removed or changed. */
export interface Difference {
  path: Path;
  before: Json | undefined;
  after: Json | undefined;
}

/** Status, and the metadata that the server keeps, do not count. Nor does the order of a keyed list. */
export function diff(before: KubeObject, after: KubeObject, shape: FieldSet = shapeOf(before, after)): Difference[] {
  return diffNodes(rootOf(before, shape), rootOf(after, shape));
}

function diffNodes(before: FieldNode, after: FieldNode): Difference[] {
  if (sameJson(before.value, after.value)) return [];
  const { path } = before;
  const isWhole = isAtomic(before) || isAtomic(after) || Array.isArray(before.value) !== Array.isArray(after.value);
  if (isWhole) return [{ path, before: before.value, after: after.value }];

  const byStep = (node: FieldNode): Map<Step | undefined, FieldNode> =>
    new Map(childrenOf(node).map((child) => [child.path.at(-1), child]));
  const [olds, news] = [byStep(before), byStep(after)];
  return distinct([...olds.keys(), ...news.keys()]).flatMap((step) => {
    const [old, fresh] = [olds.get(step), news.get(step)];
    const present = (old ?? fresh) as FieldNode;
    // A map of labels that comes or goes is no change in itself; its keys are.
    const blank =
      isStringMap(present.path) && isJsonObject(present.value)
        ? { path: present.path, value: {}, shape: present.shape }
        : undefined;
    const [from, to] = [old ?? blank, fresh ?? blank];
    return from && to ? diffNodes(from, to) : [{ path: present.path, before: old?.value, after: fresh?.value }];
  });
}

/** The edit that gives `path` the value that it has in `target`, and a list item its place there too. */
export function editToMatch(target: FieldNode, path: Path): Edit {
  let siblings: readonly FieldNode[] = [target];
  let node: FieldNode | undefined = target;
  for (const step of path) {
    siblings = node ? childrenOf(node) : [];
    node = siblings.find((sibling) => sibling.path.at(-1) === step);
  }
  if (!node || !isItem(path.at(-1))) return { path, value: node?.value };
  const follows = siblings.slice(0, siblings.indexOf(node)).map((sibling) => sibling.path.at(-1) as Step);
  return { path, value: node.value, follows };
}

/** What comes or goes whole, by the names that a person knows: a list by its items, a wrapper by its one field. */
export function itemised(difference: Difference, shape: FieldSet): Difference[] {
  const { path, before, after } = difference;
  if ((before === undefined) === (after === undefined) || isItem(path.at(-1))) return [difference];
  const value = before ?? after ?? null;
  const parts = childrenOf({ path, value, shape: subsetAt(shape, path) });
  if (parts.length === 0 || (parts.length > 1 && !Array.isArray(value))) return [difference];
  return parts.flatMap((part) =>
    itemised({ path: part.path, before: before && part.value, after: after && part.value }, shape),
  );
}

/** Inside a value that is replaced whole, the parts that differ. What `after` leaves out is taken for a default. */
export function innermost(difference: Difference): Difference[] {
  const { path, before, after } = difference;
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return orWhole(
      difference,
      after.map((item, index) => ({ path: [...path, `i:${index}`], before: before[index], after: item })),
    );
  if (!isJsonObject(before) || !isJsonObject(after)) return [difference];
  return orWhole(
    difference,
    Object.entries(after).map(([name, part]) => ({ path: [...path, field(name)], before: before[name], after: part })),
  );
}

function orWhole(whole: Difference, parts: Difference[]): Difference[] {
  const differing = parts.filter(({ before, after }) => !contains(before, after));
  return differing.length > 0 ? differing.flatMap(innermost) : [whole];
}
