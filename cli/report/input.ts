// What a command hands to `renderReport`. Times are RFC 3339.

import type { DeployedRelease } from "../../shared/appliers/release.ts";
import type { Coverage } from "../../shared/engine/coverage.ts";
import type { SideEffect, Verdict } from "../../shared/engine/preflight/result.ts";
import type { CauseState } from "../../shared/fleet/operate/causes.ts";
import type { LoggedDecision } from "../../shared/fleet/operate/decision-log.ts";
import type { ShownFinding } from "../terminal/shown-finding.ts";

export interface ReportFinding extends ShownFinding {
  module?: string | undefined;
  /** The id of its cause in a fleet, which `fleet approve` takes. */
  cause?: string | undefined;
  /** When it was first found. */
  openedAt?: string | undefined;
  repairedAt?: string | undefined;
}

/** Workloads lost health after a repair. */
export interface ReportRegression {
  cluster: string;
  /** Names the workloads and the repairs. */
  message: string;
  at: string;
  /** The journal entries of those repairs. */
  journalEntries: string[];
}

export type ReportSideEffect = Omit<SideEffect, "type" | "release"> & { accepted?: boolean };

export type ReportDecision = Omit<LoggedDecision, "id">;

/** Stands for the deployer in a release that is a published module. */
export const PUBLISHED = "published";

export interface ReportCluster {
  name: string;
  wave?: string | undefined;
  labels?: Record<string, string> | undefined;
  /** A cluster without it has never been checked, so having no findings does not make it clean. */
  checkedAt?: string | undefined;
  /** Why the last attempt to reach it failed. */
  unreachable?: string | undefined;
  /** The cluster is not clean if nothing was checked, or if anything was skipped because it could not be read. */
  coverage?: Coverage | undefined;
  /** Why all or part of it was not checked, beyond what `coverage` says. A cluster that has any is not clean. */
  notChecked?: string[] | undefined;
  /** Remarks that leave its state as it is. Clusters that share one share a banner, so leave their names out. */
  warnings?: string[] | undefined;
  /** What needs a person although no finding says so, such as an undo that was refused. */
  trouble?: string | undefined;
  /** Those from which it has not recovered. */
  regressions?: ReportRegression[] | undefined;
  /** The releases that were checked. Those that only findings name are added to these. */
  releases?: DeployedRelease[] | undefined;
  /** In a pre-flight. Give the reason for `unknown` in `unreachable` or `notChecked`. */
  verdict?: Verdict | undefined;
  sideEffects?: ReportSideEffect[] | undefined;
}

/** Each of a wave's clusters is counted once. */
export interface ReportWave {
  name: string;
  done: number;
  soaking: number;
  regressed: number;
  unreachable: number;
  waiting: number;
  /** On hold, or its repair fails. */
  stuck?: number;
  /** It only observes. */
  observed?: number;
}

export interface ReportRollout {
  id: string;
  /** What is being rolled out, such as `keda 2.20.0`. */
  subject: string;
  state: "running" | "halted" | "aborted" | "undoing" | "complete";
  /** Why it is halted, or what it waits for. */
  reason?: string | undefined;
  /** The position in `waves` of the last wave that may be written to. */
  currentWave: number;
  waves: ReportWave[];
  /** What halted it, or was tolerated. The workloads may have recovered since. */
  regressions?: ReportRegression[] | undefined;
}

/** How far the fleet has got with one repair, on all the clusters that need it. */
export interface ReportCause {
  id: string;
  /** `planned`: nobody has decided on it, and no cluster has been ready for it. */
  state: CauseState | "planned";
  note?: string | undefined;
  /** Its first cluster has given no answer for a long time. */
  stalled?: boolean | undefined;
  regressions?: ReportRegression[] | undefined;
}

export interface ReportInput {
  title: string;
  generatedAt: string;
  findings: ReportFinding[];
  /** Makes the page the answer of a pre-flight, which shows each cluster's `verdict` in place of its state. */
  verdict?: Verdict | undefined;
  /** Which commands the page suggests: the direct ones (the default), or those of `fieldwarden fleet`. */
  source?: "direct" | "fleet" | undefined;
  /** Arguments that each suggested command needs to see what this run saw, such as `--filename` or `--stack`. */
  repeatArguments?: string[] | undefined;
  /** The run of the direct commands that `undo` takes. */
  run?: string | undefined;
  /** Clusters that only findings name are added to these. */
  clusters?: ReportCluster[] | undefined;
  rollouts?: ReportRollout[] | undefined;
  causes?: ReportCause[] | undefined;
  /** Oldest first. */
  decisions?: ReportDecision[] | undefined;
  /** What a reader must know first, such as a pause. What concerns one cluster belongs with that cluster. */
  warnings?: string[] | undefined;
}
