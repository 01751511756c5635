// What an operator can do to a rollout. Each acts on the changes that spread under it.

import pMap from "p-map";
import { rulingOn } from "../model/decision.ts";
import { isStopped, type Rollout } from "../model/rollout.ts";
import type { Spread } from "../model/spread.ts";
import type { SpreadEvent } from "../model/spread-step.ts";
import type { Fleet } from "../ports.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { applyToSpread } from "../store/machines.ts";
import type { JournalRecord } from "../store/records.ts";
import { changeSettings, readSettings } from "../store/shared-state.ts";
import { spreadsUnder } from "./rollout-views.ts";
import { stopChangesIn, undoEverywhere, undoJob } from "./undo.ts";

export async function requireRollout({ store }: Pick<Fleet, "store">, id: string): Promise<Rollout> {
  const rollout = await store.rollouts.get({ id });
  if (!rollout) throw new Error(`there is no rollout ${id}: see fieldwarden fleet rollout list`);
  return rollout;
}

export async function resumeRollout(fleet: Fleet, id: string): Promise<Rollout> {
  let rollout = await requireRollout(fleet, id);
  if (rollout.state === "aborted" && rollout.of === "policy") {
    throw new Error(`rollout ${id} was aborted: set the policy again, and resume the rollout that this starts`);
  }
  if ((await undoJob(fleet, id)).pending > 0) throw new Error(`rollout ${id} is being undone`);
  const forgiven = { note: undefined, regressed: undefined, regressions: undefined };
  if (isStopped(rollout)) rollout = await change(fleet, id, { ...forgiven, state: "running", waking: {} });
  const { decisions } = await readSettings(fleet.store);
  await tellChanges(
    fleet,
    id,
    { type: "resume", now: fleet.now() },
    (spread) => rulingOn(decisions, spread)?.verdict !== "denied",
  );
  return rollout;
}

export async function promoteRollout(fleet: Fleet, id: string): Promise<Rollout> {
  const [rollout, { policy }] = await Promise.all([requireRollout(fleet, id), readSettings(fleet.store)]);
  if (isStopped(rollout)) throw new Error(`rollout ${id} is ${rollout.state}, not running`);
  await tellChanges(
    fleet,
    id,
    { type: "promote", policy: policy.rollout, now: fleet.now() },
    ({ wait }) => wait !== undefined,
  );
  return rollout;
}

export async function abortRollout(fleet: Fleet, id: string, note = "an operator aborted it"): Promise<Rollout> {
  const rollout = await change(fleet, id, { state: "aborted", note, waking: undefined });
  await changeSettings(fleet.store, (settings) => {
    const { transition, revision } = settings;
    if (transition?.rollout !== id) return settings;
    return { ...settings, policy: transition.baseline, revision: revision + 1, transition: undefined };
  });
  // Otherwise the next version, or the same policy set again, would take them further.
  await tellChanges(fleet, id, { type: "stop", note }, ({ state }) => state !== "stopped");
  return rollout;
}

export async function undoRollout(fleet: Fleet, id: string): Promise<Rollout> {
  const rollout = await abortRollout(fleet, id, "an operator undid it");
  const isUnderIt = ({ rollouts }: JournalRecord): boolean => rollouts.includes(id);
  // A spread names only its last few rollouts, and may not be listed yet.
  await stopChangesIn(fleet, await undoEverywhere(fleet, isUnderIt, { rollout: id }));
  return rollout;
}

async function change(fleet: Fleet, id: string, changes: Partial<Rollout>): Promise<Rollout> {
  const known = await requireRollout(fleet, id);
  return fleet.store.rollouts.change(known, (current = known) => ({ ...current, ...changes }));
}

async function tellChanges(
  fleet: Fleet,
  id: string,
  event: SpreadEvent,
  isMeant: (spread: Spread) => boolean,
): Promise<void> {
  const spreads = spreadsUnder(id, { spreads: await fleet.store.listSpreads().all() });
  await pMap(spreads.filter(isMeant), (spread) => applyToSpread(fleet, { id: spread.id }, event), {
    concurrency: WRITES_AT_ONCE,
  });
}
