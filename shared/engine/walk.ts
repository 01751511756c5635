import pMap from "p-map";
import { isReleaseRecord } from "../appliers/profiles.ts";
import type { Account } from "../appliers/releases.ts";
import { type Address, ApiError, refAt } from "../cluster/kube-api.ts";
import { describeRef, identityOf, type KubeObject, refOf } from "../fields/object.ts";
import type { Finding } from "../ownership/finding.ts";
import { EMPTY_LEDGER, sumOf } from "../ownership/ledger.ts";
import { DesiredStates } from "./desired/desired-states.ts";
import type { PassContext } from "./pass-context.ts";
import { isOutside, type PassResult, targetOf } from "./pass-request.ts";
import { Reconciler } from "./reconcile.ts";
import { isStale, lacksRights, wordsOf } from "./refusal.ts";
import type { Settled } from "./scope/batches.ts";
import { batchesOf, type Cursor, type Entry, entriesOf, noteGroupDown } from "./scope/scope.ts";

/** `met` are the releases in scope whose record or resource this walk has come by. */
export type Walked = Omit<PassResult, "coverage"> & { met: Account[] };

/** Looks at every object of the scope, and repairs what the gate lets through. */
export async function walkScope(context: PassContext): Promise<Walked> {
  const { cursor } = context.request;
  const desiredStates = await DesiredStates.of(context);
  const { batches, unserved } = await batchesOf(context, desiredStates);
  const walk = new Walk(context, desiredStates, cursor ? JSON.parse(cursor) : undefined);
  const { result } = walk;
  for (const target of unserved) {
    if (await context.resources.isGroupDown(target.group)) noteGroupDown(context, target.group ?? "");
    else result.missing.push(target);
  }
  await walk.run(
    entriesOf(context, desiredStates, batches, walk.from),
    batches.reduce((sum, { names }) => sum + (names?.length ?? 0), 0),
  );
  if (batches.length > 0 && context.unlisted.size >= batches.length) {
    result.failures.push([...context.warnings].at(-1) ?? "nothing could be listed: the credential lacks the rights");
  }
  // What the user has brought from a hub is in no cluster that could be walked.
  for (const source of context.request.sources ?? []) walk.anchors.add(identityOf(refOf(source)));
  const met = (await context.accounts.inScope()).filter(({ anchors }) => walk.anchors.has(identityOf(anchors[0])));
  return { ...result, met };
}

class Walk {
  readonly result: Omit<PassResult, "coverage"> = {
    findings: [],
    examined: 0,
    settled: [],
    missing: [],
    versionMismatches: [],
    warnings: [],
    failures: [],
    verified: {},
    values: { ...EMPTY_LEDGER },
  };
  readonly from: Cursor | undefined;
  readonly #context: PassContext;
  readonly #desiredStates: DesiredStates;
  readonly #reconciler: Reconciler;
  /** The first is where the next pass goes on. */
  readonly #unfinished: { order: number; cursor: Cursor }[] = [];
  readonly #errors: unknown[] = [];
  /** Objects with a repair that is held for another object's sake, whose own repair may come later in the pass. */
  readonly #waiting: { entry: Entry; order: number; changes: number; conclude(): void }[] = [];
  /** The records and resources of releases that it has come by. */
  readonly anchors = new Set<string>();
  #done = 0;
  #total = 0;

  constructor(context: PassContext, desiredStates: DesiredStates, from: Cursor | undefined) {
    this.#context = context;
    this.#desiredStates = desiredStates;
    this.#reconciler = new Reconciler(context, desiredStates);
    this.from = from;
  }

  /** An error ends the pass only once the objects in work are done, so that no write outlives it. */
  async run(pages: AsyncIterable<Entry[]>, named: number): Promise<void> {
    const { concurrency = 4, onProgress } = this.#context.request;
    await pMap(
      this.#work(pages),
      async ({ entry, order }) => {
        await this.#visit(entry, order).catch((error: unknown) => this.#errors.push(error));
        onProgress?.({ done: this.#done, total: Math.max(named, this.#total) });
      },
      { concurrency },
    );
    if (this.#errors.length > 0) throw this.#errors[0];
    for (const { entry, order, changes, conclude } of this.#waiting) {
      if (changes === this.#context.lists.changes || this.#context.request.wrapUp?.aborted) conclude();
      else await this.#visit({ ...entry, isPartial: true }, order, true);
    }
    const [next] = this.#unfinished.toSorted((a, b) => a.order - b.order);
    if (next) this.result.cursor = JSON.stringify(next.cursor);
  }

  async *#work(pages: AsyncIterable<Entry[]>): AsyncGenerator<{ entry: Entry; order: number }> {
    const { wrapUp } = this.#context.request;
    let order = 0;
    try {
      for await (const entries of pages) {
        this.#total += entries.length;
        for (const entry of entries) {
          if (this.#errors.length > 0) return;
          // One object is always taken, so that passes which begin late still get to the end.
          if (wrapUp?.aborted && order > 0) return void this.#unfinished.push({ order, cursor: entry.cursor });
          if (entry.settled) this.#settle(entry.address, entry.object, entry.settled);
          else yield { entry, order };
          order++;
        }
      }
    } catch (error) {
      this.#errors.push(error);
    }
  }

  async #visit(entry: Entry, order: number, isLastVisit = false): Promise<void> {
    const { address, object: sighted, isPartial, cursor } = entry;
    const { changes } = this.#context.lists;
    const isResumed = cursor.batch === this.from?.batch && cursor.object === this.from.object;
    const start = { listed: isPartial ? undefined : sighted, bookmark: isResumed ? this.from?.bookmark : undefined };
    const found = (finding: Finding): void => {
      this.result.findings.push(finding);
      this.#context.request.onFinding?.(finding);
    };
    try {
      const reconciled = await this.#reconciler.reconcile(address, start, found);
      const { findings, object, isVersionMismatch, bookmark } = reconciled;
      if (bookmark) return void this.#unfinished.push({ order, cursor: { ...cursor, bookmark } });
      const conclude = (): void => {
        findings.forEach(found);
        if (reconciled.values) this.result.values = sumOf(this.result.values, reconciled.values);
        if (isVersionMismatch) this.result.versionMismatches.push(refAt(address));
        const isExpected = this.#context.request.scope.of === "objects" || this.#desiredStates.inFiles(address).current;
        if (!object && isExpected) this.result.missing.push(targetOf(refAt(address)));
        this.#settle(address, object, reconciled);
      };
      const isNeeded = findings.some(
        ({ reason, risks }) => reason === "held" && risks?.some(({ code }) => code === "in-use"),
      );
      if (isNeeded && !isLastVisit) this.#waiting.push({ entry, order, changes, conclude });
      else conclude();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // A release's objects elsewhere come with a namespace's scan, and the rights for them need not.
      if (lacksRights(error) && isOutside(this.#context.request.scope, address))
        return this.#context.tally.count({ reason: "not-listed", detail: address.resource.plural });
      const words = isStale(error)
        ? `it keeps changing while it is examined (${error.status})`
        : wordsOf(error, address.resource);
      this.result.failures.push(`${describeRef(refAt(address))}: ${words}`);
      this.#context.tally.count({ reason: "error", detail: describeRef(refAt(address)) });
    }
  }

  #settle(address: Address, object: KubeObject | undefined, { skip, isUncounted, verifiedAs }: Settled): void {
    const { scope } = this.#context.request;
    this.#done++;
    if (object && this.#context.deployers.anchoredBy(object)) this.anchors.add(identityOf(refAt(address)));
    if (object && !isUncounted) {
      this.result.examined++;
      this.#context.tally.count(skip);
    }
    const isElsewhere = scope.of === "release" && isUncounted && !(object && isReleaseRecord(object));
    if (scope.of === "cluster" || isElsewhere) return;
    this.result.settled.push(refAt(address));
    if (object?.metadata.uid && verifiedAs) this.result.verified[object.metadata.uid] = verifiedAs;
  }
}
