// A check is one module on one cluster. `check-step.ts` has its transitions.

import * as z from "zod";
import { coverageSchema } from "./coverage.ts";
import { outboxSchema } from "./events.ts";
import type { FleetPolicy } from "./fleet-policy.ts";
import { NO_MODULE, objectRefSchema } from "./names.ts";
import { progressSchema, type Versions, versionsOf } from "./progress.ts";
import { regressionSchema } from "./regression.ts";
import { requeueSchema } from "./requeue.ts";
import { moduleRolloutId } from "./rollout.ts";
import { baselineSchema } from "./soak.ts";
import { after, backoffSeconds, earliest, HOUR, type Instant, jittered } from "./time.ts";
import { undoRequestSchema } from "./undo.ts";

/** For how long a `failing` notification justifies writes. */
const FAILING_SECONDS = 12 * HOUR;

export const checkSchema = z.lazy(() =>
  z.object({
    cluster: z.string(),
    module: z.string(),
    createdAt: z.string(),
    /** When it runs next: for a sweep, a retry, a sample or an unfinished pass. Missing if there is none. */
    dueAt: z.string().optional(),
    /** Counts requests to run, so that one that comes during a run is not lost at its end. */
    wakes: z.int(),
    /** When the last run began, and `wakes` at that time. */
    ran: z.object({ at: z.string(), wakes: z.int() }).optional(),
    /** Missing unless the module was announced on this cluster, or `inferred`. */
    progress: progressSchema.optional(),
    /** Nobody announced it, but a published version fits the cluster. The policy's `discovered` governs its repairs. */
    inferred: z.boolean().optional(),
    /** When a `failing` was last received. */
    failingAt: z.string().optional(),
    /** The last time that the cluster contradicted the version on record. */
    corrected: z.object({ from: z.string().optional(), to: z.string(), at: z.string() }).optional(),
    /** See `publishedBefore`. */
    publishedEarlier: z.array(z.string()),
    /** When a pass last came to the end of its scope. */
    checkedAt: z.string().optional(),
    /** Of that pass. */
    coverage: coverageSchema.optional(),
    /** Why it could not tell of some objects. */
    gaps: z.array(z.string()).optional(),
    /** The causes that waited for approval in it. */
    held: z.array(z.string()).optional(),
    setback: requeueSchema.optional(),
    /** Runs in a row that ended in failed repairs or version mismatches. */
    failures: z.int(),
    warnings: z.array(z.string()),
    /** Where a pass stopped, and what it had so far. It is valid only for the same manifests and policy: `basis`. */
    cursor: z
      .object({
        position: z.string(),
        basis: z.string(),
        setback: requeueSchema.optional(),
        coverage: coverageSchema.optional(),
        held: z.array(z.string()).optional(),
        queued: z.array(z.string()).optional(),
        listed: z.array(z.string()).optional(),
      })
      .optional(),
    /** Until then it has no pass to make, so a run only samples its soaks. */
    restsUntil: z.string().optional(),
    /** Sums up those of its soaks that are under way. */
    soak: z.object({ until: z.string(), rollouts: z.array(z.string()) }).optional(),
    /** When one of its soaks is to be sampled next. */
    sampleAt: z.string().optional(),
    /** When the soaks of these changes, which are over, are to be sampled again. */
    reviews: z.record(z.string(), z.string()).optional(),
    /** Stays until the workloads are as healthy as `before`, whatever becomes of the rollout. */
    harm: z.object({ regressions: z.array(regressionSchema), before: z.array(baselineSchema) }).optional(),
    /** The journal may hold an entry that a crash left pending. */
    unsettled: z.boolean().optional(),
    undo: z.array(undoRequestSchema),
    /** One of them has waited for longer than `rollout.stallSeconds`. */
    undoStalled: z.boolean().optional(),
    /** Objects that an undo has marked, and that are left alone until a person takes the mark off. */
    ignored: z.array(objectRefSchema).optional(),
    outbox: outboxSchema,
  }),
);
export type Check = z.output<typeof checkSchema>;

export function newCheck(cluster: string, module: string, now: Instant): Check {
  const empty = { wakes: 0, failures: 0, publishedEarlier: [], warnings: [], undo: [] };
  return { cluster, module, createdAt: now, dueAt: now, ...empty };
}

/** Whether its module has no known version. The cluster's sweep checks such a module, and runs this check to repair it. */
export function isDiscovered({ module, progress }: Check): boolean {
  return module !== NO_MODULE && progress === undefined;
}

export function isAnnounced({ progress, inferred }: Check): boolean {
  return progress !== undefined && !inferred;
}

/** Nothing was announced, or only a plan that has been withdrawn. */
export function isOpenToInference(check: Check): boolean {
  return !check.progress || (check.progress.latest.phase === "withdrawn" && !versionsIn(check));
}

export function versionsIn({ progress }: Check): Versions | undefined {
  return progress && versionsOf(progress);
}

/** A run that began after the work was queued has done it. */
export function hasRunSince({ ran, wakes }: Check, queuedAt: Instant): boolean {
  return ran !== undefined && ran.at > queuedAt && ran.wakes === wakes;
}

export function nextSample({ sampleAt, reviews = {} }: Check): Instant | undefined {
  return [sampleAt ?? [], Object.values(reviews)].flat().sort()[0];
}

/** Whether a run now would have more to do than to sample. */
export function hasPassDue({ ran, wakes, restsUntil = "" }: Check, now: Instant): boolean {
  return ran?.wakes !== wakes || restsUntil <= now;
}

export function isFailureRecent({ failingAt, progress }: Check, now: Instant): boolean {
  return progress !== undefined && now < after(failingAt ?? progress.latest.at, FAILING_SECONDS);
}

export function rolloutOf(check: Check): string | undefined {
  const target = isAnnounced(check) ? versionsIn(check)?.target : undefined;
  return target && moduleRolloutId(check.module, target.version, target.phase);
}

/** The rollout of the version that still runs, while another is planned or failing. */
export function outgoingRolloutOf(check: Check): string | undefined {
  const { running, target } = versionsIn(check) ?? {};
  return running && running !== target?.version ? moduleRolloutId(check.module, running, "applied") : undefined;
}

/** When a check that has just made a pass is to make the next. */
export function nextPass(check: Check, { checks }: FleetPolicy, now: Instant): Instant | undefined {
  const { setback: requeue, corrected } = check;
  if (requeue?.kind === "unreachable") return requeue.retryAt;
  if (check.cursor) return now;
  const hasLooseEnds = check.unsettled || check.undo.length > 0;
  const isSwept = check.module === NO_MODULE || versionsIn(check) !== undefined;
  const isUnwanted = requeue?.kind === "observe" || requeue?.kind === "denied";
  const hasWork = hasLooseEnds || check.harm || check.ignored || (requeue && !isUnwanted);
  if (!isSwept && !hasWork) return undefined;

  const sweep = after(now, jittered(checks.sweepSeconds, `${check.cluster}/${check.module}`));
  const retry = after(now, checks.retrySeconds);
  // A workload may recover, and an applier may have been slow to do what was announced. Each look waits twice as long.
  const lookAgain = (since: Instant | undefined): Instant | undefined =>
    since && after(now, Math.max(checks.retrySeconds, (Date.parse(now) - Date.parse(since)) / 1000));
  return earliest(
    sweep,
    requeue?.retryAt,
    hasLooseEnds ? retry : undefined,
    lookAgain(check.harm?.regressions.at(-1)?.at),
    lookAgain(corrected?.at),
  );
}

/** When to try again after one more failure. */
export function retryTime({ failures }: Check, { checks }: FleetPolicy, now: Instant): Instant {
  return after(now, backoffSeconds(failures + 1, checks));
}

/** It has missed a whole sweep. */
export function isOverdue(check: Check, { checks }: FleetPolicy, now: Instant): boolean {
  return !isDiscovered(check) && after(check.checkedAt ?? check.createdAt, 2 * checks.sweepSeconds) < now;
}
