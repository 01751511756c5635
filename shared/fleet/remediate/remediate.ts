import { hasPassDue, hasRunSince } from "../model/check.ts";
import { namesForLog } from "../model/hints.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { WorkItem } from "../model/work.ts";
import { applyToCheck } from "../store/machines.ts";
import { sharedState } from "../store/shared-state.ts";
import { ensureUpgraded } from "../store/upgrade.ts";
import type { WorkContext, Worker } from "./context.ts";
import { runCheck } from "./run-check.ts";
import { runHints } from "./run-hints.ts";

const LAST_EVENT_PRECISION_SECONDS = 10 * MINUTE;

/** Resolves once the item is done, or whatever is left of it is due on a check. Doing an item twice is harmless. */
export async function remediate(worker: Worker, item: WorkItem, wrapUp: AbortSignal): Promise<void> {
  const { store } = worker;
  if (item.kind !== "preflight") await ensureUpgraded(worker);
  const shared = sharedState(worker, item.queuedAt);
  const [settings, registered] = await Promise.all([shared.settings(), store.clusters.get({ name: item.cluster })]);
  if (!registered) {
    if (item.kind === "check") await store.checks.delete(item);
    return worker.log("info", "work dropped: the cluster is not registered");
  }
  const context: WorkContext = {
    ...worker,
    cluster: registered,
    settings,
    shared,
    trace: item.trace,
    trigger: item.trigger,
    wrapUp,
  };

  // Pre-flights are rare, so their code loads on first use.
  if (item.kind === "preflight") return (await import("../preflight/answer.ts")).answerPreflight(context, item);
  const { undo } = settings;
  if (undo && item.queuedAt < undo.askedAt && worker.now() < undo.until) return giveWay(context, item, undo.until);
  if (item.kind === "check") {
    const check = await store.checks.get(item);
    if (check && !hasRunSince(check, item.queuedAt)) await runCheck(context, check);
    return;
  }
  worker.log("info", "hints received", { objects: namesForLog(item.hints) });
  if (
    item.trigger === "audit" &&
    (registered.lastEventAt ?? "") < after(item.queuedAt, -LAST_EVENT_PRECISION_SECONDS)
  ) {
    context.cluster =
      (await store.clusters.update(registered, (each) => ({ ...each, lastEventAt: item.queuedAt }))) ?? registered;
  }
  await runHints(context, item.hints, item.module);
}

/** A queue has no way to overtake, so the work that is ahead of an undo makes that undo if it can, and is put off. */
async function giveWay(context: WorkContext, item: WorkItem, until: Instant): Promise<void> {
  context.log("info", "work put off: an undo goes first", { until });
  for (const check of await context.store.checksOf(item.cluster)) {
    const isUndoDue = check.undo.some(({ notBefore = "" }) => notBefore <= context.now());
    const isMeant = item.kind === "check" ? item.module === check.module : check.dueAt !== undefined;
    if (isUndoDue && hasPassDue(check, context.now())) await runCheck(context, check);
    else if (isMeant) await applyToCheck(context, check, { type: "dueBy", time: until });
  }
}
