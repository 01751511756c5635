import type * as z from "zod";
import { chunksOf } from "../../basics/chunks.ts";
import { MAX_HINTS_PER_ITEM, type workItemSchema } from "./work-schema.ts";

/** Half of what SQS takes, which leaves room for escapes and for the reason of a dead letter. */
export const MAX_ITEM_BYTES = 512 * 1024;

export type WorkItem = z.output<typeof workItemSchema>;
export type HintsItem = Extract<WorkItem, { kind: "hints" }>;
export type Hint = HintsItem["hints"][number];
export type Origin = Pick<WorkItem, "trace" | "trigger" | "queuedAt">;

export function checkItem({ cluster, module }: { cluster: string; module: string }, origin: Origin): WorkItem {
  return { version: 1, kind: "check", cluster, module, ...origin };
}

/** As few items as hold all of `hints`. */
export function hintItems(cluster: string, hints: Hint[], origin: Origin, module?: string): HintsItem[] {
  const chunks = chunksOf(hints, { count: MAX_HINTS_PER_ITEM, bytes: MAX_ITEM_BYTES }, JSON.stringify);
  return chunks.map((chunk) => ({ version: 1, kind: "hints", cluster, hints: chunk, module, ...origin }));
}
