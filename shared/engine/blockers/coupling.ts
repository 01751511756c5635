// With no server-side applier to prune a blocker, it has to go at once. This finds the least that must change with it.

import { sameJson } from "../../basics/json.ts";
import type { Address, KubeApi } from "../../cluster/kube-api.ts";
import { diff, editToMatch } from "../../fields/diff.ts";
import type { Edit } from "../../fields/edit.ts";
import type { KubeObject } from "../../fields/object.ts";
import { type Path, samePath, valueAt } from "../../fields/path.ts";
import { rootOf, shapeOf } from "../../fields/tree.ts";
import { isBareItem, losesEssential } from "../../kinds/makeshift.ts";
import { danglingName } from "../../kinds/references.ts";
import type { Blocker, DryRunApply } from "../../ownership/diagnosis.ts";
import { effectOf } from "../../ownership/write/effect.ts";
import { guardedWrite } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";

export async function withCoupledValues(
  api: KubeApi,
  address: Address,
  live: KubeObject,
  applied: DryRunApply,
): Promise<DryRunApply> {
  const { result } = applied;
  if (!result) return applied;
  const target = rootOf(result, shapeOf(live, result));

  const staysAway = async ({ path }: Blocker, coupled: Edit[]): Promise<boolean> => {
    const { after } = await dryRun(api, address, guardedWrite(live, [{ path }, ...coupled]).patch);
    if (!after) return false;
    // A default may take its place, if the upgrade ends with that too.
    const left = valueAt(after, path);
    return (left === undefined || sameJson(left, valueAt(result, path))) && !isMakeshift(live, after, result, path);
  };
  const couple = async (blocker: Blocker): Promise<Blocker> => {
    const siblings = diff(live, result)
      .filter(({ path }) => samePath(path.slice(0, -1), blocker.path.slice(0, -1)) && !samePath(path, blocker.path))
      .map(({ path }) => editToMatch(target, path));
    for (const coupled of [[], ...siblings.map((sibling) => [sibling])]) {
      if (await staysAway(blocker, coupled)) return { ...blocker, coupled };
    }
    return { ...blocker, kept: "it cannot go without more of the upgrade, which is the applier's to make" };
  };

  const blockers: Blocker[] = [];
  for (const blocker of applied.blockers) blockers.push(blocker.kept ? blocker : await couple(blocker));
  return { ...applied, blockers };
}

/** Whether removing `path` has left something that neither version means, for the pods to run with until the upgrade. */
function isMakeshift(live: KubeObject, after: KubeObject, coming: KubeObject, path: Path): boolean {
  const parent = path.slice(0, -1);
  const isBare = isBareItem(after, parent) && !isBareItem(coming, parent);
  // A volume with no source is defaulted to an emptyDir.
  const gainsDefault = effectOf(live, after).some(
    (change) => change.before === undefined && valueAt(coming, change.path) === undefined,
  );
  return isBare || gainsDefault || losesEssential(live, after) || danglingName(live, after, path) !== undefined;
}
