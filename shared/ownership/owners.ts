import { helmStandIn, markedRelease } from "../appliers/helm/marks.ts";
import { EDITING_MANAGERS, INSTALLING_MANAGERS } from "../appliers/kubectl.ts";
import { profileOf } from "../appliers/profiles.ts";
import type { Recognition } from "../appliers/recognise.ts";
import { unknownApplier } from "../appliers/unknown.ts";
import { distinct } from "../basics/collections.ts";
import { heldBy, holds, timeOf, usesApply } from "../fields/entries.ts";
import { type FieldSet, has, leavesOf, touches } from "../fields/field-set.ts";
import { declaredAt } from "../fields/manifest.ts";
import type { KubeObject, ManagedFieldsEntry } from "../fields/object.ts";
import { nameOf, type Path, valueAt } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import { sameScalar } from "../kinds/stored-values.ts";
import type { OwnerClass } from "./finding.ts";
import type { Policy } from "./policy/policy.ts";

export const OWN_MANAGER = "fieldwarden";

/** An entry of our own is left only by a crash between two writes, and says nothing of who wants the value. */
const UNKNOWN_PAST = ["before-first-apply", "ancient-changes", OWN_MANAGER];

export class Owner {
  readonly entry: ManagedFieldsEntry;
  readonly manager: string;
  readonly class: OwnerClass;

  constructor(entry: ManagedFieldsEntry, role: OwnerClass) {
    this.entry = entry;
    this.manager = entry.manager ?? "";
    this.class = role;
  }

  /** Parsed on demand: most objects of a sweep are judged by their owners' names alone. */
  get fields(): FieldSet {
    return heldBy(this.entry);
  }
}

export const isStaleName = (policy: Policy, manager: string): boolean =>
  INSTALLING_MANAGERS.includes(manager) || matchesGlob(policy.stale, manager);

/** The class of an entry that is not the applier's, as far as its name tells. */
export function classByName(policy: Policy, entry: ManagedFieldsEntry): OwnerClass {
  const { manager = "" } = entry;
  if (entry.subresource)
    return entry.subresource === "scale" && matchesGlob(EDITING_MANAGERS, manager) ? "manual" : "controller";
  if (isStaleName(policy, manager)) return "stale";
  if (UNKNOWN_PAST.includes(manager)) return "unknown";
  // Beside another deployer, `kubectl apply --server-side` may well be another team's pipeline.
  const isManual = matchesGlob(policy.manual, manager) || (!usesApply(entry) && matchesGlob(EDITING_MANAGERS, manager));
  return isManual ? "manual" : "controller";
}

/** `current` is the running version's manifest, if it is known. */
export function classifyOwners(
  object: KubeObject,
  policy: Policy,
  { applier, former }: Recognition,
  current: KubeObject | undefined,
): Owner[] {
  const entries = object.metadata.managedFields ?? [];
  const own = applier?.entries ?? [];
  const standIn = helmStandIn(entries);
  const appliedAt = timeOf(...own);

  /** Whoever wrote after the applier did so on purpose. Times are in whole seconds, so the values are a second sign. */
  const isHotfix = (entry: ManagedFieldsEntry): boolean =>
    applier !== undefined &&
    ((appliedAt > 0 && timeOf(entry) > appliedAt) ||
      (timeOf(entry) >= appliedAt && contradicts(object, entry, current)));
  const classOf = (entry: ManagedFieldsEntry): OwnerClass => {
    if (own.includes(entry)) return "applier";
    if (entry === standIn || former.some((each) => each.entries.includes(entry))) return "stale";
    const isFromBeforeApply = !entry.subresource && own.some(({ manager }) => manager === entry.manager);
    const named = classByName(policy, entry);
    const isFormer = isFromBeforeApply || (timeOf(entry) < appliedAt && hasInstalled(object, entry, own));
    const role = isFormer && named !== "manual" ? "stale" : named;
    // An applier that holds nothing has lost the object to whoever replaced it, or made it again.
    const hasReplaced = applier?.record !== undefined && own.length === 0 && !markedRelease(object);
    return role === "stale" && (hasReplaced || isHotfix(entry)) ? "manual" : role;
  };
  return entries.map((entry) => new Owner(entry, classOf(entry)));
}

/** The applier would have taken a declared field that has another value, so whoever holds one alone came later. */
function contradicts(object: KubeObject, entry: ManagedFieldsEntry, current: KubeObject | undefined): boolean {
  const others = (object.metadata.managedFields ?? []).filter((other) => other !== entry);
  return (current ? leavesOf(heldBy(entry)) : []).some((path) => {
    const [declared, stored] = [declaredAt(current, path), valueAt(object, path)];
    const isScalar = declared !== undefined && typeof declared !== "object" && stored !== undefined;
    return (
      isScalar && !sameScalar(stored, declared, nameOf(path.at(-1))) && !others.some((other) => holds(other, path))
    );
  });
}

/** How the parts of Kubernetes, and most operators, name themselves. */
const CONTROLLER_NAME =
  /controller|operator|manager|injector|autoscal|reconcil|webhook|agent|^kube|^k3s|^pilot|^istio/i;

/** Whether it counts as a controller only because nothing says that it is anything else. */
function isUnrecognised({ manager, entry, class: role }: Owner): boolean {
  return (
    role === "controller" &&
    !entry.subresource &&
    !CONTROLLER_NAME.test(manager) &&
    profileOf(manager) === unknownApplier
  );
}

/** The names of the controllers among `owners`, if none of them is known to be one. */
export function onlyUnrecognised(owners: readonly Owner[]): string[] | undefined {
  const controllers = ofClass(owners, "controller");
  return controllers.length > 0 && controllers.every(isUnrecognised) ? namesOf(controllers) : undefined;
}

/** A team's own pipeline applies a field or two. The apply that installed the object has much of what the applier has. */
function hasInstalled(object: KubeObject, entry: ManagedFieldsEntry, own: ManagedFieldsEntry[]): boolean {
  if (!usesApply(entry) || entry.subresource || !profileOf(entry.manager ?? "").isRunByHand) return false;
  const applied = own.flatMap((each) => leavesOf(heldBy(each))).filter(([top, next]) => top !== "f:metadata" && next);
  const shared = applied.filter((path) => holds(entry, path)).length;
  return shared > 0 && (shared * 2 >= applied.length || entry.time === object.metadata.creationTimestamp);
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
  return distinct(owners.map((owner) => owner.manager));
}
