import type { Rollout } from "../model/rollout.ts";
import type { Fleet } from "../ports.ts";

export async function ensureRollout({ store, now }: Fleet, id: string, of: Rollout["of"] = "module"): Promise<Rollout> {
  // A new policy concerns every check. A notification wakes its own.
  const fresh: Rollout = { id, of, state: "running", startedAt: now(), waking: of === "policy" ? {} : undefined };
  return store.rollouts.change({ id }, (known) => known ?? fresh);
}
