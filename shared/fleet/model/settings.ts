import * as z from "zod";
import { decisionSchema } from "./decision.ts";
import { type FleetPolicy, fleetPolicySchema } from "./fleet-policy.ts";
import { isStopped, type Rollout } from "./rollout.ts";
import type { Instant } from "./time.ts";

export const holdSchema = z.object({ module: z.string().optional(), until: z.string(), reason: z.string() });
/** Stops the repairs of one module, or of all, until it expires. */
export type Hold = z.output<typeof holdSchema>;

export function holdOn(holds: Hold[], module: string, now: Instant): Hold | undefined {
  return holds.find((hold) => now < hold.until && (hold.module ?? module) === module);
}

/** Checked on every read: settings that cannot be understood must not open the gate. */
export const settingsSchema = z.object({
  policy: fleetPolicySchema.prefault({}),
  /** Counts changes of the policy. */
  revision: z.int().default(0),
  /** The rollout of what `policy` has newly allowed. To abort it is to go back to `baseline`. */
  transition: z.object({ rollout: z.string(), baseline: fleetPolicySchema }).optional(),
  paused: z.object({ since: z.string(), reason: z.string() }).optional(),
  holds: z.array(holdSchema).default([]),
  /** The latest undo that an operator asked for. Other work that was queued before it gives way `until` then. */
  undo: z.object({ askedAt: z.string(), until: z.string() }).optional(),
  decisions: z.record(z.string(), decisionSchema).optional(),
});
export type Settings = z.output<typeof settingsSchema>;

/** `rollout` is the one that `settings.transition` names. */
export function policyInForce({ policy, transition }: Settings, rollout: Rollout | undefined): FleetPolicy {
  return transition && isStopped(rollout) ? transition.baseline : policy;
}
