// What stands between a plan and its write. The command line and the fleet each bring their own.

import type { KubeObject, ObjectRef } from "../fields/object.ts";
import type { Finding, RuleName } from "../ownership/finding.ts";

/** A write that has passed its dry run. Safe to log and store: it holds no field values. */
export interface Proposal {
  cluster: string;
  object: ObjectRef;
  uid: string;
  rules: RuleName[];
  paths: string[];
  restartsPods: boolean;
  irreversible: boolean;
  /** The same for the same repair of the same object, whatever its resourceVersion. */
  fingerprint: string;
}

export type GateAnswer = { open: true } | { open: false; reason: string };

/**
 * Asked once before each write, also before the write of a fresh plan that follows a conflict. `live` is the object
 * as it was read. If the gate throws, nothing is written and the pass ends with that error.
 */
export type Gate = (proposal: Proposal, live: KubeObject, planned: Finding[]) => Promise<GateAnswer>;

export interface JournalEntry {
  version: 1;
  id: string;
  run: string;
  /** RFC 3339. */
  at: string;
  proposal: Proposal;
  /** The object before the write, and as the dry run showed it. These may hold Secret values and bigints. */
  images: { before: KubeObject; after: KubeObject };
  /** The risks that an undo would have had at once. They are as old as the fault, so they do not hold it. */
  oldRisks?: string[] | undefined;
}

const never = (): Promise<void> => Promise.reject(new Error("a pass that only looks has nothing to journal"));

/** For a pass that only looks. */
export const NO_WRITES: { gate: Gate; journal: Journal } = {
  gate: async () => ({ open: false, reason: "This is a preview." }),
  journal: { begin: never, mark: never },
};

/** An entry starts as `pending`. `abandoned` means that the write did not happen. */
export type JournalState = "pending" | "written" | "abandoned" | "undoing" | "undone";

export interface Journal {
  /** Must be durable when it resolves. If it throws, nothing is written and the pass ends with that error. */
  begin(entry: JournalEntry): Promise<void>;
  mark(entry: JournalEntry, state: Exclude<JournalState, "pending">): Promise<void>;
}
