// What the clusters' answers come to.
import { EXIT_STATUS, type Verdict, worstVerdict } from "../../../shared/engine/preflight/result.ts";
import type { ClusterAnswer } from "../../../shared/fleet/preflight/ask.ts";
import { sharedIds } from "../../../shared/fleet/preflight/causes.ts";
import { isLoss, type ShownEffect } from "../../direct/preflight-result.ts";
import type { QuestionOptions } from "./question.ts";
import { withWayOut } from "./ways-out.ts";

export interface FleetEffect extends ShownEffect {
  /** Stands for this effect on all the clusters that have it. `id` is for one. */
  sharedId: string;
}

export interface ShownAnswer extends ClusterAnswer {
  sideEffects: FleetEffect[];
}

export interface Outcome {
  id: string;
  module: string;
  verdict: Verdict;
  /** Each fatal finding has the `command` of its way out. */
  answers: ShownAnswer[];
}

export function outcomeOf(
  { id, module, answers }: { id: string; module: string; answers: ClusterAnswer[] },
  options: QuestionOptions & { accept?: string[] },
): Outcome {
  const { accept = [] } = options;
  const sharedIdOf = sharedIds(answers);
  const shown = (answer: ClusterAnswer): ShownAnswer => ({
    ...answer,
    findings: answer.findings.map((finding) => withWayOut(finding, options)),
    sideEffects: answer.sideEffects.map((effect) => {
      const sharedId = sharedIdOf(effect);
      const isAccepted = accept.includes(effect.id) || accept.includes(sharedId);
      return { ...effect, sharedId, ...(isAccepted && { accepted: true }) };
    }),
  });
  return { id, module, verdict: worstVerdict(answers.map(({ verdict }) => verdict)), answers: answers.map(shown) };
}

const effectsIn = ({ answers }: Outcome): FleetEffect[] => answers.flatMap(({ sideEffects }) => sideEffects);

export function unknownIds(outcome: Outcome, accept: string[] = []): string[] {
  const known = new Set(effectsIn(outcome).flatMap(({ id, sharedId }) => [id, sharedId]));
  return accept.filter((id) => !known.has(id));
}

export function exitStatusOf(outcome: Outcome): number {
  return EXIT_STATUS[outcome.verdict] || Number(effectsIn(outcome).some(isLoss));
}
