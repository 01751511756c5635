// What becomes of the workloads after one write. `sample.ts` has what one look at them changes.

import { z } from "zod";
import { remember } from "../../basics/collections.ts";
import { identityOf, type KubeObject, refOf } from "../../fields/object.ts";
import type { Health } from "../../kinds/health.ts";
import { healthOf, makesPods } from "../../kinds/readers.ts";
import type { Change, Repair } from "./change.ts";
import { objectRefSchema } from "./names.ts";
import { regressionSchema } from "./regression.ts";
import { after, DAY, type Instant } from "./time.ts";

export const MAX_WATCHED = 200;
/** A soak can be sampled again for this long. A change that is unproven so long stays so. */
export const SOAK_KEPT_DAYS = 14;
const SAMPLES_A_SOAK = 4;
/** A soak begins a few calls before its write. */
const WRITE_LAG_SECONDS = 5;

const baseline = {
  object: objectRefSchema,
  /** The share of its pods that were ready, and how many those were. */
  health: z.number(),
  ready: z.int().optional(),
};

/** A workload as it was before a write. */
export const baselineSchema = z.lazy(() => z.object(baseline));
export type Baseline = z.output<typeof baselineSchema>;

const watchedSchema = z.lazy(() =>
  z.object({
    ...baseline,
    /** At the last sample: how many pods had its template, and how often those that began after the write had restarted. */
    updated: z.int().optional(),
    restarts: z.int().optional(),
    generation: z.int().optional(),
    /** Its spec has changed, so it is not judged before this. */
    startingUntil: z.string().optional(),
    isAiling: z.boolean().optional(),
    /** Rises with each sample that finds it worse off than before the write, and falls more slowly. */
    strikes: z.int().optional(),
    /** Since when pods have run the change and stayed well, and in how many samples. */
    streak: z.object({ since: z.string(), samples: z.int() }).optional(),
  }),
);
export type Watched = z.output<typeof watchedSchema>;

const triedSchema = z.lazy(() =>
  z.object({
    id: z.string(),
    isStaged: z.boolean(),
    /** The fields whose values it changed. */
    paths: z.array(z.string()),
    restartsPods: z.boolean(),
    /** `lost`: a workload or the object went before there was proof. `void`: the write was not made after all. */
    outcome: z.enum(["soaking", "passed", "unproven", "lost", "regressed", "taken-back", "void"]),
    byPods: z.boolean().optional(),
    /** Why there is no proof. */
    why: z.string().optional(),
  }),
);
/** One of the changes of a soak's write. */
export type Tried = z.output<typeof triedSchema>;

/** Stored before its write. */
export const soakSchema = z.lazy(() =>
  z.object({
    cluster: z.string(),
    module: z.string(),
    /** The write's journal entry names it. */
    id: z.string(),
    object: objectRefSchema,
    at: z.string(),
    /** Nothing passes before this. */
    until: z.string(),
    rollouts: z.array(z.string()),
    changes: z.array(triedSchema),
    watched: z.array(watchedSchema),
    /** The newest pods before the write. The server's own times tell the later ones, whatever our clock says. */
    lastPods: z.object({ createdAt: z.string(), uids: z.array(z.string()) }),
    sampledAt: z.string().optional(),
    /** Missing while there is nothing to wait for. */
    sampleAt: z.string().optional(),
    regression: regressionSchema.optional(),
    /** The regression came after the soak was over. */
    isLate: z.boolean().optional(),
    /** A pass between two samples has found the earlier values back. */
    wasTakenBack: z.boolean().optional(),
    /** When the workloads that had regressed were found well again, with the write still in place. */
    recoveredAt: z.string().optional(),
    /** Its check, its turns and their spreads have yet to hear of its outcomes. */
    isUnreported: z.boolean().optional(),
  }),
);
export type Soak = z.output<typeof soakSchema>;

export const isUnderWay = ({ changes }: Soak): boolean => changes.some(({ outcome }) => outcome === "soaking");

export const isStagedSoak = ({ changes }: Soak): boolean => changes.some(({ isStaged }) => isStaged);

/** Its last sample found a workload worse off, and the next is to confirm that or not. */
export const isInDoubt = ({ watched, regression }: Soak): boolean =>
  !regression && watched.some(({ isAiling }) => isAiling);

/** Its write stands, as far as is known, and no regression has been laid at its door. */
export function isWatching({ changes, at }: Soak, now: Instant): boolean {
  const isOpen = changes.some(({ outcome }) => ["soaking", "passed", "unproven"].includes(outcome));
  return isOpen && now < after(at, SOAK_KEPT_DAYS * DAY);
}

export const sampleSeconds = (soakSeconds: number): number => soakSeconds / SAMPLES_A_SOAK;

/** Nothing if its status tells nothing. */
export function baselineOf(object: KubeObject): Watched | undefined {
  const { wanted, ready, updated } = healthOf(object) ?? {};
  if (wanted === undefined || ready === undefined) return undefined;
  return {
    object: refOf(object),
    health: wanted > 0 ? ready / wanted : 0,
    ready,
    updated,
    generation: object.metadata.generation,
  };
}

/** A new replica that is still starting is no loss, and nor are a few pods among many. */
export function hasFallen({ health, ready = Number.POSITIVE_INFINITY }: Baseline, now: Health): boolean {
  return now.ready < Math.ceil(0.9 * Math.min(ready, health * now.wanted));
}

/** An object that is in both keeps its earlier baseline. */
export function withBaselines<Each extends Baseline>(known: Each[], added: Each[]): Each[] {
  const noted = new Map<string, Each>();
  for (const each of [...known, ...added]) remember(noted, identityOf(each.object), () => each);
  return [...noted.values()].slice(0, MAX_WATCHED);
}

export function lastPodsOf(pods: KubeObject[]): Soak["lastPods"] {
  const createdAt = pods.map(createdAtOf).sort().at(-1) ?? "";
  return {
    createdAt,
    uids: pods.filter((pod) => createdAtOf(pod) === createdAt).map(({ metadata }) => metadata.uid ?? ""),
  };
}

/** For when the pods could not be listed. A workload's own status shows whether all of its pods have the new template. */
export function lastPodsUnseen(object: Soak["object"], at: Instant): Soak["lastPods"] {
  return { createdAt: makesPods(object) ? "" : `${after(at, WRITE_LAG_SECONDS).slice(0, 19)}Z`, uids: [] };
}

export function isNewPod({ lastPods }: Soak, pod: KubeObject): boolean {
  return createdAtOf(pod) >= lastPods.createdAt && !lastPods.uids.includes(pod.metadata.uid ?? "");
}

const createdAtOf = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? "";

export function newTried({ id, isStaged }: Change, { changes = [], restartsPods = false }: Repair): Tried {
  return { id, isStaged, paths: changes.map(({ path }) => path), restartsPods, outcome: "soaking" };
}
