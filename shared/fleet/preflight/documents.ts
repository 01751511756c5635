// What a pre-flight stores, all of which expires. The question and the answers are in the bucket, since a manifest may
// hold Secrets and an answer may be large. The table has a small item for each cluster, which the command polls.

import * as z from "zod";
import { stringifyJson } from "../../basics/json.ts";
import type { PreflightResult } from "../../engine/preflight/result.ts";
import type { KubeObject } from "../../fields/object.ts";
import { chartSchema } from "../../render/request.ts";
import { BUCKET_PREFIXES, PARTITIONS, PREFLIGHT_DAYS } from "../model/deployment.ts";
import { keyPart } from "../model/names.ts";
import { releaseTraitsSchema } from "../model/notification.ts";
import { after, DAY } from "../model/time.ts";
import type { FleetWithBlobs } from "../ports.ts";
import { Collection } from "../store/collection.ts";
import { getPacked, putPacked } from "../store/packed.ts";

const questionSchema = z.object({
  version: z.literal(1),
  ...releaseTraitsSchema.shape,
  module: z.string(),
  objects: z.custom<KubeObject[]>(Array.isArray),
  /** Each cluster has it rendered, and adds the result to `objects`. */
  chart: chartSchema.optional(),
  serverSide: z.boolean().optional(),
  /** What the reader of the manifest had to leave out, each with its cause. */
  leftOut: z.array(z.string()),
  /** The values with which `objects` were rendered, as `flatValues` gives them. */
  values: z.record(z.string(), z.string()),
  /** A cluster's own values under these keys are said to make no difference. */
  ignoredValues: z.array(z.string()),
});
export type Question = Omit<z.output<typeof questionSchema>, "version">;

export interface Answer extends PreflightResult {
  /** Why the cluster could not be asked. */
  unreachable?: string | undefined;
}

const answerSchema = z.object({
  version: z.literal(1),
  answer: z.custom<Answer>((answer) => answer instanceof Object),
});

const receiptSchema = z.object({
  preflight: z.string(),
  cluster: z.string(),
  /** Names the answer in the bucket. Clusters that answer alike share one. */
  digest: z.string(),
  expiresAt: z.string(),
});
export type Receipt = z.output<typeof receiptSchema>;

export class PreflightDocuments {
  readonly #fleet: FleetWithBlobs;
  readonly #id: string;
  readonly #receipts: Collection<Pick<Receipt, "cluster">, Receipt>;

  constructor(fleet: FleetWithBlobs, id: string) {
    this.#fleet = fleet;
    this.#id = id;
    this.#receipts = new Collection(fleet.store.table, {
      schema: receiptSchema,
      key: ({ cluster }) => ({ partition: PARTITIONS.preflight + id, sort: cluster }),
      place: ({ expiresAt }) => ({ expiresAt }),
    });
  }

  putQuestion(question: Question): Promise<void> {
    return putPacked(this.#fleet.blobs, this.#keyOf("question"), { version: 1, ...question });
  }

  question(): Promise<Question> {
    return getPacked(this.#fleet.blobs, this.#keyOf("question"), questionSchema);
  }

  /** The receipt comes last, so whoever sees it can read the answer. */
  async putAnswer(cluster: string, answer: Answer): Promise<void> {
    const document = { version: 1, answer: withCluster(answer, "") } as const;
    const digest = keyPart(stringifyJson(document));
    await putPacked(this.#fleet.blobs, this.#keyOf(digest), document);
    const expiresAt = after(this.#fleet.now(), PREFLIGHT_DAYS * DAY);
    await this.#receipts.put({ preflight: this.#id, cluster, digest, expiresAt });
  }

  receipts(): Promise<Receipt[]> {
    return this.#receipts.all({ by: "partition", key: PARTITIONS.preflight + this.#id, prefix: "" });
  }

  /** Its findings name no cluster. */
  async answer(digest: string): Promise<Answer> {
    return (await getPacked(this.#fleet.blobs, this.#keyOf(digest), answerSchema)).answer;
  }

  #keyOf(name: string): string {
    return `${BUCKET_PREFIXES.preflight}${this.#id}/${name}.json.gz`;
  }
}

export function withCluster(answer: Answer, cluster: string): Answer {
  return { ...answer, findings: answer.findings.map((finding) => ({ ...finding, cluster })) };
}

/** `message` must not name the cluster, so that clusters with the same trouble are shown together. */
export function unknownAnswer(message: string): Answer {
  return { verdict: "unknown", releases: [], findings: [], sideEffects: [], unchecked: [{ message }] };
}
