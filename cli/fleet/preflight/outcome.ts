// What the clusters' answers come to.
import { distinct } from "../../../shared/basics/collections.ts";
import { EXIT_STATUS, type SideEffect, type Verdict, worstVerdict } from "../../../shared/engine/preflight/result.ts";
import type { ClusterAnswer } from "../../../shared/fleet/preflight/ask.ts";
import type { Finding } from "../../../shared/ownership/finding.ts";
import { type WayOut, wayOut } from "./ways-out.ts";

/** The id to accept, if the side effect loses data. */
export const lossIn = ({ id, losesData }: SideEffect & { id?: string; losesData?: true }): string | undefined =>
  losesData && id;

export interface Outcome {
  id: string;
  module: string;
  verdict: Verdict;
  /** Each fatal finding has the `command` of its way out. */
  answers: ClusterAnswer[];
  /** The ids of the side effects that lose data, and that nobody has accepted. */
  unaccepted: string[];
  wayOut(finding: Finding): WayOut | undefined;
}

export function outcomeOf(
  { id, module, answers }: Pick<Outcome, "id" | "module" | "answers">,
  options: Parameters<typeof wayOut>[1] & { accept?: string[] },
): Outcome {
  const { accept = [] } = options;
  const losses = distinct(answers.flatMap(({ sideEffects }) => sideEffects.flatMap((each) => lossIn(each) ?? [])));
  // Where a finding stands for several clusters, its command is for the first.
  const wayOutOf = (finding: Finding & { command?: string }): WayOut | undefined =>
    finding.fatal ? { ...wayOut(finding, options), ...(finding.command && { command: finding.command }) } : undefined;
  return {
    id,
    module,
    verdict: worstVerdict(answers.map(({ verdict }) => verdict)),
    answers: answers.map((answer) => ({
      ...answer,
      findings: answer.findings.map((finding) => ({
        ...finding,
        command: finding.fatal ? wayOut(finding, options).command : undefined,
      })),
    })),
    unaccepted: accept.includes("all") ? [] : losses.filter((loss) => !accept.includes(loss)),
    wayOut: wayOutOf,
  };
}

export function exitStatusOf({ verdict, unaccepted }: Outcome): number {
  return EXIT_STATUS[unaccepted.length > 0 ? "fail" : verdict];
}
