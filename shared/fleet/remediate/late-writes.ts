// The gate's answer is good for a few seconds. A write that comes later, or goes on for longer, asks again.

import type { Journal, Proposal } from "../../engine/ports.ts";
import { ANSWER_LASTS_MS } from "../model/gate.ts";
import type { Requeue } from "../model/requeue.ts";
import type { Gate } from "./gate.ts";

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

/** The journal is the last step before a write, and storing an entry can take long. */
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
