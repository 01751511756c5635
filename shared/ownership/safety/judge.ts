// The one verdict on a write. Rules only propose. Four of the five conditions are judged here, change by change, and the
// fifth, that the facts still stand, is the Writer's.

import { groupBy } from "../../basics/collections.ts";
import type { Diagnosis } from "../diagnosis.ts";
import type { Risk } from "../finding.ts";
import { type Checks, passedEveryCheck } from "./checked.ts";
import { isDeclared } from "./declared.ts";
import { survivesNextApply } from "./next-apply.ts";
import { isNotPrecious } from "./precious.ts";
import { type Refusal, refusalOf } from "./refusal.ts";
import type { Change, Trial } from "./trial.ts";

/** Says nothing if it holds for `change`. Not being able to tell is a risk too. */
export type Condition = (change: Change, trial: Trial, checks: Checks) => Risk[];

const CONDITIONS: readonly Condition[] = [isDeclared, isNotPrecious, survivesNextApply, passedEveryCheck];

/** A write that has been shown to be safe, or whose every risk a person has accepted. Only `judge` makes one. */
class Cleared {
  readonly #trial: Trial;

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  get trial(): Trial {
    return this.#trial;
  }
}

export type { Cleared };

export interface Held {
  /** By the remedy that has them. Those under no remedy are of the write as a whole. */
  risks: Map<Diagnosis | undefined, Risk[]>;
  refusal: Refusal | undefined;
}

export type Acceptance = (risk: Risk, diagnosis: Diagnosis | undefined) => boolean;

export function judge(trial: Trial, checks: Checks, isAccepted: Acceptance = () => false): Cleared | Held {
  const conditions = trial.isUndo ? [passedEveryCheck] : CONDITIONS;
  const found = [
    ...trial.changes.flatMap((change) =>
      conditions
        .flatMap((condition) => condition(change, trial, checks))
        .map((risk) => ({ risk, by: change.diagnosis })),
    ),
    ...checks.admission.map((risk) => ({ risk, by: undefined })),
  ].filter(({ risk, by }) => !isAccepted(risk, by));
  const refusal = trial.isUndo ? undefined : refusalOf(trial);
  if (found.length === 0 && !refusal) return new Cleared(trial);
  const byRemedy = [...groupBy(found, ({ by }) => by)];
  return { risks: new Map(byRemedy.map(([by, own]) => [by, distinctRisks(own.map(({ risk }) => risk))])), refusal };
}

export const isCleared = (verdict: Cleared | Held): verdict is Cleared => verdict instanceof Cleared;

export const risksIn = ({ risks }: Held): Risk[] => distinctRisks([...risks.values()].flat());

const distinctRisks = (risks: Risk[]): Risk[] => [...new Map(risks.map((risk) => [risk.message, risk])).values()];
