// A piece of work, from the queue to its pass. For an audit event: note the writes, connect, find each object's module,
// and look at it (`run-check.ts`). The engine then plans (`fleet-pass.ts`), and asks before each write (`gate.ts`).

import { recordedRelease, signalledRelease } from "../../appliers/release-signals.ts";
import { partition } from "../../basics/collections.ts";
import type { Scope } from "../../engine/pass-request.ts";
import { type Check, hasPassDue, hasRunSince } from "../model/check.ts";
import { namesForLog } from "../model/hints.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { Hint, WorkItem } from "../model/work.ts";
import { applyToCheck } from "../store/machines.ts";
import { sharedState } from "../store/shared-state.ts";
import { ensureUpgraded } from "../store/upgrade.ts";
import { withConnection } from "./connect.ts";
import { beginRun, type ConnectedContext, type WorkContext, type Worker } from "./context.ts";
import { type FleetPassResult, fleetPass } from "./fleet-pass.ts";
import { byModule, noteWrites, storedFindings } from "./hints.ts";
import type { PassInputs } from "./pass-inputs.ts";
import { lookAt, runCheck } from "./run-check.ts";
import { runReleases } from "./run-releases.ts";
import { isSurveyed, surveyOf } from "./survey.ts";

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

/** Looks at the objects that audit events named, each as part of the module that declares it. */
async function runHints(context: WorkContext, received: Hint[], onlyModule: string | undefined): Promise<void> {
  const { store, cluster } = context;
  const checks = await store.checksOf(cluster.name);
  // Writes to Helm's records, and deployers' notifications, name a release and not an object to check.
  const [signals, written] = partition(
    received,
    ({ target, writes }) => writes.length === 0 || recordedRelease(target),
  );
  const releases = signals.map(({ target }) => target).filter(signalledRelease);
  const hints = await noteWrites(context, written);
  const { requeue } = await withConnection(context, async (connected) => {
    for (const [check, itsHints] of await byModule(connected, checks, hints)) {
      if ((onlyModule ?? check.module) === check.module) await lookAtObjects(connected, check, itsHints);
    }
    if (releases.length > 0 && !onlyModule) await runReleases(connected, releases);
  });
  if (!requeue) return;
  // The events are dropped: when the cluster's checks next run, they cover whatever the events named.
  const due = { type: "dueBy", time: requeue.retryAt } as const;
  await Promise.all(checks.filter(({ dueAt }) => dueAt).map((check) => applyToCheck(context, check, due)));
}

async function lookAtObjects(context: ConnectedContext, check: Check, writes: Hint[]): Promise<void> {
  const run = await beginRun(context, check);
  if (!check.progress && !isSurveyed(run.policy)) return;
  const scope = { of: "objects", targets: writes.map(({ target }) => target) } satisfies Scope;
  const pass = async (inputs: PassInputs): Promise<FleetPassResult> =>
    run.check.progress
      ? fleetPass(context, run, inputs, {
          scope,
          writes,
          storedFindings: (objects) => storedFindings(context, check, objects),
        })
      : (await surveyOf(context, run, inputs)).pass(scope, { writes });
  await lookAt(context, run, pass, new Set(scope.targets.map(({ name }) => name)));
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
