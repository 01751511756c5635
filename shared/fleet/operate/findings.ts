// Findings as people see them. Changes that always occur together are one cause, so that there are few rows.

import pMap from "p-map";
import { distinct, groupBy } from "../../basics/collections.ts";
import { identityOf } from "../../fields/object.ts";
import type { Finding, Outcome, Risk } from "../../ownership/finding.ts";
import { byField, type Change, changeOf, type Place } from "../model/change.ts";
import { rulingOn } from "../model/decision.ts";
import { sha256 } from "../model/names.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { CLUSTERS_AT_ONCE } from "../store/collection.ts";
import type { ObjectFindings } from "../store/records.ts";
import { readSettings } from "../store/shared-state.ts";
import type { Store } from "../store/store.ts";
import { placeOf } from "../store/upgrade.ts";
import { requireCluster } from "./clusters.ts";

export interface FleetFinding extends Finding {
  module: string;
  /** The id of its cause, which is that of one of its `changeIds`. */
  cause: string;
  changeIds: string[];
  openedAt: Instant;
  updatedAt: Instant;
  repairedAt?: Instant;
}

/** One fault, on however many clusters. */
export interface Cause extends Pick<FleetFinding, "module" | "rule" | "paths" | "message"> {
  id: string;
  kind: string;
  name: string;
  risks: Risk[];
  clusters: string[];
  outcomes: Partial<Record<Outcome, number>>;
}

export interface FindingsQuery {
  cluster?: string | undefined;
  module?: string | undefined;
  cause?: string | undefined;
  /** Also the repairs of the last 30 days. */
  closed?: boolean | undefined;
}

/** One change, on one object. */
export interface Occurrence {
  record: ObjectFindings;
  finding: Finding;
  change: Change;
  /** The id of its cause. */
  cause: string;
}

export async function findFindings(fleet: Fleet, query: FindingsQuery): Promise<FleetFinding[]> {
  const { cluster, module, cause } = query;
  if (cluster) await requireCluster(fleet, cluster);
  const all = await occurrences(fleet, query);
  const shown = (cause ? ofCause(all, await changesNamedBy(fleet, cause)) : all).filter(
    ({ record }) => (cluster ?? record.cluster) === record.cluster && (module ?? record.module) === record.module,
  );
  return findingsIn(shown);
}

export function findingsIn(shown: Occurrence[]): FleetFinding[] {
  const alike = groupBy(shown, ({ record, cause: id, finding: { object, outcome, message, journalEntry } }) =>
    [record.cluster, record.module, identityOf(object), id, outcome, message, journalEntry].join("\n"),
  );
  return [...alike.values()].map(merged);
}

/** Of the whole fleet, by cluster: a cause is the same whichever part of the fleet is asked about. */
export async function occurrences({ store }: Fleet, { cluster, closed }: FindingsQuery): Promise<Occurrence[]> {
  const [listed, own, { decisions }] = await Promise.all([
    store.listFindings(closed ? "" : "open").all(),
    // The listing may lag.
    cluster ? store.findingsOf(cluster) : [],
    readSettings(store),
  ]);
  const records = [...listed.filter((record) => record.cluster !== cluster), ...own];
  records.sort((a, b) => a.cluster.localeCompare(b.cluster));
  const found = await changesAmong(store, records, { closed });

  const signatureOf = (same: typeof found): string => {
    const open = same.filter(({ finding }) => finding.outcome !== "repaired");
    const places = (open.length > 0 ? open : same).map(({ record, finding: { object, rule, outcome, message } }) =>
      [record.cluster, identityOf(object), rule, outcome, message].join(),
    );
    return sha256(JSON.stringify([distinct(places).sort(), same[0] && rulingOn(decisions, same[0].change)?.verdict]));
  };
  const byChange = groupBy(found, ({ change }) => change.id);
  const causes = new Map<string, string>();
  for (const together of groupBy([...byChange.keys()].sort(), (id) => signatureOf(byChange.get(id) ?? [])).values()) {
    for (const id of together) causes.set(id, together[0]);
  }
  return found.map((each) => ({ ...each, cause: causes.get(each.change.id) ?? each.change.id }));
}

/** The id of any of its changes names a cause. */
export function ofCause(all: Occurrence[], ids: string[]): Occurrence[] {
  const causes = new Set(all.filter(({ change }) => ids.includes(change.id)).map(({ cause }) => cause));
  return all.filter(({ cause }) => causes.has(cause));
}

/** An id of the first release, as its journal entries and events have, stands for the changes that its cause had. */
export async function changesNamedBy({ store }: Fleet, id: string): Promise<string[]> {
  const { causes = {} } = (await store.upgrade.get({})) ?? {};
  return Object.hasOwn(causes, id) ? (causes[id] ?? []).map((change) => change.id) : [id];
}

/** One for each change. */
export async function changesAmong(
  store: Store,
  records: ObjectFindings[],
  { closed }: Pick<FindingsQuery, "closed"> = {},
): Promise<Omit<Occurrence, "cause">[]> {
  const changesOf = async (record: ObjectFindings): Promise<Omit<Occurrence, "cause">[]> => {
    const found: Omit<Occurrence, "cause">[] = [];
    let place: Place | undefined;
    for (const { change, cause: _earlier, ...finding } of [...record.open, ...(closed ? record.repaired : [])]) {
      if (change) found.push({ record, finding, change });
      else {
        place ??= await placeOf(store, record);
        for (const part of byField(finding)) found.push({ record, finding: part, change: changeOf(place, part) });
      }
    }
    return found;
  };
  return (await pMap(records, changesOf, { concurrency: CLUSTERS_AT_ONCE })).flat();
}

/** The most widespread first. */
export function byCause(findings: FleetFinding[]): Cause[] {
  const causes = [...groupBy(findings, ({ cause }) => cause)].map(([id, own]): Cause => {
    const {
      module,
      rule,
      object,
      paths,
      message,
      risks = [],
    } = own.find(({ outcome }) => outcome !== "repaired") ?? own[0];
    const counts = [...groupBy(own, ({ outcome }) => outcome)].map(([outcome, { length }]) => [outcome, length]);
    const clusters = distinct(own.map(({ cluster }) => cluster));
    return {
      id,
      module,
      rule,
      kind: object.kind,
      name: object.name,
      paths,
      message,
      risks,
      clusters,
      outcomes: Object.fromEntries(counts),
    };
  });
  return causes.sort((a, b) => b.clusters.length - a.clusters.length || a.name.localeCompare(b.name));
}

function merged(parts: [Occurrence, ...Occurrence[]]): FleetFinding {
  const [{ finding, cause, record }] = parts;
  const { module, openedAt, updatedAt, repairedAt } = record;
  const findings = parts.map((part) => part.finding);
  const changes = new Map(findings.flatMap((each) => each.changes ?? []).map((change) => [change.path, change]));
  return {
    ...finding,
    paths: distinct(findings.flatMap(({ paths }) => paths)),
    managers: distinct(findings.flatMap(({ managers }) => managers)),
    restartsPods: findings.some(({ restartsPods }) => restartsPods),
    ...(changes.size > 0 && { changes: [...changes.values()] }),
    ...(finding.outcome === "repaired" && { repairedAt: repairedAt?.[finding.journalEntry ?? ""] ?? updatedAt }),
    module,
    cause,
    changeIds: distinct(parts.map(({ change }) => change.id)),
    openedAt,
    updatedAt,
  };
}
