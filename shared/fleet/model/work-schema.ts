// The messages of the work queue.
import * as z from "zod";
import type { ObservedWrite } from "../../ownership/observed-write.ts";
import { clusterName, moduleName, NO_MODULE } from "./names.ts";

export const MAX_HINTS_PER_ITEM = 200;
/** What can start a piece of work. */
export const TRIGGERS = ["audit", "notification", "schedule", "replay", "operator"] as const;

const writeFields = z.looseObject({ manager: z.string(), at: z.string() });
/** The intake has checked the rest. */
const observedWrite = z.custom<ObservedWrite>((write) => writeFields.safeParse(write).success);

/** An object that may deserve a look, and the writes that say so, oldest first. It holds no field values. */
export const hintSchema = z.object({
  target: z.object({ group: z.string(), type: z.string(), namespace: z.string().optional(), name: z.string() }),
  writes: z.array(observedWrite),
});

const envelope = {
  version: z.literal(1),
  cluster: clusterName,
  /** Follows the work through the logs, from its arrival to the patch. */
  trace: z.string().max(128),
  trigger: z.enum(TRIGGERS),
  queuedAt: z.iso.datetime(),
};

/** Version 0.1 called the trigger `cause`, and its messages may still be queued. */
const withTrigger = (item: unknown): unknown => ({ trigger: Object(item).cause, ...Object(item) });

export const workItemSchema = z.lazy(() =>
  z.preprocess(
    withTrigger,
    z.discriminatedUnion("kind", [
      z.object({ ...envelope, kind: z.literal("check"), module: z.union([moduleName, z.literal(NO_MODULE)]) }),
      z.object({
        ...envelope,
        kind: z.literal("hints"),
        hints: z.array(hintSchema).max(MAX_HINTS_PER_ITEM),
        /** Leaves out the objects of other modules. */
        module: moduleName.optional(),
      }),
      z.object({ ...envelope, kind: z.literal("preflight"), id: z.uuid(), deadline: z.iso.datetime() }),
    ]),
  ),
);
