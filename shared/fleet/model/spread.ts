// How far one change has come across the fleet. `spread-step.ts` has its transitions, and docs/spread.md draws them.

import { z } from "zod";
import type { Change } from "./change.ts";
import { outboxSchema } from "./events.ts";
import type { FleetPolicy } from "./fleet-policy.ts";
import type { Placed } from "./names.ts";
import { regressionSchema } from "./regression.ts";

/** Each step takes this many clusters for each one on which the change has passed. */
export const GROWTH = 3;
/** Turns are listed in an index, which may be this far behind. */
export const INDEX_LAG_SECONDS = 30;
/** In standard deviations: chance exceeds it about once in a thousand times. */
const MARGIN = 3.5;

const placed = { cluster: z.string(), module: z.string() };

export const spreadSchema = z.lazy(() =>
  z.object({
    id: z.string(),
    module: z.string(),
    title: z.string(),
    isStaged: z.boolean(),
    fields: z.array(z.string()),
    restartsPods: z.boolean().optional(),
    /** `stopped` is an operator's doing, and so needs nobody. */
    state: z.enum(["running", "halted", "stopped"]),
    /** A person has been told that it needs approval. */
    approvalAsked: z.boolean().optional(),
    /** When a cluster first wanted it, and the earliest wave that the fleet then had. */
    wanted: z.object({ since: z.string(), firstWave: z.int() }).optional(),
    /** When a cluster last wanted it, to within a minute. Missing once none waits or soaks. */
    queuedAt: z.string().optional(),
    /** The last few under which it was wanted. */
    rollouts: z.array(z.string()),
    /** The one cluster that may have it until it is proven there. */
    first: z.object({ ...placed, at: z.string(), hasBegun: z.boolean() }).optional(),
    /** It goes no further until there is proof. `isLost`: this cluster is not going to give any. */
    unproven: z.object({ cluster: z.string(), note: z.string(), isLost: z.boolean() }).optional(),
    /** Pods have proven it, or an operator has done without that. */
    isProvenByPods: z.boolean().optional(),
    /** The latest. It took `size` clusters, all of one wave. `isExcused`: an operator will not wait for its silent ones. */
    step: z
      .object({ number: z.int(), wave: z.int(), size: z.int(), at: z.string(), isExcused: z.boolean().optional() })
      .optional(),
    /** How many clusters had it when they were last counted. */
    reached: z.int(),
    /** Clusters of each earlier step, the oldest first. They are sampled again before each next one. */
    witnesses: z.array(z.object(placed)),
    /** A witness's sample counts if it is of this time or later. */
    reviewSince: z.string().optional(),
    /** The waves before this one have been checked for it. */
    checkedBelow: z.int(),
    /** An operator will not wait for the clusters that cannot have it yet, in the waves before this one. */
    skipsBelow: z.int(),
    /** An operator has said that it is not the change which it is like. */
    standsAlone: z.boolean().optional(),
    /** The clusters that regressed since it began or was resumed. */
    regressed: z.array(z.string()),
    /** How many of them are witnesses that did so since the latest step. */
    lapses: z.int(),
    regressions: z.array(regressionSchema).optional(),
    /** A late one, of the first cluster or a canary. It halts the spread unless those workloads recover by themselves. */
    suspect: regressionSchema.optional(),
    /** Why it is not moving. */
    note: z.string().optional(),
    wait: z
      .object({ for: z.string(), wave: z.int(), since: z.string(), wokenAt: z.string(), stalled: z.boolean() })
      .optional(),
    outbox: outboxSchema,
  }),
);
export type Spread = z.output<typeof spreadSchema>;

/** Where one module on one cluster stands in the spread of a change. */
export const turnSchema = z.lazy(() =>
  z.object({
    ...placed,
    change: z.string(),
    /** `identityOf` the object that needs it, or of one of them. */
    object: z.string().optional(),
    wave: z.int(),
    /** `held`: it needs the change and cannot have it now, for a reason that later waves must wait out. */
    state: z.enum(["waiting", "held", "granted", "soaking", "passed", "unproven", "regressed"]),
    /** The number of the step that has granted it. */
    step: z.int().optional(),
    /** Whether the workloads that the change reaches there are running. Missing if there is none, or once it is proven. */
    readers: z.enum(["running", "idle"]).optional(),
    /** Why it is held. */
    note: z.string().optional(),
    /** When its workloads were last found as well as before. */
    sampledAt: z.string().optional(),
  }),
);
export type Turn = z.output<typeof turnSchema>;

export function newSpread(change: Change): Spread {
  const { id, module, title, isStaged, fields } = change;
  const counts = { reached: 0, lapses: 0, checkedBelow: 0, skipsBelow: 0 };
  return {
    id,
    module,
    title,
    isStaged,
    fields,
    state: "running",
    rollouts: [],
    witnesses: [],
    regressed: [],
    ...counts,
  };
}

/** Whether the scheduler and `fleet status` have to look at it. */
export function isActive({ state, first, queuedAt, unproven, outbox }: Spread): boolean {
  return state === "halted" || outbox !== undefined || (state === "running" && Boolean(first ?? queuedAt ?? unproven));
}

/** It has not had the change yet. */
export const isPending = ({ state }: Turn): boolean => state === "waiting" || state === "held" || state === "granted";

/** It has had the change, and done no worse for it so far. */
export const hasHadIt = (turn: Turn | undefined): boolean =>
  ["soaking", "passed", "unproven"].includes(turn?.state ?? "");

export function hasTurn(spread: Spread, turn: Turn | undefined, here: Placed & { wave: number }): boolean {
  const { first, step } = spread;
  if (first?.cluster === here.cluster && first.module === here.module) return true;
  if (!step) return false;
  if (!spread.isStaged && here.wave <= step.wave) return true;
  return turn?.state === "granted" ? (turn.step ?? 0) >= step.number : hasHadIt(turn);
}

/** How many of `count` clusters may regress for reasons of their own: the policy's share, and a margin for chance. */
export function tolerated(count: number, policy: FleetPolicy["rollout"]): number {
  const { toleratedPercent, toleratedRegressions = count } = policy;
  const expected = (count * toleratedPercent) / 100;
  return Math.min(Math.floor(expected + MARGIN * Math.sqrt(expected)), toleratedRegressions, Math.max(count - 1, 0));
}

/** The lower, the likelier it is to give proof. */
export function proofRank({ readers }: Turn): number {
  return ["running", undefined, "idle"].indexOf(readers);
}
