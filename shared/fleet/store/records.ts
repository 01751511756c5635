// Stored documents that the pure parts have no need to know. Each schema is built on first use, to keep cold starts short.

import * as z from "zod";
import { journalStateSchema, proposalSchema } from "../../engine/journal-schema.ts";
import { changeSchema } from "../model/change.ts";
import { SOURCE_KINDS } from "../model/cluster.ts";
import { coveredSchema } from "../model/decision.ts";
import { objectRefSchema } from "../model/names.ts";
import { announcementSchema } from "../model/progress.ts";
import { hintSchema, TRIGGERS } from "../model/work-schema.ts";
import { deployedReleaseSchema, fieldChangeSchema, findingSchema } from "./finding-schema.ts";

const placed = { cluster: z.string(), module: z.string() };
const texts = z.record(z.string(), z.string());

/** A published version of a module. Its manifest and traits never change. */
export const releaseSchema = z.lazy(() =>
  z.object({
    module: z.string(),
    version: z.string(),
    applier: z.string().optional(),
    helmRelease: z.object({ namespace: z.string(), name: z.string() }).optional(),
    namespace: z.string().optional(),
    /** Of the parsed objects, so spelling and packaging do not count. It also names the stored manifest. */
    digest: z.string(),
    objects: z.int(),
    /** Hashes of the references that have been seen to give this manifest, and so need not be fetched again. */
    sources: z.array(z.string()),
    publishedAt: z.string(),
  }),
);
export type Release = z.output<typeof releaseSchema>;

/** An announcement for every cluster that a selector matches. `cursor` is how far the scheduler has delivered it. */
export const broadcastSchema = z.lazy(() =>
  z.object({ id: z.string(), announcement: announcementSchema, selector: texts, cursor: z.string().optional() }),
);
export type Broadcast = z.output<typeof broadcastSchema>;

export const sourceBindingSchema = z.lazy(() =>
  z.object({ kind: z.enum(SOURCE_KINDS), value: z.string(), cluster: z.string() }),
);
export type SourceBinding = z.output<typeof sourceBindingSchema>;

/** The releases that a cluster's deployers show. */
export const inventorySchema = z.lazy(() =>
  z.object({ cluster: z.string(), releases: z.array(deployedReleaseSchema) }),
);
export type Inventory = z.output<typeof inventorySchema>;

export const objectFindingsSchema = z.lazy(() =>
  z.object({
    ...placed,
    object: objectRefSchema,
    open: z.array(findingSchema),
    /** The last repairs, but for those that were undone. */
    repaired: z.array(findingSchema),
    /** When each of them was made, by journal entry. */
    repairedAt: texts.optional(),
    openedAt: z.string(),
    updatedAt: z.string(),
  }),
);
export type ObjectFindings = z.output<typeof objectFindingsSchema>;

/** A journal entry without its images, which are in the bucket. */
export const journalRecordSchema = z.lazy(() =>
  z.object({
    ...placed,
    id: z.string(),
    at: z.string(),
    trace: z.string(),
    /** What started the work. */
    trigger: z.enum(TRIGGERS).optional(),
    state: journalStateSchema,
    proposal: z.object(proposalSchema.shape),
    /** As its findings showed them, so with no Secret value. */
    changes: z.array(fieldChangeSchema).optional(),
    rollouts: z.array(z.string()),
    /** Those of the first release stand for an object's whole repair, and have no `fields`. */
    causes: z.array(changeSchema.unwrap().partial({ fields: true })).optional(),
    /** The name that its cluster had then, if that was another. */
    writtenAs: z.string().optional(),
    /** The soak that judges it. */
    soak: z.string().optional(),
    /** Why the last undo did not happen. */
    refusal: z.string().optional(),
    expiresAt: z.string(),
  }),
);
export type JournalRecord = z.output<typeof journalRecordSchema>;

/** When one repair of one object was made, by journal entry. */
export const repeatsSchema = z.lazy(() =>
  z.object({ cluster: z.string(), fingerprint: z.string(), times: texts, expiresAt: z.string() }),
);
export type Repeats = z.output<typeof repeatsSchema>;

/** `PassResult.verified`, which holds for as long as manifests and policy are the same. */
export const verifiedSchema = z.lazy(() => z.object({ ...placed, basis: z.string(), objects: texts }));
export type Verified = z.output<typeof verifiedSchema>;

export const writeHistorySchema = z.lazy(() =>
  z.object({ ...hintSchema.shape, cluster: z.string(), expiresAt: z.string() }),
);
export type WriteHistory = z.output<typeof writeHistorySchema>;

/** The one name of the cluster whose kube-system has this UID. */
export const identitySchema = z.lazy(() =>
  z.object({ uid: z.string(), name: z.string(), at: z.string(), freedAt: z.string().optional() }),
);
export type Identity = z.output<typeof identitySchema>;

/** The last few changes of one field that were given a first cluster. */
export const trialsSchema = z.lazy(() =>
  z.object({
    field: z.string(),
    holders: z.array(z.object({ change: z.string(), cluster: z.string(), at: z.string() })),
  }),
);
export type Trials = z.output<typeof trialsSchema>;

/** Says that the first release's items have been carried over. `causes` has the changes of each of its causes. */
export const upgradeSchema = z.lazy(() => z.object({ causes: z.record(z.string(), z.array(coveredSchema)) }));
export type Upgrade = z.output<typeof upgradeSchema>;
