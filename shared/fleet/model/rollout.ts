// A rollout is a name for the repairs of one module version, or of one policy. It spreads nothing: each of its changes
// does that by itself. It is stored so that an operator can stop them all, and take them all back.

import { z } from "zod";
import { outboxSchema } from "./events.ts";
import type { Phase } from "./progress.ts";
import { regressionSchema } from "./regression.ts";

const PLANNED = ":planned";

export const rolloutSchema = z.lazy(() =>
  z.object({
    id: z.string(),
    of: z.enum(["module", "policy"]),
    /** Only the first release stored `halted`. Now a rollout is shown as halted while one of its changes is. */
    state: z.enum(["running", "halted", "aborted", "complete"]),
    startedAt: z.string(),
    /** Why it was stopped. */
    note: z.string().optional(),
    /** The scheduler has yet to wake the checks that it concerns, from `cursor` on. */
    waking: z.object({ cursor: z.string().optional() }).optional(),
    /** What the first release halted it for. */
    regressed: z.array(z.string()).optional(),
    regressions: z.array(regressionSchema).optional(),
    outbox: outboxSchema,
  }),
);
export type Rollout = z.output<typeof rolloutSchema>;

export function moduleRolloutId(module: string, version: string, phase: Phase): string {
  return `${module}@${version}${phase === "planned" ? PLANNED : ""}`;
}

export function isPlan({ id }: Pick<Rollout, "id">): boolean {
  return id.endsWith(PLANNED);
}

export function isStopped(rollout: Rollout | undefined): boolean {
  return rollout?.state === "halted" || rollout?.state === "aborted";
}

/** Whether the scheduler has to look at it. */
export function needsScheduler({ state, waking, outbox }: Rollout): boolean {
  return state === "running" || state === "halted" || waking !== undefined || outbox !== undefined;
}
