// What the fleet is doing. Nothing here writes.

import pMap from "p-map";
import { distinct } from "../../basics/collections.ts";
import type { ObjectRef } from "../../fields/object.ts";
import { discoveredMode, type Mode } from "../model/fleet-policy.ts";
import type { Settings } from "../model/settings.ts";
import { isCanary } from "../model/waves.ts";
import type { Fleet } from "../ports.ts";
import { isUpgraded, NOT_UPGRADED } from "../store/upgrade.ts";
import { type ActiveCause, activeCauses } from "./causes.ts";
import { type ClusterView, viewOf } from "./cluster-views.ts";
import { type Need, needsOfCause, needsOfCheck, needsOfCluster, needsOfRollout, needsOfUndo } from "./needs.ts";
import { type Overview, overviewOf, type RolloutView, rolloutView, rolloutViews } from "./rollout-views.ts";
import { openUndoJobs, type UndoJob } from "./undo.ts";

export { type ClusterStatus, clusterStatus, type ModuleStatus } from "./cluster-status.ts";
export { type ClusterView, clusterViews, viewOf } from "./cluster-views.ts";
export { type RolloutView, rolloutViews } from "./rollout-views.ts";

export interface FleetStatus extends Pick<Settings, "paused" | "holds"> {
  mode: Mode;
  discovered: Mode | "off";
  /** The rollout under which the repairs that the latest policy allows are still spreading. */
  policyRollout: string | undefined;
  clusters: {
    total: number;
    canaries: number;
    unreachable: ClusterView[];
    expiring: ClusterView[];
    /** Those of which a part could not be checked, each with one reason. */
    notFullyChecked: { name: string; reason: string }[];
  };
  rollouts: RolloutView[];
  /** Those that are spreading, unproven, halted or waiting for approval. */
  causes: ActiveCause[];
  undos: UndoJob[];
  /** Objects that an undo has marked. */
  ignored: { cluster: string; object: ObjectRef }[];
  needs: Need[];
}

export async function fleetStatus(fleet: Fleet): Promise<FleetStatus> {
  const { store, now } = fleet;
  const [overview, undos, stored, hasUpgraded] = await Promise.all([
    overviewOf(fleet),
    openUndoJobs(fleet),
    store.allRollouts("active"),
    isUpgraded(store),
  ]);
  const { settings, checks, spreads } = overview;
  const clusters = overview.clusters
    .map((cluster) => viewOf(cluster, settings, now()))
    .sort((a, b) => a.name.localeCompare(b.name));
  const active = (await rolloutViews(fleet, 0, overview)).filter(
    ({ state, undoing }) => state === "running" || state === "halted" || undoing,
  );
  const rollouts = [...active, ...(await beingUndone(fleet, undos, active, overview))];
  const held = distinct(checks.flatMap((check) => check.held ?? []));
  const idle = held.filter((id) => !spreads.some((spread) => spread.id === id));
  const waiting = (await pMap(idle, (id) => store.spreads.get({ id }), { concurrency: 8 })).filter(
    (each) => each !== undefined,
  );
  const causes = activeCauses([...spreads, ...waiting], settings, held);
  const isBehind = !hasUpgraded && checks.some(({ checkedAt }) => checkedAt);
  const gaps = new Map(checks.flatMap((check) => (check.gaps ?? []).map((reason) => [check.cluster, reason] as const)));
  return {
    mode: settings.policy.mode,
    discovered: discoveredMode(settings.policy),
    policyRollout: rollouts.find(({ id, state }) => id === settings.transition?.rollout && state !== "complete")?.id,
    paused: settings.paused,
    holds: settings.holds.filter(({ until }) => now() < until),
    clusters: {
      total: clusters.length,
      canaries: clusters.filter(isCanary).length,
      unreachable: clusters.filter(({ unreachable }) => unreachable),
      expiring: clusters.filter((cluster) => cluster.expiresSoon),
      notFullyChecked: [...gaps].map(([name, reason]) => ({ name, reason })),
    },
    rollouts,
    causes,
    undos,
    ignored: checks.flatMap(({ cluster, ignored = [] }) => ignored.map((object) => ({ cluster, object }))),
    needs: [
      ...(isBehind
        ? [
            {
              type: "stalled",
              message: `Not all is shown: ${NOT_UPGRADED}.`,
              command: "fieldwarden fleet status",
            } as const,
          ]
        : []),
      ...stored.flatMap(needsOfRollout),
      ...causes.flatMap(needsOfCause),
      ...clusters.flatMap((cluster) => needsOfCluster(cluster, settings.policy, now())),
      ...checks.flatMap((check) => needsOfCheck(check, settings.policy, now())),
      ...needsOfUndo(undos.flatMap(({ open }) => open)),
    ],
  };
}

async function beingUndone(
  fleet: Fleet,
  undos: UndoJob[],
  active: RolloutView[],
  overview: Overview,
): Promise<RolloutView[]> {
  const views: RolloutView[] = [];
  for (const { id, pending } of undos) {
    const rollout = pending > 0 && !active.some((view) => view.id === id) && (await fleet.store.rollouts.get({ id }));
    if (rollout) views.push(await rolloutView(fleet, rollout, overview));
  }
  return views;
}
