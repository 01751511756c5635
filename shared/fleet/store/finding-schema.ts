// The stored form of the engine's findings and releases.

import * as z from "zod";
import type { DeployedRelease } from "../../appliers/release.ts";
import {
  type Evidence,
  type Finding,
  OUTCOMES,
  type OwnerClass,
  REASONS,
  RISKS,
  RULES,
} from "../../ownership/finding.ts";
import { type Change, changeSchema } from "../model/change.ts";

/** For a closed list of words that exists only as a type. */
function word<Word extends string>(): z.ZodType<Word> {
  return z.custom<Word>((value) => typeof value === "string");
}

const text = z.string().exactOptional();
const release = { deployer: z.string(), namespace: text, name: z.string(), revision: text };

export const deployedReleaseSchema: z.ZodType<DeployedRelease> = z.lazy(() =>
  z.object({
    ...release,
    version: text,
    upgrade: z.object({ state: z.enum(["pending", "failed"]), version: text }).exactOptional(),
  }),
);

export const fieldChangeSchema = z.lazy(() =>
  z.object({
    path: z.string(),
    before: text,
    after: text,
    owners: z.array(z.object({ manager: z.string(), class: word<OwnerClass>() })),
  }),
);

export interface StoredFinding extends Finding {
  /** Missing in the first release's, which stand for several fields. */
  change?: Change;
  /** The first release's id, if that did not follow from the paths. */
  cause?: string;
}

export const findingSchema: z.ZodType<StoredFinding> = z.lazy(() =>
  z
    .object({
      change: changeSchema.exactOptional(),
      cause: text,
      id: text,
      release: z.object(release).exactOptional(),
      cluster: z.string(),
      object: z.object({ apiVersion: z.string(), kind: z.string(), namespace: text, name: z.string() }),
      rule: z.enum(RULES),
      outcome: z.enum(OUTCOMES),
      paths: z.array(z.string()),
      managers: z.array(z.string()),
      restartsPods: z.boolean(),
      message: z.string(),
      evidence: word<Evidence>().exactOptional(),
      changes: z.array(fieldChangeSchema).exactOptional(),
      reason: z.enum(REASONS).exactOptional(),
      risks: z.array(z.object({ code: z.enum(RISKS), message: z.string() })).exactOptional(),
      unchecked: z.array(z.string()).exactOptional(),
      editors: z.array(z.object({ manager: z.string(), time: text, user: text })).exactOptional(),
      exception: text,
      fatal: z.boolean().exactOptional(),
      deployerAdvice: text,
      wayOut: z
        .object({
          purpose: z.string(),
          commands: z.array(z.array(z.string())),
          isPipeline: z.boolean().exactOptional(),
        })
        .exactOptional(),
      irreversible: z.boolean().exactOptional(),
      heldBack: text,
      journalEntry: text,
      // Version 0.1 did not know the deployer, and stored advice for each.
      advice: z.record(z.string(), z.string()).exactOptional(),
    })
    .transform(({ advice, ...finding }) =>
      advice ? { deployerAdvice: Object.values(advice).join("---\n"), ...finding } : finding,
    ),
);
