// Asks the server whether the applier's next steps would still go through after a write. A field that the write lets the
// applier remove may be one that somebody else's field cannot do without.

import { shorten } from "../../basics/words.ts";
import { diff } from "../../fields/diff.ts";
import { mainEntriesOf } from "../../fields/entries.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Risk } from "../../ownership/finding.ts";
import type { Trial } from "../../ownership/safety/trial.ts";
import { guardedWrite, withOwnersSettled } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";
import type { Address, ApiError, KubeApi } from "../kube-api.ts";
import { wordsOf } from "../refusal.ts";

export async function refusedSteps(api: KubeApi, address: Address, trial: Trial): Promise<Risk[]> {
  const { object, applier, root } = trial.live;
  const owners = mainEntriesOf(withOwnersSettled(trial.plan, trial.after));
  // An applier that is left alone with the object makes of it what a fresh install would.
  if (!applier || trial.isUndo || owners.every(({ manager }) => manager === applier.manager)) return [];

  const refusalOf = async (result: KubeObject): Promise<ApiError | undefined> => {
    const edits = diff(object, result, root.shape).map(({ path, after }) => ({ path, value: after }));
    return (await dryRun(api, address, guardedWrite(object, edits).patch)).refusal;
  };
  const differ = (one: KubeObject, other: KubeObject): boolean =>
    diff(one, other, root.shape).some(({ path }) => path[0] !== "f:metadata");
  const risks: Risk[] = [];
  for (const { step, repaired, unrepaired, openers } of trial.outlooks()) {
    // The write's own result has been tried, and so far as the step is the same without the write, it is not our doing.
    const isNew = openers.length === 0 && [trial.after, unrepaired].every((known) => differ(known, repaired));
    const refusal = isNew && (await refusalOf(repaired));
    if (!refusal || (await refusalOf(unrepaired))) continue;
    const message = shorten(`After this repair, the server would refuse ${step}: ${wordsOf(refusal, object)}`);
    risks.push({ code: "belongs-together", message });
  }
  return risks;
}
