import { type Coverage, isGap, type Skipped } from "../../shared/engine/coverage.ts";
import type { ObjectRef } from "../../shared/fields/object.ts";
import { EMPTY_LEDGER, type Ledger, sumOf } from "../../shared/ownership/ledger.ts";
import { isOpen } from "../../shared/ownership/policy/policy-exceptions.ts";
import type { ShownFinding } from "../terminal/shown-finding.ts";

/** What a command found on one cluster. */
export interface ClusterResult {
  cluster: string;
  findings: ShownFinding[];
  examined: number;
  coverage: Coverage;
  values?: Ledger;
  /** The command was pointed at objects, or met deployed ones, and could check none of them. */
  checkedNothing?: boolean;
  /** The command is there to clear the way for an upgrade, so it is no gap that one is unfinished. */
  expectsUpgrade?: boolean;
  /** The gaps that `--baseline` has too. They do not fail the run. */
  oldGaps?: Skipped[];
  /** Unless the scope is a namespace or the cluster: the objects that it turned out to have. */
  settled?: ObjectRef[];
  warnings: string[];
  errors: string[];
}

export const gapsOf = ({ coverage, expectsUpgrade }: ClusterResult): Skipped[] =>
  coverage.skipped.filter((each) => isGap(each) && !(expectsUpgrade && each.reason === "upgrading"));

/** Only then does having no findings mean that nothing is wrong. */
export const isComplete = (result: ClusterResult): boolean =>
  result.errors.length === 0 && !result.checkedNothing && gapsOf(result).length === 0;

export const newGapsOf = (result: ClusterResult): Skipped[] =>
  gapsOf(result).filter((each) => !result.oldGaps?.includes(each));

export const findingsIn = (results: readonly ClusterResult[]): ShownFinding[] =>
  results.flatMap(({ findings }) => findings);

export function exitStatusOf(results: readonly ClusterResult[]): number {
  if (results.some(({ errors }) => errors.length > 0)) return 2;
  const isBlind = results.some((result) => result.checkedNothing || newGapsOf(result).length > 0);
  return findingsIn(results).some(isOpen) || isBlind ? 1 : 0;
}

/** With several clusters, each message begins with its cluster's name. */
export function coverageOf(results: readonly ClusterResult[]): Coverage {
  return {
    checked: results.reduce((sum, { coverage }) => sum + coverage.checked, 0),
    skipped: results.flatMap(({ cluster, coverage }) =>
      coverage.skipped.map((each) => (results.length > 1 ? { ...each, message: `${cluster}: ${each.message}` } : each)),
    ),
  };
}

export const valuesOf = (results: readonly ClusterResult[]): Ledger =>
  results.reduce((sum, { values = EMPTY_LEDGER }) => sumOf(sum, values), EMPTY_LEDGER);

/** Of the passes over one cluster, one for each release that a command upgrades. */
export function merged(cluster: string, results: ClusterResult[], warnings: string[]): ClusterResult {
  return {
    cluster,
    findings: findingsIn(results),
    examined: results.reduce((sum, { examined }) => sum + examined, 0),
    coverage: { ...coverageOf(results), skipped: results.flatMap(({ coverage }) => coverage.skipped) },
    values: valuesOf(results),
    checkedNothing: results.length > 0 && results.every(({ checkedNothing }) => checkedNothing),
    expectsUpgrade: results.some(({ expectsUpgrade }) => expectsUpgrade),
    settled: results.flatMap(({ settled = [] }) => settled),
    warnings: [...warnings, ...results.flatMap((each) => each.warnings)],
    errors: results.flatMap(({ errors }) => errors),
  };
}
