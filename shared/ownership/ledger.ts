// Clean means that every declared value was accounted for. Each is counted once, and what no rule has explained or
// reported is reported here.

import type { Json } from "../basics/json.ts";
import { asStored, declares } from "../fields/manifest.ts";
import { overlaps, type Path } from "../fields/path.ts";
import { isDefinition } from "../kinds/custom-resource-definition.ts";
import type { Diagnosis, Facts } from "./diagnosis.ts";
import { type Drift, driftFrom, mayBeOverwritten, unlanded } from "./drift.ts";
import { isBookkeeping } from "./leftovers/claims.ts";
import { isApplied, type LiveObject } from "./live-object.ts";
import { namesOf, ofClass } from "./owners.ts";

export interface Ledger {
  equal: number;
  /** It differs for a known reason: a default, a webhook, a controller that the deployer yields to, or a setting. */
  explained: number;
  found: number;
  unchecked: number;
}

export const EMPTY_LEDGER: Readonly<Ledger> = { equal: 0, explained: 0, found: 0, unchecked: 0 };

export function sumOf(a: Ledger, b: Ledger): Ledger {
  return {
    equal: a.equal + b.equal,
    explained: a.explained + b.explained,
    found: a.found + b.found,
    unchecked: a.unchecked + b.unchecked,
  };
}

export function ledgerOf(live: LiveObject, facts: Facts, diagnoses: Diagnosis[]): Ledger {
  const { applier, current } = live;
  if (!current || !applier) return EMPTY_LEDGER;
  const total = countValues(asStored(current));
  if (live.isUpgrading) return { ...EMPTY_LEDGER, unchecked: total };
  const ledger = { ...EMPTY_LEDGER, equal: total };
  for (const { path, value } of unlanded(live, current)) {
    const count = countValues(value);
    ledger.equal -= count;
    // With `diagnoses` as the policy has left them, a difference that is in none is one that it has turned off.
    ledger[
      isCovered(path, diagnoses)
        ? "found"
        : isComparable(live, facts) || live.guardOf(path) === "ignored"
          ? "explained"
          : "unchecked"
    ] += count;
  }
  return ledger;
}

/** The differences from the running version that `found` says nothing of, and that nothing explains. */
export function unaccounted(live: LiveObject, facts: Facts, found: Diagnosis[]): Diagnosis[] {
  return driftFrom(live, live.current, facts.running)
    .filter((drift) => !isCovered(drift.path, found) && !isExplained(live, drift))
    .map(({ holders, ...difference }) => ({
      rule: "missed-change",
      paths: [difference.path],
      managers: namesOf(holders),
      differences: [difference],
      message:
        "The running version declares another value than the object has, and its owners do not show who changed it. Give the manifest the live value, or set the declared one by hand.",
    }));
}

function isExplained(live: LiveObject, { path, before, holders }: Drift): boolean {
  const { object, applier, upgradeTo } = live;
  // The upgrade may have reached this object already.
  if (upgradeTo && before === undefined && !declares(upgradeTo, path)) return true;
  if (ofClass(holders, "controller").length > 0) return applier?.profile.keeps?.(object, path, true) ?? false;
  if (!isApplied(live, path)) return false;
  return !mayBeOverwritten(live, path);
}

/** A definition that already stores its coming version cannot be compared with the running one, and need not be. */
const isComparable = ({ object, upgradeTo }: LiveObject, { running, isEstimated }: Facts): boolean =>
  (running !== undefined && !isEstimated) || (upgradeTo !== undefined && isDefinition(object));

/** A finding about who owns a value says nothing of the value. */
function isCovered(path: Path, diagnoses: Diagnosis[]): boolean {
  return diagnoses.some(({ paths, silent, remedy }) => {
    const isOfValues = !remedy || remedy.edits?.some((edit) => !isBookkeeping(edit.path));
    return !silent && isOfValues && paths.some((each) => each.length > 0 && overlaps(each, path));
  });
}

function countValues(value: Json | undefined): number {
  if (typeof value !== "object") return value === undefined ? 0 : 1;
  return Object.values(value ?? {}).reduce<number>((sum, part) => sum + countValues(part), 0);
}
