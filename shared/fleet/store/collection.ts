import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type * as z from "zod";
import { dig, isJsonObject, type Json, type JsonObject } from "../../basics/json.ts";
import { checked, FORMAT_VERSION, requireFormat } from "./stored.ts";
import type { Key, Placement, Range, Row, Table } from "./table.ts";

export const WRITES_AT_ONCE = 8;
/** For work on many clusters, whose items lie in as many partitions. */
export const CLUSTERS_AT_ONCE = 48;
const MAX_ATTEMPTS = 12;

export interface Layout<Id, Doc> {
  schema: z.ZodType<Doc>;
  key(id: Id): Key;
  place?(doc: Doc): Placement;
  /** Gives a document that an earlier release stored today's keys. */
  migrate?(stored: JsonObject): void;
}

export interface Page<Doc> {
  docs: Doc[];
  next: string | undefined;
}

/** Documents of one kind. Changes are optimistic: one that lost a race is made again on the winner's document. */
export class Collection<Id, Doc extends Id & object> {
  readonly #table: Table;
  readonly #layout: Layout<Id, Doc>;
  readonly #stored = new WeakMap<Doc, Row>();

  constructor(table: Table, layout: Layout<Id, Doc>) {
    this.#table = table;
    this.#layout = layout;
  }

  async get(id: Id): Promise<Doc | undefined> {
    const row = await this.#table.get(this.#layout.key(id));
    return row && this.#parse(row);
  }

  /** Whatever was there is replaced. */
  async put(doc: Doc): Promise<void> {
    await this.#table.put(this.#layout.key(doc), this.#rowOf(doc));
  }

  delete(id: Id): Promise<void> {
    return this.#table.delete(this.#layout.key(id));
  }

  /** Writes `next` only if `known`, as this collection returned it, is still current. */
  async replace(known: Doc | undefined, next: Doc): Promise<boolean> {
    const row = this.#rowOf(next);
    const stored = known && this.#stored.get(known);
    const isCurrent =
      stored?.body === row.body ||
      (await this.#table.put(this.#layout.key(next), row, { changedFrom: stored?.revision }));
    if (isCurrent) this.#stored.set(next, stored?.body === row.body ? stored : row);
    return isCurrent;
  }

  /**
   * Stores what `change` makes of the document, or leaves it if that is nothing. `change` may be called more than
   * once. If `id` is a document that this collection returned, the first try takes it as current and saves a read.
   */
  async change<Next extends Doc | undefined>(id: Id | Doc, change: (doc: Doc | undefined) => Next): Promise<Next> {
    let known = this.#stored.has(id as Doc) ? (id as Doc) : await this.get(id);
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const next = change(known);
      if (next === undefined || (await this.replace(known, next))) return next;
      await sleep(Math.random() * 10 * (attempt - 1));
      known = await this.get(id);
    }
    throw new Error(`${Object.values(this.#layout.key(id)).join(" ")} keeps being changed by others`);
  }

  /** As `change`, but a document that does not exist is not created. */
  update(id: Id, change: (doc: Doc) => Doc): Promise<Doc | undefined> {
    return this.change(id, (doc) => doc && change(doc));
  }

  async page(range: Range, page: { limit?: number; from?: string | undefined } = {}): Promise<Page<Doc>> {
    const { rows, next } = await this.#table.query(range, page);
    return { docs: rows.map((row) => this.#parse(row)), next };
  }

  async all(range: Range): Promise<Doc[]> {
    let docs: Doc[] = [];
    let from: string | undefined;
    do {
      const page = await this.page(range, { from });
      docs = docs.concat(page.docs);
      from = page.next;
    } while (from);
    return docs;
  }

  #rowOf(doc: Doc): Row & Placement {
    const body = JSON.stringify({ version: FORMAT_VERSION, doc });
    return { revision: randomUUID(), body, ...this.#layout.place?.(doc) };
  }

  #parse(row: Row): Doc {
    const body: Json = JSON.parse(row.body);
    requireFormat(body, "a table item");
    const stored = dig(body, "doc");
    if (isJsonObject(stored)) this.#layout.migrate?.(stored);
    const doc = checked(this.#layout.schema, stored, "a table item");
    this.#stored.set(doc, row);
    return doc;
  }
}
