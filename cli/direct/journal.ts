// One append-only file a run, of JSON lines. It holds whole objects, Secrets included, so only its owner may read it.
import { randomBytes } from "node:crypto";
import { type FileHandle, mkdir, open, readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Journal, JournalEntry, JournalState } from "../../shared/engine/ports.ts";
import { parseJson, stringifyJson } from "../../shared/ownership/json.ts";

const FORMAT = 1;
const RUN_ID = /^\d{8}-\d{6}-[0-9a-f]{6}$/;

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
  #file: Promise<FileHandle> | undefined;
  #appended: Promise<unknown> = Promise.resolve();

  constructor(run: string, kubeconfig?: string) {
    this.#run = run;
    this.#kubeconfig = kubeconfig;
  }

  async begin(entry: JournalEntry): Promise<void> {
    await (await this.#append({ version: FORMAT, entry, kubeconfig: this.#kubeconfig })).datasync();
  }

  /** Need not be durable: an entry whose mark is lost is settled from the live object. */
  async mark({ id }: JournalEntry, state: JournalState): Promise<void> {
    await this.#append({ version: FORMAT, id, state });
  }

  async close(): Promise<void> {
    await this.#file?.then(
      (file) => file.close(),
      () => {},
    );
  }

  /** Each line begins with its line break, so that one cut short by a crash cannot spoil the next. */
  async #append(line: Line): Promise<FileHandle> {
    try {
      this.#file ??= mkdir(journalFolder(), { recursive: true, mode: 0o700 }).then(() =>
        open(fileOf(this.#run), "a", 0o600),
      );
      const file = await this.#file;
      this.#appended = this.#appended.then(() => file.appendFile(`\n${stringifyJson(line)}`));
      await this.#appended;
      return file;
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
