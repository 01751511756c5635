// Condition 2: nothing precious is lost or changed, by the write or by the applier for which it clears the way.

import { sameJson } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { has, touches } from "../../fields/field-set.ts";
import { isSecret, type KubeObject } from "../../fields/object.ts";
import { overlaps, valueAt } from "../../fields/path.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import type { Precious } from "../../kinds/kind.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Risk } from "../finding.ts";
import { isPaperwork } from "./refusal.ts";
import { type Change, isOfOwners, type Trial } from "./trial.ts";

export const isNotPrecious = (change: Change, trial: Trial): Risk[] => [
  ...lostFields(change, trial),
  ...lostObjects(change, trial),
];

/** Helm deletes what a revision drops only after all else has gone through, so any blocker keeps those objects alive. */
function lostObjects(change: Change, { live: { desired } }: Trial): Risk[] {
  if (!isOfOwners(change) || !change.diagnosis?.fatal || !desired.record || desired.upgradeTo) return [];
  const lost = desired.record
    .doomed()
    .filter((object) => isSecret(object) || isDefinition(object) || kindOf(object).dataIn?.(object))
    .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  const message = `After this repair, another try of revision ${desired.record.newest} would delete ${firstFew(lost, 3)}, and the data in it.`;
  return lost.length > 0 ? [{ code: "precious", message }] : [];
}

function lostFields(change: Change, trial: Trial): Risk[] {
  const { live, after } = trial;
  const { diagnosis } = change;
  if (live.precious.length === 0 || isPaperwork(change, trial)) return [];
  const stays = (object: KubeObject, { path }: Precious): boolean =>
    sameJson(valueAt(object, path), valueAt(live.object, path));
  const verbFor = (result: KubeObject, { path }: Precious): string => {
    if (valueAt(live.object, path) === undefined) return "set";
    return valueAt(result, path) === undefined ? "remove" : "change";
  };
  const harm = (lost: Precious[], result: KubeObject, doer: string): Risk[] =>
    lost.map((each) => ({ code: "precious", message: `${doer} ${verbFor(result, each)} ${each.what}.` }));

  if (!isOfOwners(change)) {
    const result = change.isDeferred ? trial.next : after;
    const lost = live.precious.filter((each) => overlaps(each.path, change.path) && !stays(result, each));
    return harm(lost, result, change.isDeferred ? "The applier would then" : "The repair would");
  }
  const { release, grant } = diagnosis?.remedy ?? {};
  const moves = ({ path }: Precious): boolean =>
    [release?.fields, grant?.fields].some(
      (moved) =>
        moved && path.some((_, depth) => (depth === path.length - 1 ? touches : has)(moved, path.slice(0, depth + 1))),
    );
  // A remedy that hands a field over answers for it alone.
  const isHandedOver = ({ path }: Precious): boolean =>
    trial.changes.some((each) => each.isDeferred && each.diagnosis !== diagnosis && overlaps(each.path, path));
  return trial.outlooks().flatMap(({ step, repaired, unrepaired, openers }) => {
    const isOpener = diagnosis !== undefined && openers.includes(diagnosis);
    const lost = live.precious.filter(
      (each) =>
        (openers.length > 0 ? isOpener : moves(each)) &&
        !isHandedOver(each) &&
        stays(after, each) &&
        stays(unrepaired, each) &&
        !stays(repaired, each),
    );
    return harm(lost, repaired, `After this repair, ${step} would`);
  });
}
