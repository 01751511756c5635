// An undo is a job. Each module on each cluster has a task in it, which its check works off and counts.

import pMap from "p-map";
import { distinct, groupBy } from "../../basics/collections.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Placed } from "../model/names.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { UndoRequest } from "../model/undo.ts";
import type { Fleet } from "../ports.ts";
import { requestUndo } from "./checks.ts";
import { CLUSTERS_AT_ONCE } from "./collection.ts";
import type { JournalRecord } from "./records.ts";

/** So many clusters begin to restart pods each minute, so that a fleet's do not all restart together. */
const RESTARTING_A_MINUTE = 100;

/** Of every registered cluster, oldest first. */
export async function journalOfFleet(
  { store }: Fleet,
  isWanted: (record: JournalRecord) => boolean,
): Promise<JournalRecord[]> {
  const read = async ({ name }: Cluster): Promise<JournalRecord[]> => (await store.journalOf(name)).filter(isWanted);
  const records = await pMap(await store.listClusters().all(), read, { concurrency: CLUSTERS_AT_ONCE });
  return records.flat().sort((a, b) => a.at.localeCompare(b.at));
}

export const isStanding = ({ state }: JournalRecord): boolean => state !== "undone" && state !== "abandoned";

/** Resolves to each check's share, with the time when it is due. */
export async function requestUndos(
  fleet: Fleet,
  records: JournalRecord[],
  job: Omit<UndoRequest, "entries" | "notBefore">,
): Promise<(Placed & { dueAt: Instant })[]> {
  const restarting = distinct(records.filter(({ proposal }) => proposal.restartsPods).map(({ cluster }) => cluster));
  const minutes = new Map(restarting.map((cluster, index) => [cluster, Math.floor(index / RESTARTING_A_MINUTE)]));
  const ask = async (own: [JournalRecord, ...JournalRecord[]]): Promise<Placed & { dueAt: Instant }> => {
    const [{ cluster, module }] = own;
    const dueAt = after(job.askedAt, (minutes.get(cluster) ?? 0) * MINUTE);
    await requestUndo(fleet, { cluster, module }, { ...job, entries: own.map(({ id }) => id), notBefore: dueAt }, own);
    return { cluster, module, dueAt };
  };
  const shares = groupBy(records, ({ cluster, module }) => `${cluster}/${module}`);
  return pMap(shares.values(), ask, { concurrency: CLUSTERS_AT_ONCE });
}
