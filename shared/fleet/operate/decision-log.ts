// Who decided what, why and when. Entries never expire, and no role may delete one.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { shorten } from "../../basics/words.ts";
import { PARTITIONS } from "../model/deployment.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { Collection } from "../store/collection.ts";

/** Together they keep an entry under DynamoDB's 400 kB. */
const MAX_CHANGES = 500;
const MAX_CHANGE_LENGTH = 200;
const END_OF_TIME_MS = 10 ** 14;

const entrySchema = z.object({
  id: z.string(),
  time: z.string(),
  /** The command, such as `deny` or `policy set`. */
  action: z.string(),
  /** A cause, a cluster, a module, a rollout, `policy` or `fleet`. */
  subject: z.string(),
  /** The caller's ARN. */
  by: z.string(),
  reason: z.string().nullable(),
  /** The command's other arguments, or each setting that it changed. */
  details: z.array(z.string()),
});
export type LoggedDecision = z.output<typeof entrySchema>;

export interface DecisionQuery {
  /** A word of the subject or of the details. */
  about?: string | undefined;
  since?: Instant | undefined;
  limit?: number | undefined;
}

function logOf({ store }: Fleet): Collection<Pick<LoggedDecision, "id" | "time">, LoggedDecision> {
  return new Collection(store.table, {
    schema: entrySchema,
    // The table reads forwards only, and the newest are wanted most.
    key: ({ id, time }) => ({ partition: PARTITIONS.decision, sort: `${END_OF_TIME_MS - Date.parse(time)}#${id}` }),
  });
}

export function logDecision(fleet: Fleet, decision: Omit<LoggedDecision, "id" | "time">): Promise<void> {
  const details = decision.details.slice(0, MAX_CHANGES).map((each) => shorten(each, MAX_CHANGE_LENGTH));
  const leftOut = decision.details.length - details.length;
  if (leftOut > 0) details.push(`and ${leftOut} more`);
  return logOf(fleet).put({ id: randomUUID(), time: fleet.now(), ...decision, details });
}

/** The newest `limit` that match, oldest first. */
export async function findDecisions(
  fleet: Fleet,
  { about, since = "", limit = Number.POSITIVE_INFINITY }: DecisionQuery,
): Promise<LoggedDecision[]> {
  const isAbout = ({ subject, details }: LoggedDecision): boolean =>
    !about || [subject, ...details].some((text) => text.split(/[\s,:=]+/).includes(about));
  const found: LoggedDecision[] = [];
  let from: string | undefined;
  do {
    const { docs, next } = await logOf(fleet).page({ by: "partition", key: PARTITIONS.decision, prefix: "" }, { from });
    const recent = docs.filter(({ time }) => time >= since);
    found.push(...recent.filter(isAbout));
    from = recent.length === docs.length ? next : undefined;
  } while (from && found.length < limit);
  return found.slice(0, limit).reverse();
}
