// The scheduler's part in a rollout: it wakes the checks that one concerns, and notes when nothing spreads under it.

import { type Check, outgoingRolloutOf, rolloutOf } from "../model/check.ts";
import type { Rollout } from "../model/rollout.ts";
import { after, MINUTE } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { wakeChecks } from "../store/checks.ts";

export const PAGE_SIZE = 250;
/** By then the checks that it woke have run, and their changes are listed. */
const QUIET_SECONDS = 30 * MINUTE;

export async function driveRollout(
  fleet: Fleet,
  { id }: Pick<Rollout, "id">,
  { isSpreading, stop }: { isSpreading: boolean; stop: AbortSignal },
): Promise<Rollout | undefined> {
  const { store } = fleet;
  // The index may lag behind an operator's command.
  const rollout = await store.rollouts.get({ id });
  if (!rollout) return undefined;
  const { waking, state, startedAt } = rollout;
  const isOver = state === "running" && !isSpreading && fleet.now() >= after(startedAt, QUIET_SECONDS);
  const next: Rollout = waking
    ? { ...rollout, waking: await wake(fleet, rollout, stop) }
    : { ...rollout, state: isOver ? "complete" : state };
  // If an operator has changed it meanwhile, that stands.
  return (await store.rollouts.replace(rollout, next)) ? next : undefined;
}

/** Resolves to what is left for the next run. */
async function wake(fleet: Fleet, { id, of, waking }: Rollout, stop: AbortSignal): Promise<Rollout["waking"]> {
  let cursor = waking?.cursor;
  do {
    if (stop.aborted) return { cursor };
    const { docs, next } = await fleet.store.listChecks().page(cursor, PAGE_SIZE);
    const isConcerned = (check: Check): boolean =>
      of === "policy" ? check.dueAt !== undefined : [rolloutOf(check), outgoingRolloutOf(check)].includes(id);
    await wakeChecks(fleet, docs.filter(isConcerned));
    cursor = next;
  } while (cursor);
  return undefined;
}
