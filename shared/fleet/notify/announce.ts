// Records a module's phase on clusters, and makes their checks due.

import pMap from "p-map";
import { remember } from "../../basics/collections.ts";
import { type Check, newCheck, rolloutOf } from "../model/check.ts";
import { stepCheck } from "../model/check-step.ts";
import type { Cluster } from "../model/cluster.ts";
import { matchesSelector } from "../model/names.ts";
import type { Announcement } from "../model/progress.ts";
import type { Rollout } from "../model/rollout.ts";
import type { Fleet } from "../ports.ts";
import { CLUSTERS_AT_ONCE } from "../store/collection.ts";
import { applyToAnyCheck } from "../store/machines.ts";
import type { Broadcast } from "../store/records.ts";
import { ensureRollout } from "../store/shared-state.ts";

/** Resolves to the checks for which this was news. Each is due by then, so queueing them only saves time. */
export async function announce(fleet: Fleet, announcement: Announcement, clusters: Cluster[]): Promise<Check[]> {
  const { module } = announcement;
  const rollouts = new Map<string, Promise<Rollout>>();
  const announceTo = async (cluster: Cluster): Promise<Check | undefined> => {
    const event = { type: "announced", announcement, now: fleet.now() } as const;
    const id = { cluster: cluster.name, module };
    const known = await fleet.store.checks.get(id);
    const before = known ?? newCheck(cluster.name, module, event.now);
    const next = stepCheck(before, event).state;
    if (next === before) return undefined;
    // Not always the announcement's own: a plan for the version that runs leads back to that version's rollout.
    const rolloutId = rolloutOf(next);
    if (rolloutId) await remember(rollouts, rolloutId, () => ensureRollout(fleet, rolloutId));
    return applyToAnyCheck(fleet, known ?? id, event);
  };
  const checks = await pMap(clusters, announceTo, { concurrency: CLUSTERS_AT_ONCE });
  return checks.filter((check) => check !== undefined);
}

/** Gives a cluster what was announced by selector before it was registered, or before it had these labels. */
export async function catchUp(fleet: Fleet, cluster: Cluster, selectors: Broadcast[]): Promise<void> {
  const matching = selectors.filter(({ selector }) => matchesSelector(cluster.labels, selector));
  if (matching.length === 0) return;
  const checks = await fleet.store.checksOf(cluster.name);
  const missed = matching
    .map(({ announcement }) => announcement)
    .filter(
      ({ module, milestone }) =>
        milestone.at > (checks.find((check) => check.module === module)?.progress?.latest.at ?? ""),
    )
    .sort((a, b) => a.milestone.at.localeCompare(b.milestone.at));
  for (const announcement of missed) await announce(fleet, announcement, [cluster]);
}
