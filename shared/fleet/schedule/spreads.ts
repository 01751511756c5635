// The scheduler's part in a spread: it reads how the turns stand, as far as the next step needs that.

import pMap from "p-map";
import { groupBy, remember } from "../../basics/collections.ts";
import { type Check, versionsIn } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { NO_MODULE, type Placed } from "../model/names.ts";
import type { Settings } from "../model/settings.ts";
import { hasHadIt, INDEX_LAG_SECONDS, proofRank, type Spread, type Turn, tolerated } from "../model/spread.ts";
import { earliestEnd, isStepOver, type Poll, stepSize, trialAmong } from "../model/spread-step.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import { CANARY_WAVE, waveOf } from "../model/waves.ts";
import type { Fleet } from "../ports.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { applyToSpread } from "../store/machines.ts";
import { likesOf } from "../store/trials.ts";

/** Of each earlier wave, so that a new change costs the same however large the waves are. */
const CLUSTERS_ASKED = 32;
/** One run can grant so many turns well within its time. */
const MAX_STEP = 5000;
/** A first cluster that has not answered for this long is taken to be lost. */
const SILENCE_SECONDS = 30 * MINUTE;

/** For one run of the scheduler. Its result resolves to the spread as it then is. */
export function spreadDriver(fleet: Fleet, { policy }: Settings): (listed: Spread) => Promise<Spread | undefined> {
  const uncheckedFor = waveChecker(fleet, policy);
  return async (listed) => {
    const timing = { now: fleet.now(), policy: policy.rollout };
    // The index may lag behind a halt.
    const spread = isWorthPolling(listed, timing) ? await fleet.store.spreads.get({ id: listed.id }) : listed;
    if (!spread || !isWorthPolling(spread, timing)) return spread;
    const poll = spread.first
      ? await pollFirst(fleet, spread.id, spread.first)
      : await pollTurns(fleet, policy, spread, uncheckedFor);
    return applyToSpread(fleet, spread, { type: "polled", poll, ...timing });
  };
}

function isWorthPolling(spread: Spread, { now, policy }: { now: Instant; policy: FleetPolicy["rollout"] }): boolean {
  const { state, unproven, step, regressed, reached } = spread;
  if (state !== "running" || unproven) return false;
  return !step || now >= earliestEnd(step, policy) || regressed.length > tolerated(reached, policy);
}

async function pollFirst({ store, now }: Fleet, change: string, { cluster: name, module }: Placed): Promise<Poll> {
  const [turn, cluster] = await Promise.all([
    store.turns.get({ change, cluster: name, module }),
    store.clusters.get({ name }),
  ]);
  const { since, reason } = cluster?.unreachable ?? {};
  const isSilent = since !== undefined && now() >= after(since, SILENCE_SECONDS);
  return { first: { turn, silence: isSilent ? `nothing can be sampled: ${reason}` : undefined } };
}

async function pollTurns(fleet: Fleet, policy: FleetPolicy, spread: Spread, uncheckedFor: WaveChecker): Promise<Poll> {
  const { store } = fleet;
  const { id, isStaged, skipsBelow } = spread;
  const timing = { now: fleet.now(), policy: policy.rollout };
  const open = await store.listTurns(id, "open").all();
  const count = async (): Promise<{ passed: number; unproven: number; reached: number }> => {
    const groups = ["passed", "unproven", "regressed"] as const;
    const [passed = 0, unproven = 0, regressed = 0] = await pMap(
      groups,
      async (group) => (await store.listTurns(id, group).all()).length,
    );
    return { passed, unproven, reached: passed + unproven + regressed + open.filter(hasHadIt).length };
  };
  const counts = spread.regressed.length > tolerated(spread.reached, policy.rollout) ? await count() : undefined;
  const poll: Poll = { open, ...(counts && { reached: counts.reached }) };
  if (spread.suspect) return { ...poll, suspect: await store.turns.get({ ...spread.suspect, change: id }) };
  if (!isStepOver(spread, open, timing)) return poll;

  const [next] = inOrder(await store.listTurns(id, "waiting").heads(1));
  if (!next) return { ...poll, held: await store.listTurns(id, "held").first() };
  for (let wave = skipsBelow; wave < next.wave; wave++) {
    const held = await store.listTurns(id, "held", wave).first();
    if (held) return { ...poll, ready: [next], held };
  }
  const unchecked = await uncheckedFor(spread, next);
  const turns = await pMap(spread.witnesses, (each) => store.turns.get({ ...each, change: id }), {
    concurrency: WRITES_AT_ONCE,
  });
  const had = counts ?? (await count());
  // A step that the hour's budget could not pay for would only keep its clusters waiting, with no one sampled meanwhile.
  const { metadataPerHour, restartsPerHour } = policy.budgets;
  const size = Math.min(
    isStaged ? stepSize(had) : MAX_STEP,
    MAX_STEP,
    Math.max(spread.restartsPods ? restartsPerHour : metadataPerHour, 1),
  );
  const ready = inOrder(await store.listTurns(id, "waiting", next.wave).heads(size)).slice(0, size);
  const trial = trialAmong(spread, ready);
  const { rival, tried = [] } = trial ? await likesOf(fleet, spread, trial.cluster) : {};
  const witnesses = [...turns, ...tried]
    .filter((turn) => turn !== undefined)
    .filter(({ state }) => state === "passed" || state === "unproven");
  return { ...poll, reached: had.reached, ready, unchecked, witnesses, rival };
}

function inOrder(turns: Turn[]): Turn[] {
  return turns.sort((a, b) => a.wave - b.wave || proofRank(a) - proofRank(b) || a.cluster.localeCompare(b.cluster));
}

type WaveChecker = (spread: Spread, next: Turn) => Promise<NonNullable<Poll["unchecked"]>>;

/** Sweeps are hours apart, so any cluster may be the first to find a change. The waves before it have to look too. */
function waveChecker({ store, now }: Fleet, policy: FleetPolicy): WaveChecker {
  let waves: Promise<Map<number, Cluster[]>> | undefined;
  const checks = new Map<string, Promise<Check[]>>();

  return async ({ module, wanted, step, checkedBelow, skipsBelow }, next) => {
    const unchecked: Awaited<ReturnType<WaveChecker>> = [];
    // Another cluster of its own wave may have pods that can prove it.
    const end = next.readers === "idle" && !step ? next.wave + 1 : next.wave;
    for (let wave = Math.max(checkedBelow, skipsBelow); wanted && wave < end; wave++) {
      waves ??= store
        .listClusters()
        .all()
        .then((all) => groupBy(all, (each) => waveOf(policy.rollout.waves, each)));
      const ask = async ({ name, unreachable }: Cluster): Promise<void> => {
        const own = await remember(checks, name, () => store.checksOf(name));
        // Where the module was not announced, it is the cluster's own sweep that would find it.
        const announced = own.find((each) => each.module === module && versionsIn(each));
        const check = announced ?? own.find((each) => each.module === NO_MODULE);
        const isAwaited = wave === CANARY_WAVE && announced !== undefined && wave < next.wave;
        if (!check || name === next.cluster || (unreachable && !isAwaited)) return;
        const { checkedAt = "", cursor, ran, wakes } = check;
        const [isChecked, isWoken] = [checkedAt >= wanted.since, ran?.wakes !== wakes];
        // The upgrade that a canary has yet to get through may leave it in need of the change.
        const isFailing = isAwaited && versionsIn(check)?.target.phase === "failing";
        // What it has just found may not be listed yet.
        const isListed = now() >= after(checkedAt || now(), INDEX_LAG_SECONDS);
        if (isChecked && isListed && !isFailing && !(isAwaited && isWoken)) return;
        const isOnItsWay = isChecked || isWoken || cursor !== undefined;
        unchecked.push({ cluster: name, module: check.module, wave, isAwaited, isOnItsWay, isFailing });
      };
      await pMap((await waves).get(wave)?.slice(0, CLUSTERS_ASKED) ?? [], ask, { concurrency: WRITES_AT_ONCE });
    }
    return unchecked.sort((a, b) => a.wave - b.wave || a.cluster.localeCompare(b.cluster));
  };
}
