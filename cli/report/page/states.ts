// What the page calls a finding and a cluster. Each list runs from what most needs a person to what least does.
import type { ReportCause, ReportCluster } from "../input.ts";
import type { Diagnosis } from "../page-data.ts";

/** A finding's outcome, where `reported` is split into repairs that a person can let through, exceptions and the rest.
 * `denied` is any repair whose cause a person has denied. */
export const STATUSES = ["failed", "blocked", "held", "planned", "reported", "denied", "excepted", "repaired"] as const;
export type Status = (typeof STATUSES)[number];

export const SCAN_STATES = ["stuck", "unreachable", "open", "unchecked", "clean"] as const;
export const PREFLIGHT_STATES = ["fail", "unknown", "pass"] as const;
export const CLUSTER_STATES = [...SCAN_STATES, ...PREFLIGHT_STATES];
export type ClusterState = (typeof CLUSTER_STATES)[number];

/** In a filter, it stands for every status that is open. */
export const OPEN = "open";

export const isOpenStatus = (status: Status): boolean => status !== "repaired" && status !== "excepted";

export const isStoppedState = (state: ReportCause["state"]): boolean =>
  needsPerson(state) || state === "stopped" || state === "denied";

/** Such a cause has been written somewhere, and goes no further until a person decides. */
export const needsPerson = (state: ReportCause["state"] | undefined): boolean =>
  state === "halted" || state === "unproven";

/** A stored finding is as old as its cluster's last check, and its cause may have been decided on since. */
export function statusOf({ outcome, reason }: Diagnosis, state: ReportCause["state"] | undefined): Status {
  const isHeld = outcome === "reported" && reason === "held";
  if (state === "denied" && (isHeld || outcome === "planned")) return "denied";
  if (isHeld) return state === "approved" || state === "trial" || state === "spreading" ? "planned" : "held";
  return outcome === "reported" && reason === "excepted" ? reason : outcome;
}

/** The one count of "unreachable" and of "not checked". A cluster may be in either, whatever its state. */
export function gapOf({
  unreachable,
  gaps,
}: {
  unreachable?: string | undefined;
  gaps: string[];
}): "unreachable" | "unchecked" | undefined {
  if (unreachable !== undefined) return "unreachable";
  return gaps.length > 0 ? "unchecked" : undefined;
}

export function stateOf(cluster: ReportCluster & { gaps: string[] }, statuses: Status[]): ClusterState {
  // Losing contact does not end a regression, and may be a part of it.
  if (cluster.trouble !== undefined || cluster.regressions?.length) return "stuck";
  if (cluster.unreachable !== undefined) return "unreachable";
  if (statuses.includes("failed") || statuses.includes("blocked")) return "stuck";
  if (statuses.some(isOpenStatus)) return "open";
  return cluster.gaps.length > 0 ? "unchecked" : "clean";
}
