// Asks the server whether the applier's next steps would still go through after a write. A field that the write lets the
// applier remove may be one that another field, another object or the admission of its pods cannot do without.

import { shorten } from "../../basics/words.ts";
import type { Address, ApiError } from "../../cluster/kube-api.ts";
import { type Difference, diff, itemised } from "../../fields/diff.ts";
import { mainEntriesOf } from "../../fields/entries.ts";
import type { KubeObject } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import type { Risk } from "../../ownership/finding.ts";
import { notChecked } from "../../ownership/safety/checked.ts";
import { inUse, referrerKindsOf } from "../../ownership/safety/impact.ts";
import type { Outlook } from "../../ownership/safety/outlook.ts";
import { type Change, type Trial, valueChanges } from "../../ownership/safety/trial.ts";
import { guardedWrite, withOwnersSettled } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";
import type { PassContext } from "../pass-context.ts";
import { wordsOf } from "../refusal.ts";
import { admissionOfPod } from "./admission.ts";
import { upsetAmong } from "./impact.ts";

export async function refusedSteps(context: PassContext, address: Address, trial: Trial): Promise<Risk[]> {
  const { applier, upgradeTo, previous, root } = trial.live;
  if (!applier || trial.isUndo) return [];
  const risks = await refusedReturn(context, address, trial);
  for (const outlook of upgradeTo || previous.length > 0 ? trial.outlooks() : []) {
    // What the write itself removes has been tried, and what the step removes in any case is not our doing.
    const removed = (outlook.openers.length === 0 ? diff(outlook.unrepaired, outlook.repaired, root.shape) : [])
      .flatMap((difference) => itemised(difference, root.shape))
      .filter(({ path, after }) => after === undefined && valueAt(trial.after, path) !== undefined);
    risks.push(...(await upsetReferrers(context, trial, outlook, removed)));
    if (removed.every(({ path }) => path[0] === "f:metadata")) continue;
    const refusal = await refusedObject(context, address, trial, outlook);
    risks.push(...(refusal ? [refusal] : await refusedPods(context, outlook)));
  }
  return risks;
}

/** What the server fills in for an orphan has no owner, so no apply takes it out to make room for the old value. */
async function refusedReturn({ request }: PassContext, address: Address, { live, changes }: Trial): Promise<Risk[]> {
  const isOfOrphan = ({ diagnosis }: Change): boolean => diagnosis?.rule === "orphaned-field";
  const filled = valueChanges(changes.filter((each) => !each.diagnosis || isOfOrphan(each)))
    .filter(({ before }) => before === undefined)
    .map(({ path, after }) => ({ path, value: after }));
  if (filled.length === 0 || !changes.some(isOfOrphan)) return [];
  const { refusal } = await dryRun(request.api, address, guardedWrite(live.object, filled).patch);
  if (!refusal) return [];
  const message = `The server fills in values, and would then refuse a version that has the orphan: ${wordsOf(refusal, live.object)}`;
  return [{ code: "belongs-together", message: shorten(message) }];
}

async function upsetReferrers(
  context: PassContext,
  trial: Trial,
  { step, repaired, unrepaired }: Outlook,
  removed: Difference[],
): Promise<Risk[]> {
  const kinds = removed.flatMap((change) => referrerKindsOf(change, trial));
  const { upset, unlisted } = await upsetAmong(context, kinds, unrepaired, [repaired]);
  const unknown = [...unlisted.values()].map((problem) =>
    notChecked(`Whether another object needs what ${step} then removes: ${problem}.`),
  );
  return [...inUse(upset).map((risk) => laterIn(step, risk)), ...unknown];
}

const laterIn = (step: string, { code, message }: Risk): Risk => ({
  code,
  message: `This repair changes what ${step} does. ${message}`,
});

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
  return admission.map((risk) => laterIn(step, risk));
}
