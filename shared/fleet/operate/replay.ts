// Sends past events down the same queue, and so through the same gate, as new ones.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { pMapIterable } from "p-map";
import type { AuditWrite } from "../../formats/audit/audit-write.ts";
import { type ArchiveQuery, archivedKeys, readArchivedBatch } from "../intake/archive.ts";
import type { Cluster } from "../model/cluster.ts";
import { toHints } from "../model/hints.ts";
import type { Instant } from "../model/time.ts";
import { type Hint, hintItems } from "../model/work.ts";
import type { Fleet, FleetWithBlobs } from "../ports.ts";

const WRITES_A_BATCH = 5000;

export interface ReplayBatch {
  cluster: string;
  hints: Hint[];
}

export interface ReplayOptions {
  module?: string | undefined;
  dryRun: boolean;
  itemsPerSecond: number;
}

export interface Replayed {
  /** Finds this replay in the logs. */
  trace: string;
  dryRun: boolean;
  workItems: number;
  /** By cluster. An object counts once for each batch that names it. */
  hints: Record<string, number>;
}

export async function replay(
  fleet: Fleet,
  batches: AsyncIterable<ReplayBatch>,
  options: ReplayOptions,
): Promise<Replayed> {
  const { module, dryRun, itemsPerSecond } = options;
  const trace = `replay-${randomUUID()}`;
  const hints = new Map<string, number>();
  let workItems = 0;
  let nextSend = performance.now();
  for await (const batch of batches) {
    for (const item of hintItems(
      batch.cluster,
      batch.hints,
      { trace, trigger: "replay", queuedAt: fleet.now() },
      module,
    )) {
      workItems++;
      hints.set(batch.cluster, (hints.get(batch.cluster) ?? 0) + item.hints.length);
      if (dryRun) continue;
      await sleep(Math.max(0, nextSend - performance.now()));
      nextSend = performance.now() + 1000 / itemsPerSecond;
      await fleet.work.send([item]);
    }
  }
  return { trace, dryRun, workItems, hints: Object.fromEntries(hints) };
}

export async function* fromArchive(
  { blobs }: FleetWithBlobs,
  query: ArchiveQuery,
  onProgress: (done: number, total: number) => void,
): AsyncGenerator<ReplayBatch> {
  const keys: string[] = [];
  for await (const key of archivedKeys(blobs, query)) keys.push(key);
  let done = 0;
  for await (const batch of pMapIterable(keys, (key) => readArchivedBatch(blobs, key), { concurrency: 8 })) {
    yield batch;
    onProgress(++done, keys.length);
  }
}

export async function* fromAuditLog(
  cluster: Cluster,
  writes: AsyncIterable<AuditWrite>,
  range: { since?: Instant | undefined; until?: Instant | undefined },
): AsyncGenerator<ReplayBatch> {
  const { since, until } = range;
  const waiting: AuditWrite[] = [];
  const batch = (): ReplayBatch => ({ cluster: cluster.name, hints: toHints(waiting.splice(0)) });
  for await (const event of writes) {
    const at = Date.parse(event.write.at);
    if ((since && at < Date.parse(since)) || (until && at > Date.parse(until))) continue;
    if (waiting.push(event) === WRITES_A_BATCH) yield batch();
  }
  yield batch();
}
