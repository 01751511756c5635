import { partition } from "../../basics/collections.ts";
import { heldBy, mainEntriesOf, usesApply } from "../../fields/entries.ts";
import { unionOf } from "../../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import { layOver, survivesApply } from "../../fields/patches/lay-over.ts";
import type { PatchSchema } from "../../fields/patches/patch-schema.ts";
import type { WriteRequest } from "../../fields/patches/write-request.ts";
import type { FieldNode } from "../../fields/tree.ts";

/** An object that exists, and the manifests between which it is upgraded. */
export interface Update {
  live: KubeObject;
  /** What the deployer last applied, if that is known. */
  current: KubeObject | undefined;
  coming: KubeObject;
  /** Present if the deployer asks for it, and the server takes strategic merge patches for the kind. */
  schema: PatchSchema | undefined;
}

/** Before or after its apply, a deployer may fold other entries into its own, and so prune what they held. */
export interface Folding {
  /** `between`: after a dry run, which has to pass too, and before the real apply. */
  when: "before" | "between" | "after";
  entriesOf(live: KubeObject): ManagedFieldsEntry[];
}

/** The requests with which one deployer writes an object. */
export interface Requests {
  create(coming: KubeObject): WriteRequest;
  /** Returns nothing if the deployer sees no change, and sends no request. */
  update(update: Update): WriteRequest | undefined;
  usesPatchSchema?(coming: KubeObject): boolean;
  folding?: Folding | undefined;
  /** Whether it deletes the object and creates it anew: on every change, or when the server calls the update invalid. */
  recreates?: "always" | "if-invalid" | undefined;
  /** Words in any other refusal, such as a webhook's, that it takes to mean the same. */
  meansInvalid?: RegExp;
  /** Why it stops at this object without asking the server. */
  refusal?: string | undefined;
  /** It leaves out the fields that a built-in kind does not have. */
  dropsUnknownFields?: boolean;
  /** What it really applies, once a dry run of `coming` has passed. */
  afterDryRun?(coming: KubeObject, live: KubeObject): KubeObject;
}

export function serverSideRequests(manager: string, force: boolean, folding?: Folding): Requests {
  const apply = (body: KubeObject): WriteRequest => ({ method: "apply", body, manager, force, strict: true });
  return { create: apply, update: ({ coming }) => apply(coming), folding };
}

export const withoutUpdates = (requests: Requests): Requests => ({ ...requests, update: () => undefined });

export const foldingAfter = (test: (entry: ManagedFieldsEntry) => boolean): Folding => ({
  when: "after",
  entriesOf: (live) => mainEntriesOf(live).filter(test),
});

/** Client libraries clear the resourceVersion of a saved object before they create it. */
export function createRequest(manager: string, coming: KubeObject, strict = false): WriteRequest {
  const { resourceVersion: _, ...metadata } = coming.metadata;
  return { method: "create", body: { ...coming, metadata }, manager, strict };
}

/** What `apply` makes of the object at `root`, once the `folded` entries are its manager's own. */
export function afterApply(root: FieldNode, { body, manager }: WriteRequest, folded: ManagedFieldsEntry[]): KubeObject {
  const isOwn = (entry: ManagedFieldsEntry): boolean =>
    entry.manager === manager && usesApply(entry) && !entry.subresource;
  const entries = (root.value as KubeObject).metadata.managedFields ?? [];
  const [own, others] = partition(entries, (entry) => isOwn(entry) || folded.includes(entry));
  // Entries under any other API version are dropped, and their fields are left with no owner.
  const { apiVersion } = own.find(isOwn) ?? own[0] ?? {};
  const held = unionOf(own.filter((entry) => entry.apiVersion === apiVersion).map(heldBy));
  const heldByOthers = unionOf(others.map(heldBy));
  return layOver(root, body as KubeObject, { survives: ({ path }) => survivesApply(path, held, heldByOthers) });
}
