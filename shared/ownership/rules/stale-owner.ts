import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import { listed } from "../../basics/words.ts";
import { isEmpty, membersOf, touches, unionOf } from "../../fields/field-set.ts";
import { nameOf, type Path, valueAt } from "../../fields/path.ts";
import { isStringMap } from "../../fields/tree.ts";
import { isUsualDefault } from "../../kinds/defaults.ts";
import type { Diagnosis, Rule } from "../diagnosis.ts";
import { driftFrom } from "../drift.ts";
import { holdsOnlyMarks, isLeftByUndo } from "../keep.ts";
import { untranslated } from "../leftovers/claims.ts";
import { surveyLeftovers } from "../leftovers/leftovers.ts";
import { releaseWithin } from "../leftovers/removal.ts";
import {
  accepts,
  hasDeclaredValue,
  isApplied,
  isServerSide,
  isWanted,
  type LiveObject,
  usesLastApplied,
} from "../live-object.ts";
import { holdersOf, namesOf, OWN_MANAGER, type Owner, ofClass } from "../owners.ts";
import { releasable, summarise } from "../releasable.ts";
import { whyPartial } from "../safety/partial-applier.ts";

/** Owners that no longer write, and whose hold would turn the next dropped field into an orphan. */
export const staleOwner: Rule = (live, facts) => {
  const leftovers = surveyLeftovers(live, facts.defaults).leftovers.flatMap((leftover) => leftover.paths);
  // Without its owner, nothing would show who gave a declared field another value.
  const differing = driftFrom(live, live.current, facts.running).flatMap(({ path }) =>
    isApplied(live, path) ? [] : [path],
  );
  const stale = formerInstallers(live);
  const diagnoses = stale.flatMap((owner): Diagnosis[] => {
    const fields = releasable(live, owner, [...leftovers, ...differing, ...aheadOfTime(live, owner)]);
    if (isEmpty(fields)) return [];
    // A later `kubectl apply` would prune by this record, and a Secret's holds its old values.
    const recorders = holdersOf(live.owners, LAST_APPLIED);
    const dropsRecord =
      touches(fields, LAST_APPLIED) &&
      recorders.every((each) => stale.includes(each)) &&
      accepts(live.options, "ownership") &&
      !usesLastApplied(live);
    const edits = dropsRecord ? [{ path: LAST_APPLIED }] : [];
    return [
      { ...found(live, stale), paths: summarise(fields), remedy: { edits, release: { from: [owner.entry], fields } } },
    ];
  });
  for (const owner of stale) {
    const paths = untranslated(live.object, owner);
    const message = `${owner.manager} wrote these in ${owner.entry.apiVersion}, where fields have other names, so they may be orphans that cannot be told. Check them by hand.`;
    if (paths.length > 0)
      diagnoses.push({ rule: "stale-owner", managers: [owner.manager], paths, message, reason: "needs-manifest" });
  }
  const ours = live.owners.filter(({ manager, entry }) => manager === OWN_MANAGER && !holdsOnlyMarks(entry));
  if (ours.length === 0) return diagnoses;
  const held = unionOf(ours.map((owner) => owner.fields));
  const paths = summarise(held);
  // Only the undo's journal knows whose these fields were.
  if (isLeftByUndo(live.object.metadata, held)) {
    const message = "An undo was cut short before it had given these fields back to their owners. Run it again.";
    return [...diagnoses, { rule: "stale-owner", managers: [OWN_MANAGER], paths, message, reason: "error" }];
  }
  // Every plan drops an entry of ours.
  const message = "An interrupted repair left an entry of fieldwarden's behind.";
  return [...diagnoses, { rule: "stale-owner", managers: [OWN_MANAGER], paths, message, remedy: {} }];
};

/** What only the coming version declares. If that never comes, the owner is all that shows where the value is from. */
function aheadOfTime(live: LiveObject, { fields }: Owner): Path[] {
  const [running, coming] = [live.with({ upgradeTo: undefined }), live.with({ current: live.upgradeTo })];
  return (live.upgradeTo ? membersOf(fields) : []).filter(
    (path) =>
      path.length > 1 &&
      !isStringMap(path) &&
      hasDeclaredValue(coming, path) &&
      !isWanted(running, path) &&
      !isUsualDefault(nameOf(path.at(-1)), valueAt(live.object, path)),
  );
}

/** For fields that a stale owner holds only because the server defaulted them. */
export function releaseOfStale(live: LiveObject, paths: Path[]): Diagnosis[] {
  const stale = formerInstallers(live);
  if (!stale.some((owner) => paths.some((path) => touches(owner.fields, path)))) return [];
  const release = releaseWithin(stale, paths);
  return [{ ...found(live, stale), paths: release ? summarise(release.fields) : [], remedy: { release } }];
}

/** Beside an applier of a part of the object, whoever installed the rest may still be its deployer. */
function formerInstallers(live: LiveObject): Owner[] {
  const stale = ofClass(live.owners, "stale");
  return stale.length > 0 && whyPartial(live) ? [] : stale;
}

function found(live: LiveObject, stale: Owner[]): Pick<Diagnosis, "rule" | "managers" | "message"> {
  const managers = namesOf(stale);
  const harm = isServerSide(live)
    ? "keep alive whatever an upgrade drops"
    : "get in the way once the object is applied server-side";
  const message = `Fields here still belong to ${listed(managers)}, which no longer deploys the object. That would ${harm}. The repair only ends that ownership.`;
  return { rule: "stale-owner", managers, message };
}
