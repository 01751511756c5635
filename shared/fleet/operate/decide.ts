// What an operator can decide about a cause.

import pMap from "p-map";
import { distinct, groupBy } from "../../basics/collections.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { areAlike, type Change } from "../model/change.ts";
import { type Covered, type Decision, type Decisions, rulingOn, withDecision } from "../model/decision.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import type { Placed } from "../model/names.ts";
import type { Settings } from "../model/settings.ts";
import type { Spread } from "../model/spread.ts";
import type { SpreadEvent } from "../model/spread-step.ts";
import type { Fleet } from "../ports.ts";
import { wakeOrMakeCheck } from "../store/checks.ts";
import { CLUSTERS_AT_ONCE, WRITES_AT_ONCE } from "../store/collection.ts";
import { applyToSpread } from "../store/machines.ts";
import { changeSettings, readSettings } from "../store/shared-state.ts";
import { isUpgraded, NOT_UPGRADED } from "../store/upgrade.ts";
import { changesNamedBy, type Occurrence, occurrences, ofCause } from "./findings.ts";

export interface Decided {
  id: string;
  module: string;
  verdict: Decision["verdict"];
  changes: Change[];
  /** It was unproven, and goes on without proof. */
  isWaived: boolean;
  /** The checks that have the cause open. */
  open: Placed[];
  /** Those of their clusters that are set to observe, and that an approval therefore does not reach. */
  observing: string[];
  /** The rollouts that were stopped together with the cause, and still are. */
  haltedRollouts: string[];
}

/**
 * The decision is stored first, and holds from then on. The rest only makes it take effect sooner.
 * A file's decision is on the changes `listed`, whether or not a cluster has them. It overrules no denial and no halt.
 */
export async function decide(
  fleet: Fleet,
  id: string,
  verdict: Decision["verdict"],
  listed?: Covered[],
): Promise<Decided> {
  const { store, now } = fleet;
  const [all, named, settings] = await Promise.all([
    occurrences(fleet, { closed: true }),
    listed?.map((change) => change.id) ?? changesNamedBy(fleet, id),
    readSettings(store),
  ]);
  const found = listed ? all.filter(({ change }) => named.includes(change.id)) : ofCause(all, named);
  const changes =
    found.length > 0 ? found.map(({ change }) => change) : await changesWithoutFindings(fleet, named, settings);
  const unique = [...new Map(changes.map((change) => [change.id, change])).values()];
  const earlier = Object.hasOwn(settings.decisions ?? {}, id) ? settings.decisions?.[id] : undefined;
  const { module = listed && "" } = unique[0] ?? earlier ?? {};
  if (module === undefined) throw new Error(`there is no cause ${id}: see fieldwarden fleet findings`);
  // Functions of the first release would not know this id, and a denial would do nothing.
  if (!(await isUpgraded(store)) && (await store.listClusters().first())) throw new Error(NOT_UPGRADED);
  if (verdict === "approved" && lacksRepair(found, settings.policy))
    throw new Error(`cause ${id} has no repair to approve: ${found[0]?.finding.message}`);

  const decision: Decision = {
    verdict,
    module,
    rule: found[0]?.finding.rule ?? earlier?.rule ?? "",
    at: now(),
    changes: listed ?? (unique.length > 0 ? coveredBy(unique) : earlier?.changes),
    spares: verdict === "denied" ? knownToBeOthers(found, all, (await store.modules.get({}))?.names ?? []) : undefined,
  };
  const isFileApproval = listed !== undefined && verdict === "approved";
  const { policy } = await changeSettings(store, (known) => {
    const decisions = { ...known.decisions, ...mapped(settings, known) };
    if (isFileApproval && unique.some((change) => rulingOn(decisions, change)?.verdict === "denied"))
      throw new Error(`cause ${id} was denied meanwhile`);
    return { ...known, decisions: withDecision(decisions, id, decision) };
  });
  const spreads = (
    await pMap(decision.changes ?? [], (change) => store.spreads.get({ id: change.id }), {
      concurrency: WRITES_AT_ONCE,
    })
  ).filter((spread) => spread !== undefined);
  const eventFor = ({ state, unproven, wait }: Spread): SpreadEvent | undefined => {
    if (verdict === "denied") return { type: "stop", note: "an operator denied it" };
    if (isFileApproval) return undefined;
    if (state !== "running") return { type: "resume", now: now() };
    if (unproven) return { type: "waive", now: now() };
    return wait?.stalled ? { type: "promote", policy: policy.rollout, now: now() } : undefined;
  };
  for (const spread of spreads) {
    const event = eventFor(spread);
    if (event) await applyToSpread(fleet, spread, event);
  }

  const faulty = found.filter(({ finding }) => finding.outcome !== "repaired").map(({ record }) => record);
  const open = [
    ...new Map(faulty.map(({ cluster, module }) => [`${cluster}/${module}`, { cluster, module }])).values(),
  ];
  await pMap(open, (check) => wakeOrMakeCheck(fleet, check), { concurrency: CLUSTERS_AT_ONCE });
  const observing = (await store.listClusters().all()).filter(({ mode }) => mode === "observe").map(({ name }) => name);
  const ids = spreads.flatMap(({ regressions = [] }) => regressions.flatMap(({ rollouts }) => rollouts));
  const rollouts = await pMap(distinct(ids), (rollout) => store.rollouts.get({ id: rollout }));
  return {
    id,
    module,
    verdict,
    changes: unique,
    isWaived: spreads.some((spread) => eventFor(spread)?.type === "waive" && !spread.unproven?.isLost),
    open,
    observing: observing.filter((name) => open.some(({ cluster }) => cluster === name)),
    haltedRollouts: rollouts.flatMap((rollout) => (rollout?.state === "halted" ? rollout.id : [])),
  };
}

export function coveredBy(changes: Covered[]): Covered[] {
  return [...new Map(changes.map(({ id, fields }) => [id, { id, fields }])).values()];
}

/** The decisions of the first release, with the changes that `readSettings` has found for them. */
function mapped(read: Settings, stored: Settings): Decisions {
  return Object.fromEntries(
    Object.entries(read.decisions ?? {}).filter(([id]) => stored.decisions?.[id] && !stored.decisions[id].changes),
  );
}

/** Also those that one write made together with them, and that halted with them. */
async function changesWithoutFindings(
  { store }: Fleet,
  ids: string[],
  { decisions = {} }: Settings,
): Promise<Change[]> {
  const read = async (some: string[]): Promise<Spread[]> =>
    (await pMap(distinct(some), (id) => store.spreads.get({ id }))).filter((spread) => spread !== undefined);
  const decided = ids
    .flatMap((id) => (Object.hasOwn(decisions, id) && decisions[id]?.changes) || [])
    .map(({ id }) => id);
  const named = await read([...ids, ...decided]);
  const beside = named.flatMap(({ regressions = [] }) =>
    regressions.flatMap(({ repairs }) => repairs.flatMap(({ causes }) => causes)),
  );
  const halted = (await read(beside)).filter(({ state }) => state === "halted");
  return [...named, ...halted].map(({ id, module, title, isStaged, fields }) => ({
    id,
    module,
    title,
    isStaged,
    fields,
  }));
}

/** A change that is like the denied ones is another if one cluster has both, or if both are of published modules. */
export function knownToBeOthers(denied: Occurrence[], all: Occurrence[], published: string[]): string[] {
  const byCluster = groupBy(denied, ({ record }) => record.cluster);
  const modules = distinct(denied.map(({ change }) => change.module));
  const fields = { fields: distinct(denied.flatMap(({ change }) => change.fields)) };
  const isOtherModule = (module: string): boolean =>
    !modules.includes(module) && [module, ...modules].every((each) => published.includes(each));
  // One object may have had the same change in another form, before or since.
  const isBeside = ({ record, finding }: Occurrence): boolean =>
    (byCluster.get(record.cluster) ?? []).some(
      (each) => each.record !== record || (each.finding.outcome !== "repaired" && finding.outcome !== "repaired"),
    );
  const others = all.filter(
    (each) =>
      each.cause !== denied[0]?.cause &&
      areAlike(each.change, fields) &&
      (isOtherModule(each.change.module) || isBeside(each)),
  );
  return distinct(others.map(({ change }) => change.id));
}

/** An approval of what has no repair would be accepted and do nothing. */
export function lacksRepair(found: Occurrence[], policy: FleetPolicy): boolean {
  // An approval lifts a rule's `observe`, but neither `evidence` nor `revertEdits`.
  const isRepairable = ({ finding: { outcome, reason, rule } }: Occurrence): boolean =>
    (outcome !== "reported" && outcome !== "blocked") ||
    reason === "held" ||
    reason === "excepted" ||
    (reason === "policy" && modeOf(policy, rule) === "observe");
  return found.length > 0 && !found.some(isRepairable);
}
