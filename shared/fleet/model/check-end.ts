// The transition of a check at the end of a run. `check-step.ts` has the others.

import { isDeepStrictEqual } from "node:util";
import type { ObjectRef } from "../../fields/object.ts";
import { type Check, nextPass, nextSample } from "./check.ts";
import { withEvent } from "./events.ts";
import type { FleetPolicy } from "./fleet-policy.ts";
import type { Requeue } from "./requeue.ts";
import { after, earliest, type Instant } from "./time.ts";
import type { UndoRequest } from "./undo.ts";

const MAX_LISTED = 200;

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

export interface RunEnd {
  ran: NonNullable<Check["ran"]>;
  result?: RunResult | undefined;
  /** Why there is no result. */
  requeue?: Requeue | undefined;
  policy: FleetPolicy;
  now: Instant;
}

export function afterRun(check: Check, { ran, result, requeue, policy, now }: RunEnd): Check {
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
export function some<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items.slice(-MAX_LISTED) : undefined;
}

export function statusOf({ cluster }: Check): string {
  return `fieldwarden fleet status ${cluster}`;
}
