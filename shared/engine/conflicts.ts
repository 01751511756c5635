import type { ApiError } from "../cluster/kube-api.ts";
import { isStale } from "./refusal.ts";

/** A workload's controller answers every change with several writes of its own. */
const MAX_ATTEMPTS = 8;

/**
 * Runs `attempt` again for as long as the object turns out to have changed or gone since it was read. `conflict` is
 * the error that ended the attempt before, which tells `attempt` to read the object afresh.
 */
export async function retryOnConflict<Result>(attempt: (conflict?: ApiError) => Promise<Result>): Promise<Result> {
  let conflict: ApiError | undefined;
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt(conflict);
    } catch (error) {
      if (!isStale(error) || attempts === MAX_ATTEMPTS) throw error;
      conflict = error;
    }
  }
}
