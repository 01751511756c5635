import * as z from "zod";
import type { ObservedWrite } from "../ownership/observed-write.ts";
import { batchesOf } from "./batches.ts";
import { clusterName, moduleName, NO_MODULE } from "./names.ts";

export const MAX_HINTS_PER_ITEM = 200;
/** Half of what SQS takes, which leaves room for escapes and for the reason of a dead letter. */
export const MAX_ITEM_BYTES = 512 * 1024;

const observedWrite = z
  .looseObject({ manager: z.string(), at: z.string() })
  .transform((write) => write as ObservedWrite);

/** An object that may deserve a look, and the writes that say so, oldest first. It holds no field values. */
export const hintSchema = z.object({
  target: z.object({ group: z.string(), type: z.string(), namespace: z.string().optional(), name: z.string() }),
  writes: z.array(observedWrite),
});
export type Hint = z.output<typeof hintSchema>;

const envelope = {
  version: z.literal(1),
  cluster: clusterName,
  /** Follows the work through the logs, from its arrival to the patch. */
  trace: z.string().max(128),
  cause: z.enum(["audit", "notification", "schedule", "replay", "operator"]),
  queuedAt: z.iso.datetime(),
};

export const workItemSchema = z.discriminatedUnion("kind", [
  z.object({ ...envelope, kind: z.literal("check"), module: z.union([moduleName, z.literal(NO_MODULE)]) }),
  z.object({
    ...envelope,
    kind: z.literal("hints"),
    hints: z.array(hintSchema).max(MAX_HINTS_PER_ITEM),
    /** Leaves out the objects of other modules. */
    module: moduleName.optional(),
  }),
]);
export type WorkItem = z.output<typeof workItemSchema>;
export type HintsItem = Extract<WorkItem, { kind: "hints" }>;
export type Origin = Pick<WorkItem, "trace" | "cause" | "queuedAt">;

export function checkItem({ cluster, module }: { cluster: string; module: string }, origin: Origin): WorkItem {
  return { version: 1, kind: "check", cluster, module, ...origin };
}

/** As few items as hold all of `hints`. */
export function hintItems(cluster: string, hints: Hint[], origin: Origin, module?: string): HintsItem[] {
  const chunks = batchesOf(hints, { count: MAX_HINTS_PER_ITEM, bytes: MAX_ITEM_BYTES }, JSON.stringify);
  return chunks.map((chunk) => ({ version: 1, kind: "hints", cluster, hints: chunk, module, ...origin }));
}
