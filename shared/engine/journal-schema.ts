// The stored form of a journal entry, in a file and in the fleet's archive alike. Only readers import it, as it loads zod.
import * as z from "zod";
import { dig, isJsonObject } from "../basics/json.ts";
import type { KubeObject } from "../fields/object.ts";
import { RULES } from "../ownership/finding.ts";
import type { JournalEntry, JournalState } from "./ports.ts";

/** Checked but not copied, so that an undo restores the very values that were stored. */
export const kubeObjectSchema = z.custom<KubeObject>(
  (value) =>
    isJsonObject(value) &&
    [value.apiVersion, value.kind, dig(value, "metadata", "name")].every((each) => typeof each === "string"),
  { error: "expected a Kubernetes object" },
);

export const objectRefSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
});

export const proposalSchema = z.looseObject({
  cluster: z.string(),
  object: objectRefSchema,
  uid: z.string(),
  rules: z.array(z.enum(RULES)),
  paths: z.array(z.string()),
  restartsPods: z.boolean(),
  irreversible: z.boolean(),
  fingerprint: z.string(),
});

export const journalEntrySchema = z.looseObject({
  version: z.literal(1),
  id: z.string(),
  run: z.string(),
  at: z.string(),
  proposal: proposalSchema,
  images: z.object({ before: kubeObjectSchema, after: kubeObjectSchema }),
  oldRisks: z.array(z.string()).optional(),
}) satisfies z.ZodType<JournalEntry>;

export const journalStateSchema = z.enum([
  "pending",
  "written",
  "abandoned",
  "undoing",
  "undone",
]) satisfies z.ZodType<JournalState>;
