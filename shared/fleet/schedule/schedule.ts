// One run of the scheduler. It holds a page at a time, and what it has no time for waits for the next run.

import pMap from "p-map";
import { distinct, groupBy } from "../../basics/collections.ts";
import { withoutFields } from "../model/change.ts";
import { type Check, isOverdue } from "../model/check.ts";
import { type FleetEvent, type HasOutbox, withoutEvents } from "../model/events.ts";
import { bucketOf, matchesSelector } from "../model/names.ts";
import type { Rollout } from "../model/rollout.ts";
import type { Settings } from "../model/settings.ts";
import type { Spread } from "../model/spread.ts";
import { after, MINUTE } from "../model/time.ts";
import { announce } from "../notify/announce.ts";
import type { EventSink, Fleet } from "../ports.ts";
import { queueChecks, wakeCheck } from "../store/checks.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { SHARDS, shardKey } from "../store/listing.ts";
import { applyToCheck, applyToSpread } from "../store/machines.ts";
import type { Broadcast } from "../store/records.ts";
import { ensureRollout, readSettings } from "../store/shared-state.ts";
import { isUpgraded } from "../store/upgrade.ts";
import { driveRollout, PAGE_SIZE } from "./rollouts.ts";
import { spreadDriver } from "./spreads.ts";

/** A queued check falls due again after this long, in case its message is lost. */
const LEASE_SECONDS = 30 * MINUTE;
/** After this many, the topic is taken to be down, and the other events wait for the next run. */
const MAX_FAILED_SENDS = 3;

export interface ScheduleRun {
  trace: string;
  /** Once this aborts, no further page of a broadcast or fan-out is begun, which leaves time for due checks. */
  stopFanningOut: AbortSignal;
  wrapUp: AbortSignal;
}

export interface Scheduler extends Fleet {
  events: EventSink;
}

/** Sends a document's outbox, and then has `markSent` empty it. After a crash between the two, it is sent again. */
type Send = (
  doc: HasOutbox | undefined,
  markSent: (event: { type: "eventsSent"; events: FleetEvent[] }) => Promise<unknown>,
) => Promise<void>;

export async function runSchedule(fleet: Scheduler, run: ScheduleRun): Promise<void> {
  const settings = await readSettings(fleet.store);
  // Neither a spread that cannot be moved nor an event that cannot be sent may stop the sweeps.
  const errors: unknown[] = [];
  const told = new Set<string>();
  const send: Send = async (doc, markSent) => {
    if (!doc?.outbox || errors.length > MAX_FAILED_SENDS) return;
    try {
      for (const event of doc.outbox) {
        // The changes of one write halt together, and one message says that.
        const news = `${event.cluster} ${withoutFields(event.message)}`;
        if (!told.has(news)) await fleet.events.publish(event);
        told.add(news);
      }
      await markSent({ type: "eventsSent", events: doc.outbox });
    } catch (error) {
      errors.push(error);
    }
  };
  await moveOn(fleet, settings, send, run.stopFanningOut).catch((error: unknown) => errors.push(error));
  await queueDueChecks(fleet, settings, send, run);
  if (errors.length > 0) throw errors[0];
  fleet.count("SchedulerRuns");
}

async function moveOn(fleet: Fleet, settings: Settings, send: Send, stop: AbortSignal): Promise<void> {
  const { store } = fleet;
  const undelivered = new Set<string>();
  // Oldest first: a withdrawal means nothing to a cluster that has not heard of the plan.
  const timeOf = ({ announcement }: Broadcast): string => announcement.milestone.at;
  for (const broadcast of (await store.allBroadcasts()).sort((a, b) => timeOf(a).localeCompare(timeOf(b)))) {
    if (!(await deliver(fleet, broadcast, stop))) undelivered.add(broadcast.announcement.module);
  }
  if (!(await isUpgraded(store))) return askForUpgrade(fleet);
  // The command that set the policy may have been interrupted before it made the rollout.
  if (settings.transition) await ensureRollout(fleet, settings.transition.rollout, "policy");

  const [spreads, rollouts] = await Promise.all([store.listSpreads("active").all(), store.allRollouts("active")]);
  fleet.count("HaltedRollouts", countHalts(spreads, rollouts));
  const drive = spreadDriver(fleet, settings);
  const moveSpreads = async (alike: Spread[]): Promise<void> => {
    // Changes that are alike take turns, and the earliest wave's goes first.
    for (const listed of alike.sort((a, b) => a.checkedBelow - b.checkedBelow)) {
      if (stop.aborted) return;
      // An earlier wave may not have heard of the version yet.
      const spread = undelivered.has(listed.module) ? listed : await drive(listed);
      await send(spread, (event) => applyToSpread(fleet, { id: listed.id }, event));
    }
  };
  const moveRollout = async ({ id }: Rollout): Promise<void> => {
    const isSpreading = spreads.some((spread) => spread.rollouts.includes(id));
    const rollout = await driveRollout(fleet, { id }, { isSpreading, stop });
    await send(rollout, ({ events }) => store.rollouts.update({ id }, (known) => withoutEvents(known, events)));
  };
  const groups = [...groupBy(spreads, ({ fields, id }) => fields[0] ?? id).values()];
  // A run may not have time for all, so each begins at another place.
  const start = bucketOf(fleet.now(), groups.length || 1);
  const moves = [
    ...rollouts.map((rollout) => () => moveRollout(rollout)),
    ...[...groups.slice(start), ...groups.slice(0, start)].map((alike) => () => moveSpreads(alike)),
  ];
  await pMap(moves, (move) => move(), { concurrency: 2 * WRITES_AT_ONCE, stopOnError: false });
}

/** The changes and the rollout that one regression has halted are one halt. */
function countHalts(spreads: Spread[], rollouts: Rollout[]): number {
  const halted = spreads.filter(({ state }) => state === "halted");
  const named = halted.flatMap(({ regressions = [] }) => regressions.flatMap((each) => each.rollouts));
  const alone = rollouts.filter(({ id, state }) => state === "halted" && !named.includes(id));
  return distinct(halted.map(({ note }) => note)).length + alone.length;
}

/** Only `remediate` has the rights and the time for it, and does it with its next piece of work. */
async function askForUpgrade(fleet: Fleet): Promise<void> {
  const check = await fleet.store.listChecks().first();
  if (check?.ran) await wakeCheck(fleet, check);
}

/** Resolves to whether it has reached every cluster. */
async function deliver(fleet: Fleet, broadcast: Broadcast, stop: AbortSignal): Promise<boolean> {
  let { cursor } = broadcast;
  while (!stop.aborted) {
    const { docs, next } = await fleet.store.listClusters().page(cursor, PAGE_SIZE);
    const selected = docs.filter(({ labels }) => matchesSelector(labels, broadcast.selector));
    await announce(fleet, broadcast.announcement, selected);
    if (!next) return fleet.store.broadcasts.delete(broadcast).then(() => true);
    cursor = next;
  }
  await fleet.store.broadcasts.put({ ...broadcast, cursor });
  return false;
}

async function queueDueChecks(
  fleet: Fleet,
  { policy }: Settings,
  send: Send,
  { trace, wrapUp }: ScheduleRun,
): Promise<void> {
  const { store } = fleet;
  const now = fleet.now();
  const totals = { queued: 0, overdue: 0 };
  const queuePage = async (listed: Check[]): Promise<void> => {
    const checks = listed.filter(({ dueAt }) => dueAt !== undefined && dueAt <= now);
    await queueChecks(fleet, checks, { trace, trigger: "schedule" });
    // A check that has changed meanwhile has run or been woken, and keeps the time that it was given.
    const lease = { type: "leased", until: after(now, LEASE_SECONDS) } as const;
    await pMap(checks, (check) => applyToCheck(fleet, check, lease), { concurrency: WRITES_AT_ONCE });
    for (const { cluster, module, outbox } of listed)
      await send({ outbox }, (event) => applyToCheck(fleet, { cluster, module }, event));
    totals.queued += checks.length;
    totals.overdue += checks.filter((check) => isOverdue(check, policy, now)).length;
  };
  const queueShard = async (shard: number): Promise<void> => {
    const range = { by: "due", key: shardKey("due", shard), until: now } as const;
    let from: string | undefined;
    do {
      const page = await store.checks.page(range, { limit: PAGE_SIZE, from });
      await queuePage(page.docs);
      from = page.next;
    } while (from && !wrapUp.aborted);
  };
  await pMap(Array(SHARDS).keys(), queueShard, { stopOnError: false });
  fleet.count("ChecksQueued", totals.queued);
  fleet.count("OverdueChecks", totals.overdue);
  if (totals.queued > 0) fleet.log("info", "due checks queued", totals);
}
