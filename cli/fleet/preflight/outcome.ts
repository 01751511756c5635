// What the clusters' answers come to.
import { distinct } from "../../../shared/basics/collections.ts";
import { EXIT_STATUS, type SideEffect, type Verdict, worstVerdict } from "../../../shared/engine/preflight/result.ts";
import type { ClusterAnswer } from "../../../shared/fleet/preflight/ask.ts";
import type { QuestionOptions } from "./question.ts";
import { withWayOut } from "./ways-out.ts";

export const lossesIn = (effects: SideEffect[]): string[] =>
  distinct(effects.flatMap(({ id, losesData }) => (losesData ? id : [])));

export interface Outcome {
  id: string;
  module: string;
  verdict: Verdict;
  /** Each fatal finding has the `command` of its way out. */
  answers: ClusterAnswer[];
  /** The ids of the side effects that lose data, and that nobody has accepted. */
  unaccepted: string[];
}

export function outcomeOf(
  { id, module, answers }: Pick<Outcome, "id" | "module" | "answers">,
  options: QuestionOptions & { accept?: string[] },
): Outcome {
  const { accept = [] } = options;
  const losses = lossesIn(answers.flatMap(({ sideEffects }) => sideEffects));
  return {
    id,
    module,
    verdict: worstVerdict(answers.map(({ verdict }) => verdict)),
    answers: answers.map((answer) => ({
      ...answer,
      findings: answer.findings.map((finding) => withWayOut(finding, options)),
    })),
    unaccepted: accept.includes("all") ? [] : losses.filter((loss) => !accept.includes(loss)),
  };
}

export function exitStatusOf({ verdict, unaccepted }: Outcome): number {
  return EXIT_STATUS[unaccepted.length > 0 ? "fail" : verdict];
}
