// Carries over what the first release stored: there a cause was an object's whole repair, and rollouts had waves of
// their own. The first piece of work after the upgrade does it, before any pass. Doing it twice changes nothing.

import pMap from "p-map";
import { z } from "zod";
import { distinct, groupBy, remember } from "../../basics/collections.ts";
import { dig } from "../../basics/json.ts";
import { groupOf } from "../../fields/object.ts";
import { byField, type Change, changeOf, type Place, type Repair } from "../model/change.ts";
import type { Check } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import { PARTITIONS } from "../model/deployment.ts";
import { outboxSchema } from "../model/events.ts";
import { NO_MODULE, type Placed, sha256 } from "../model/names.ts";
import { regressionSchema } from "../model/regression.ts";
import { isStopped, type Rollout } from "../model/rollout.ts";
import type { Settings } from "../model/settings.ts";
import { baselineSchema, lastPodsUnseen, newTried, withBaselines } from "../model/soak.ts";
import { newSpread } from "../model/spread.ts";
import { after } from "../model/time.ts";
import { waveOf } from "../model/waves.ts";
import type { Fleet } from "../ports.ts";
import { wakeChecks } from "./checks.ts";
import { CLUSTERS_AT_ONCE, Collection } from "./collection.ts";
import { listing } from "./listing.ts";
import { applyToCheck, applyToSpread } from "./machines.ts";
import type { JournalRecord, ObjectFindings, Upgrade } from "./records.ts";
import { readSettings } from "./shared-state.ts";
import type { Store } from "./store.ts";
import type { Key } from "./table.ts";
import { noteTrial } from "./trials.ts";
import { isStanding, journalOfFleet, requestUndos } from "./undos.ts";

/** Keeps the item small. A denial beyond them covers its whole rule in its module, and an approval lapses. */
const MAX_CHANGES_MAPPED = 1500;

const causeSchema = z.lazy(() =>
  z.object({
    id: z.string(),
    state: z.enum(["running", "halted", "stopped"]),
    note: z.string().optional(),
    regressed: z.array(z.string()),
    regressions: z.array(regressionSchema).optional(),
    outbox: outboxSchema,
  }),
);
type Halt = Omit<z.output<typeof causeSchema>, "id">;

const earlierSoakSchema = z.lazy(() =>
  z.object({
    since: z.string().optional(),
    judgeAt: z.string(),
    until: z.string(),
    rollouts: z.array(z.string()),
    before: z.array(baselineSchema),
  }),
);

export const NOT_UPGRADED =
  "the stack has not carried over what the earlier release stored. Deploy this release, and give it two minutes";

const upgraded = new WeakSet<Store>();

export async function isUpgraded(store: Store): Promise<boolean> {
  if (!upgraded.has(store) && (await store.upgrade.get({}))) upgraded.add(store);
  return upgraded.has(store);
}

export async function ensureUpgraded(fleet: Fleet): Promise<void> {
  const { store } = fleet;
  if (await isUpgraded(store)) return;
  const key = ({ id }: { id: string }): Key => ({ partition: `${PARTITIONS.rollout}cause#${id}`, sort: "cause" });
  const [settings, causes, rollouts, clusters, checks, findings] = await Promise.all([
    readSettings(store),
    listing(new Collection(store.table, { schema: causeSchema, key }), "causes").all(),
    store.allRollouts(),
    store.listClusters().all(),
    store.listChecks().all(),
    store.listFindings("").all(),
  ]);
  const each = <Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<unknown> =>
    pMap(items, work, { concurrency: CLUSTERS_AT_ONCE });

  const changesOf = await changesByCause(store, findings);
  for (const { id, ...halt } of causes.filter(({ state }) => state !== "running")) {
    // After an undo, the journal may be all that still has its fields.
    const written = await writtenOn(fleet, halt.regressed, (record) => record.causes?.some((cause) => cause.id === id));
    if (!changesOf.has(id)) changesOf.set(id, written);
    await carryHalt(fleet, changesOf.get(id) ?? [], halt);
  }
  await each(rollouts, (rollout) => carryRollout(fleet, rollout));
  await each(checks, (check) => carrySoak(fleet, check, clusters, settings));
  await each([...groupBy(clusters, ({ uid }) => uid).values()], (twins) => bindOneOf(fleet, twins));
  // What they wait for has other names now.
  await wakeChecks(
    fleet,
    checks.filter(({ setback, held }) => setback ?? held),
  );

  const decided = Object.entries(settings.decisions ?? {}).sort(([, a], [, b]) => b.verdict.localeCompare(a.verdict));
  const mapped: Upgrade["causes"] = {};
  let room = MAX_CHANGES_MAPPED;
  for (const id of distinct([...decided.map(([id]) => id), ...causes.map(({ id }) => id)])) {
    const changes = changesOf.get(id) ?? [];
    room -= changes.length;
    if (changes.length > 0 && room >= 0) mapped[id] = changes.map(({ id, fields }) => ({ id, fields }));
  }
  await store.upgrade.replace(undefined, { causes: mapped });
}

/** The changes that a journal entry has made, also one of the first release. */
export function changesIn(record: JournalRecord): Change[] {
  const { causes = [], changes = [], proposal } = record;
  const own = causes.flatMap(({ fields, ...cause }) => (fields ? [{ ...cause, fields }] : []));
  const [rule] = proposal.rules;
  if (own.length > 0 || !rule) return own;
  // Such an entry does not say whether its module was published, and its check may be gone. So it has both ids.
  return byField({ ...proposal, rule, changes }).flatMap((repair) =>
    [true, false].map((isPublished) => changeOf({ ...record, isPublished }, repair)),
  );
}

/** For what was stored without its change, so that it gets the id that a pass would give it. */
export async function placeOf(store: Store, { cluster, module }: Placed): Promise<Place> {
  return { cluster, module, isPublished: (await store.checks.get({ cluster, module }))?.progress !== undefined };
}

async function changesByCause(store: Store, records: ObjectFindings[]): Promise<Map<string, Change[]>> {
  const found = new Map<string, Map<string, Change>>();
  const withPlace = async (record: ObjectFindings) => [record, await placeOf(store, record)] as const;
  for (const [record, place] of await pMap(records, withPlace, { concurrency: CLUSTERS_AT_ONCE })) {
    for (const finding of [...record.open, ...record.repaired].filter(({ change }) => !change)) {
      const { rule, object, paths, risks = [] } = finding;
      const codes = distinct(risks.map(({ code }) => code)).sort();
      const gist = [record.module, rule, groupOf(object.apiVersion), object.kind, object.name, paths.toSorted(), codes];
      const changes = remember(found, finding.cause ?? sha256(JSON.stringify(gist)).slice(0, 12), () => new Map());
      for (const change of byField(finding).map((part) => changeOf(place, part))) changes.set(change.id, change);
    }
  }
  return new Map([...found].map(([id, changes]) => [id, [...changes.values()]]));
}

/** Its findings say more of a write than its entry, while they last. */
async function changesMadeBy({ store }: Fleet, record: JournalRecord): Promise<[Change, Repair][]> {
  const { repaired = [] } = (await store.findings.get({ ...record, object: record.proposal.object })) ?? {};
  const parts = repaired.filter(({ journalEntry }) => journalEntry === record.id).flatMap(byField);
  const whole = {
    ...record.proposal,
    rule: record.proposal.rules[0] ?? "orphaned-field",
    changes: record.changes ?? [],
  };
  const place = await placeOf(store, record);
  const made = (parts.length > 0 ? parts : byField(whole)).map((part): [Change, Repair] => [
    changeOf(place, part),
    part,
  ]);
  return made.some(([{ isStaged }]) => isStaged) ? made.filter(([{ isStaged }]) => isStaged) : made;
}

async function writtenOn(
  fleet: Fleet,
  clusters: string[],
  isMeant: (record: JournalRecord) => unknown,
): Promise<Change[]> {
  const records = (await pMap(clusters, (cluster) => fleet.store.journalOf(cluster))).flat().filter(isMeant);
  return (await pMap(records, (record) => changesMadeBy(fleet, record))).flat().map(([change]) => change);
}

async function carryHalt(
  fleet: Fleet,
  changes: Change[],
  { state, note, regressed, regressions, outbox }: Halt,
): Promise<void> {
  for (const change of changes) {
    const spread = { ...newSpread(change), state, note, regressed, regressions, outbox };
    await noteTrial(fleet, spread, regressed[0] ?? "");
    await fleet.store.spreads.replace(undefined, spread);
  }
}

async function carryRollout(fleet: Fleet, rollout: Rollout): Promise<void> {
  const { id, state, note, regressed = [], regressions, startedAt: at } = rollout;
  const isUnderIt = ({ rollouts }: JournalRecord): boolean => rollouts.includes(id);
  // Before there were causes, only the rollout knew of a halt.
  for (const cluster of isStopped(rollout) && !regressions ? regressed : []) {
    const changes = await writtenOn(fleet, [cluster], isUnderIt);
    const named = [
      { cluster, module: changes[0]?.module ?? NO_MODULE, at, workloads: [], repairs: [], rollouts: [id] },
    ];
    await carryHalt(fleet, changes, {
      state: state === "halted" ? state : "stopped",
      note,
      regressed,
      regressions: named,
    });
  }
  const task = dig(JSON.parse(JSON.stringify(rollout)), "fanOut", "task");
  if (task === "undo") {
    const records = await journalOfFleet(fleet, (record) => isStanding(record) && isUnderIt(record));
    await requestUndos(fleet, records, { rollout: id, askedAt: fleet.now() });
  }
  if (task) await fleet.store.rollouts.update({ id }, (known) => ({ ...known, fanOut: undefined, waking: {} }));
}

/** It is judged as a new one would be, so its cluster is the first of each of its changes until there is proof. */
async function carrySoak(fleet: Fleet, check: Check, clusters: Cluster[], { policy }: Settings): Promise<void> {
  const { store, now } = fleet;
  const { cluster, module } = check;
  const earlier = earlierSoakSchema.safeParse(check.soak).data;
  const registered = earlier && clusters.find(({ name }) => name === cluster);
  if (!earlier || !registered) return;
  const { since, judgeAt, until, rollouts, before } = earlier;
  const isOfIt = (record: JournalRecord): boolean =>
    since ? record.soak === since : record.at >= after(judgeAt, -2 * policy.rollout.soakSeconds);
  const wave = waveOf(policy.rollout.waves, registered);
  for (const record of await store.journalOf(cluster)) {
    if (record.module !== module || !isOfIt(record)) continue;
    const made = await changesMadeBy(fleet, record);
    const { id, at, proposal } = record;
    const lastPods = lastPodsUnseen(proposal.object, at);
    const changes = made.map(([change, repair]) => newTried(change, repair));
    const soak = {
      cluster,
      module,
      id,
      object: proposal.object,
      at,
      until,
      rollouts,
      changes,
      lastPods,
      sampleAt: now(),
    };
    await store.soaks.replace(undefined, { ...soak, watched: withBaselines(before, []) });
    for (const [change] of made) {
      const here = { cluster, module, wave, now: now() };
      await store.turns.replace(undefined, { change: change.id, cluster, module, wave, state: "soaking" });
      const spread = await applyToSpread(fleet, change, {
        type: "wanted",
        restartsPods: proposal.restartsPods,
        firstWave: wave,
        rollouts,
        ...here,
      });
      if (spread) await noteTrial(fleet, spread, cluster);
      for (const type of ["claimed", "begun"] as const)
        await applyToSpread(fleet, { id: change.id }, { type, ...here });
    }
  }
  await applyToCheck(fleet, check, { type: "sampled", soaks: await store.soaksOf(cluster, module), reviewed: [] });
}

/** Of two names for one cluster, one that only observes is kept, and otherwise the older. The other is then refused. */
async function bindOneOf(fleet: Fleet, twins: Cluster[]): Promise<void> {
  const rank = ({ mode, registeredAt }: Cluster): string => `${Number(mode !== "observe")} ${registeredAt}`;
  const [kept, ...others] = twins.toSorted((a, b) => rank(a).localeCompare(rank(b)));
  if (!kept?.uid) return;
  await fleet.store.identities.replace(undefined, { uid: kept.uid, name: kept.name, at: kept.registeredAt });
  for (const other of others) await fleet.store.clusters.update(other, (known) => ({ ...known, uid: undefined }));
}
