// From a write's two images and the live object to the write that takes it back.

import { isHelmMark } from "../../appliers/helm/marks.ts";
import { isJsonObject, type Json, sameJson } from "../../basics/json.ts";
import { type Difference, diff, editToMatch, itemised } from "../../fields/diff.ts";
import type { Edit } from "../../fields/edit.ts";
import { entryKey } from "../../fields/entries.ts";
import {
  difference,
  type FieldSet,
  fromFieldsV1,
  has,
  intersection,
  isEmpty,
  leavesOf,
  membersOf,
  setOf,
  subsetAt,
  unionOf,
} from "../../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import { isItem, nameOf, type Path, positionsOf, samePath, valueAt } from "../../fields/path.ts";
import { rootOf, shapeOf } from "../../fields/tree.ts";
import { KEEP_MARK, keeping } from "../keep.ts";
import { isBookkeeping, TEMPLATE_GENERATION } from "../leftovers/claims.ts";
import { OWN_MANAGER } from "../owners.ts";
import { guardedWrite, mergeTwins, type Plan, unlessOurs, withFields } from "./plan.ts";

export interface Images {
  before: KubeObject;
  after: KubeObject;
}

interface OwnerChange {
  entry: ManagedFieldsEntry;
  lost: FieldSet;
  gained: FieldSet;
}

function valueChanges({ before, after }: Images): Difference[] {
  const shape = shapeOf(before, after);
  return diff(before, after, shape)
    .filter(({ path }) => !samePath(path, TEMPLATE_GENERATION))
    .flatMap((change) => (Array.isArray(change.before) ? itemised(change, shape) : [change]))
    .map((change) => {
      // Items that share a key cannot be put back one by one.
      const path = change.path.slice(0, -1);
      const list = valueAt(before, path);
      const hasTwins = Array.isArray(list) && positionsOf(list, change.path.at(-1) ?? "").length > 1;
      return hasTwins ? { path, before: list, after: valueAt(after, path) } : change;
    });
}

/** The after-image is a dry run's, which only pretends to allocate these. */
const ALLOCATED = ["nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"];

function isAsPreviewed(path: Path, now: Json | undefined, previewed: Json | undefined): boolean {
  if (now !== undefined && previewed !== undefined && ALLOCATED.includes(nameOf(path.at(-1)))) return true;
  const blank = Object.fromEntries(ALLOCATED.map((name) => [name, null]));
  return isJsonObject(now) && isJsonObject(previewed)
    ? sameJson({ ...now, ...blank }, { ...previewed, ...blank })
    : sameJson(now, previewed);
}

/** Whether somebody has come to rely on a value that the write set, as Helm does on the marks of an adoption. */
function hasNewHolder({ after }: Images, live: KubeObject, path: Path): boolean {
  // Helm 3 writes into the very entry that the adoption made for it.
  const hasWritten = (entry: ManagedFieldsEntry): boolean =>
    !after.metadata.managedFields?.some((each) => entryKey(each) === entryKey(entry) && each.time === entry.time);
  const isNew = (entry: ManagedFieldsEntry): boolean =>
    has(heldIn(live, entry), path) && (!has(heldIn(after, entry), path) || (isHelmMark(path) && hasWritten(entry)));
  return (live.metadata.managedFields ?? []).some((entry) => entry.manager !== OWN_MANAGER && isNew(entry));
}

function heldIn(object: KubeObject, entry: ManagedFieldsEntry): FieldSet {
  return fromFieldsV1(object.metadata.managedFields?.find((each) => entryKey(each) === entryKey(entry))?.fieldsV1);
}

function ownerChanges({ before, after }: Images): OwnerChange[] {
  const entries = mergeTwins([before, after].flatMap((image) => image.metadata.managedFields ?? []));
  return entries
    .filter(({ manager }) => manager !== OWN_MANAGER)
    .map((entry) => {
      const [old, fresh] = [heldIn(before, entry), heldIn(after, entry)];
      return { entry, lost: difference(old, fresh), gained: difference(fresh, old) };
    });
}

function isUnchanged({ before }: Images, live: KubeObject, path: Path): boolean {
  return samePath(path, TEMPLATE_GENERATION) || sameJson(valueAt(live, path), valueAt(before, path));
}

/** The fields of the write that someone has changed since. An undo would trample on that. */
export function changedSince(images: Images, live: KubeObject): Path[] {
  const changes = valueChanges(images);
  if (changes.length === 0) {
    const moved = unionOf(ownerChanges(images).flatMap(({ lost, gained }) => [lost, gained]));
    return leavesOf(moved).filter((path) => !isUnchanged(images, live, path));
  }
  return changes
    .filter(({ path, before, after }) => {
      const now = valueAt(live, path);
      const item = path.slice(0, path.slice(0, -1).findLastIndex(isItem) + 1);
      if (valueAt(live, item) === undefined) return true;
      return !sameJson(now, before) && (!isAsPreviewed(path, now, after) || hasNewHolder(images, live, path));
    })
    .map(({ path }) => path);
}

/** The write that takes back what nobody has changed since. `more` is made with it. */
export function reversalOf(images: Images, live: KubeObject, more: Edit[] = []): Plan {
  const earlier = rootOf(images.before, shapeOf(images.before, images.after));
  const overtaken = changedSince(images, live);
  const edits = [...valueChanges(images).map(({ path }) => editToMatch(earlier, path)), ...more].filter(
    ({ path, value }) => !sameJson(valueAt(live, path), value) && !overtaken.some((each) => samePath(each, path)),
  );
  return { remedies: [], edits, ...guardedWrite(live, edits), ownersOf: (written) => restoredOwners(images, written) };
}

/** The mark that keeps the next pass from making the same repair again. */
export function markOfUndo(images: Images, live: KubeObject): Edit {
  const values = valueChanges(images).flatMap(({ path }) => (isBookkeeping(path) ? [] : [path]));
  const owners = ownerChanges(images);
  const handedOver = values.length > 0 ? [] : owners.flatMap(({ gained }) => leavesOf(gained));
  const released = owners.flatMap(({ entry, lost }) => (isEmpty(lost) ? [] : [entry.manager ?? ""]));
  return { path: KEEP_MARK, value: keeping(live.metadata, [...values, ...handedOver], released) };
}

/** The owners of `live`, whose values are restored, with the write taken back and later changes kept. */
function restoredOwners(images: Images, live: KubeObject): ManagedFieldsEntry[] {
  const shape = shapeOf(images.before);
  const isAsBefore = (path: Path): boolean =>
    subsetAt(shape, path).children.size > 0 ? valueAt(live, path) !== undefined : isUnchanged(images, live, path);
  const changes = ownerChanges(images);
  const returning = changes.flatMap(({ entry, lost }) => withFields(entry, setOf(membersOf(lost).filter(isAsBefore))));

  return mergeTwins([...(live.metadata.managedFields ?? []), ...returning]).flatMap((entry) => {
    const held = fromFieldsV1(entry.fieldsV1);
    if (entry.manager === OWN_MANAGER) return unlessOurs(entry);
    const gained = changes.find((change) => entryKey(change.entry) === entryKey(entry))?.gained;
    return gained && !isEmpty(gained) ? withFields(entry, difference(held, gained)) : [entry];
  });
}

/** Whether `live` bears the traces of the write, for when we died before hearing the server's answer. */
export function showsWrite(images: Images, live: KubeObject): boolean {
  const { uid, resourceVersion } = images.before.metadata;
  if (live.metadata.uid !== uid || live.metadata.resourceVersion === resourceVersion) return false;
  // Nobody else takes fields from an owner that no longer writes, and a later apply does not give them back.
  const releases = ownerChanges(images).filter(({ lost }) => !isEmpty(lost));
  if (releases.length > 0) return releases.every(({ entry, lost }) => isEmpty(intersection(heldIn(live, entry), lost)));
  const changes = valueChanges(images);
  if (changes.length > 0) return changes.every(({ path, after }) => sameJson(valueAt(live, path), after));
  return ownerChanges(images).every(({ entry, gained }) =>
    leavesOf(difference(gained, heldIn(live, entry))).every((path) => valueAt(live, path) === undefined),
  );
}
