// Events for people. Each is stored in the outbox of the document whose change it reports, and sent from there.
import * as z from "zod";
import { keyPart } from "./names.ts";

/** Keeps the item small while events cannot be sent. Past this, the oldest go. */
const MAX_OUTBOX = 50;

export const EVENT_TYPES = [
  "halted",
  "regressed",
  "stalled",
  "needs-approval",
  "unproven",
  "wrong-version",
  "undo-refused",
] as const;

export const fleetEventSchema = z.lazy(() =>
  z.object({
    version: z.literal(1),
    /** An event that is delivered twice has the same id both times. */
    id: z.string(),
    type: z.enum(EVENT_TYPES),
    at: z.string(),
    message: z.string(),
    /** What to run next. */
    command: z.string(),
    cluster: z.string().optional(),
    module: z.string().optional(),
    rollout: z.string().optional(),
    cause: z.string().optional(),
  }),
);
export type FleetEvent = z.output<typeof fleetEventSchema>;

export const outboxSchema = z.array(fleetEventSchema).optional();

export interface HasOutbox {
  outbox?: FleetEvent[] | undefined;
}

export function withEvent<Doc extends HasOutbox>(doc: Doc, facts: Omit<FleetEvent, "version" | "id">): Doc {
  const event: FleetEvent = { version: 1, id: keyPart(JSON.stringify(facts)), ...facts };
  const others = doc.outbox?.filter(({ id }) => id !== event.id) ?? [];
  return { ...doc, outbox: [...others, event].slice(-MAX_OUTBOX) };
}

export function withoutEvents<Doc extends HasOutbox>(doc: Doc, sent: FleetEvent[]): Doc {
  const left = doc.outbox?.filter(({ id }) => !sent.some((event) => event.id === id)) ?? [];
  return { ...doc, outbox: left.length > 0 ? left : undefined };
}
