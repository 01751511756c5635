// An undo does not ask the gate. It keeps to one restart at a time, and one that no person asked for obeys the pause.

import pMap from "p-map";
import { partition } from "../../basics/collections.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import type { Journal } from "../../engine/ports.ts";
import { undoEntry } from "../../engine/undo.ts";
import { describeRef, identityOf, type ObjectRef } from "../../fields/object.ts";
import { healthOf } from "../../kinds/readers.ts";
import type { Finding } from "../../ownership/finding.ts";
import { isMarkedByUndo } from "../../ownership/keep.ts";
import type { RunResult } from "../model/check-step.ts";
import { isNamedBy, isUndoneBy } from "../model/undo.ts";
import { undoTaskOf } from "../store/checks.ts";
import type { JournalRecord } from "../store/records.ts";
import { readSettings } from "../store/shared-state.ts";
import { type CheckRun, type ConnectedContext, readObject } from "./context.ts";
import { forgetRepair } from "./findings.ts";
import { fleetJournal, imagesOf, recordsOf } from "./journal.ts";
import { claimRestartSlot, restartInProgress } from "./limits.ts";

/** `restored` are the objects that the requests have had undone, in this run or an earlier one. */
export async function undoRequested(
  context: ConnectedContext,
  run: CheckRun,
): Promise<Pick<RunResult, "undone"> & { restored: ObjectRef[] }> {
  const { cluster, module, undo: requests } = run.check;
  if (requests.length === 0) return { undone: [], restored: [] };
  const refused = new Set<string>();
  /** One object's repairs are taken back in order, so one that has to wait holds up those before it. */
  const waiting = new Set<string>();
  for (const record of (await recordsOf(context, run)).reverse()) {
    const wanting = requests.filter(
      (request) => isUndoneBy(record, request) && (request.notBefore ?? "") <= context.now(),
    );
    if (wanting.length === 0 || waiting.has(record.proposal.uid) || context.wrapUp.aborted) continue;
    const isPaused = wanting.every(({ soak }) => soak) && (await readSettings(context.store)).paused !== undefined;
    const outcome = isPaused
      ? "later"
      : await undoOne(
          context,
          run,
          record,
          wanting.flatMap(({ accept = [] }) => accept),
        );
    if (outcome === "later") waiting.add(record.proposal.uid);
    if (outcome === "refused") refused.add(record.id);
  }

  const records = await recordsOf(context, run);
  const restored = records.filter(
    (record) => record.state === "undone" && requests.some((request) => isNamedBy(record, request)),
  );
  for (const record of restored) await forgetRepair(context, record);
  await liftRefusals(context, records);
  const undone: RunResult["undone"] = [];
  for (const request of requests) {
    const task = undoTaskOf({ cluster, module }, request, records, refused);
    if (task) await context.store.undoTasks.put(task);
    if (!task?.pending) undone.push({ request, refusal: task?.refusal });
  }
  return { undone, restored: restored.map(({ proposal }) => proposal.object) };
}

/** What an earlier undo was refused, and a later one has made, needs nobody any longer. */
async function liftRefusals({ store, cluster }: ConnectedContext, records: JournalRecord[]): Promise<void> {
  for (const task of await store.undoTasksOf(cluster.name)) {
    const own = records.filter(({ id }) => task.refusedEntries?.includes(id));
    const [lifted, left] = partition(own, ({ state }) => state === "undone");
    if (lifted.length === 0) continue;
    const counts = { done: task.done + lifted.length, refused: task.refused - lifted.length };
    await store.undoTasks.put({
      ...task,
      ...counts,
      refusal: left[0]?.refusal,
      refusedEntries: left.map(({ id }) => id),
    });
  }
}

/** Those of `objects` that still have the mark of an undo. */
export async function stillIgnored({ api, settings }: ConnectedContext, objects: ObjectRef[]): Promise<ObjectRef[]> {
  const isMarked = async (object: ObjectRef): Promise<boolean> => {
    try {
      return isMarkedByUndo((await readObject(api, object))?.metadata ?? { name: object.name });
    } catch (error) {
      if (error instanceof ApiError) return true;
      throw error;
    }
  };
  const unique = [...new Map(objects.map((object) => [identityOf(object), object])).values()];
  const marks = await pMap(unique, isMarked, { concurrency: settings.policy.load.concurrency });
  return unique.filter((_, index) => marks[index]);
}

async function undoOne(
  context: ConnectedContext,
  run: CheckRun,
  record: JournalRecord,
  accepted: string[],
): Promise<"undone" | "refused" | "later"> {
  const journal = await takeTurn(context, record, fleetJournal(context, run));
  if (!journal) return "later";
  const entry = await imagesOf(context, record);
  const accepts = ({ id = "" }: Finding): boolean => accepted.includes(id) || accepted.includes("all");
  const result = typeof entry === "string" ? undefined : await undoEntry({ api: context.api, journal, entry, accepts });
  const { outcome = "blocked", reason, risks = [], id } = result ?? {};
  if (outcome === "repaired") return "undone";
  const command = `fieldwarden fleet undo ${record.cluster} --entry ${record.id} --accept ${id}`;
  const held = `${risks.map((risk) => risk.message).join(" ")} To undo it all the same: ${command}`;
  const message = reason === "held" ? held : (result?.message ?? String(entry));
  await context.store.journal.update({ cluster: record.cluster, id: record.id }, (known) => ({
    ...known,
    refusal: message,
  }));
  context.log("warn", "undo refused", {
    entry: record.id,
    object: describeRef(record.proposal.object),
    reason: message,
  });
  if (outcome !== "failed") return "refused";
  context.count("RepairsFailed");
  return "later";
}

/** The journal to undo `record` with, or nothing if it has to wait for another workload's restart. */
async function takeTurn(
  context: ConnectedContext,
  { proposal, state }: JournalRecord,
  journal: Journal,
): Promise<Journal | undefined> {
  // One that was cut off midway has had its turn.
  if (!proposal.restartsPods || state === "undoing") return journal;
  const cluster = (await context.store.clusters.get({ name: context.cluster.name })) ?? context.cluster;
  const live = await readObject(context.api, proposal.object).catch((error: unknown) => {
    // The undo meets the same refusal, and reports it.
    if (error instanceof ApiError) return undefined;
    throw error;
  });
  if (!live) return journal;
  // A workload that is ailing is what the undo is for, and does not wait.
  const { ready = 0, wanted = 0 } = healthOf(live) ?? {};
  if (await restartInProgress(context, cluster, proposal)) return ready < wanted ? journal : undefined;
  return {
    ...journal,
    async mark(entry, next) {
      // Not before the write is certain: an undo that is refused would keep the slot from the others.
      if (next === "undoing") await claimRestartSlot(context, cluster, proposal, live);
      await journal.mark(entry, next);
    },
  };
}
