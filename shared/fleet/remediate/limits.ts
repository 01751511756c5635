// The limits on what is written: the breaker, harm that nobody has decided on, one restart at a time, and the budgets.

import type { Proposal } from "../../engine/ports.ts";
import { describeRef, type KubeObject } from "../../fields/object.ts";
import { hasSettled } from "../../kinds/readers.ts";
import type { Check } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import { PARTITIONS } from "../model/deployment.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { bucketOf } from "../model/names.ts";
import type { Requeue } from "../model/requeue.ts";
import { after, DAY, earliest, hourOf, MINUTE, startOfNextHour } from "../model/time.ts";
import type { JournalRecord } from "../store/records.ts";
import { type ConnectedContext, readObject, type WorkContext } from "./context.ts";

const SHARDS = 8;

export async function trippedBreaker(
  { store, now }: WorkContext,
  { breaker }: FleetPolicy,
  { cluster, fingerprint }: Proposal,
): Promise<Requeue | undefined> {
  const repeats = await store.repeats.get({ cluster, fingerprint });
  const ends = Object.values(repeats?.times ?? {}).map((time) => after(time, breaker.withinSeconds));
  const counted = ends.filter((end) => now() < end).sort();
  const retryAt = counted.at(-breaker.repairs);
  const reason = `the object has had this repair ${counted.length} times lately: something keeps bringing the fault back`;
  return retryAt ? { kind: "breaker", reason, retryAt } : undefined;
}

/** After a halt, a module's other repairs wait on the cluster that was harmed, or they might take down one workload after another. */
export async function undecidedHarm(
  { store, settings, now }: WorkContext,
  { harm }: Check,
): Promise<Requeue | undefined> {
  const ids = harm?.regressions.flatMap(({ repairs }) => repairs.flatMap(({ causes }) => causes)) ?? [];
  const halted = (await Promise.all(ids.map((id) => store.spreads.get({ id })))).find(
    (each) => each?.state === "halted",
  );
  const retryAt = after(now(), settings.policy.checks.maxBackoffSeconds);
  return halted && { kind: "harmful", reason: `cause ${halted.id} has done harm here, and is halted`, retryAt };
}

export async function countRepeat(
  { store, settings, now }: WorkContext,
  { id, at, cluster, proposal }: JournalRecord,
): Promise<void> {
  const { withinSeconds } = settings.policy.breaker;
  const { fingerprint } = proposal;
  await store.repeats.change({ cluster, fingerprint }, (repeats) => {
    const recent = Object.entries(repeats?.times ?? {}).filter(([, time]) => now() < after(time, withinSeconds));
    const times = { ...Object.fromEntries(recent), [id]: at };
    return { cluster, fingerprint, times, expiresAt: after(now(), withinSeconds) };
  });
}

export async function restartInProgress(
  { api, now, settings }: ConnectedContext,
  { restart }: Cluster,
  proposal: Proposal,
): Promise<Requeue | undefined> {
  if (!proposal.restartsPods || !restart || restart.uid === proposal.uid || restart.until <= now()) return undefined;
  const workload = await readObject(api, restart.object);
  if (workload?.metadata.uid !== restart.uid) return undefined;
  // Until its generation rises, the repair itself is still on its way.
  if ((workload.metadata.generation ?? 0) > restart.generation && hasSettled(workload)) return undefined;
  const retryAt = earliest(restart.until, after(now(), settings.policy.checks.retrySeconds));
  return { kind: "restart", reason: `${describeRef(restart.object)} is still restarting`, retryAt };
}

export async function claimRestartSlot(
  { store, settings, now }: WorkContext,
  cluster: Cluster,
  { object, uid }: Proposal,
  live: KubeObject,
): Promise<void> {
  const until = after(now(), settings.policy.checks.restartSeconds);
  const restart = { object, uid, generation: live.metadata.generation ?? 0, until };
  await store.clusters.update(cluster, (current) => ({ ...current, restart }));
}

/** Takes one repair out of this hour's budget. It is not given back if the write then fails. */
export function budgetOf(
  { store, cluster, now }: WorkContext,
  { budgets }: FleetPolicy,
): (proposal: Proposal) => Promise<Requeue | undefined> {
  const spent = new Set<string>();
  return async ({ restartsPods }) => {
    const [kind, perHour] = restartsPods
      ? ["restarting", budgets.restartsPerHour]
      : ["metadata", budgets.metadataPerHour];
    const time = now();
    for (const { shard, limit } of budgetShares(perHour, cluster.name)) {
      const partition = `${PARTITIONS.budget}${kind}#${hourOf(time)}#${shard}`;
      if (spent.has(partition)) continue;
      if (await store.table.increment({ partition, sort: "spent" }, limit, after(time, DAY))) return undefined;
      spent.add(partition);
    }
    // Not all on the stroke of the hour.
    const retryAt = after(startOfNextHour(time), bucketOf(cluster.name, 5 * MINUTE));
    return { kind: "budget", reason: `the fleet's budget of ${perHour} ${kind} repairs an hour is spent`, retryAt };
  };
}

/**
 * A budget is split over several counters, so that none is hot. These are the ones that `cluster` draws on, in
 * turn; together they hold exactly `limit`.
 */
export function budgetShares(limit: number, cluster: string): { shard: number; limit: number }[] {
  const first = bucketOf(cluster, SHARDS);
  return Array.from({ length: SHARDS }, (_, offset) => (first + offset) % SHARDS)
    .map((shard) => ({ shard, limit: Math.floor(limit / SHARDS) + (shard < limit % SHARDS ? 1 : 0) }))
    .filter((share) => share.limit > 0);
}
