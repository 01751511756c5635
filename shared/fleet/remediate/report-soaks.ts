// Tells a check, its turns and their spreads what has come of its soaks. A soak stays unreported until all of this is
// done, and doing it twice changes nothing.

import { identityOf } from "../../fields/object.ts";
import { isInDoubt, isStagedSoak, isUnderWay, isWatching, type Soak } from "../model/soak.ts";
import { isPending, type Spread, type Turn } from "../model/spread.ts";
import type { SpreadEvent } from "../model/spread-step.ts";
import { after, DAY } from "../model/time.ts";
import { waveOf } from "../model/waves.ts";
import { applyToCheck, applyToSpread } from "../store/machines.ts";
import type { CheckRun, WorkContext } from "./context.ts";

/** `touched` are the changes that have just been sampled. Resolves to the soaks that are still needed. */
export async function reportSoaks(
  context: WorkContext,
  run: CheckRun,
  soaks: Soak[],
  touched: Set<string>,
): Promise<Soak[]> {
  const { store, cluster } = context;
  const turns = await store.turnsOf(cluster.name, run.check.module);
  for (const soak of soaks.filter(({ isUnreported }) => isUnreported))
    await reportRegression(context, run, soak, turns);

  const awaited = new Set<string>();
  for (const turn of turns.filter((each) => touched.has(each.change) && !isPending(each))) {
    const spread = await settleTurn(context, turn, soaks);
    if (spread?.unproven?.cluster === cluster.name) awaited.add(turn.change);
  }

  const left: Soak[] = [];
  for (const soak of soaks) {
    const isSpent = !isUnderWay(soak) && !soak.regression && !(isStagedSoak(soak) && isWatching(soak, context.now()));
    // Proof that comes late is looked for only where a spread waits for it.
    const isAwaited = soak.changes.some(({ id }) => awaited.has(id) || !touched.has(id));
    const sampleAt = isUnderWay(soak) || isInDoubt(soak) || isAwaited ? soak.sampleAt : undefined;
    const next = { ...soak, sampleAt, isUnreported: undefined };
    if (isSpent) await store.soaks.delete(soak);
    else if (soak.isUnreported || sampleAt !== soak.sampleAt) await store.soaks.put(next);
    if (!isSpent) left.push(next);
  }
  return left;
}

async function reportRegression(context: WorkContext, run: CheckRun, soak: Soak, turns: Turn[]): Promise<void> {
  const { regression, isLate = false } = soak;
  if (!regression) return;
  const policy = run.policy.rollout;
  const lost = new Set(regression.workloads.map(identityOf));
  const before = soak.watched
    .filter(({ object }) => lost.has(identityOf(object)))
    .map(({ object, health, ready }) => ({ object, health, ready }));
  // After a day, too much else has happened to take a write back unasked.
  const undoes = policy.onRegression === "undo" && regression.at < after(soak.at, DAY) ? soak.id : undefined;
  run.check = (await applyToCheck(context, run.check, { type: "regressed", regression, before, undoes })) ?? run.check;
  context.count("Regressions");
  for (const { id } of soak.changes) {
    const wave = Math.min(
      waveOf(policy.waves, context.cluster),
      ...turns.filter(({ change }) => change === id).map((turn) => turn.wave),
    );
    await applyToSpread(context, { id }, { type: "regressed", regression, wave, isLate, policy, now: context.now() });
  }
}

/** The spread is told before the turn ends, since the end of a turn lets the next step open. */
async function settleTurn(context: WorkContext, turn: Turn, soaks: Soak[]): Promise<Spread | undefined> {
  const { store } = context;
  const tries = soaks
    .toSorted((a, b) => a.at.localeCompare(b.at))
    .flatMap((soak) =>
      soak.changes
        .filter(({ id, outcome }) => id === turn.change && outcome !== "void")
        .map((tried) => ({ ...tried, soak })),
    );
  if (tries.some(({ outcome }) => outcome === "soaking")) return undefined;
  const { cluster, module, wave } = turn;
  const here = { cluster, module, wave, now: context.now() };
  const tell = (event: SpreadEvent): Promise<Spread | undefined> => applyToSpread(context, { id: turn.change }, event);
  const latest = tries.at(-1);
  const sampledAt = tries.some(({ soak }) => isInDoubt(soak)) ? turn.sampledAt : here.now;
  const become = (state: Turn["state"]): Promise<void> =>
    store.turns.put({ ...turn, state, sampledAt: state === "regressed" ? latest?.soak.recoveredAt : sampledAt });

  // Its soak has expired, and nothing is left to look at.
  if (!latest && turn.state !== "soaking") return void (await become(turn.state));
  if (!latest || latest.outcome === "taken-back") {
    await tell({ type: latest ? "takenBack" : "released", ...here });
    return void (await store.turns.delete(turn));
  }
  const { outcome, byPods = false, why = "" } = latest;
  if (outcome === "regressed") return void (await become(outcome));
  const spread = await tell(
    outcome === "passed"
      ? { type: "passed", byPods, ...here }
      : { type: "unproven", why, isLost: outcome === "lost", ...here },
  );
  await become(outcome === "passed" ? outcome : "unproven");
  return spread;
}
