// Changes that are alike take turns at having a first cluster, so that a harmful one reaches one cluster even if no
// rule can see through its names.

import { rulingOn } from "../model/decision.ts";
import { SOAK_KEPT_DAYS } from "../model/soak.ts";
import type { Spread, Turn } from "../model/spread.ts";
import { after, DAY, HOUR, type Instant, MINUTE } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import type { Trials } from "./records.ts";
import { readSettings } from "./shared-state.ts";
import type { Store } from "./store.ts";

const HOLDERS_KEPT = 16;
/** They stay for as long as they can be sampled, since slow harm shows there first. */
const OLDEST_HOLDERS = 4;

/** What has come of the changes like this one, on other clusters. */
export interface Likes {
  /** The id of one that is being tried, or has gone wrong. */
  rival?: string;
  /** Where the others were tried, the oldest first. These are sampled again before the next trial. */
  tried: Turn[];
}

export async function likesOf(fleet: Fleet, spread: Spread, cluster: string): Promise<Likes> {
  return likesAmong(fleet, spread, cluster, await trialsOf(fleet, spread));
}

/** Resolves to whether the change may be tried on this cluster now. */
export async function reserveFields(
  fleet: Fleet,
  spread: Spread,
  cluster: string,
  isReviewed: boolean,
): Promise<boolean> {
  const trials = await trialsOf(fleet, spread);
  const { rival, tried } = await likesAmong(fleet, spread, cluster, trials);
  return !rival && (isReviewed || tried.length === 0) && hold(fleet, spread, cluster, trials);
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
    const spared = others.slice(0, OLDEST_HOLDERS).every(({ at }) => canBeSampled(at, now())) ? OLDEST_HOLDERS : 0;
    const holders = [...others, { change: id, cluster, at: now() }];
    holders.splice(spared, holders.length - HOLDERS_KEPT);
    if (!(await store.trials.replace(trials, { field, holders }))) return false;
  }
  return true;
}

const canBeSampled = (triedAt: Instant, now: Instant): boolean => now < after(triedAt, SOAK_KEPT_DAYS * DAY);

async function likesAmong({ store, now }: Fleet, own: Spread, cluster: string, all: ByField): Promise<Likes> {
  const holders = all.flatMap(([, trials]) => trials?.holders ?? []).filter(({ change }) => change !== own.id);
  const tried: Turn[] = [];
  for (const holder of new Map(holders.map((each) => [each.change, each])).values()) {
    const other = await store.spreads.get({ id: holder.change });
    if (!other || (await arePublishedApart(store, [own.module, other.module]))) continue;
    // Its claim follows its reservation.
    const isClaiming = !other.step && now() < after(holder.at, MINUTE);
    const triedOn = other.first?.cluster ?? other.unproven?.cluster ?? (isClaiming ? holder.cluster : cluster);
    const isRival = other.state !== "running" || other.suspect !== undefined || triedOn !== cluster;
    // An operator's word ends a long wait. It does not have two tried at once.
    const isFresh = other.state === "running" && !other.unproven && now() < after(holder.at, HOUR);
    if (own.standsAlone && !(isRival && isFresh)) continue;
    if (!isRival && (holder.cluster === cluster || !canBeSampled(holder.at, now()))) continue;
    // A cluster that needs both, for two objects, shows that they are two changes.
    const turns = await store.turnsOf(holder.cluster);
    const [mine, theirs] = [own, other].map(({ id }) => turns.find(({ change }) => change === id));
    if (mine?.object && theirs?.object && mine.object !== theirs.object) continue;
    if (!isRival && theirs) tried.push(theirs);
    // A denial has its own say on the changes that are like it.
    if (isRival && rulingOn((await readSettings(store)).decisions, other)?.verdict !== "denied")
      return { rival: other.id, tried: [] };
  }
  return { tried };
}

/** A published module has one name in the whole fleet, so the changes of two such modules are two. */
async function arePublishedApart(store: Store, modules: [string, string]): Promise<boolean> {
  if (modules[0] === modules[1]) return false;
  const { names = [] } = (await store.modules.get({})) ?? {};
  return modules.every((module) => names.includes(module));
}
