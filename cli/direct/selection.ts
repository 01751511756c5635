// `--accept` and `--only`.

import { partition } from "../../shared/basics/collections.ts";
import { listed } from "../../shared/basics/words.ts";
import { type Finding, RULES } from "../../shared/ownership/finding.ts";
import { isOpen } from "../../shared/ownership/policy/policy-exceptions.ts";
import type { DirectOptions } from "./options.ts";
import { type ClusterResult, exitStatusOf, findingsIn, isComplete } from "./result.ts";

export interface Selection {
  accepts(held: Finding): boolean;
  selects(planned: Finding): boolean;
}

/** A repair that is accepted by its id is made even if `--only` leaves it out. `--accept all` obeys `--only`. */
export function selectionOf({ accept = [], only }: DirectOptions): Selection {
  const selects = ({ id = "", rule }: Finding): boolean =>
    !only || only.includes(id) || only.includes(rule) || accept.includes(id);
  return {
    selects,
    accepts: (held) => accept.includes(held.id ?? "") || (accept.includes("all") && selects(held)),
  };
}

/** A warning for each `--accept` and `--only` that had no effect. */
export function unmatched({ accept = [], only = [] }: DirectOptions, findings: Finding[]): string[] {
  const hasRisks = ({ risks = [] }: Finding): boolean => risks.length > 0;
  const aboutAccept = accept.flatMap((word) => {
    const named = findings.filter(({ id }) => word === "all" || id === word);
    if (named.some(hasRisks)) return [];
    if (word === "all") return ["--accept all: no repair is held"];
    return [named[0] ? `--accept ${word}: that finding is ${named[0].outcome}, not held` : noSuchId("--accept", word)];
  });
  const aboutOnly = only.flatMap((word) => {
    if (findings.some(({ id, rule }) => id === word || rule === word) || accept.includes(word)) return [];
    if (RULES.some((rule) => rule === word)) return [`--only ${word}: that rule has no finding here`];
    return [/^[0-9a-f]+$/.test(word) ? noSuchId("--only", word) : `--only ${word}: the rules are ${listed(RULES)}`];
  });
  return [...aboutAccept, ...aboutOnly];
}

const noSuchId = (flag: string, word: string): string =>
  `${flag} ${word}: no finding has that id. It may be repaired already, or have changed: scan shows the ids`;

/** With `--only`, the status speaks of what was asked for alone, provided that each id was found. */
export function statusOfSelection(options: DirectOptions, results: ClusterResult[]): number {
  const { only, accept = [] } = options;
  const whole = exitStatusOf(results);
  if (!only || whole !== 1) return whole;
  const asked = findingsIn(results).filter(selectionOf(options).selects);
  const [rules, ids] = partition([...only, ...accept], (word) => RULES.some((rule) => rule === word));
  // An id that is gone may stand for a finding that has changed, and a rule may have findings among what was not checked.
  const isSure =
    ids.every((word) => word === "all" || asked.some(({ id }) => id === word)) &&
    (rules.length === 0 || results.every(isComplete));
  return isSure && !asked.some(isOpen) ? 0 : 1;
}
