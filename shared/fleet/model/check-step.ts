// Every transition of a check.

import { isDeepStrictEqual } from "node:util";
import { distinct } from "../../basics/collections.ts";
import type { ObjectRef } from "../../fields/object.ts";
import {
  type Check,
  hasPassDue,
  isAnnounced,
  isOpenToInference,
  newCheck,
  nextPass,
  nextSample,
  versionsIn,
} from "./check.ts";
import { type FleetEvent, withEvent, withoutEvents } from "./events.ts";
import type { FleetPolicy } from "./fleet-policy.ts";
import { type Announcement, inferredProgress, withMilestone, withRunning } from "./progress.ts";
import { describeRegression, type Regression } from "./regression.ts";
import type { Requeue } from "./requeue.ts";
import { type Baseline, isUnderWay, type Soak, withBaselines } from "./soak.ts";
import { type LogEffect, log, type Step, to } from "./step.ts";
import { after, earliest, type Instant } from "./time.ts";
import type { UndoRequest } from "./undo.ts";

const REGRESSIONS_KEPT = 3;
const MAX_PUBLISHED_EARLIER = 9;
const MAX_LISTED = 200;

export type CheckEvent =
  | { type: "woken"; now: Instant }
  | { type: "dueBy"; time: Instant }
  | { type: "leased"; until: Instant }
  | { type: "announced"; announcement: Announcement; now: Instant }
  /** `from` is the version that was on record when the cluster was asked. */
  | { type: "versionFound"; from: string | undefined; version: string; publishedEarlier: string[]; now: Instant }
  /** Nobody has announced the module, and the cluster's objects are those of this published version. */
  | { type: "versionInferred"; version: string; publishedEarlier: string[]; now: Instant }
  /** The version that was inferred no longer tells anything. */
  | { type: "inferenceDropped" }
  | { type: "clusterReplaced"; now: Instant }
  | { type: "writeComing"; soak: Soak }
  /** `soaks` are all that it has. `reviewed` are the changes whose review has been made. */
  | { type: "sampled"; soaks: Soak[]; reviewed: string[] }
  | { type: "reviewAsked"; change: string; at: Instant }
  /** A run that only sampled has ended. */
  | { type: "rested"; now: Instant }
  /** `undoes` is the id of the soak whose write the policy has undone. */
  | { type: "regressed"; regression: Regression; before: Baseline[]; undoes: string | undefined }
  | { type: "undoAsked"; request: UndoRequest; dueAt: Instant }
  /** A pass over some of its objects has ended. */
  | {
      type: "hinted";
      requeue: Requeue | undefined;
      isCutShort: boolean;
      unsettled: boolean;
      held: string[];
      now: Instant;
    }
  | ({ type: "ran" } & RunEnd)
  | { type: "eventsSent"; events: FleetEvent[] };

type Next = Step<Check, LogEffect>;
type EventOf<Type> = Extract<CheckEvent, { type: Type }>;

/** If an event changes nothing, the state is the same object as `check`. */
export function stepCheck(check: Check, event: CheckEvent): Next {
  switch (event.type) {
    case "woken":
      return to(woken(check, event.now));
    case "dueBy":
      return to(dueBy(check, event.time));
    case "leased":
      return to({ ...check, dueAt: event.until });
    case "announced":
      return to(announced(check, event));
    case "versionFound":
      return versionFound(check, event);
    case "versionInferred": {
      if (!isOpenToInference(check)) return to(check);
      const { version, publishedEarlier, now } = event;
      return to(woken({ ...check, progress: inferredProgress(version), publishedEarlier, inferred: true }, now));
    }
    case "inferenceDropped":
      return to(check.inferred ? withoutVersions(check) : check);
    case "clusterReplaced": {
      // It starts afresh, but for the announced versions, the open journal entries and the unsent events.
      const { cluster, module, progress, publishedEarlier, wakes, unsettled, undo, outbox } = check;
      const next = {
        ...newCheck(cluster, module, event.now),
        progress,
        publishedEarlier,
        wakes,
        unsettled,
        undo,
        outbox,
      };
      return to(check.inferred ? withoutVersions(next) : next);
    }
    case "writeComing": {
      const { until, rollouts, sampleAt = until } = event.soak;
      const soak = { until, rollouts: distinct([...(check.soak?.rollouts ?? []), ...rollouts]) };
      return to(dueBy({ ...check, unsettled: true, soak, sampleAt: earliest(sampleAt, check.sampleAt) }, sampleAt));
    }
    case "sampled":
      return to(sampled(check, event));
    case "reviewAsked":
      return to(reviewAsked(check, event));
    case "rested": {
      const passAt = hasPassDue(check, event.now) ? event.now : (check.restsUntil ?? event.now);
      return to({ ...check, dueAt: earliest(passAt, nextSample(check)) });
    }
    case "regressed":
      return regressed(check, event);
    case "undoAsked":
      return to(woken({ ...check, undo: [...check.undo, event.request] }, event.dueAt));
    case "hinted":
      return to(hinted(check, event));
    case "ran":
      return to(afterRun(check, event));
    case "eventsSent":
      return to(withoutEvents(check, event.events));
  }
}

function withoutVersions(check: Check): Check {
  return { ...check, progress: undefined, publishedEarlier: [], inferred: undefined, corrected: undefined };
}

function woken(check: Check, time: Instant): Check {
  return { ...dueBy(check, time), wakes: check.wakes + 1 };
}

function dueBy(check: Check, time: Instant): Check {
  return {
    ...check,
    dueAt: earliest(time, check.dueAt),
    restsUntil: check.restsUntil && earliest(time, check.restsUntil),
  };
}

function reviewAsked(check: Check, { change, at }: EventOf<"reviewAsked">): Check {
  const asked = check.reviews?.[change];
  if (asked && asked <= at) return check;
  return { ...check, reviews: { ...check.reviews, [change]: at }, dueAt: earliest(at, check.dueAt) };
}

function sampled(check: Check, { soaks, reviewed }: EventOf<"sampled">): Check {
  const underWay = soaks.filter(isUnderWay);
  const until = underWay
    .map((soak) => soak.until)
    .sort()
    .at(-1);
  const reviews = Object.entries(check.reviews ?? {}).filter(([change]) => !reviewed.includes(change));
  const [sampleAt] = soaks.flatMap((soak) => soak.sampleAt ?? []).sort();
  return {
    ...check,
    soak: until === undefined ? undefined : { until, rollouts: distinct(underWay.flatMap(({ rollouts }) => rollouts)) },
    sampleAt,
    reviews: reviews.length > 0 ? Object.fromEntries(reviews) : undefined,
    dueAt: sampleAt ? earliest(sampleAt, check.dueAt) : check.dueAt,
  };
}

function announced(check: Check, { announcement, now }: EventOf<"announced">): Check {
  const { milestone, from, receivedAt = now } = announcement;
  const progress = withMilestone(check.progress, milestone, from);
  const isEnding = milestone.phase === "removed" || milestone.phase === "withdrawn";
  if (!progress || (isEnding && !isAnnounced(check))) return check;
  const isLatest = progress.latest.version === milestone.version && progress.latest.phase === milestone.phase;
  const isNewFailure = isLatest && milestone.phase === "failing" && receivedAt > (check.failingAt ?? "");
  if (!isNewFailure && !check.inferred && isDeepStrictEqual(progress, check.progress)) return check;
  const failingAt = isNewFailure ? receivedAt : check.failingAt;
  // Until another version is applied, the versions before the running one are still evidence.
  const kept = milestone.phase === "applied" && isLatest ? [] : check.publishedEarlier;
  const publishedEarlier = distinct([...kept, ...announcement.publishedEarlier]).slice(0, MAX_PUBLISHED_EARLIER);
  // The running version may be announced after a later plan.
  const counts = isLatest || isDeepStrictEqual(progress?.applied[0], milestone);
  return woken({ ...check, progress, failingAt, inferred: undefined, ...(counts && { publishedEarlier }) }, now);
}

function versionFound(check: Check, { from, version, publishedEarlier, now }: EventOf<"versionFound">): Next {
  const { cluster, module, progress, corrected } = check;
  const versions = versionsIn(check);
  // A notification that came meanwhile has woken the check, which then asks the cluster again.
  if (!progress || !versions || versions.running !== from) return to(check);
  const found = check.inferred ? inferredProgress(version) : withRunning(progress, version, now);
  const next = { ...check, progress: found, publishedEarlier };
  const logged = log("warn", "version corrected", { module, from, to: version });
  // No event if nobody had claimed another version, or for the same correction again.
  if (check.inferred || version === versions.upcoming || version === corrected?.from)
    return to({ ...next, corrected: undefined }, logged);
  const state = { ...next, corrected: { from, to: version, at: now } };
  if (corrected && corrected.from === from && corrected.to === version) return to(state, logged);
  const message = `${cluster} runs ${module} ${version}, though ${from ?? "no version"} was on record. The record is corrected.`;
  return to(
    withEvent(state, { type: "wrong-version", at: now, cluster, module, message, command: statusOf(check) }),
    logged,
  );
}

function regressed(check: Check, { regression, before, undoes }: EventOf<"regressed">): Next {
  const { cluster, module, harm } = check;
  const { at, rollouts, repairs } = regression;
  const known = harm?.regressions ?? [];
  if (known.some((each) => isDeepStrictEqual(each, regression))) return to(check);
  const all = withBaselines(harm?.before ?? [], before);
  const next: Check = {
    ...dueBy(check, at),
    harm: { regressions: [...known, regression].slice(-REGRESSIONS_KEPT), before: all },
    undo: undoes ? [...check.undo, { askedAt: at, soak: undoes }] : check.undo,
  };
  // Several writes may have had the same workload in their soaks.
  if (all.length === harm?.before.length) return to(next);
  const reason = describeRegression(regression);
  const event = {
    type: "regressed",
    at,
    cluster,
    module,
    rollout: rollouts[0],
    cause: repairs[0]?.causes[0],
    message: `On ${cluster}, ${reason}.${undoes ? " The policy has it undone." : ""}`,
    command: undoes ? statusOf(check) : `fieldwarden fleet undo ${cluster} --entry ${repairs[0]?.entry}`,
  } as const;
  return to(withEvent(next, event), log("warn", "workloads regressed", { module, reason, rollouts }));
}

function hinted(check: Check, { requeue, isCutShort, unsettled, held, now }: EventOf<"hinted">): Check {
  const next = { ...check, unsettled: unsettled || undefined, held: some(distinct([...(check.held ?? []), ...held])) };
  // A full run of the check finishes the work. Only such a run tells the rollout of a new obstacle.
  if (isCutShort || (requeue && !check.setback) || check.undo.length > 0) return woken(next, now);
  return requeue ? dueBy(next, requeue.retryAt) : next;
}

/** What a run that reached its cluster has to tell. */
export interface RunResult extends Pick<Check, "cursor" | "warnings" | "unsettled" | "coverage" | "gaps" | "held"> {
  requeue: Requeue | undefined;
  /** The requests to undo that need no further try, each with the reason if a part was refused. */
  undone: { request: UndoRequest; refusal: string | undefined }[];
  /** All that are ignored now. */
  ignored: ObjectRef[];
  /** The workloads that regressed are healthy again. */
  recovered: boolean;
}

interface RunEnd {
  ran: NonNullable<Check["ran"]>;
  result?: RunResult | undefined;
  /** Why there is no result. */
  requeue?: Requeue | undefined;
  policy: FleetPolicy;
  now: Instant;
}

function afterRun(check: Check, { ran, result, requeue, policy, now }: RunEnd): Check {
  const next = result ? withResult({ ...check, ran }, result, now) : { ...check, ran, setback: requeue };
  const passAt = check.wakes === ran.wakes ? nextPass(next, policy, now) : now;
  const restsUntil = passAt ?? after(now, policy.checks.sweepSeconds);
  // A cluster that does not answer cannot be sampled either.
  const sampleAt = requeue ? undefined : nextSample(next);
  const dueAt = passAt ? earliest(passAt, sampleAt) : sampleAt;
  return { ...withStalledUndo(next, policy, now), restsUntil, dueAt };
}

function withResult(check: Check, result: RunResult, now: Instant): Check {
  const { cluster, module } = check;
  const { requeue, cursor, warnings, unsettled, undone } = result;
  let next: Check = {
    ...check,
    ...(!cursor && {
      checkedAt: now,
      coverage: result.coverage,
      gaps: some(result.gaps ?? []),
      held: some(result.held ?? []),
    }),
    setback: requeue,
    cursor,
    warnings,
    unsettled,
    failures: requeue?.kind === "failed" || requeue?.kind === "misfit" ? check.failures + 1 : 0,
    undo: check.undo.filter((request) => !undone.some((done) => isDeepStrictEqual(done.request, request))),
    ignored: some(result.ignored),
    harm: result.recovered ? undefined : check.harm,
  };
  for (const { request, refusal } of undone) {
    if (!refusal) continue;
    const { rollout, cause } = request;
    const message = `An undo on ${cluster} was refused: ${refusal}`;
    const command = `fieldwarden fleet journal ${cluster}`;
    next = withEvent(next, { type: "undo-refused", at: now, cluster, module, rollout, cause, message, command });
  }
  if (requeue?.kind !== "misfit" || check.setback?.kind === "misfit") return next;
  const message = `${module} is not repaired on ${cluster}: ${requeue.reason}.`;
  return withEvent(next, { type: "wrong-version", at: now, cluster, module, message, command: statusOf(check) });
}

function withStalledUndo(check: Check, { rollout: { stallSeconds } }: FleetPolicy, now: Instant): Check {
  const { cluster, module, undo, setback: requeue } = check;
  const [oldest] = undo;
  if (!oldest || now < after(oldest.askedAt, stallSeconds)) return { ...check, undoStalled: undefined };
  if (check.undoStalled) return check;
  const { rollout, cause, askedAt } = oldest;
  const message = `An undo on ${cluster} has been waiting since ${askedAt}${requeue ? `: ${requeue.reason}` : ""}.`;
  const event = {
    type: "stalled",
    at: now,
    cluster,
    module,
    rollout,
    cause,
    message,
    command: statusOf(check),
  } as const;
  return withEvent({ ...check, undoStalled: true }, event);
}

/** As many as the item has room for, or nothing if there are none. */
function some<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items.slice(-MAX_LISTED) : undefined;
}

function statusOf({ cluster }: Check): string {
  return `fieldwarden fleet status ${cluster}`;
}
