// The asking side of a pre-flight: one work item for each cluster, then a wait for the answers.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { chunksOf } from "../../basics/chunks.ts";
import { remember } from "../../basics/collections.ts";
import { after } from "../model/time.ts";
import type { WorkItem } from "../model/work.ts";
import type { FleetWithBlobs } from "../ports.ts";
import { type Answer, PreflightDocuments, type Question, unknownAnswer, withCluster } from "./documents.ts";

const CALLS_AT_ONCE = 8;
const FIRST_POLL_MS = 200;
const LONGEST_POLL_MS = 5000;
const TOO_LATE =
  "The cluster did not answer before the deadline. Pass a longer --deadline, or see fieldwarden fleet doctor.";

export interface ClusterAnswer extends Answer {
  name: string;
}

export interface Waiting {
  deadlineSeconds: number;
  onProgress(answered: number, total: number): void;
}

/** Resolves to an answer for each cluster, in their order. `id` is also the trace of the work in the logs. */
export async function askClusters(
  fleet: FleetWithBlobs,
  question: Question,
  clusters: string[],
  waiting: Waiting,
): Promise<{ id: string; answers: ClusterAnswer[] }> {
  const id = randomUUID();
  const documents = new PreflightDocuments(fleet, id);
  await documents.putQuestion(question);

  const queuedAt = fleet.now();
  const deadline = after(queuedAt, waiting.deadlineSeconds);
  const items = clusters.map(
    (cluster): WorkItem => ({
      version: 1,
      kind: "preflight",
      cluster,
      id,
      deadline,
      trace: id,
      trigger: "operator",
      queuedAt,
    }),
  );
  const batches = chunksOf(items, { count: 10, bytes: Number.POSITIVE_INFINITY }, () => "");
  await pMap(batches, (batch) => fleet.work.send(batch), { concurrency: CALLS_AT_ONCE });

  const digests = new Map<string, string>();
  for (
    let pauseMs = FIRST_POLL_MS;
    digests.size < clusters.length;
    pauseMs = Math.min(1.5 * pauseMs, LONGEST_POLL_MS)
  ) {
    const leftMs = Date.parse(deadline) - Date.parse(fleet.now());
    await sleep(Math.max(0, Math.min(pauseMs, leftMs)));
    for (const { cluster, digest } of await documents.receipts()) digests.set(cluster, digest);
    waiting.onProgress(digests.size, clusters.length);
    if (leftMs <= pauseMs) break;
  }

  const read = new Map<string, Promise<Answer>>();
  const answerOf = async (name: string): Promise<ClusterAnswer> => {
    const digest = digests.get(name);
    const answer = digest ? await remember(read, digest, () => documents.answer(digest)) : unknownAnswer(TOO_LATE);
    return { name, ...withCluster(answer, name) };
  };
  return { id, answers: await pMap(clusters, answerOf, { concurrency: CALLS_AT_ONCE }) };
}
