import { areAlike, type Change, withoutFields } from "../model/change.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import type { JournalRecord } from "../store/records.ts";
import { journalOfFleet } from "../store/undos.ts";
import { changesIn } from "../store/upgrade.ts";
import { requireCluster } from "./clusters.ts";
import { changesNamedBy, occurrences, ofCause } from "./findings.ts";

export interface JournalQuery {
  /** By default, every cluster that is registered. */
  cluster?: string | undefined;
  module?: string | undefined;
  cause?: string | undefined;
  entry?: string | undefined;
  since?: Instant | undefined;
}

/** Oldest first. */
export async function findEntries(fleet: Fleet, query: JournalQuery): Promise<JournalRecord[]> {
  const { cluster, module, cause, entry, since = "" } = query;
  const isOfCause = cause === undefined ? () => true : await entriesOfCause(fleet, cause);
  const isWanted = (record: JournalRecord): boolean =>
    record.at >= since &&
    (module ?? record.module) === record.module &&
    (entry ?? record.id) === record.id &&
    isOfCause(record);
  const own = cluster === undefined ? undefined : await fleet.store.journalOf(cluster);
  // The journal of a cluster that was removed can still be read.
  if (cluster && own?.length === 0) await requireCluster(fleet, cluster);
  const entries = own?.filter(isWanted) ?? (await journalOfFleet(fleet, isWanted));
  if (entry && entries.length === 0)
    throw new Error(`there is no journal entry ${entry}: see fieldwarden fleet journal`);
  return entries;
}

async function entriesOfCause(fleet: Fleet, id: string): Promise<(record: JournalRecord) => boolean> {
  const named = await changesNamedBy(fleet, id);
  const changes = ofCause(await occurrences(fleet, { closed: true }), named).map(({ change }) => change);
  return (record) => hasMade(record, changes) || (record.causes ?? []).some((each) => [id, ...named].includes(each.id));
}

/** An entry of the first release has no risks on record, so the ids of its changes may not be today's. */
export function hasMade(record: JournalRecord, changes: Change[]): boolean {
  const isEarlier = !record.causes?.some(({ fields }) => fields);
  const isSame = (own: Change, other: Change): boolean =>
    own.id === other.id ||
    (isEarlier &&
      withoutFields(own.title) === withoutFields(other.title) &&
      own.module === other.module &&
      areAlike(own, other));
  return changesIn(record).some((own) => changes.some((other) => isSame(own, other)));
}
