// One append-only file a run, of JSON lines. It holds whole objects, Secrets included, so only its owner may read it.
import { randomBytes } from "node:crypto";
import { appendFileSync, closeSync, fdatasync, mkdirSync, openSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { parseJson, stringifyJson } from "../../shared/basics/json.ts";
import type { Journal, JournalEntry, JournalState } from "../../shared/engine/ports.ts";

const FORMAT = 1;
const RUN_ID = /^\d{8}-\d{6}-[0-9a-f]{6}$/;

const sync = promisify(fdatasync);

type Line = { version: number } & ({ entry: JournalEntry; kubeconfig?: string } | { id: string; state: JournalState });

export interface Journalled {
  entry: JournalEntry;
  state: JournalState;
  /** The file that `--kubeconfig` named, if it was given. */
  kubeconfig?: string | undefined;
}

export function newRunId(): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");
  return `${time}-${randomBytes(3).toString("hex")}`;
}

function journalFolder(): string {
  const { XDG_STATE_HOME = "" } = process.env;
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local/state"), "fieldwarden");
}

const fileOf = (run: string): string => join(journalFolder(), `${run}.jsonl`);

export class FileJournal implements Journal {
  readonly #run: string;
  readonly #kubeconfig: string | undefined;
  #file: number | undefined;
  #lastSync = Promise.resolve();
  #isSyncWaiting = false;

  constructor(run: string, kubeconfig?: string) {
    this.#run = run;
    this.#kubeconfig = kubeconfig;
  }

  /** Entries that come while the disk is busy share the next sync. */
  async begin(entry: JournalEntry): Promise<void> {
    const file = this.#append({ version: FORMAT, entry, kubeconfig: this.#kubeconfig });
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
    this.#append({ version: FORMAT, id, state });
  }

  async close(): Promise<void> {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Each line begins with its line break, so that one cut short by a crash cannot spoil the next. */
  #append(line: Line): number {
    try {
      if (this.#file === undefined) mkdirSync(journalFolder(), { recursive: true, mode: 0o700 });
      this.#file ??= openSync(fileOf(this.#run), "a", 0o600);
      appendFileSync(this.#file, `\n${stringifyJson(line)}`);
      return this.#file;
    } catch (cause) {
      throw new Error(`the journal cannot be written, so nothing more is repaired: ${(cause as Error).message}`, {
        cause,
      });
    }
  }
}

/** A run's entries, oldest first. */
export async function readRun(run: string): Promise<Journalled[]> {
  const runs = (await readdir(journalFolder()).catch(() => []))
    .map((file) => file.replace(/\.jsonl$/, ""))
    .filter((name) => RUN_ID.test(name));
  if (!runs.includes(run)) {
    const latest = runs.sort().slice(-3).reverse().join(", ");
    throw new Error(
      `${journalFolder()} has no run ${JSON.stringify(run)} that wrote anything${latest && ` (the latest: ${latest})`}`,
    );
  }
  const entries = new Map<string, Journalled>();
  for await (const text of (await open(fileOf(run))).readLines()) {
    const line = parseLine(text);
    if (!line) continue;
    if (line.version !== FORMAT)
      throw new Error(`${fileOf(run)} has format ${line.version}, which needs a newer fieldwarden`);
    if ("entry" in line)
      entries.set(line.entry.id, { entry: line.entry, state: "pending", kubeconfig: line.kubeconfig });
    else Object.assign(entries.get(line.id) ?? {}, { state: line.state });
  }
  return [...entries.values()];
}

/** A line that was cut short was never followed by its write. */
function parseLine(text: string): Line | undefined {
  try {
    return parseJson(text) as unknown as Line;
  } catch {
    return undefined;
  }
}
