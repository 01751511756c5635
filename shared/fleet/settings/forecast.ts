// Which of the stored findings a plan would have repaired, and which no longer.

import { distinct } from "../../basics/collections.ts";
import type { Finding } from "../../ownership/finding.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { exceptionFor } from "../../ownership/policy/policy-exceptions.ts";
import type { Cluster } from "../model/cluster.ts";
import { type Decisions, rulingOn } from "../model/decision.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { whoObserves } from "../model/gate.ts";
import { moduleNameOf } from "../model/names.ts";
import { allowsMore } from "../model/policy-change.ts";
import { byCause, type Cause, type FleetFinding, findingsIn, type Occurrence } from "../operate/findings.ts";
import type { Fleet } from "../ports.ts";
import type { Plan, Present } from "./plan.ts";

export interface Repairs extends Pick<Cause, "id" | "module" | "rule" | "kind" | "name" | "paths" | "clusters"> {
  restartsPods: boolean;
}

export interface Forecast {
  allows: Repairs[];
  /** The policy kept these from being planned, so nobody knows yet whether they are safe. */
  mayAllow: Repairs[];
  stops: Repairs[];
  /** Keys of the policy that widen what is looked at. No stored finding shows what they will bring. */
  unforeseen: string[];
}

/** The settings before or after a plan. */
interface World {
  policy: FleetPolicy;
  clusters: Map<string, Cluster>;
  decisions: Decisions | undefined;
}

/** What these keys hold back is still stored as a finding. */
const FORESEEN = ["mode", "modules", "exceptions", "revertEdits", "rules", "discovered"];

export async function forecastOf({ store }: Fleet, plan: Plan, present: Present): Promise<Forecast> {
  const checks = await store.listChecks().all();
  const announced = new Set(
    checks.flatMap(({ cluster, module, progress }) => (progress ? `${cluster} ${module}` : [])),
  );
  const byName = (clusters: Cluster[]): World["clusters"] => new Map(clusters.map((each) => [each.name, each]));
  const before: World = {
    policy: present.settings.policy,
    decisions: present.settings.decisions,
    clusters: byName(present.clusters),
  };
  const after: World = {
    policy: plan.policy.next,
    decisions: plan.after.decisions,
    clusters: byName(plan.after.clusters),
  };
  // No file lets these go on.
  const stopped = new Set(present.spreads.flatMap(({ id, state }) => (state === "running" ? [] : id)));

  function isAllowed({ policy, clusters, decisions }: World, { record, finding, change }: Occurrence): boolean {
    const [{ module }, { rule, release, reason }] = [record, finding];
    const [cluster, verdict] = [clusters.get(record.cluster), rulingOn(decisions, change, rule)?.verdict];
    if (!cluster || verdict === "denied" || verdict === "doubted" || stopped.has(change.id)) return false;
    if (modeOf(policy, rule) === "off") return false;
    if (exceptionFor(policy, finding) !== undefined) return false;
    if (reason === "held" && verdict !== "approved") return false;
    if (reason === "needs-revert-edits" && !policy.revertEdits) return false;
    const isAnnounced = announced.has(`${cluster.name} ${module}`);
    const releaseModule = release && moduleNameOf(release);
    return !whoObserves(
      { cluster, module, releaseModule, isAnnounced, rule, isApproved: verdict === "approved" },
      policy,
    );
  }

  const isPlanned = ({ outcome, reason }: Finding): boolean =>
    outcome === "planned" || outcome === "failed" || reason === "held";
  const isWithheld = ({ reason, rule }: Finding): boolean =>
    reason === "excepted" ||
    reason === "needs-revert-edits" ||
    (reason === "policy" && modeOf(before.policy, rule) === "observe");
  const turning = (from: World, to: World, isOfKind: (finding: Finding) => boolean): Repairs[] =>
    repairsIn(
      findingsIn(
        present.found.filter((each) => isOfKind(each.finding) && !isAllowed(from, each) && isAllowed(to, each)),
      ),
    );
  return {
    allows: turning(before, after, isPlanned),
    mayAllow: turning(before, after, isWithheld),
    stops: turning(after, before, isPlanned),
    unforeseen: unforeseenKeys(plan, before.policy),
  };
}

function repairsIn(findings: FleetFinding[]): Repairs[] {
  const restarting = new Set(findings.filter(({ restartsPods }) => restartsPods).map(({ cause }) => cause));
  return byCause(findings).map(({ id, module, rule, kind, name, paths, clusters }) => ({
    ...{ id, module, rule, kind, name, paths, clusters },
    restartsPods: restarting.has(id),
  }));
}

function unforeseenKeys({ policy: { next, changes } }: Plan, current: FleetPolicy): string[] {
  const topOf = (key: string): keyof FleetPolicy => key.replace(/[.[].*/, "") as keyof FleetPolicy;
  const widens = (key: keyof FleetPolicy): boolean => allowsMore(current, { ...current, [key]: next[key] });
  const unforeseen = changes.filter(
    ({ key, before }) => before === "off" || (!FORESEEN.includes(topOf(key)) && widens(topOf(key))),
  );
  return distinct(unforeseen.map(({ key }) => key.replace("[]", "")));
}
