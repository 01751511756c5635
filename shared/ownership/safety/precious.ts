// Condition 2: nothing precious is lost or changed, by the write or by the applier for which it clears the way.

import { sameJson } from "../../basics/json.ts";
import { has, touches } from "../../fields/field-set.ts";
import type { KubeObject } from "../../fields/object.ts";
import { overlaps, valueAt } from "../../fields/path.ts";
import type { Precious } from "../../kinds/kind.ts";
import type { Risk } from "../finding.ts";
import { isPaperwork } from "./refusal.ts";
import { type Change, isOfOwners, type Trial } from "./trial.ts";

export function isNotPrecious(change: Change, trial: Trial): Risk[] {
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
  return trial.outlooks().flatMap(({ step, repaired, unrepaired, openers }) => {
    const isOpener = diagnosis !== undefined && openers.includes(diagnosis);
    const lost = live.precious.filter(
      (each) =>
        (openers.length > 0 ? isOpener : moves(each)) &&
        stays(after, each) &&
        stays(unrepaired, each) &&
        !stays(repaired, each),
    );
    return harm(lost, repaired, `After this repair, ${step} would`);
  });
}
