// An apply that is not forced, such as Helm 4's, stops at each field that it changes and that somebody else holds.

import { groupBy } from "../basics/collections.ts";
import { listed } from "../basics/words.ts";
import { entryKey, heldBy, usesApply } from "../fields/entries.ts";
import { leavesOf, membersOf, NO_FIELDS, setOf, touches } from "../fields/field-set.ts";
import { declares, isSecretData } from "../fields/manifest.ts";
import type { KubeObject } from "../fields/object.ts";
import { formatPath, type Path, valueAt } from "../fields/path.ts";
import { isKeyField } from "../fields/tree.ts";
import type { Conflict, Diagnosis, DryRunApply } from "./diagnosis.ts";
import { driftFrom } from "./drift.ts";
import type { Reason } from "./finding.ts";
import { releaseWithin } from "./leftovers/removal.ts";
import { accepts, hasDeclaredValue, type LiveObject, revertsEdits, touchesPrecious } from "./live-object.ts";
import { stopsAtConflicts } from "./next-upgrade.ts";
import { namesOf, type Owner, ofClass, onlyUnrecognised } from "./owners.ts";
import { explainConflict } from "./refused-upgrade.ts";

export function conflicts(live: LiveObject, manifest: KubeObject, coming: DryRunApply): Diagnosis[] {
  const all = coming.conflicts ?? (stopsAtConflicts(live) ? estimatedConflicts(live, manifest, coming) : []);
  return [...groupBy(all, ({ path }) => formatPath(path)).values()].map((group): Diagnosis => {
    const [{ path }] = group;
    const holders = live.owners.filter(({ entry }) => group.some(({ holder }) => entryKey(holder) === entryKey(entry)));
    const managers = group.map(({ holder }) => holder.manager ?? "");
    const found = { rule: "upgrade-blocker" as const, paths: [path], managers, evidence: "blocker" as const };
    const isWithoutOwners = live.owners.length === 0;
    const overrules = onlyUnrecognised(holders);
    const kept = holders.length < group.length && !isWithoutOwners ? "other-owner" : reasonToKeep(live, path, holders);
    if (kept) {
      const setting = live.applier?.profile.howToForce;
      const forcing = setting && kept !== "needs-revert-edits" ? ` To overwrite it, use ${setting}.` : "";
      return {
        ...found,
        blocked: true,
        reason: kept,
        message: `${explainConflict(managers)} ${NEXT_STEPS[kept]}${forcing}`,
      };
    }
    if (isWithoutOwners) return { ...found, ...withOwnersAgain(live, coming) };
    const message = `${explainConflict(managers)} The repair only ends that ownership, and the upgrade then sets its own value.`;
    return { ...found, message, overrules, remedy: { release: releaseWithin(holders, [path]) } };
  });
}

/** At its first apply, the server gives all of an object that has no owners to `before-first-apply`. One owner is enough. */
function withOwnersAgain(live: LiveObject, { result }: DryRunApply): Pick<Diagnosis, "message" | "remedy"> {
  const to = result?.metadata.managedFields?.find(usesApply);
  const fields = setOf(to ? leavesOf(heldBy(to)).filter((path) => hasDeclaredValue(live, path)) : []);
  const items = membersOf(to ? heldBy(to) : NO_FIELDS).filter((path) => touches(fields, path));
  return {
    message:
      "The object's managedFields were cleared, so the upgrade stops at a conflict with before-first-apply. The repair gives the applier back the fields that are as it declared them.",
    remedy: to && { grant: { to, fields: setOf(items) } },
  };
}

const LEAVE_IT = "Give the manifest the live value, or leave the field out of it.";

const NEXT_STEPS = {
  "other-owner": LEAVE_IT,
  protected: LEAVE_IT,
  policy: `The policy does not accept a blocker as evidence. ${LEAVE_IT}`,
  "needs-revert-edits": `${LEAVE_IT} To give the edit up, pass --revert-edits.`,
} satisfies Partial<Record<Reason, string>>;

function reasonToKeep(live: LiveObject, path: Path, holders: Owner[]): keyof typeof NEXT_STEPS | undefined {
  const mayOverrule = revertsEdits(live.options) && onlyUnrecognised(holders);
  if (ofClass(holders, "controller").length > 0 && !mayOverrule) return "other-owner";
  if (live.guardOf(path) === "ignored") return "protected";
  if (!accepts(live.options, "blocker")) return "policy";
  // A declared field that has another value was changed by somebody, even if no owner shows who.
  const isUnexplained = declares(live.current, path) && ofClass(holders, "stale").length === 0;
  const losesEdit = (ofClass(holders, "manual").length > 0 || isUnexplained) && !hasDeclaredValue(live, path);
  return losesEdit && !revertsEdits(live.options) ? "needs-revert-edits" : undefined;
}

/** From what a forced apply changes, for a caller that cannot dry-run an unforced one. */
function estimatedConflicts(live: LiveObject, manifest: KubeObject, coming: DryRunApply): Conflict[] {
  return (
    driftFrom(live, manifest, coming)
      // The server looks for conflicts before it folds `stringData` into `data`.
      .filter(({ path }) => !isSecretData(live.object, path) || valueAt(manifest, path) !== undefined)
      .flatMap(({ path, holders }) =>
        holders.flatMap((owner) => (owner.class === "applier" ? [] : [{ path, holder: owner.entry }])),
      )
  );
}

/** Holds on declared values, such as an edit that was changed back. Nothing shows them until an upgrade fails. */
export function idleHolds(live: LiveObject): Diagnosis[] {
  const { applier, options, owners } = live;
  if (!applier || live.source !== "record" || live.isUpgrading || !stopsAtConflicts(live)) return [];
  // Other rules release a stale owner, and with --revert-edits an editor, altogether.
  const holders = revertsEdits(options) ? ofClass(owners, "unknown") : ofClass(owners, "unknown", "manual");
  return holders.flatMap((owner): Diagnosis[] => {
    const paths = leavesOf(owner.fields).filter(
      (path) =>
        !isKeyField(path) && !live.guardOf(path) && !touchesPrecious(live, path) && hasDeclaredValue(live, path),
    );
    if (paths.length === 0 || !accepts(options, "blocker")) return [];
    const managers = namesOf([owner]);
    const message = `${listed(managers)} owns this field. It has the declared value, but the first upgrade that changes it will stop at a conflict. The repair only ends that ownership.`;
    const remedy = { release: releaseWithin([owner], paths), grant: { to: applier.entry, fields: setOf(paths) } };
    return [{ rule: "upgrade-blocker", paths, managers, evidence: "blocker", message, remedy }];
  });
}
