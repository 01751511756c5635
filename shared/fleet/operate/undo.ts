// The undos that an operator asks for, and how far they have come.

import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { distinct } from "../../basics/collections.ts";
import { ANSWER_LASTS_MS } from "../model/gate.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { UndoRequest, UndoTask } from "../model/undo.ts";
import type { Fleet } from "../ports.ts";
import { queueChecks } from "../store/checks.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { applyToSpread } from "../store/machines.ts";
import type { JournalRecord } from "../store/records.ts";
import { changeSettings } from "../store/shared-state.ts";
import { isStanding, journalOfFleet, requestUndos } from "../store/undos.ts";
import { changesIn } from "../store/upgrade.ts";
import { requireCluster } from "./clusters.ts";

/** For how long after an undo's last turn the work that was queued before it is put off. */
const HEAD_START_SECONDS = 2 * MINUTE;

/** The counts are of repairs. */
export interface UndoJob {
  /** The rollout's id, `cause-ID`, `CLUSTER/TIME` or `all/TIME`. */
  id: string;
  done: number;
  pending: number;
  refused: number;
  /** The tasks that have a part which is pending or was refused. */
  open: UndoTask[];
}

export interface UndoScope {
  /** By default, all. */
  cluster?: string | undefined;
  entry?: string | undefined;
  since?: Instant | undefined;
}

type Job = Pick<UndoRequest, "job" | "rollout" | "cause" | "accept">;

/** The entries that `scope` names and that are not undone yet, oldest first. */
export async function undoable(fleet: Fleet, { cluster, entry, since = "" }: UndoScope): Promise<JournalRecord[]> {
  const isMeant = (record: JournalRecord): boolean =>
    isStanding(record) && record.at >= since && (entry ?? record.id) === record.id;
  if (cluster === undefined) return journalOfFleet(fleet, isMeant);
  await requireCluster(fleet, cluster);
  const records = await fleet.store.journalOf(cluster);
  if (entry && !records.some(({ id }) => id === entry)) {
    throw new Error(`the journal of ${cluster} has no entry ${entry}: see fieldwarden fleet journal ${cluster}`);
  }
  return records.filter(isMeant);
}

/** Has them undone ahead of all work that is queued. */
export async function undoRepairs(fleet: Fleet, records: JournalRecord[], job: Job): Promise<void> {
  const request = { ...job, askedAt: fleet.now() };
  const shares = await requestUndos(fleet, records, request);
  const last = shares
    .map(({ dueAt }) => dueAt)
    .sort()
    .at(-1);
  if (last) {
    const undo = { askedAt: request.askedAt, until: after(last, HEAD_START_SECONDS) };
    await changeSettings(fleet.store, (settings) => ({ ...settings, undo }));
    await queueChecks(
      fleet,
      shares.filter(({ dueAt }) => dueAt <= request.askedAt),
    );
  }
}

/** For repairs that have just been stopped. Resolves to their entries. */
export async function undoEverywhere(
  fleet: Fleet,
  isMeant: (record: JournalRecord) => boolean,
  job: Job,
): Promise<JournalRecord[]> {
  // A write that the gate had let through is in the journal by then, or has asked again.
  await sleep(ANSWER_LASTS_MS);
  const records = await journalOfFleet(fleet, (record) => isStanding(record) && isMeant(record));
  await undoRepairs(fleet, records, job);
  return records;
}

/** `shown` are what `undoable` gave. Their changes are stopped first, or they would go on to further clusters. */
export async function undoAll(
  fleet: Fleet,
  shown: JournalRecord[],
  since: Instant,
  job: Job,
): Promise<JournalRecord[]> {
  const ids = await stopChangesIn(fleet, shown);
  const listed = new Set(shown.map(({ id }) => id));
  const isMeant = (record: JournalRecord): boolean =>
    listed.has(record.id) || (record.at >= since && changesIn(record).some(({ id }) => ids.includes(id)));
  return undoEverywhere(fleet, isMeant, job);
}

/** Resolves to their ids. */
export async function stopChangesIn(fleet: Fleet, records: JournalRecord[]): Promise<string[]> {
  const ids = distinct(records.flatMap(changesIn).map(({ id }) => id));
  const stop = { type: "stop", note: "an operator undid it" } as const;
  await pMap(ids, (id) => applyToSpread(fleet, { id }, stop), { concurrency: WRITES_AT_ONCE });
  return ids;
}

/** The jobs that have repairs pending, or have had one refused within the last week. */
export async function openUndoJobs(fleet: Fleet): Promise<UndoJob[]> {
  const open = await fleet.store.listUndoTasks("open").all();
  const jobs = await pMap(distinct(open.map(({ job }) => job)), (id) => undoJob(fleet, id), { concurrency: 2 });
  return jobs.filter((job) => job.open.length > 0);
}

export async function undoJob({ store }: Fleet, id: string): Promise<UndoJob> {
  const [open, finished] = await Promise.all([
    store.listUndoTasks("open", id).all(),
    store.listUndoTasks("done", id).all(),
  ]);
  const tasks = [...open, ...finished];
  const sum = (count: "done" | "pending" | "refused"): number => tasks.reduce((total, task) => total + task[count], 0);
  return { id, done: sum("done"), pending: sum("pending"), refused: sum("refused"), open };
}
