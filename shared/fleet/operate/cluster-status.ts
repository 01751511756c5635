// Why a cluster is, or is not, being repaired. Nothing here writes.

import type { DeployedRelease } from "../../appliers/release.ts";
import { distinct } from "../../basics/collections.ts";
import { isOpen } from "../../ownership/policy/policy-exceptions.ts";
import { type Check, isAnnounced, isDiscovered, newCheck, versionsIn } from "../model/check.ts";
import type { Mode } from "../model/fleet-policy.ts";
import { KNOWN_IN_ADVANCE, obstacles, whoObserves } from "../model/gate.ts";
import { moduleNameOf, NO_MODULE } from "../model/names.ts";
import type { Requeue } from "../model/requeue.ts";
import { policyInForce } from "../model/settings.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { readRollouts, readSettings } from "../store/shared-state.ts";
import { activeCauses } from "./causes.ts";
import { type ClusterView, viewOf } from "./cluster-views.ts";
import { requireCluster } from "./clusters.ts";
import { type ClusterHealth, healthFrom } from "./health.ts";
import { type Need, needsOfCause, needsOfCheck, needsOfCluster, needsOfUndo } from "./needs.ts";

export interface ModuleStatus extends Pick<Check, "module" | "checkedAt" | "dueAt" | "warnings" | "corrected"> {
  /** Nobody announced it: it is these releases of the cluster. */
  discovered: DeployedRelease[] | undefined;
  running: string | undefined;
  upcoming: string | undefined;
  phase: string | undefined;
  mode: Mode;
  openFindings: number;
  soakingUntil: Instant | undefined;
  undoRequested: boolean;
  /** Why repairs are not written: what closes the gate now, and what the last check ran into. */
  obstacles: { cause: Requeue["kind"]; reason: string }[];
}

export interface ClusterStatus {
  cluster: ClusterView;
  health: ClusterHealth;
  modules: ModuleStatus[];
  needs: Need[];
}

export async function clusterStatus(fleet: Fleet, name: string): Promise<ClusterStatus> {
  const { store } = fleet;
  const now = fleet.now();
  const cluster = await requireCluster(fleet, name);
  const [settings, checks, findings, inventory, spreads] = await Promise.all([
    readSettings(store),
    store.checksOf(name),
    store.findingsOf(name),
    store.inventories.get({ cluster: name }),
    store.listSpreads("active").all(),
  ]);
  const releases = inventory?.releases ?? [];
  const checkOf = (module: string): Check | undefined => checks.find((check) => check.module === module);

  const statusOf = async (module: string): Promise<ModuleStatus> => {
    const check = checkOf(module) ?? { ...newCheck(name, module, now), dueAt: undefined };
    const { setback: requeue, warnings, corrected } = check;
    const rollouts = await readRollouts(store, settings, check);
    const facts = { now, settings, cluster, module, isAnnounced: isAnnounced(check), ...rollouts, restartsPods: true };
    const found = requeue && !KNOWN_IN_ADVANCE.includes(requeue.kind) ? [requeue] : [];
    const discovered =
      facts.isAnnounced || module === NO_MODULE ? undefined : releases.filter((each) => moduleNameOf(each) === module);
    // It is the cluster's own sweep that checks a discovered module.
    const sweeper = isDiscovered(check) ? checkOf(NO_MODULE) : undefined;
    const [release] = discovered ?? [];
    const versions = versionsIn(check);
    return {
      module,
      discovered,
      running: versions?.running ?? release?.version,
      upcoming: versions?.upcoming ?? release?.upgrade?.version,
      phase: versions?.target.phase ?? release?.upgrade?.state,
      corrected,
      mode: whoObserves(facts, policyInForce(settings, rollouts.policyRollout)) ? "observe" : "enforce",
      checkedAt: (sweeper ?? check).checkedAt,
      dueAt: check.dueAt ?? sweeper?.dueAt,
      warnings,
      openFindings: findings.filter((each) => each.module === module).flatMap(({ open }) => open.filter(isOpen)).length,
      soakingUntil: check.soak?.until,
      undoRequested: check.undo.length > 0,
      obstacles: [...obstacles(facts), ...found].map(({ kind, reason }) => ({ cause: kind, reason })),
    };
  };
  const modules = distinct([
    ...checks.filter((check) => check.module === NO_MODULE || check.dueAt).map(({ module }) => module),
    ...releases.map(moduleNameOf),
    ...findings.filter(({ open }) => open.length > 0).map(({ module }) => module),
  ]).filter((module) => {
    const check = checkOf(module);
    return !check?.progress || versionsIn(check);
  });
  return {
    cluster: viewOf(cluster, settings, now),
    health: healthFrom(checks, releases),
    modules: await Promise.all(modules.map(statusOf)),
    needs: [
      ...needsOfCluster(cluster, settings.policy, now),
      ...activeCauses(
        spreads.filter(({ unproven }) => unproven?.cluster === name),
        settings,
        [],
      ).flatMap(needsOfCause),
      ...checks.flatMap((check) => needsOfCheck(check, settings.policy, now)),
      ...needsOfUndo(await store.undoTasksOf(name)),
    ],
  };
}
