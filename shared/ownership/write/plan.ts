// From remedies to the one write that makes them.

import { distinct } from "../../basics/collections.ts";
import { isJsonObject, type Json } from "../../basics/json.ts";
import { applyEdits, type Edit, type JsonPatch, pointerToken } from "../../fields/edit.ts";
import { entryKey, heldBy } from "../../fields/entries.ts";
import {
  difference,
  type FieldSet,
  fromFieldsV1,
  intersection,
  isEmpty,
  toFieldsV1,
  unionOf,
} from "../../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import { fields, type Path, valueAt } from "../../fields/path.ts";
import type { Remedy } from "../diagnosis.ts";
import { holdsOnlyMarks, OWN_MARKS } from "../keep.ts";
import { OWN_MANAGER } from "../owners.ts";

export const MANAGED_FIELDS = fields("metadata", "managedFields");

export interface Plan {
  remedies: Remedy[];
  edits: Edit[];
  /** The object as we ask for it; the server adds its defaults. */
  requested: KubeObject;
  patch: JsonPatch;
  subresource?: "status" | undefined;
  /** The server makes whoever changes a value its owner, whatever was sent. These are the owners that we want instead. */
  ownersOf(written: KubeObject): ManagedFieldsEntry[];
}

/** `isWanted` says which lists and maps stay when their last member goes. */
export function planOf(object: KubeObject, remedies: Remedy[], isWanted: (path: Path) => boolean): Plan {
  const asked = remedies.flatMap((remedy) => remedy.edits ?? []);
  const values = applyEdits(object, asked);
  const husks = husksAmong(values.edited, asked, isWanted);
  const { requested, patch } = guardedWrite(
    values.edited,
    husks,
    reassign(object.metadata.managedFields ?? [], remedies),
  );
  return {
    remedies,
    edits: [...asked, ...husks],
    requested,
    patch: withinLimit([...values.patch, ...patch], requested),
    subresource: remedies.find(({ subresource }) => subresource)?.subresource,
    // Whatever the write has made ours goes to whom the plan grants it, or to nobody.
    ownersOf: ({ metadata: { managedFields = [] } }) =>
      managedFields.some((entry) => entry.manager === OWN_MANAGER && !holdsOnlyMarks(entry))
        ? reassign(
            managedFields,
            remedies.map(({ grant }) => ({ grant })),
          )
        : managedFields,
  };
}

/** The object as it is once the owners have been put right. */
export const withOwnersSettled = (plan: Plan, written: KubeObject): KubeObject => ({
  ...written,
  metadata: { ...written.metadata, managedFields: plan.ownersOf(written) },
});

/** The server refuses a longer patch. */
const MAX_OPERATIONS = 10_000;

/** Past the limit, each top-level field that changes is sent whole. The guard makes that as safe. */
function withinLimit(patch: JsonPatch, requested: KubeObject): JsonPatch {
  if (patch.length <= MAX_OPERATIONS) return patch;
  const guard = patch.filter(({ path }) => path === "/metadata/resourceVersion");
  const whole = distinct(patch.map(({ path }) => path.split("/", 2).join("/"))).map((path): JsonPatch[number] => {
    const value = requested[Object.keys(requested).find((name) => `/${pointerToken(name)}` === path) ?? ""];
    return value === undefined ? { op: "remove", path } : { op: "add", path, value };
  });
  return [...whole, ...guard];
}

/** A JSON Patch that fails with 409 if the object has changed since it was read. A `test` would give an opaque 422. */
export function guardedWrite(
  object: KubeObject,
  edits: readonly Edit[],
  owners?: ManagedFieldsEntry[],
): Pick<Plan, "requested" | "patch"> {
  const hadOwners = object.metadata.managedFields !== undefined;
  // `[{}]` is how the server is told that no owner is left.
  const ownerEdits =
    owners?.length || (owners && hadOwners) ? [{ path: MANAGED_FIELDS, value: owners.length > 0 ? owners : [{}] }] : [];
  const guard = { path: fields("metadata", "resourceVersion"), value: object.metadata.resourceVersion };
  const { edited, patch } = applyEdits(object, [guard, ...edits, ...ownerEdits]);
  return { requested: edited, patch: withinLimit(patch, edited) };
}

function husksAmong(edited: KubeObject, edits: readonly Edit[], isWanted: (path: Path) => boolean): Edit[] {
  const isHusk = (value: Json | undefined): boolean =>
    (Array.isArray(value) || isJsonObject(value)) && Object.keys(value).length === 0;
  const husks = edits
    .filter(({ path, value }) => value === undefined && path.length > 1)
    .map(({ path }) => ({ path: path.slice(0, -1) }))
    .filter(({ path }) => isHusk(valueAt(edited, path)) && !isWanted(path));
  return husks.length === 0 ? [] : [...husks, ...husksAmong(applyEdits(edited, husks).edited, husks, isWanted)];
}

/** The owners after `remedies`. An entry that does not change is kept to the letter. */
export function reassign(entries: readonly ManagedFieldsEntry[], remedies: readonly Remedy[]): ManagedFieldsEntry[] {
  const grantees = remedies.flatMap(({ grant }) =>
    grant ? [{ ...grant.to, fieldsType: "FieldsV1", fieldsV1: {} }] : [],
  );
  const changed = mergeTwins([...entries, ...grantees]).flatMap((entry) => {
    const key = entryKey(entry);
    const released = remedies.flatMap(({ release }) =>
      release?.from.some((each) => entryKey(each) === key) ? [release.fields] : [],
    );
    const granted = remedies.flatMap(({ grant }) => (grant && entryKey(grant.to) === key ? [grant.fields] : []));
    if (released.length + granted.length === 0) return [entry];
    return withFields(entry, unionOf([difference(fromFieldsV1(entry.fieldsV1), unionOf(released)), ...granted]));
  });
  const relabelled = changed.map((entry) => {
    const to = remedies.find(({ relabel }) => relabel?.from.includes(entry.apiVersion ?? ""))?.relabel?.to;
    return to ? { ...entry, apiVersion: to } : entry;
  });
  return mergeTwins(relabelled).flatMap(unlessOurs);
}

/** Of an entry of our own, only the mark of an undo stays. */
export function unlessOurs(entry: ManagedFieldsEntry): ManagedFieldsEntry[] {
  return entry.manager === OWN_MANAGER ? withFields(entry, intersection(heldBy(entry), OWN_MARKS)) : [entry];
}

export function withFields(entry: ManagedFieldsEntry, held: FieldSet): ManagedFieldsEntry[] {
  return isEmpty(held) ? [] : [{ ...entry, fieldsV1: toFieldsV1(held) }];
}

/** Of two entries for one owner, the server would keep only the second. */
export function mergeTwins(entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const merged = new Map<string, ManagedFieldsEntry>();
  for (const entry of entries) {
    const twin = merged.get(entryKey(entry));
    const both = twin && toFieldsV1(unionOf([twin, entry].map((each) => fromFieldsV1(each.fieldsV1))));
    merged.set(entryKey(entry), twin ? { ...twin, fieldsV1: both } : entry);
  }
  return [...merged.values()];
}
