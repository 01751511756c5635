// Who has a claim on one field that the module has no use for.

import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import type { EarlierRevision } from "../../appliers/release.ts";
import { isJsonObject, type Json } from "../../basics/json.ts";
import { timeOf } from "../../fields/entries.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { declaredAt, declares, spellingsOf } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { fields, nameOf, type Path, samePath, valueAt } from "../../fields/path.ts";
import { type FieldNode, isAtomic, isStringMap } from "../../fields/tree.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isBlank, satisfies } from "../../kinds/stored-values.ts";
import type { Withheld } from "../diagnosis.ts";
import type { Evidence } from "../finding.ts";
import { accepts, type LiveObject, revertsEdits } from "../live-object.ts";
import { holdersOf, holdersWithin, type Owner, ofClass } from "../owners.ts";

export const TEMPLATE_GENERATION = fields("metadata", "annotations", "deprecated.daemonset.template.generation");

export const PAST_A_GUARD = "Change it by hand, give the manifest the live value, or add an exception to the policy.";

export const ONLY_ON_REQUEST: Withheld = {
  reason: "needs-revert-edits",
  withheld: "Edits are taken back only with --revert-edits.",
};

/**
 * - `dropped`: an earlier manifest declared it.
 * - `stale`, `manual`, `controller`: the weightiest class among its holders.
 * - `unclaimed`: it has an unknown past, or no holder.
 */
export type Claim = "dropped" | "stale" | "manual" | "controller" | "protected" | "ignored" | "unclaimed";

/** Annotations in which kubectl and the server keep their own records. They are nobody's intent. */
export function isBookkeeping(path: Path): boolean {
  return samePath(path, LAST_APPLIED) || samePath(path, TEMPLATE_GENERATION);
}

export function claimOn(live: LiveObject, node: FieldNode): Claim {
  const guard = isBookkeeping(node.path) ? "ignored" : live.guardOf(node.path, node);
  if (guard) return guard === "ignored" ? guard : "protected";
  // An owner of another API version may hold the parts of what is one value in this.
  const holding = isAtomic(node) ? holdersWithin : holdersOf;
  const classes = spellingsOf(live.object, node.path)
    .flatMap((path) => holding(live.owners, path))
    .map((owner) => owner.class);
  if (classes.includes("controller")) return "controller";
  const isEdited = classes.includes("manual");
  const isDropped = isEdited ? isDroppedBesideEdit(live, node) : wasDeclared(live, node);
  if (isDropped) return "dropped";
  if (isEdited) return "manual";
  return classes.includes("stale") && !classes.includes("unknown") && !isMisleadingHold(live, node)
    ? "stale"
    : "unclaimed";
}

/** Where a stale owner's hold is no evidence, although the dry run would not bring the value back. */
function isMisleadingHold({ object }: LiveObject, node: FieldNode): boolean {
  const { path, value } = node;
  // Every writer holds these two as the `{}` that they default to, which says nothing of what was put in since.
  if (/^f:(securityContext|resources)$/.test(path.at(-1) ?? "") && isJsonObject(value) && isAtomic(node)) {
    return Object.keys(value).length > 0;
  }
  return kindOf(object).isFilledInOnCreation?.(object, path) ?? false;
}

/** What earlier versions have declared at `path`. */
export function earlierValuesAt({ object, previous }: LiveObject, path: Path): Json[] {
  // `resources: {}`, `tolerations: []` and `priorityClassName: ""` say nothing of what was put in since.
  const isSilent = (declared: Json): boolean =>
    isBlank(declared) && !isStringMap(path.slice(0, -1)) && !isBlank(valueAt(object, path));
  return previous
    .map((manifest) => declaredAt(manifest, path))
    .filter((declared): declared is Json => declared !== undefined && !isSilent(declared));
}

export function hadThisValue(live: LiveObject, { path, value }: FieldNode): boolean {
  return earlierValuesAt(live, path).some((declared) => satisfies(value, declared, nameOf(path.at(-1))));
}

/** Whether a field that a person holds is still the module's own, and not one that the person has put back. */
export function isDroppedBesideEdit(live: LiveObject, node: FieldNode): boolean {
  const { applier, current, owners, desired } = live;
  // An edit takes a field from the applier, so only the running manifest can say that the module dropped it. And a
  // client-side applier has removed it then, whoever held it.
  if (!current || applier?.method !== "server-side") return false;
  // A chart may have taken up a person's hotfix, and then have been rolled back.
  if (desired.record) return false;
  const editors = ofClass(holdersWithin(owners, node.path), "manual");
  return hadThisValue(live, node) && !hasWrittenSinceDrop(live, node.path, editors);
}

export const revisionsDeclaring = ({ desired }: LiveObject, path: Path): EarlierRevision[] =>
  desired.record?.earlier?.filter(({ manifest }) => declares(manifest, path)) ?? [];

/** Whether one of `holders` wrote after the module had dropped the field, and so may have put it back on purpose. */
export function hasWrittenSinceDrop(live: LiveObject, path: Path, holders: Owner[]): boolean {
  // Without a record of the drop, all that is known is that it was no later than the applier's last write.
  const droppedAt =
    revisionsDeclaring(live, path).at(-1)?.replacedAt || (live.applier ? timeOf(live.applier.entry) : 0);
  return droppedAt > 0 && timeOf(...holders.map(({ entry }) => entry)) > droppedAt;
}

function wasDeclared(live: LiveObject, node: FieldNode): boolean {
  // With no owner to say how a list is keyed, the evidence must cover all of it.
  const isOpaqueList = Array.isArray(node.value) && !node.shape.member && node.shape.children.size === 0;
  return isOpaqueList ? hadThisValue(live, node) : earlierValuesAt(live, node.path).length > 0;
}

export const isLeftover = (claim: Claim): boolean => claim === "dropped" || claim === "stale" || claim === "manual";

export const evidenceOf = (claim: Claim): Evidence => (claim === "dropped" ? "manifest" : "ownership");

/** Why the rules do not even propose to remove a leftover, if they do not. */
export function reasonToKeep({ options, applier, current }: LiveObject, claim: Claim): Withheld | undefined {
  if (applier && applier.method !== "server-side" && !current) {
    return {
      reason: "needs-manifest",
      withheld: `What ${applier.manager} declares is not on record: give the running version with -f.`,
    };
  }
  if (claim === "manual" && !revertsEdits(options)) return ONLY_ON_REQUEST;
  if (claim === "stale" && !accepts(options, "ownership"))
    return { reason: "policy", withheld: "The policy does not accept ownership as evidence." };
  return undefined;
}

/** The fields of an owner who wrote in another API version, which have other names in this one. */
export function untranslated(object: KubeObject, { entry, fields: held }: Owner): Path[] {
  if (entry.apiVersion === object.apiVersion) return [];
  return leavesOf(held).filter(
    (path) => !/^f:(status|metadata)$/.test(path[0] ?? "") && valueAt(object, path) === undefined,
  );
}

/** We cannot tell which fields here are theirs. */
export function unreadableOwners({ object, owners }: LiveObject): Owner[] {
  return ofClass(owners, "applier", "controller", "manual").filter((owner) => untranslated(object, owner).length > 0);
}
