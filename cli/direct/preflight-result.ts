import { type PreflightResult, type SideEffect, worstVerdict } from "../../shared/engine/preflight/result.ts";

export interface ShownEffect extends SideEffect {
  /** `--accept` names it. */
  accepted?: boolean;
}

export interface ClusterPreflight extends PreflightResult {
  cluster: string;
  sideEffects: ShownEffect[];
}

/** It keeps a pipeline from going on, although the upgrade would go through. */
export const isLoss = ({ losesData, accepted }: ShownEffect): boolean => Boolean(losesData) && !accepted;

export const lossesIn = (results: ClusterPreflight[]): ShownEffect[] =>
  results.flatMap(({ sideEffects }) => sideEffects.filter(isLoss));

export function together(results: PreflightResult[]): PreflightResult {
  return {
    verdict: worstVerdict(results.map(({ verdict }) => verdict)),
    releases: results.flatMap(({ releases }) => releases),
    findings: results.flatMap(({ findings }) => findings),
    sideEffects: results.flatMap(({ sideEffects }) => sideEffects),
    unchecked: results.flatMap(({ unchecked }) => unchecked),
    changes: results.flatMap(({ changes = [] }) => changes),
  };
}
