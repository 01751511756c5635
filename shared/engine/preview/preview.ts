// From diagnoses to findings, and to the one write that makes those that are safe or accepted.

import { partition } from "../../basics/collections.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { overlaps } from "../../fields/path.ts";
import type { Diagnosis } from "../../ownership/diagnosis.ts";
import type { Finding, Risk } from "../../ownership/finding.ts";
import { exceptionOf } from "../../ownership/policy/policy-exceptions.ts";
import { diagnose, withholding } from "../../ownership/rules/index.ts";
import type { Cleared } from "../../ownership/safety/judge.ts";
import { type Trial, valueChanges } from "../../ownership/safety/trial.ts";
import { type Choosing, choose } from "../choice.ts";
import { type Described, describe, type Item, type Setting, unplanned } from "../findings.ts";
import { isStale, lacksRights, wordsOf } from "../refusal.ts";
import type { Previewing } from "./dry-run-plan.ts";
import { findFeasible, withoutDryRun } from "./feasible.ts";
import { type Sorted, sortByVerdict, withNoNewRisks } from "./verdicts.ts";

export interface Previewed {
  /** Those that this pass does not try to repair. */
  findings: Finding[];
  write?: { cleared: Cleared; findings: Finding[] } | undefined;
}

export async function previewRepairs(
  previewing: Previewing,
  found: Diagnosis[],
  setting: Setting,
  choosing: Choosing = previewing.context.request,
): Promise<Previewed> {
  const { live } = previewing;
  const diagnoses = withholding(found, (diagnosis) => {
    const exception = exceptionOf(live, setting.release, diagnosis);
    return exception === undefined ? undefined : { reason: "excepted", withheld: "It is left as it is.", exception };
  });
  const [remediable, others] = partition(diagnoses, ({ remedy }) => remedy);
  const said = others.map(unplanned);
  const findingsOf = (items: Item[]): Finding[] => describe(live, items, setting).map(({ finding }) => finding);
  try {
    const { candidates, trial, others: infeasible } = await findFeasible(previewing, remediable);
    if (!trial) return { findings: findingsOf([...infeasible, ...said]) };
    const sorted = await sortByVerdict(previewing, candidates, trial);
    const { findings, write } = await chooseWrite(previewing, sorted, setting, choosing);
    return { findings: [...findings, ...findingsOf(withoutSuperseded([...infeasible, ...said], sorted.safe))], write };
  } catch (error) {
    if (!(error instanceof ApiError) || isStale(error)) throw error;
    if (lacksRights(error)) return { findings: findingsOf([...withoutDryRun(live, remediable), ...said]) };
    const note = `Its dry run failed: ${wordsOf(error, live.object)}.`;
    return {
      findings: findingsOf(
        diagnoses.map((diagnosis) => ({ diagnosis, outcome: "failed", effect: [], reason: "error", note })),
      ),
    };
  }
}

/** Gives a finding that waits for --revert-edits the repairs and risks that it will then have, so that one command does. */
export async function withRisksOfReverting(
  previewing: Previewing,
  findings: Finding[],
  setting: Setting,
): Promise<Finding[]> {
  const { context, facts } = previewing;
  const waits = ({ reason }: Finding): boolean => reason === "needs-revert-edits";
  if (!context.request.attended || !findings.some(waits)) return findings;
  const { options } = previewing.live;
  const live = previewing.live.with({ options: { ...options, policy: { ...options.policy, revertEdits: true } } });
  const choosing = { itemises: context.request.itemises, selects: () => false };
  const reverting = await previewRepairs({ ...previewing, live }, diagnose(live, facts), setting, choosing);
  const offered = reverting.findings.filter(({ outcome, reason }) => outcome === "planned" || reason === "held");
  return findings.map((finding) => {
    const isPart = ({ rule, paths }: Finding): boolean =>
      rule === finding.rule && paths.some((path) => finding.paths.includes(path));
    const parts = waits(finding) ? offered.filter(isPart) : [];
    // It would be bad advice to name a flag with which the repair is refused.
    const refused = waits(finding) && parts.length === 0 ? reverting.findings.find(isPart) : undefined;
    if (refused?.outcome === "blocked") return { ...refused, outcome: finding.outcome };
    const risks = parts.flatMap((part) => part.risks ?? []);
    if (parts.length > 1)
      return { ...finding, ...(risks.length > 0 && { risks }), repairs: parts.map(({ id, risks }) => ({ id, risks })) };
    return parts[0] ? { ...finding, id: parts[0].id, ...(risks.length > 0 && { risks }) } : finding;
  });
}

/** Asks the request which held repairs are accepted, and which repairs are to be made. */
async function chooseWrite(
  previewing: Previewing,
  sorted: Sorted,
  setting: Setting,
  request: Choosing,
): Promise<Previewed> {
  const { live } = previewing;
  const { safe, held, ofSafe, ofAll } = sorted;
  const findings: Finding[] = [];
  let chosen: Described[] = [];
  const all = [...withSideEffects(safe, ofSafe?.trial), ...held];
  const groups = request.itemises ? all.map((item) => [item]) : [all];
  for (const described of groups.flatMap((items) => describe(live, items, setting))) {
    const { finding, isChosen } = await choose(request, described.finding);
    if (isChosen) chosen.push({ ...described, finding });
    else findings.push(finding);
  }

  const itemsToWrite = (): Item[] => [
    ...chosen.flatMap(({ items }) => items),
    ...safe.filter(
      ({ diagnosis }) => diagnosis.silent && chosen.some(({ finding }) => finding.rule === diagnosis.rule),
    ),
  ];
  for (let items = itemsToWrite(); items.length > 0; items = itemsToWrite()) {
    const isJustTheSafe = items.length === safe.length && items.every(({ outcome }) => outcome === "planned");
    const { result, rejected } = isJustTheSafe
      ? { result: ofSafe, rejected: new Map<Item, Risk[]>() }
      : await withNoNewRisks(previewing, items, ofAll);
    const [stuck, fine] = partition(chosen, (each) => each.items.some((item) => rejected.has(item)));
    if (result && stuck.length === 0)
      return { findings, write: { cleared: result, findings: asOneWrite(chosen.map(({ finding }) => finding)) } };
    // A finding is repaired whole or not at all.
    for (const { finding, items: own } of stuck) {
      const why = own.flatMap((item) => rejected.get(item) ?? [])[0]?.message;
      findings.push({
        ...finding,
        outcome: "blocked",
        reason: "server-refuses",
        message: `${finding.message} It cannot be made with only the repairs that were chosen. ${why}`,
      });
    }
    chosen = stuck.length > 0 ? fine : [];
  }
  return { findings };
}

/** What the server changes unasked is shown with the repair that changes most. */
function withSideEffects(items: Item[], trial: Trial | undefined): Item[] {
  const unasked = valueChanges(trial?.changes.filter(({ diagnosis }) => !diagnosis) ?? []);
  const [largest] =
    unasked.length > 0
      ? items.filter(({ diagnosis }) => !diagnosis.silent).toSorted((a, b) => b.effect.length - a.effect.length)
      : [];
  return items.map((item) => (item === largest ? { ...item, effect: [...item.effect, ...unasked] } : item));
}

/** An undo takes back a whole write, or none of it. */
function asOneWrite(findings: Finding[]): Finding[] {
  return findings.some(({ irreversible }) => irreversible)
    ? findings.map((finding) => ({ ...finding, irreversible: true }))
    : findings;
}

/** A field that is being cleared for an upgrade needs no second finding that says it stays. */
function withoutSuperseded(items: Item[], planned: Item[]): Item[] {
  const cleared = planned
    .filter(({ diagnosis }) => diagnosis.evidence === "blocker")
    .flatMap(({ diagnosis }) => diagnosis.paths);
  const isSuperseded = ({ diagnosis: { paths, rule } }: Item): boolean =>
    rule !== "upgrade-blocker" &&
    paths.length > 0 &&
    paths.every((path) => cleared.some((each) => overlaps(each, path)));
  return items.filter((item) => !isSuperseded(item));
}
