import { mainEntriesOf, usesApply } from "../../fields/entries.ts";
import { setOf } from "../../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import type { Path } from "../../fields/path.ts";
import { fieldsOf, nodeAt } from "../../fields/tree.ts";
import { conflicts, idleHolds } from "../conflicting-holds.ts";
import type { Blocker, Diagnosis, Rule } from "../diagnosis.ts";
import type { Reason } from "../finding.ts";
import { releaseWithin } from "../leftovers/removal.ts";
import { accepts, isApplied, type LiveObject, revertsEdits } from "../live-object.ts";
import { comingManifestOf, leavesOwnEntry, upgradesServerSide } from "../next-upgrade.ts";
import { holdersWithin, namesOf, type Owner, ofClass } from "../owners.ts";
import { explainRefusal } from "../refused-upgrade.ts";

const UNTIL_IT_IS_APPLIED = "The running version would undo the repair, so it waits until the upgrade is under way.";

/** What stops the coming version, and the holds that will stop a later one. */
export const upgradeBlocker: Rule = (live, { coming }) => {
  const manifest = comingManifestOf(live) ?? live.current;
  if (!coming || !manifest) return idleHolds(live);
  // An applier that replaces the object sweeps all leftovers away by itself.
  const blockers = live.applier?.method === "replace" ? [] : coming.blockers;
  const isHopeless = coming.causes.length > 0 || blockers.some(({ kept }) => kept);
  const refusals = coming.causes.map(
    (cause): Diagnosis => ({
      rule: "upgrade-blocker",
      paths: [cause.path],
      managers: namesOf(holdersWithin(live.owners, cause.path)),
      blocked: true,
      message: explainRefusal(cause, {
        profile: live.applier?.profile,
        live: live.object,
        current: live.current,
        coming: manifest,
      }),
    }),
  );
  return [
    ...refusals,
    ...blockers.map((each) => clearing(live, each, isHopeless)),
    ...conflicts(live, manifest, coming),
  ].map((diagnosis) => ({ ...diagnosis, fatal: true }));
};

function clearing(live: LiveObject, { path, kept, cause, coupled = [] }: Blocker, isHopeless: boolean): Diagnosis {
  const others = holdersWithin(live.owners, path).filter((owner) => owner.class !== "applier");
  const found = {
    rule: "upgrade-blocker" as const,
    paths: [path],
    managers: namesOf(others),
    evidence: "blocker" as const,
  };
  const message = `The upgrade would leave this field in place, and the server refuses that: ${cause.message}.`;
  if (kept)
    return {
      ...found,
      blocked: true,
      reason: reasonToStay(live, path, others),
      message: `${message} It stays because ${kept}.`,
    };
  if (isHopeless) return { ...found, message: `${message} Clearing it would not be enough.` };

  const { applier } = live;
  const node = nodeAt(live.root, path);
  const isHarmlessNow =
    isApplied(live, path) && others.every((owner) => owner.class === "stale" || owner.class === "unknown");
  const waiting = waitingFor(live, isHarmlessNow);
  if (!node || !applier || !upgradesServerSide(live)) {
    // Such an applier removes what its last manifest had, whoever owns it.
    const unsure: Waiting =
      applier && !live.current
        ? { reason: "needs-manifest", withheld: "The applier may remove it itself: give the running version with -f." }
        : {};
    const grant = applier && { to: applier.entry, fields: setOf(coupled.map((edit) => edit.path)) };
    return { ...found, ...unsure, ...waiting, message, remedy: { edits: [{ path }, ...coupled], grant } };
  }
  // The smallest change is to no value at all: what the applier alone holds and no longer declares, its apply removes.
  const isMoving = leavesOwnEntry(live);
  const release = releaseWithin(isMoving ? holdersWithin(live.owners, path) : others, [path]);
  const to = isMoving ? applyEntryOf(live.object, applier.profile.managers[0]) : applier.entry;
  const grant = isApplied(live, path) && !isMoving ? undefined : { to, fields: fieldsOf(node) };
  return {
    ...found,
    ...waiting,
    message: `${message} The repair makes the applier its only owner, so that ${grant ? "its next apply, of any version," : "the upgrade"} removes it.`,
    remedy: { release, grant },
  };
}

type Waiting = Pick<Diagnosis, "withheld" | "reason">;

function waitingFor({ options }: LiveObject, isHarmlessNow: boolean): Waiting {
  if (!accepts(options, "blocker"))
    return { reason: "policy", withheld: "The policy does not accept a blocker as evidence." };
  return options.upgradeIsOnlyPlanned && !isHarmlessNow
    ? { reason: "awaits-upgrade", withheld: UNTIL_IT_IS_APPLIED }
    : {};
}

function reasonToStay(live: LiveObject, path: Path, others: Owner[]): Reason {
  if (ofClass(others, "controller").length > 0) return "other-owner";
  if (live.guardOf(path)) return "protected";
  return ofClass(others, "manual").length > 0 && !revertsEdits(live.options) ? "needs-revert-edits" : "needs-deployer";
}

function applyEntryOf(object: KubeObject, manager: string): ManagedFieldsEntry {
  const existing = mainEntriesOf(object).find((entry) => usesApply(entry) && entry.manager === manager);
  return existing ?? { manager, operation: "Apply", apiVersion: object.apiVersion };
}
