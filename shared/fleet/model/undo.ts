import * as z from "zod";
import { after, type Instant, MINUTE } from "./time.ts";

/** Names journal entries: by `entries`, or by `soak`. The keys after those are of requests that the first release stored. */
export const undoRequestSchema = z.lazy(() =>
  z.object({
    askedAt: z.string(),
    job: z.string().optional(),
    /** The ids of the held undos that a person has accepted, or `all`. */
    accept: z.array(z.string()).optional(),
    /** Its turn, in a job that restarts pods on many clusters. */
    notBefore: z.string().optional(),
    /** What the job takes back, if it is all of a rollout or of a cause. */
    rollout: z.string().optional(),
    cause: z.string().optional(),
    entries: z.array(z.string()).optional(),
    /** The write of a soak that ended in a regression. No person asked for this undo, so it obeys the pause. */
    soak: z.string().optional(),
    entry: z.string().optional(),
    since: z.string().optional(),
  }),
);
export type UndoRequest = z.output<typeof undoRequestSchema>;

/** One module's share of an undo on one cluster, counted in repairs. */
export const undoTaskSchema = z.lazy(() =>
  z.object({
    job: z.string(),
    cluster: z.string(),
    module: z.string(),
    askedAt: z.string(),
    done: z.int(),
    pending: z.int(),
    refused: z.int(),
    /** The reason of one refusal. */
    refusal: z.string().optional(),
    refusedEntries: z.array(z.string()).optional(),
  }),
);
export type UndoTask = z.output<typeof undoTaskSchema>;

interface Written {
  id: string;
  at: Instant;
  state: string;
  rollouts: string[];
  causes?: { id: string }[] | undefined;
  soak?: string | undefined;
}

/** The tasks of one undo share this name. */
export function jobOf(cluster: string, { job, rollout, cause, askedAt }: UndoRequest): string {
  return job ?? rollout ?? (cause ? `cause-${cause}` : `${cluster}/${askedAt}`);
}

export function isNamedBy(
  written: Written,
  { entries, entry, rollout, cause, soak, since = "", askedAt }: UndoRequest,
): boolean {
  if (written.state === "abandoned") return false;
  if (entries || entry) return (entries ?? [entry]).includes(written.id);
  if (soak) return written.soak === soak || written.id === soak;
  // A write may have been on its way. Later ones were made after a resume.
  const isInTime = written.at <= after(askedAt, MINUTE);
  if (rollout) return isInTime && written.rollouts.includes(rollout);
  if (cause) return isInTime && written.causes?.some(({ id }) => id === cause) === true;
  return since <= written.at && written.at <= askedAt;
}

/** Whether the request still has this entry to undo. */
export function isUndoneBy(written: Written, request: UndoRequest): boolean {
  return written.state !== "undone" && isNamedBy(written, request);
}
