import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import { listed } from "../../basics/words.ts";
import { isEmpty, touches } from "../../fields/field-set.ts";
import { isSecretData } from "../../fields/manifest.ts";
import { valueAt } from "../../fields/path.ts";
import type { Diagnosis, Facts, Rule } from "../diagnosis.ts";
import { driftFrom, mustNotBeSet, restoreDeclared, unlanded } from "../drift.ts";
import { ONLY_ON_REQUEST, PAST_A_GUARD } from "../leftovers/claims.ts";
import { type Leftover, surveyLeftovers } from "../leftovers/leftovers.ts";
import { releaseWithin, removalOf } from "../leftovers/removal.ts";
import { hasDeclaredValue, type LiveObject, revertsEdits, usesLastApplied } from "../live-object.ts";
import { stopsAtConflicts } from "../next-upgrade.ts";
import { holdersWithin, namesOf, type Owner, ofClass } from "../owners.ts";
import { releasable, summarise } from "../releasable.ts";

/** What a person added, changed or took a share in. */
export const manualEdit: Rule = (live, facts) => {
  const editors = ofClass(live.owners, "manual");
  if (editors.length === 0) return [];
  const { leftovers } = surveyLeftovers(live, facts.defaults);
  // Beside an applier of a few fields, the others are there for people to set.
  const isPartial = live.applier?.profile.declares === "part" && !live.current;
  const added = leftovers
    .filter(({ claim }) => claim === "manual" && !isPartial)
    .map((each) => addition(live, editors, each));
  const changed = overrides(live, facts);
  const settled = [...leftovers, ...changed].flatMap(({ paths }) => paths);
  const shared = editors.flatMap((editor): Diagnosis[] => {
    const fields = releasable(live, editor, settled);
    if (!revertsEdits(live.options) || isEmpty(fields)) return [];
    const edits = touches(fields, LAST_APPLIED) && !usesLastApplied(live) ? [{ path: LAST_APPLIED }] : [];
    return [
      { ...share(editors), paths: summarise(fields), remedy: { edits, release: { from: [editor.entry], fields } } },
    ];
  });
  return [...added, ...changed, ...shared];
};

/** Edits that were given up for an upgrade which has yet to go through. No owner shows them any more. */
export function givenUpEdits(live: LiveObject): Diagnosis[] {
  const { object, owners, current, upgradeTo } = live;
  if (!current || !upgradeTo || owners.length === 0) return [];
  const coming = live.with({ current: upgradeTo });
  const paths = unlanded(live, current)
    .map(({ path }) => path)
    .filter((path) => valueAt(object, path) !== undefined && holdersWithin(owners, path).length === 0)
    .filter((path) => !isSecretData(object, path) && !hasDeclaredValue(coming, path));
  const message = "Neither version declares this value. It stays until the upgrade or a rollback goes through.";
  return paths.length > 0 ? [{ rule: "manual-edit", paths, managers: [], message, reason: "awaits-upgrade" }] : [];
}

function share(editors: Owner[]): Pick<Diagnosis, "rule" | "managers" | "message"> {
  const managers = namesOf(editors);
  const message = `An edit has left these fields to ${listed(managers)}. The repair only ends that ownership.`;
  return { rule: "manual-edit", managers, message };
}

function addition(live: LiveObject, editors: Owner[], leftover: Leftover): Diagnosis {
  const release = releaseWithin(ofClass(live.owners, "manual", "stale"), leftover.paths);
  return removalOf(live, leftover, {
    rule: "manual-edit",
    message: live.current
      ? "This was set by hand, and the applier does not declare it."
      : "This was set by hand, and the applier does not hold it. If it has replaced a declared value, have the deployer apply the object again, or give the running version with -f.",
    ifOnlyDefaults: revertsEdits(live.options) ? [{ ...share(editors), paths: [], remedy: { release } }] : [],
  });
}

function overrides(live: LiveObject, { running }: Facts): Diagnosis[] {
  return driftFrom(live, live.current, running).flatMap(({ holders, ...difference }): Diagnosis[] => {
    const { path } = difference;
    const editors = ofClass(holders, "manual");
    if (
      !running ||
      editors.length === 0 ||
      (touches(live.applied, path) && !isSecretData(live.object, path)) ||
      ofClass(holders, "controller").length > 0
    )
      return [];
    const found = { rule: "manual-edit" as const, paths: [path], managers: namesOf(editors) };
    const stops = stopsAtConflicts(live)
      ? " Each upgrade that declares another value than this stops at a conflict."
      : "";
    const message = `This was changed by hand from the value that the running version declares.${stops}`;
    const remedy = mustNotBeSet(live, path) ? undefined : restoreDeclared(live, running, path);
    if (remedy)
      return [
        {
          ...found,
          message,
          evidence: "manifest",
          remedy,
          differences: [difference],
          ...(revertsEdits(live.options) ? {} : ONLY_ON_REQUEST),
        },
      ];
    const stays = { ...found, message, differences: [difference] };
    if (mustNotBeSet(live, path))
      return [{ ...stays, reason: "protected", withheld: `It is protected, so it stays. ${PAST_A_GUARD}` }];
    return [
      {
        ...stays,
        ...(revertsEdits(live.options)
          ? { reason: "other-owner", withheld: "A field that has to stay is in the way of the declared value." }
          : ONLY_ON_REQUEST),
      },
    ];
  });
}
