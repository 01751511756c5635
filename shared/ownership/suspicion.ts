// Whether an object, or an event about it, is worth a closer look. Most are not, and then cost no further request.

import { isMarkOf, PROFILES } from "../appliers/profiles.ts";
import { usesApply } from "../fields/entries.ts";
import { leavesOf } from "../fields/field-set.ts";
import { declares } from "../fields/manifest.ts";
import type { ManagedFieldsEntry } from "../fields/object.ts";
import { nameOf } from "../fields/path.ts";
import { childrenOf, type FieldNode, isKeyField, isStringMap } from "../fields/tree.ts";
import { isUsualDefault } from "../kinds/defaults.ts";
import { unlanded } from "./drift.ts";
import { isBookkeeping } from "./leftovers/claims.ts";
import type { LiveObject } from "./live-object.ts";
import { classByName, ofClass } from "./owners.ts";
import type { Policy } from "./policy/policy.ts";

/** A `person` is also a manager that is stale, or that stands for the unknown past. */
export type Writer = "applier" | "person" | "controller";

/** The managers that the policy names, or else those of the deployers that people do not run by hand. */
export function applierNames({ appliers }: Policy): readonly string[] {
  return appliers.length > 0
    ? appliers
    : PROFILES.flatMap(({ isRunByHand, managers }) => (isRunByHand ? [] : managers));
}

/** Who is behind a write, as far as the manager's name tells. */
export function writerOf(policy: Policy, manager: string): Writer {
  const byName = classByName(policy, { manager });
  if (byName !== "stale" && applierNames(policy).includes(manager)) return "applier";
  return byName === "controller" ? "controller" : "person";
}

/** Whether the owners' names leave room for a finding when no manifest is known. */
export function hasSuspectOwners(
  entries: readonly ManagedFieldsEntry[],
  writerFor: (manager: string) => Writer,
): boolean {
  const deployers = entries.filter(
    ({ manager = "", subresource }) => !subresource && writerFor(manager) !== "controller",
  );
  const [first] = deployers;
  // An applier's Update entry beside its Apply entry is from the time before it used server-side apply.
  return deployers.some(
    (entry) =>
      writerFor(entry.manager ?? "") === "person" ||
      entry.manager !== first?.manager ||
      usesApply(entry) !== usesApply(first ?? {}),
  );
}

/** Whether an object's metadata leaves room for a finding. If not, its body need not be read. */
export function isWorthALook(live: LiveObject): boolean {
  const { applier, current, upgradeTo, previous, owners, options } = live;
  if (current || upgradeTo || previous.length > 0 || live.isUpgrading || live.desired.otherReleases?.length)
    return true;
  if (!applier || owners.length < 2) return false;
  // `kubectl rollout restart` and `kubectl scale` touch only protected fields.
  const others = owners.filter(
    (owner) => owner.class !== "manual" || leavesOf(owner.fields).some((path) => !live.guardOf(path)),
  );
  if (ofClass(owners, "stale").length > 0) return true;
  return hasSuspectOwners(
    others.map(({ entry }) => entry),
    (manager) => (manager === applier.manager ? "applier" : writerOf(options.policy, manager)),
  );
}

/** Whether an earlier revision of the release could be evidence against one of the object's fields. */
export function needsEarlierRevisions(live: LiveObject): boolean {
  const { desired, applier, current, object, owners } = live;
  if (!desired.record?.hasEarlier || !applier || !current) return false;
  if (desired.record.hasFailedBefore || ofClass(owners, "stale", "manual", "unknown").length > 0) return true;
  const isUnexplained = (node: FieldNode): boolean => {
    const { path, value } = node;
    if (path.length === 0 || declares(current, path) || isStringMap(path)) return childrenOf(node).some(isUnexplained);
    if (isKeyField(path) || isBookkeeping(path) || isMarkOf(applier.profile, object, path) || live.guardOf(path, node))
      return false;
    return path[0] === "f:data" || !isUsualDefault(nameOf(path.at(-1)), value);
  };
  return isUnexplained(live.root) || unlanded(live, current).length > 0;
}
