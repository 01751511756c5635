import { randomUUID } from "node:crypto";
import pMap from "p-map";
import type { Check } from "../model/check.ts";
import type { Placed } from "../model/names.ts";
import { isNamedBy, jobOf, type UndoRequest, type UndoTask } from "../model/undo.ts";
import { checkItem, type Origin } from "../model/work.ts";
import type { Fleet } from "../ports.ts";
import { CLUSTERS_AT_ONCE } from "./collection.ts";
import { applyToAnyCheck, applyToCheck } from "./machines.ts";
import type { JournalRecord } from "./records.ts";

export function queueChecks(
  fleet: Fleet,
  checks: Placed[],
  origin: Pick<Origin, "trace" | "trigger"> = { trace: randomUUID(), trigger: "operator" },
): Promise<void> {
  return fleet.work.send(checks.map((check) => checkItem(check, { ...origin, queuedAt: fleet.now() })));
}

/** Makes a check due, so the scheduler queues it even if nobody else does. */
export function wakeCheck(fleet: Fleet, id: Placed): Promise<Check | undefined> {
  return applyToCheck(fleet, id, { type: "woken", now: fleet.now() });
}

/** A check that is gone is not made again. */
export async function wakeChecks(fleet: Fleet, ids: Placed[]): Promise<void> {
  await pMap(ids, (id) => wakeCheck(fleet, id), { concurrency: CLUSTERS_AT_ONCE });
}

/** A discovered release has no check until it has something to write. */
export function wakeOrMakeCheck(fleet: Fleet, id: Placed): Promise<Check | undefined> {
  return applyToAnyCheck(fleet, id, { type: "woken", now: fleet.now() });
}

/** Has every module of a cluster checked at once. */
export async function checkCluster(fleet: Fleet, cluster: string): Promise<Check[]> {
  const checks = await fleet.store.checksOf(cluster);
  await Promise.all(checks.map((check) => wakeCheck(fleet, check)));
  await queueChecks(fleet, checks);
  return checks;
}

/** Only `remediate` can reach a cluster, so an undo waits on a check, which is made if the cluster has lost it. */
export async function requestUndo(
  fleet: Fleet,
  id: Placed,
  request: UndoRequest,
  records: JournalRecord[],
): Promise<void> {
  const { askedAt, notBefore = askedAt } = request;
  await applyToAnyCheck(fleet, id, { type: "undoAsked", request, dueAt: notBefore });
  const task = undoTaskOf(id, request, records, new Set());
  // The check may have run already, and then its count is the later one.
  if (task) await fleet.store.undoTasks.change(task, (known) => (known && known.askedAt >= askedAt ? known : task));
}

/** Nothing if the request names no entry. `refused` has the ids of the entries that have been refused for good. */
export function undoTaskOf(
  id: Placed,
  request: UndoRequest,
  records: JournalRecord[],
  refused: ReadonlySet<string>,
): UndoTask | undefined {
  const named = records.filter((record) => record.module === id.module && isNamedBy(record, request));
  // A listed entry may turn out never to have been written, or expire, and then its task has to end.
  if (named.length === 0 && !request.entries) return undefined;
  const done = named.filter(({ state }) => state === "undone").length;
  const refusals = named.filter((record) => refused.has(record.id));
  const counts = { done, pending: named.length - done - refusals.length, refused: refusals.length };
  const why = { refusal: refusals[0]?.refusal, refusedEntries: refusals.map((record) => record.id) };
  return { ...id, job: jobOf(id.cluster, request), askedAt: request.askedAt, ...counts, ...why };
}
