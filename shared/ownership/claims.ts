// Who has a claim on one field that the module has no use for.
import { leavesOf } from "./field-set.ts";
import type { Evidence } from "./finding.ts";
import { contains, declaredAt, isSecretData } from "./manifest.ts";
import { holdersOf, type Owner, ofClass, usesApply } from "./owners.ts";
import { fields, type Path, samePath, valueAt } from "./path.ts";
import { accepts, revertsEdits, type Subject } from "./subject.ts";
import type { FieldNode } from "./tree.ts";

export const LAST_APPLIED = fields("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration");
export const TEMPLATE_GENERATION = fields("metadata", "annotations", "deprecated.daemonset.template.generation");

export const ONLY_ON_REQUEST = "Edits are taken back only with --revert-edits.";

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

export function claimOn(subject: Subject, node: FieldNode): Claim {
  const guard = isBookkeeping(node.path) ? "ignored" : subject.guardOf(node.path);
  if (guard) return guard;
  const classes = holdersOf(subject.owners, node.path).map((owner) => owner.class);
  if (classes.includes("controller")) return "controller";
  // An edit takes a field from the applier, so then only the running manifest can say that the module dropped it.
  const isEdited = classes.includes("manual");
  if (wasDeclared(subject, node) && (subject.current || !isEdited)) return "dropped";
  if (isEdited) return "manual";
  return classes.includes("stale") && !classes.includes("unknown") ? "stale" : "unclaimed";
}

function wasDeclared({ previous }: Subject, { path, value, shape }: FieldNode): boolean {
  // With no owner to say how a list is keyed, the evidence must cover all of it.
  const isOpaqueList = Array.isArray(value) && !shape.member && shape.children.size === 0;
  return previous.some((manifest) => {
    const declared = declaredAt(manifest, path);
    return declared !== undefined && (!isOpaqueList || contains(value, declared));
  });
}

export const isLeftover = (claim: Claim): boolean => claim === "dropped" || claim === "stale" || claim === "manual";

export const evidenceOf = (claim: Claim): Evidence => (claim === "dropped" ? "manifest" : "ownership");

/** Why a leftover field must stay in this pass, if it must. */
export function reasonToKeep(
  { mandate, object, applier, current }: Subject,
  claim: Claim,
  path: Path,
): string | undefined {
  if (applier && !usesApply(applier.entry) && !current) {
    return `${applier.manager} does not record what it wants: give the running version with -f.`;
  }
  if (claim === "dropped") return undefined;
  if (claim === "manual" && !revertsEdits(mandate)) return ONLY_ON_REQUEST;
  if (isSecretData(object, path)) return "A Secret's data is removed only on the evidence of an earlier manifest.";
  if (claim === "stale" && !accepts(mandate, "ownership")) return "The policy does not accept ownership as evidence.";
  return undefined;
}

/**
 * Owners who wrote in another API version, in which their fields have other names. We cannot tell which fields here
 * are theirs.
 */
export function unreadableOwners({ object, owners }: Subject): Owner[] {
  return ofClass(owners, "applier", "controller", "manual").filter(
    ({ entry, fields: held }) =>
      entry.apiVersion !== object.apiVersion &&
      leavesOf(held).some(
        (path) => !/^f:(status|metadata)$/.test(path[0] ?? "") && valueAt(object, path) === undefined,
      ),
  );
}
