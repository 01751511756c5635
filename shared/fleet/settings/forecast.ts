// Which of the stored findings a plan would have repaired, and which no longer.

import { distinct } from "../../basics/collections.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { exceptionFor } from "../../ownership/policy/policy-exceptions.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Decision } from "../model/decision.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { whoObserves } from "../model/gate.ts";
import { moduleNameOf } from "../model/names.ts";
import { allowsMore } from "../model/policy-change.ts";
import { byCause, type Cause, type FleetFinding } from "../operate/findings.ts";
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
  verdicts: Map<string, Decision["verdict"]>;
}

/** What these keys hold back is still stored as a finding. */
const FORESEEN = ["mode", "modules", "exceptions", "revertEdits", "rules", "discovered"];

export async function forecastOf({ store }: Fleet, plan: Plan, present: Present): Promise<Forecast> {
  const checks = await store.listChecks().all();
  const announced = new Set(
    checks.flatMap(({ cluster, module, progress }) => (progress ? `${cluster} ${module}` : [])),
  );
  const [before, after] = worldsOf(plan, present);

  function isAllowed({ policy, clusters, verdicts }: World, finding: FleetFinding): boolean {
    const { module, rule, release, reason } = finding;
    const [cluster, verdict] = [clusters.get(finding.cluster), verdicts.get(finding.cause)];
    if (!cluster || verdict === "denied" || modeOf(policy, rule) === "off") return false;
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

  const isPlanned = ({ outcome, reason }: FleetFinding): boolean =>
    outcome === "planned" || outcome === "failed" || reason === "held";
  const isWithheld = ({ reason, rule }: FleetFinding): boolean =>
    reason === "excepted" ||
    reason === "needs-revert-edits" ||
    (reason === "policy" && modeOf(before.policy, rule) === "observe");
  const turning = (from: World, to: World, isOfKind: (finding: FleetFinding) => boolean): Repairs[] =>
    repairsIn(present.findings.filter((each) => isOfKind(each) && !isAllowed(from, each) && isAllowed(to, each)));
  return {
    allows: turning(before, after, isPlanned),
    mayAllow: turning(before, after, isWithheld),
    stops: turning(after, before, isPlanned),
    unforeseen: unforeseenKeys(plan, before.policy),
  };
}

function worldsOf(plan: Plan, { settings, clusters }: Present): [World, World] {
  const verdicts = Object.entries(settings.decisions ?? {}).flatMap(([cause, { verdict, changes = [] }]) =>
    [cause, ...changes.map(({ id }) => id)].map((id) => [id, verdict] as const),
  );
  const before = {
    policy: settings.policy,
    clusters: new Map(clusters.map((cluster) => [cluster.name, cluster])),
    verdicts: new Map(verdicts),
  };
  const changed = new Map(plan.clusters.map(({ name, next }) => [name, next.mode]));
  const withMode = (cluster: Cluster): Cluster => {
    const mode = changed.get(cluster.name) ?? cluster.mode;
    return { ...cluster, mode: mode === "inherit" ? undefined : mode };
  };
  const after = {
    policy: plan.policy.next,
    clusters: new Map(clusters.map((cluster) => [cluster.name, withMode(cluster)])),
    verdicts: new Map([...verdicts, ...plan.decisions.map(({ cause, verdict }) => [cause, verdict] as const)]),
  };
  return [before, after];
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
