// The only place where checks and spreads change: load, step, store, and then perform the effects.

import pMap from "p-map";
import type { Change } from "../model/change.ts";
import { type Check, newCheck } from "../model/check.ts";
import { type CheckEvent, stepCheck } from "../model/check-step.ts";
import type { Placed } from "../model/names.ts";
import { newSpread, type Spread, type Turn } from "../model/spread.ts";
import { type SpreadEffect, type SpreadEvent, step } from "../model/spread-step.ts";
import type { LogEffect, Step } from "../model/step.ts";
import type { Fleet } from "../ports.ts";
import { CLUSTERS_AT_ONCE, type Collection } from "./collection.ts";
import { reserveFields } from "./trials.ts";

/** Events that say what the scheduler has seen. If the document has changed since it was read, they are dropped. */
const POLLS = ["polled", "leased"];

/** Nothing if there is no such check. */
export async function applyToCheck(fleet: Fleet, id: Placed, event: CheckEvent): Promise<Check | undefined> {
  const next = await stored(fleet.store.checks, id, event, (check) => check && stepCheck(check, event));
  for (const effect of next?.effects ?? []) write(fleet, effect);
  return next?.state;
}

/** Makes the check if there is none, unless the event is no news to it. */
export async function applyToAnyCheck(fleet: Fleet, id: Placed, event: CheckEvent): Promise<Check | undefined> {
  const next = await stored(fleet.store.checks, id, event, (known) => {
    const check = known ?? newCheck(id.cluster, id.module, fleet.now());
    const stepped = stepCheck(check, event);
    return stepped.state === check ? undefined : stepped;
  });
  return next?.state;
}

/** With only an id, a change that has no spread yet is left without one. */
export async function applyToSpread(
  fleet: Fleet,
  change: Pick<Spread, "id"> | Change,
  event: SpreadEvent,
): Promise<Spread | undefined> {
  const next = await stored(fleet.store.spreads, change, event, (known) => {
    const spread = known ?? ("title" in change ? newSpread(change) : undefined);
    return spread && step(spread, event);
  });
  if (next) for (const effect of next.effects) await perform(fleet, next.state, effect);
  return next?.state;
}

/** Resolves to the spread, whose first cluster this is unless another cluster, or a rival, was quicker. */
export async function claimFirst(
  fleet: Fleet,
  spread: Spread,
  { cluster, module, wave }: Turn,
  { isReviewed = false } = {},
): Promise<Spread> {
  if (!(await reserveFields(fleet, spread, cluster, isReviewed))) return spread;
  return (await applyToSpread(fleet, spread, { type: "claimed", cluster, module, wave, now: fleet.now() })) ?? spread;
}

async function perform(fleet: Fleet, spread: Spread, effect: SpreadEffect): Promise<void> {
  const { store } = fleet;
  const tell = async (
    checks: (Placed & { change?: string })[],
    eventOf: (change: string) => CheckEvent,
  ): Promise<void> => {
    const tellOne = async ({ cluster, module, change = spread.id }: (typeof checks)[number]): Promise<void> => {
      // A cluster that was removed in the middle of a pass can leave a turn that no check answers for.
      const check = await applyToCheck(fleet, { cluster, module }, eventOf(change));
      if (!check) await store.turns.delete({ cluster, module, change });
    };
    await pMap(checks, tellOne, { concurrency: CLUSTERS_AT_ONCE });
  };
  const now = fleet.now();
  const woken = (): CheckEvent => ({ type: "woken", now });
  switch (effect.type) {
    case "log":
      return write(fleet, effect);
    case "wake":
      return tell(effect.checks, woken);
    case "review":
      return tell(effect.checks, (change) => ({ type: "reviewAsked", change, at: effect.at }));
    case "choose":
      return tell(
        (await claimFirst(fleet, spread, effect.turn, { isReviewed: true })).first ? [effect.turn] : [],
        woken,
      );
    case "grant": {
      const granted = (turn: Turn): Turn =>
        turn.state === "waiting" ? { ...turn, state: "granted", step: effect.step } : turn;
      const grant = async (turn: Turn): Promise<void> => {
        await store.turns.update(turn, granted);
        await tell([turn], woken);
      };
      return void (await pMap(effect.turns, grant, { concurrency: CLUSTERS_AT_ONCE }));
    }
  }
}

async function stored<Id, Doc extends Id & object, Effect>(
  collection: Collection<Id, Doc>,
  id: Id,
  event: { type: string },
  advance: (doc: Doc | undefined) => Step<Doc, Effect> | undefined,
): Promise<Step<Doc, Effect> | undefined> {
  let last: Step<Doc, Effect> | undefined;
  let attempts = 0;
  await collection.change(id, (doc) => {
    last = attempts++ > 0 && POLLS.includes(event.type) ? undefined : advance(doc);
    return last?.state;
  });
  return last;
}

function write(fleet: Fleet, { level, message, facts }: LogEffect): void {
  fleet.log(level, message, facts);
}
