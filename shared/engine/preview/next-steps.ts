// Asks the server whether the applier's next steps would still go through after a write. A field that the write lets the
// applier remove may be one that somebody else's field, or the admission of its pods, cannot do without.

import { shorten } from "../../basics/words.ts";
import type { Address, ApiError } from "../../cluster/kube-api.ts";
import { diff } from "../../fields/diff.ts";
import { mainEntriesOf } from "../../fields/entries.ts";
import type { KubeObject } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import type { Risk } from "../../ownership/finding.ts";
import { notChecked } from "../../ownership/safety/checked.ts";
import type { Outlook } from "../../ownership/safety/outlook.ts";
import type { Trial } from "../../ownership/safety/trial.ts";
import { guardedWrite, withOwnersSettled } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";
import type { PassContext } from "../pass-context.ts";
import { wordsOf } from "../refusal.ts";
import { admissionOfPod } from "./admission.ts";

export async function refusedSteps(context: PassContext, address: Address, trial: Trial): Promise<Risk[]> {
  const { applier, upgradeTo, previous, root } = trial.live;
  if (!applier || trial.isUndo || (!upgradeTo && previous.length === 0)) return [];
  // What the write itself removes has been tried, and what the step removes in any case is not our doing.
  const removesMore = ({ repaired, unrepaired, openers }: Outlook): boolean =>
    openers.length === 0 &&
    diff(unrepaired, repaired, root.shape).some(
      ({ path, after }) => path[0] !== "f:metadata" && after === undefined && valueAt(trial.after, path) !== undefined,
    );
  const risks: Risk[] = [];
  for (const outlook of trial.outlooks().filter(removesMore)) {
    const refusal = await refusedObject(context, address, trial, outlook);
    risks.push(...(refusal ? [refusal] : await refusedPods(context, outlook)));
  }
  return risks;
}

async function refusedObject(
  { request }: PassContext,
  address: Address,
  { live: { object, applier, root }, plan, after }: Trial,
  { step, repaired, unrepaired }: Outlook,
): Promise<Risk | undefined> {
  // An applier that is left alone with the object makes of it what a fresh install would.
  if (mainEntriesOf(withOwnersSettled(plan, after)).every(({ manager }) => manager === applier?.manager))
    return undefined;
  const refusalOf = async (result: KubeObject): Promise<ApiError | undefined> => {
    const edits = diff(object, result, root.shape).map((each) => ({ path: each.path, value: each.after }));
    return (await dryRun(request.api, address, guardedWrite(object, edits).patch)).refusal;
  };
  const refusal = await refusalOf(repaired);
  if (!refusal || (await refusalOf(unrepaired))) return undefined;
  const message = shorten(`After this repair, the server would refuse ${step}: ${wordsOf(refusal, object)}`);
  return { code: "belongs-together", message };
}

async function refusedPods(context: PassContext, { step, repaired, unrepaired }: Outlook): Promise<Risk[]> {
  const { admission, podUntried } = await admissionOfPod(context, unrepaired, [repaired]);
  if (podUntried) return [notChecked(`Whether the server would admit its pods after ${step}: ${podUntried}`)];
  return admission.map(({ code, message }) => ({ code, message: `This repair changes what ${step} does. ${message}` }));
}
