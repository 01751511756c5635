// The second step of a preview: has the write judged, and sorts its remedies into safe and held ones.

import { partition } from "../../basics/collections.ts";
import type { Address } from "../../cluster/kube-api.ts";
import type { Risk } from "../../ownership/finding.ts";
import type { Checks } from "../../ownership/safety/checked.ts";
import { type Acceptance, type Cleared, isCleared, judge, risksIn } from "../../ownership/safety/judge.ts";
import { isOfOwners, type Trial } from "../../ownership/safety/trial.ts";
import type { Item } from "../findings.ts";
import type { PassContext } from "../pass-context.ts";
import { admissionOf } from "./admission.ts";
import { type Attempt, type Bisection, bisect } from "./bisect.ts";
import { dryRunPlan, type Previewing } from "./dry-run-plan.ts";
import { impactOf } from "./impact.ts";
import { refusedSteps } from "./next-steps.ts";

/** A dry run, with all that the judge needs to know of it. */
export interface Examined {
  trial: Trial;
  checks: Checks;
}

export interface Sorted {
  safe: Item[];
  held: Item[];
  /** The safe ones as one write. */
  ofSafe: Cleared | undefined;
  ofAll: Examined;
}

export async function examine(context: PassContext, address: Address, trial: Trial): Promise<Examined> {
  const checks = { ...(await impactOf(context, trial)), ...(await admissionOf(context, address, trial)) };
  checks.admission.push(...(await refusedSteps(context, address, trial)));
  return { trial, checks };
}

/** The largest part of `items` that has no risks but those which they carry already, and why each other item has more. */
export function withNoNewRisks(
  previewing: Previewing,
  items: Item[],
  ofAll: Examined,
): Promise<Bisection<Item, Cleared, Risk[]>> {
  const examined = ofAll.trial.changes.filter(isOfOwners).length;
  return bisect(items, async (some): Promise<Attempt<Cleared, Risk[]>> => {
    let { trial, checks } = ofAll;
    if (some.length !== examined) {
      const answer = await dryRunPlan(
        previewing,
        some.map(({ diagnosis }) => diagnosis),
      );
      if ("failed" in answer) {
        const message = `It cannot be made without another repair: ${answer.failed.why}.`;
        return { failed: [{ code: "belongs-together", message }] };
      }
      ({ trial, checks } = await examine(previewing.context, previewing.address, answer.passed));
    }
    const isCarried: Acceptance = ({ code }, by) =>
      some.some(({ diagnosis, risks }) => (!by || by === diagnosis) && risks?.some((risk) => risk.code === code));
    const verdict = judge(trial, checks, isCarried);
    return isCleared(verdict) ? { passed: verdict } : { failed: risksIn(verdict) };
  });
}

export async function sortByVerdict(previewing: Previewing, candidates: Item[], trial: Trial): Promise<Sorted> {
  const ofAll = await examine(previewing.context, previewing.address, trial);
  const verdict = judge(trial, ofAll.checks);
  if (isCleared(verdict)) return { safe: candidates, held: [], ofSafe: verdict, ofAll };

  const items = candidates.map((item): Item => ({ ...item, risks: verdict.risks.get(item.diagnosis) ?? [] }));
  const [risky, rest] = partition(items, ({ risks }) => risks?.length);
  // Without the risky ones, another remedy may turn out to need one of them. And the whole write's risks are somebody's.
  const { accepted, result, rejected } = await withNoNewRisks(previewing, rest, ofAll);
  const explained = new Set([...rejected.values()].flat().map(({ code }) => code));
  const unexplained = (verdict.risks.get(undefined) ?? []).filter(({ code }) => !explained.has(code));
  const held = [
    ...risky.map((item) => ({
      ...item,
      risks: [...(item.risks ?? []), ...(item.effect.length > 0 ? unexplained : [])],
    })),
    ...[...rejected].map(([item, risks]) => ({ ...item, risks })),
  ];
  return {
    safe: accepted,
    held: held.map((item) => ({ ...item, outcome: "reported", reason: "held" })),
    ofSafe: result,
    ofAll,
  };
}
