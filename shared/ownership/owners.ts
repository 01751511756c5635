import { type FieldSet, fromFieldsV1, has, leavesOf, touches } from "./field-set.ts";
import type { OwnerClass } from "./finding.ts";
import { isHelmMark } from "./helm-marks.ts";
import type { KubeObject, ManagedFieldsEntry } from "./object.ts";
import type { Path } from "./path.ts";
import { matchesGlob } from "./path-pattern.ts";
import type { Policy } from "./policy.ts";

export const OWN_MANAGER = "fieldwarden";

/** Kyma, Flux's two controllers, Argo CD and Helm 4. */
export const KNOWN_APPLIERS: readonly string[] = [
  "declarative.kyma-project.io/applier",
  "kustomize-controller",
  "helm-controller",
  "argocd-controller",
  "helm",
];

const STALE = ["kubectl-client-side-apply", "kubectl-create", "kubectl-replace", "kubectl-last-applied"];
const MANUAL = ["kubectl", "kubectl-*", "kubectl.exe", "oc", "k9s", "headlamp", "dashboard", "lens"];
/** An entry of our own is left only by a crash between two writes, and says nothing of who wants the value. */
const UNKNOWN_PAST = ["before-first-apply", "ancient-changes", OWN_MANAGER];
/** Without server-side apply, these patch an object; any other applier, such as kapp, replaces it whole. */
const MERGING_APPLIERS = [...KNOWN_APPLIERS, "kubectl-client-side-apply"];

export interface Owner {
  entry: ManagedFieldsEntry;
  manager: string;
  class: OwnerClass;
  readonly fields: FieldSet;
}

export const usesApply = (entry: ManagedFieldsEntry): boolean => entry.operation === "Apply";

export function replacesWholeObjects({ entry, manager }: Owner): boolean {
  return !usesApply(entry) && !MERGING_APPLIERS.includes(manager);
}

/** What the server tells entries apart by. */
export function entryKey(entry: ManagedFieldsEntry): string {
  const { manager, operation, subresource, apiVersion } = entry;
  return JSON.stringify([manager, operation, subresource ?? "", usesApply(entry) ? "" : apiVersion]);
}

export function classifyOwners(
  object: KubeObject,
  policy: Policy,
  { withManifest }: { withManifest: boolean },
): Owner[] {
  const entries = object.metadata.managedFields ?? [];
  const applierNames = policy.appliers.length > 0 ? policy.appliers : KNOWN_APPLIERS;
  const mayBeApplier = ({ manager = "", subresource }: ManagedFieldsEntry): boolean =>
    !subresource && applierNames.includes(manager) && !matchesGlob(policy.stale, manager);
  const applies = entries.filter((entry) => mayBeApplier(entry) && usesApply(entry));
  const updates = entries.filter(
    (entry) =>
      withManifest &&
      mayBeApplier(entry) &&
      policy.appliers.includes(entry.manager ?? "") &&
      !applies.some(({ manager }) => manager === entry.manager) &&
      // Adoption marks an object for Helm, which has yet to apply it.
      !leavesOf(fromFieldsV1(entry.fieldsV1)).every(isHelmMark),
  );
  const appliers = [...applies, ...updates];
  const appliedAt = Math.max(...appliers.map(timeOf));

  const classOf = (entry: ManagedFieldsEntry): OwnerClass => {
    const { manager = "" } = entry;
    if (appliers.includes(entry)) return "applier";
    if (entry.subresource) return "controller";
    const isStale =
      STALE.includes(manager) || matchesGlob(policy.stale, manager) || applies.some((each) => each.manager === manager);
    // Whoever wrote after the applier did so on purpose: a hotfix.
    if (isStale) return appliedAt > 0 && timeOf(entry) > appliedAt ? "manual" : "stale";
    if (UNKNOWN_PAST.includes(manager)) return "unknown";
    // `kubectl apply --server-side` may well be another team's pipeline.
    const isManual = matchesGlob(policy.manual, manager) || (!usesApply(entry) && matchesGlob(MANUAL, manager));
    return isManual ? "manual" : "controller";
  };
  return entries.map((entry) => ({
    entry,
    manager: entry.manager ?? "",
    class: classOf(entry),
    // Most objects of a sweep are judged by their owners' names alone.
    get fields() {
      return fromFieldsV1(entry.fieldsV1);
    },
  }));
}

/** An apply that changes no value leaves its entry with no time; that is 0 here. */
export function timeOf(entry: ManagedFieldsEntry): number {
  return Date.parse(entry.time ?? "") || 0;
}

export function ofClass(owners: readonly Owner[], ...classes: OwnerClass[]): Owner[] {
  return owners.filter((owner) => classes.includes(owner.class));
}

export function holdersOf(owners: readonly Owner[], path: Path): Owner[] {
  return owners.filter((owner) => has(owner.fields, path));
}

/** Those who hold `path` or anything beneath it. */
export function holdersWithin(owners: readonly Owner[], path: Path): Owner[] {
  return owners.filter((owner) => touches(owner.fields, path));
}

export function namesOf(owners: readonly Owner[]): string[] {
  return [...new Set(owners.map((owner) => owner.manager))];
}
