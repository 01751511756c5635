// Findings are stored by object, written only when they change, and closed when a pass no longer has them.

import pMap from "p-map";
import { groupBy, partition } from "../../basics/collections.ts";
import { identityOf, type ObjectRef } from "../../fields/object.ts";
import { type Finding, RULES_OF_LISTS } from "../../ownership/finding.ts";
import type { Change } from "../model/change.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import type { StoredFinding } from "../store/finding-schema.ts";
import type { JournalRecord, ObjectFindings } from "../store/records.ts";
import type { WorkContext } from "./context.ts";

const REPAIRS_REMEMBERED = 3;
/** For the findings of one object in one pass. A table item holds 400 kB, and also has earlier repairs. */
const MAX_BYTES = 128 * 1024;

export interface ModuleFinding {
  module: string;
  finding: Finding;
  change: Change;
}

export type Keeps = (finding: Finding) => boolean;

export interface Verdicts {
  found: ModuleFinding[];
  /** Objects that have no other findings than those in `found`. */
  settled: ObjectRef[];
  /** What is stored for these objects. */
  known: ObjectFindings[];
  /** Objects whose findings another check is about to store, by `identityOf`. It looks only at those that have any. */
  handedOver: ReadonlySet<string>;
  /** The stored findings that the pass has not looked for, and that therefore stay open. */
  keeps?: Keeps | undefined;
}

export async function recordFindings(
  context: WorkContext,
  { found, settled, known, handedOver, keeps }: Verdicts,
): Promise<void> {
  const keyOf = (module: string, object: ObjectRef): string => `${module} ${identityOf(object)}`;
  const stored = new Map(known.map((record) => [keyOf(record.module, record.object), record]));
  const groups = groupBy(found, ({ module, finding }) => keyOf(module, finding.object));
  const judged = new Set([...settled, ...found.map(({ finding }) => finding.object)].map(identityOf));

  const record = async ([key, group]: [string, [ModuleFinding, ...ModuleFinding[]]]): Promise<void> => {
    const {
      module,
      finding: { object },
    } = group[0];
    const before = stored.get(key);
    if (handedOver.has(identityOf(object)) && before?.open.length) return;
    const own = group.map(
      ({ finding, change }): StoredFinding => ({ ...shortened(finding, MAX_BYTES / group.length), change }),
    );
    const kept = before?.open.filter((each) => keeps?.(each) && !own.some(({ rule }) => rule === each.rule)) ?? [];
    const [repairs, open] = partition([...own, ...kept], ({ outcome }) => outcome === "repaired");
    if (repairs.length === 0 && JSON.stringify(open) === JSON.stringify(before?.open ?? [])) return;
    const updatedAt = context.now();
    const openedAt = before?.open.length ? before.openedAt : updatedAt;
    const repaired = [...(before?.repaired ?? []), ...repairs].slice(-Math.max(REPAIRS_REMEMBERED, repairs.length));
    const timeOf = (repair: Finding): string =>
      before && !repairs.includes(repair)
        ? (before.repairedAt?.[repair.journalEntry ?? ""] ?? before.updatedAt)
        : updatedAt;
    const repairedAt = Object.fromEntries(repaired.map((repair) => [repair.journalEntry ?? "", timeOf(repair)]));
    const id = { cluster: context.cluster.name, module, object };
    await context.store.findings.put({ ...id, open, repaired, repairedAt, openedAt, updatedAt });
  };
  await pMap(groups, record, { concurrency: WRITES_AT_ONCE });
  const isGone = ({ module, object }: ObjectFindings): boolean =>
    judged.has(identityOf(object)) && !groups.has(keyOf(module, object));
  await closeFindings(context, known.filter(isGone), keeps);
}

export async function closeFindings(
  { store, now }: WorkContext,
  records: ObjectFindings[],
  keeps?: Keeps,
): Promise<void> {
  const close = async (record: ObjectFindings): Promise<void> => {
    const open = keeps ? record.open.filter(keeps) : [];
    if (open.length < record.open.length) await store.findings.put({ ...record, open, updatedAt: now() });
  };
  await pMap(records, close, { concurrency: WRITES_AT_ONCE });
}

/** Only a sweep, or a pass over a whole release, looks for such a finding. */
export const isOfList = ({ rule }: Finding): boolean => RULES_OF_LISTS.includes(rule);

/** A repair that was undone is no longer listed as made. */
export async function forgetRepair(
  { store, now }: WorkContext,
  { cluster, module, id, proposal }: JournalRecord,
): Promise<void> {
  await store.findings.update({ cluster, module, object: proposal.object }, (record) => ({
    ...record,
    repaired: record.repaired.filter(({ journalEntry }) => journalEntry !== id),
    updatedAt: now(),
  }));
}

function shortened(finding: Finding, maxBytes: number): Finding {
  const { paths, changes, message } = finding;
  const longest = Math.max(paths.length, changes?.length ?? 0);
  if (Buffer.byteLength(JSON.stringify(finding)) <= maxBytes) return finding;
  if (longest === 0) {
    const { deployerAdvice: _tooLong, ...rest } = finding;
    return { ...rest, message: message.slice(0, 2000) };
  }
  const half = Math.floor(longest / 2);
  const note = " (Only some of its fields are listed.)";
  const shorter = {
    ...finding,
    paths: paths.slice(0, half),
    ...(changes && { changes: changes.slice(0, half) }),
    message: message.endsWith(note) ? message : message + note,
  };
  return shortened(shorter, maxBytes);
}
