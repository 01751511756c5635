import type { Address } from "../../cluster/kube-api.ts";
import type { Diagnosis } from "../../ownership/diagnosis.ts";
import { isWanted } from "../../ownership/live-object.ts";
import { type Refusal, refusalOf } from "../../ownership/safety/refusal.ts";
import { type Trial, trialOf } from "../../ownership/safety/trial.ts";
import { faultInOwners } from "../../ownership/write/effect.ts";
import { planOf } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";
import type { Observation } from "../observe.ts";
import type { PassContext } from "../pass-context.ts";
import { wordsOf } from "../refusal.ts";
import type { Attempt } from "./bisect.ts";

/** One object in the course of its preview. */
export interface Previewing extends Observation {
  context: PassContext;
  address: Address;
}

/** Dry-runs the remedies of `diagnoses` as one write. */
export async function dryRunPlan(
  { context, address, live, facts }: Previewing,
  diagnoses: Diagnosis[],
): Promise<Attempt<Trial, Refusal>> {
  const plan = planOf(
    live.object,
    diagnoses.flatMap(({ remedy }) => remedy ?? []),
    (path) => isWanted(live, path),
  );
  const answer = await dryRun(context.request.api, address, plan.patch, plan.subresource);
  if (answer.refusal) {
    const why = `the server refuses the repair: ${wordsOf(answer.refusal, live.object)}`;
    return { failed: { reason: "server-refuses", why } };
  }
  const trial = trialOf(live, facts, diagnoses, { plan, ...answer });
  const refusal = refusalOf(trial);
  if (refusal) return { failed: refusal };
  const why = faultInOwners(live, plan, answer.after);
  return why ? { failed: { reason: "other-owner", why } } : { passed: trial };
}
