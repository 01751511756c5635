import * as z from "zod";
import { earliest } from "./time.ts";

export const MEMBER_STATES = ["waiting", "soaking", "passed", "regressed", "unreachable", "stuck", "observed"] as const;
/** Where one module on one cluster stands, as a rollout shows it. */
export type MemberState = (typeof MEMBER_STATES)[number];

/** What each reason to run a check again means for its cluster. The keys are stored. */
export const MEMBER_STATE_BY_KIND = {
  paused: "waiting",
  observe: "observed",
  /** Stored by the first release, which had waves apart from turns. */
  wave: "waiting",
  halted: "stuck",
  aborted: "stuck",
  window: "waiting",
  hold: "stuck",
  budget: "waiting",
  restart: "waiting",
  breaker: "stuck",
  undo: "stuck",
  /** The repair is being tried on other clusters. */
  turn: "waiting",
  /** The repair has harmed other clusters, or is unproven there. */
  harmful: "stuck",
  denied: "observed",
  /** The repair cannot be undone, and the upgrade that needs it is only planned. */
  irreversible: "observed",
  outdated: "waiting",
  /** A version mismatch. */
  misfit: "stuck",
  failed: "stuck",
  throttled: "waiting",
  unreachable: "unreachable",
} as const satisfies Record<string, MemberState>;

type RequeueKind = keyof typeof MEMBER_STATE_BY_KIND;

/** Why something that a check set out to do is not done, and when to try again. It is stored under the key `setback`. */
export const requeueSchema = z.lazy(() =>
  z.object({
    kind: z.custom<RequeueKind>((kind) => typeof kind === "string" && Object.hasOwn(MEMBER_STATE_BY_KIND, kind)),
    reason: z.string(),
    retryAt: z.string(),
  }),
);
export type Requeue = z.output<typeof requeueSchema>;

const BY_WEIGHT: MemberState[] = ["unreachable", "waiting", "stuck", "observed"];

/** One requeue that stands for both: it has the weightier kind and the sooner retry. */
export function combined(first: Requeue | undefined, second: Requeue | undefined): Requeue | undefined {
  if (!first || !second) return first ?? second;
  const rank = ({ kind }: Requeue): number => BY_WEIGHT.indexOf(MEMBER_STATE_BY_KIND[kind]);
  const retryAt = earliest(first.retryAt, second.retryAt);
  return { ...(rank(second) < rank(first) ? second : first), retryAt };
}
