// One cluster's part in the spread of a change: it takes its turn if that has come, and otherwise waits for it.

import pMap from "p-map";
import { identityOf, type ObjectRef } from "../../fields/object.ts";
import type { Change } from "../model/change.ts";
import { admit, closure, type GateFacts, holdsUpLaterWaves, type Standing } from "../model/gate.ts";
import type { Requeue } from "../model/requeue.ts";
import { hasHadIt, hasTurn, isPending, type Spread, type Turn } from "../model/spread.ts";
import { CANARY_WAVE, isCanary, waveOf } from "../model/waves.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { applyToSpread, claimFirst } from "../store/machines.ts";
import { type CheckRun, rolloutsOf, type WorkContext } from "./context.ts";

interface Wish {
  change: Change;
  object: ObjectRef;
  facts: GateFacts;
  /** What holds back the whole write. */
  ofWrite: Requeue | undefined;
  readers(): Promise<Turn["readers"]>;
  /** Whether it may make itself the first cluster, and not leave that to the scheduler. */
  mayClaim: boolean;
}

export async function standingIn(context: WorkContext, run: CheckRun, { id }: Change): Promise<Standing> {
  const { store } = context;
  const [spread, turn] = await Promise.all([store.spreads.get({ id }), store.turns.get(turnOf(context, run, id))]);
  return { spread, turn };
}

/** Resolves to nothing if the cluster may have the change now. */
export async function takeTurn(context: WorkContext, run: CheckRun, wish: Wish): Promise<Requeue | undefined> {
  const { change, facts, ofWrite } = wish;
  const closed = closure(change, facts) ?? ofWrite;
  if (closed && !holdsUpLaterWaves(closed, facts)) return closed;
  const { turn, spread: known } = await standingIn(context, run, change);
  const spread = await want(context, run, wish, known);
  const obstacle = closed ?? admit(change, facts, { spread, turn });
  if (!obstacle) return undefined;
  run.queued.add(change.id);
  if (obstacle.kind === "outdated" || hasHadIt(turn)) return obstacle;

  const readers = !closed && change.isStaged && !spread.isProvenByPods ? await wish.readers() : undefined;
  const waiting: Turn = {
    ...turnOf(context, run, change.id),
    object: identityOf(wish.object),
    ...(closed ? { state: "held", note: closed.reason } : { state: "waiting", readers }),
  };
  // If that fails, the scheduler has granted it meanwhile, and has woken the check.
  await context.store.turns.replace(turn, waiting);
  const isFree = obstacle.kind === "turn" && wish.mayClaim && !spread.step && !spread.first;
  if (!isFree || !(await isSurelyFirst(context, spread, waiting))) return obstacle;
  return admit(change, facts, { spread: await claimFirst(context, spread, waiting), turn: waiting });
}

/** For a write that has to wait for the budget or for a restart. Resolves to `obstacle`. */
export async function keepTurns(
  context: WorkContext,
  run: CheckRun,
  changes: Change[],
  obstacle: Requeue,
): Promise<Requeue> {
  for (const { id } of changes) {
    run.queued.add(id);
    const held: Turn = { ...turnOf(context, run, id), state: "held", note: obstacle.reason };
    await context.store.turns.change(held, (known) => known ?? held);
  }
  return obstacle;
}

/** Resolves to whether the cluster still has its turn in each. From here on, only its soak ends those. */
export async function beginTurns(context: WorkContext, run: CheckRun, changes: Change[]): Promise<boolean> {
  const begin = async (change: Change): Promise<boolean> => {
    const turn: Turn = { ...turnOf(context, run, change.id), state: "soaking" };
    // A cluster that is soaking answers for the wave in which it was written to, however it is labelled since.
    await context.store.turns.change(turn, (known) =>
      known?.state === "soaking" ? known : { ...turn, object: known?.object },
    );
    const spread = await applyToSpread(context, { id: change.id }, { type: "begun", ...turn, now: context.now() });
    return spread !== undefined && hasTurn(spread, turn, turn);
  };
  return (await pMap(changes, begin, { concurrency: WRITES_AT_ONCE })).every(Boolean);
}

/** After a whole pass, the cluster waits for no other changes than it met. If there was no pass, only a canary is waited for. */
export async function dropTurns(
  { store, cluster }: WorkContext,
  run: CheckRun,
  failure: Requeue | undefined,
): Promise<void> {
  for (const turn of (await store.turnsOf(cluster.name, run.check.module)).filter(isPending)) {
    if (failure && isCanary(cluster)) await store.turns.replace(turn, { ...turn, state: "held", note: failure.reason });
    else if (!run.queued.has(turn.change)) await store.turns.delete(turn);
  }
}

async function want(
  context: WorkContext,
  run: CheckRun,
  { change, facts: { restartsPods } }: Wish,
  known: Spread | undefined,
): Promise<Spread> {
  const hasCanaries = async (): Promise<boolean> => (await context.store.listClusters("canary").first()) !== undefined;
  const firstWave = known?.wanted?.firstWave ?? ((await hasCanaries()) ? CANARY_WAVE : CANARY_WAVE + 1);
  const event = {
    type: "wanted",
    restartsPods,
    firstWave,
    rollouts: rolloutsOf(run),
    now: context.now(),
  } as const;
  const spread = await applyToSpread(context, known ?? change, event);
  if (!spread) throw new Error(`cause ${change.id} could not be stored`);
  return spread;
}

/** Whether the scheduler could find no better first cluster, so that there is no need to wait for it. */
async function isSurelyFirst({ store }: WorkContext, { wanted }: Spread, { wave, readers }: Turn): Promise<boolean> {
  const isEarliest =
    wave === CANARY_WAVE || (wave === wanted?.firstWave && !(await store.listClusters("canary").first()));
  if (isEarliest && readers !== "idle") return true;
  return (await store.listClusters(wave === CANARY_WAVE ? "canary" : "").heads(2)).length < 2;
}

function turnOf({ cluster }: WorkContext, { check, policy }: CheckRun, change: string): Omit<Turn, "state"> {
  return { change, cluster: cluster.name, module: check.module, wave: waveOf(policy.rollout.waves, cluster) };
}
