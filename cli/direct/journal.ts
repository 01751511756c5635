// One append-only file a run, of JSON lines. It holds whole objects, Secrets included, so only its owner may read it.
import { randomBytes } from "node:crypto";
import { appendFileSync, closeSync, fdatasync, mkdirSync, openSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { stringifyJson } from "../../shared/basics/json.ts";
import type { Journal, JournalEntry, JournalState } from "../../shared/engine/ports.ts";

export const JOURNAL_FORMAT = 1;

const sync = promisify(fdatasync);

type Line = { version: number } & ({ entry: JournalEntry; kubeconfig?: string } | { id: string; state: JournalState });

export function newRunId(): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");
  return `${time}-${randomBytes(3).toString("hex")}`;
}

export function journalFolder(): string {
  const { XDG_STATE_HOME = "" } = process.env;
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local/state"), "fieldwarden");
}

export const journalFile = (run: string): string => join(journalFolder(), `${run}.jsonl`);

export class FileJournal implements Journal {
  readonly run: string;
  readonly #kubeconfig: string | undefined;
  #file: number | undefined;
  #lastSync = Promise.resolve();
  #isSyncWaiting = false;

  constructor(run: string, kubeconfig?: string) {
    this.run = run;
    this.#kubeconfig = kubeconfig;
  }

  /** Entries that come while the disk is busy share the next sync. */
  async begin(entry: JournalEntry): Promise<void> {
    const file = this.#append({ version: JOURNAL_FORMAT, entry, kubeconfig: this.#kubeconfig });
    if (!this.#isSyncWaiting) {
      this.#isSyncWaiting = true;
      this.#lastSync = this.#lastSync.then(() => {
        this.#isSyncWaiting = false;
        return sync(file);
      });
    }
    await this.#lastSync;
  }

  /** Need not be durable: an entry whose mark is lost is settled from the live object. */
  async mark({ id }: JournalEntry, state: JournalState): Promise<void> {
    this.#append({ version: JOURNAL_FORMAT, id, state });
  }

  async close(): Promise<void> {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Each line begins with its line break, so that one cut short by a crash cannot spoil the next. */
  #append(line: Line): number {
    try {
      if (this.#file === undefined) mkdirSync(journalFolder(), { recursive: true, mode: 0o700 });
      this.#file ??= openSync(journalFile(this.run), "a", 0o600);
      appendFileSync(this.#file, `\n${stringifyJson(line)}`);
      return this.#file;
    } catch (cause) {
      throw new Error(`the journal cannot be written, so nothing more is repaired: ${(cause as Error).message}`, {
        cause,
      });
    }
  }
}
