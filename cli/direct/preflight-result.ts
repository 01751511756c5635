import type { PreflightResult, SideEffect } from "../../shared/engine/preflight/result.ts";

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
