import type { Finding } from "../../shared/ownership/finding.ts";

export interface ReportFinding extends Finding {
  module?: string | undefined;
}

export interface ReportCluster {
  name: string;
  wave?: string | undefined;
  labels?: Record<string, string> | undefined;
  /** RFC 3339. A cluster without it has never been checked, so having no findings does not make it clean. */
  checkedAt?: string | undefined;
  /** Why the last attempt to reach it failed. */
  unreachable?: string | undefined;
  /** What needs a person although no finding says so, such as workloads that lost health after their repair. */
  trouble?: string | undefined;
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
}

export interface ReportInput {
  title: string;
  /** RFC 3339. */
  generatedAt: string;
  findings: ReportFinding[];
  /** Which commands the page suggests: the direct ones (the default), or those of `fieldwarden fleet`. */
  source?: "direct" | "fleet" | undefined;
  /** Arguments that each suggested command needs to see what this run saw, such as `--filename` or `--stack`. */
  repeatArguments?: string[] | undefined;
  /** The run of the direct commands that `undo` takes. */
  run?: string | undefined;
  /** Clusters that only findings name are added to these. */
  clusters?: ReportCluster[] | undefined;
  rollouts?: ReportRollout[] | undefined;
  /** What a reader must know first: a pause, or a part of a cluster that could not be read. */
  warnings?: string[] | undefined;
}
