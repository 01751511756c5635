// Changes that are alike take turns at having a first cluster, so that a harmful one reaches one cluster even if no
// rule can see through its names.

import { rulingOn } from "../model/decision.ts";
import type { Spread } from "../model/spread.ts";
import { after, MINUTE } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import type { Trials } from "./records.ts";
import { readSettings } from "./shared-state.ts";
import type { Store } from "./store.ts";

const HOLDERS_KEPT = 16;

/** The id of a change like this one that is being tried on another cluster, or has gone wrong. */
export async function rivalOf(fleet: Fleet, spread: Spread, cluster: string): Promise<string | undefined> {
  return rivalAmong(fleet, spread, cluster, await trialsOf(fleet, spread));
}

/** Resolves to whether the change may be tried on this cluster now. */
export async function reserveFields(fleet: Fleet, spread: Spread, cluster: string): Promise<boolean> {
  const trials = await trialsOf(fleet, spread);
  return !(await rivalAmong(fleet, spread, cluster, trials)) && hold(fleet, spread, cluster, trials);
}

/** For a change that has been tried already. */
export async function noteTrial(fleet: Fleet, spread: Spread, cluster: string): Promise<void> {
  await hold(fleet, spread, cluster, await trialsOf(fleet, spread));
}

type ByField = [field: string, trials: Trials | undefined][];

/** In one order everywhere, so that two changes do not each take one of their fields. */
function trialsOf({ store }: Fleet, { fields }: Spread): Promise<ByField> {
  return Promise.all(
    fields.toSorted().map(async (field) => [field, await store.trials.get({ field })] as ByField[number]),
  );
}

async function hold({ store, now }: Fleet, { id }: Spread, cluster: string, all: ByField): Promise<boolean> {
  for (const [field, trials] of all) {
    const others = trials?.holders.filter(({ change }) => change !== id) ?? [];
    const holders = [...others, { change: id, cluster, at: now() }].slice(-HOLDERS_KEPT);
    if (!(await store.trials.replace(trials, { field, holders }))) return false;
  }
  return true;
}

async function rivalAmong(
  { store, now }: Fleet,
  own: Spread,
  cluster: string,
  all: ByField,
): Promise<string | undefined> {
  const holders = all.flatMap(([, trials]) => trials?.holders ?? []).filter(({ change }) => change !== own.id);
  for (const holder of own.standsAlone ? [] : new Map(holders.map((each) => [each.change, each])).values()) {
    const other = await store.spreads.get({ id: holder.change });
    if (!other || (await arePublishedApart(store, [own.module, other.module]))) continue;
    // Its claim follows its reservation.
    const isClaiming = !other.step && now() < after(holder.at, MINUTE);
    const triedOn = other.first?.cluster ?? other.unproven?.cluster ?? (isClaiming ? holder.cluster : cluster);
    if (other.state === "running" && triedOn === cluster) continue;
    // A cluster that needs both, for two objects, shows that they are two changes.
    const turns = await store.turnsOf(holder.cluster);
    const [mine, theirs] = [own, other].map(({ id }) => turns.find(({ change }) => change === id)?.object);
    if (mine && theirs && mine !== theirs) continue;
    // A denial has its own say on the changes that are like it.
    if (rulingOn((await readSettings(store)).decisions, other)?.verdict !== "denied") return other.id;
  }
  return undefined;
}

/** A published module has one name in the whole fleet, so the changes of two such modules are two. */
async function arePublishedApart(store: Store, modules: [string, string]): Promise<boolean> {
  if (modules[0] === modules[1]) return false;
  const { names = [] } = (await store.modules.get({})) ?? {};
  return modules.every((module) => names.includes(module));
}
