// The fleet's journal: what was written is in the table, and the objects before and after are in the bucket.

import { journalEntrySchema } from "../../engine/journal-schema.ts";
import type { Journal, JournalEntry, Proposal } from "../../engine/ports.ts";
import { settleEntry } from "../../engine/undo.ts";
import { describeRef } from "../../fields/object.ts";
import { shapeOf } from "../../fields/tree.ts";
import { showChanges } from "../../ownership/redaction.ts";
import { effectOf } from "../../ownership/write/effect.ts";
import { BUCKET_PREFIXES } from "../model/deployment.ts";
import { ANSWER_LASTS_MS } from "../model/gate.ts";
import type { Requeue } from "../model/requeue.ts";
import { after, DAY, instantOf } from "../model/time.ts";
import { MissingBlobError } from "../ports.ts";
import { getPacked, putPacked } from "../store/packed.ts";
import type { JournalRecord } from "../store/records.ts";
import { StoredFormatError } from "../store/stored.ts";
import { type CheckRun, type ConnectedContext, rolloutsOf, type WorkContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { countRepeat } from "./limits.ts";

/** The images in the bucket have them all. */
const MAX_CHANGES_KEPT = 50;

export interface FleetJournal extends Journal {
  hasPending(): boolean;
}

/** Without a gate it can only mark entries, as an undo does. */
export function fleetJournal(context: ConnectedContext, run: CheckRun, gate?: Gate): FleetJournal {
  const { store, blobs, trace, trigger, journalDays } = context;
  const cluster = context.cluster.name;
  const { module } = run.check;
  const pending = new Map<string, JournalRecord>();
  return {
    hasPending: () => pending.size > 0,

    async begin(entry) {
      const { id, proposal } = entry;
      const at = instantOf(entry.at);
      const rollouts = rolloutsOf(run);
      const expiresAt = after(at, journalDays * DAY);
      const { planned = [], changes: causes, soak } = gate?.admitted(proposal) ?? {};
      const changes = planned.flatMap((finding) => finding.changes ?? []).slice(0, MAX_CHANGES_KEPT);
      const why = { trace, trigger, rollouts, causes, soak };
      const record: JournalRecord = { cluster, module, id, at, state: "pending", proposal, changes, ...why, expiresAt };
      pending.set(id, record);
      await putPacked(blobs, imagesKey(record), entry);
      await store.journal.replace(undefined, record);
    },

    async mark(entry, state) {
      const { id, proposal } = entry;
      const begun = pending.get(id);
      const record = await store.journal.update(begun ?? { cluster, id }, (known) => ({
        ...known,
        state,
        refusal: undefined,
        // The pass has taken its own write back, as after an upgrade that came between. That is no sign of harm.
        soak: gate && state === "undone" ? undefined : known.soak,
      }));
      pending.delete(id);
      const { rules, restartsPods } = proposal;
      const facts = { module, entry: id, object: describeRef(proposal.object), rules, ...pathsOf(entry), restartsPods };
      if (state === "undone") {
        context.count("RepairsUndone");
        context.log("info", "repair undone", facts);
      } else if (state === "written" && record) {
        context.count("Repairs");
        context.log("info", "object repaired", facts);
        // A migration that ran out of time goes on under a new entry, and that is no relapse.
        if (!(proposal.irreversible && context.wrapUp.aborted)) await countRepeat(context, record);
      }
    },
  };
}

/** Tells the fields whose values were removed or set from those that only changed hands. */
function pathsOf({ proposal, images: { before, after } }: JournalEntry): { paths: string[]; ownersOnly: string[] } {
  // A migration's images do not show what it does.
  if (proposal.irreversible) return { paths: proposal.paths, ownersOnly: [] };
  const effect = effectOf(before, after);
  const paths =
    effect.length > 0 ? showChanges(before, [], shapeOf(before, after), effect).map(({ path }) => path) : [];
  return { paths, ownersOnly: proposal.paths.filter((path) => !paths.includes(path)) };
}

/** Must come before any new write: once the same repair is made again, nobody can tell whether the first was. */
export async function settlePending(context: ConnectedContext, run: CheckRun): Promise<void> {
  if (!run.check.unsettled) return;
  const journal = fleetJournal(context, run);
  for (const record of await recordsOf(context, run)) {
    if (record.state !== "pending") continue;
    const entry = await imagesOf(context, record);
    if (typeof entry !== "string") await journal.mark(entry, await settleEntry(context.api, entry));
    // Nothing can tell whether the write was made. An undo of it is refused, and says so.
    else await context.store.journal.update(record, (known) => ({ ...known, state: "written", refusal: entry }));
  }
}

/** Resolves to the reason if they cannot be had, now or later. */
export async function imagesOf(
  { blobs }: Pick<WorkContext, "blobs">,
  record: Pick<JournalRecord, "cluster" | "id" | "writtenAs">,
): Promise<JournalEntry | string> {
  try {
    return await getPacked(blobs, imagesKey(record), journalEntrySchema);
  } catch (error) {
    if (error instanceof StoredFormatError)
      return `The object as it was before the repair cannot be read: ${error.message}.`;
    if (!(error instanceof MissingBlobError)) throw error;
    return `The object as it was before the repair is no longer in the bucket, at ${imagesKey(record)}.`;
  }
}

export async function recordsOf({ store, cluster, now }: WorkContext, { check }: CheckRun): Promise<JournalRecord[]> {
  const records = await store.journalOf(cluster.name);
  // The table keeps an expired item for a while, and its images may be gone.
  return records.filter(({ module, expiresAt }) => module === check.module && now() < expiresAt);
}

function imagesKey({ cluster, id, writtenAs = cluster }: Pick<JournalRecord, "cluster" | "id" | "writtenAs">): string {
  return `${BUCKET_PREFIXES.journal}${writtenAs}/${id}.json.gz`;
}

/** Ends a pass whose gate closed after it had opened. */
export class GateClosedError extends Error {
  override readonly name = "GateClosedError";
  readonly requeue: Requeue;

  constructor(requeue: Requeue) {
    super(requeue.reason);
    this.requeue = requeue;
  }
}

export interface WatchfulJournal extends Journal {
  /** Aborts when a migration, which makes many writes under one entry, has to stop. */
  closed: AbortSignal;
  stopWatching(): void;
}

/** The gate's answer is good for a few seconds, and storing an entry can take longer. Such a write asks again. */
export function watchfulJournal(journal: Journal, gate: Gate): WatchfulJournal {
  const closing = new AbortController();
  const watches = new Map<string, NodeJS.Timeout>();

  async function stopIfClosed(proposal: Proposal): Promise<void> {
    const isOpen = await gate.askAgain(proposal).then(
      (obstacle) => !obstacle,
      () => false,
    );
    if (!isOpen) closing.abort();
  }

  return {
    closed: closing.signal,
    stopWatching: () => watches.forEach(clearInterval),

    async begin(entry) {
      const { id, proposal } = entry;
      await journal.begin(entry);
      const obstacle = gate.ageOfAnswer(proposal) > ANSWER_LASTS_MS ? await gate.askAgain(proposal) : undefined;
      if (obstacle) {
        await journal.mark(entry, "abandoned");
        throw new GateClosedError(obstacle);
      }
      if (proposal.irreversible) watches.set(id, setInterval(stopIfClosed, ANSWER_LASTS_MS, proposal));
    },

    mark(entry, state) {
      clearInterval(watches.get(entry.id));
      return journal.mark(entry, state);
    },
  };
}
