import { UnreadableRecordError } from "../../appliers/releases.ts";
import { shorten } from "../../basics/words.ts";
import type { DryRunApi } from "../../cluster/dry-run-api.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { InputError } from "../../formats/input-error.ts";
import { RendererError } from "../../render/request.ts";
import type { WorkItem } from "../model/work.ts";
import { withConnection } from "../remediate/connect.ts";
import type { ConnectedContext, WorkContext } from "../remediate/context.ts";
import { type Answer, PreflightDocuments, unknownAnswer } from "./documents.ts";
import { tryUpgrade } from "./try-upgrade.ts";

const UNREACHABLE = 'The cluster cannot be reached. "fieldwarden fleet status CLUSTER" says why.';
const TOO_SLOW = "The cluster could not try every object in one visit. Raise load.requestsPerSecond in the policy.";

export async function answerPreflight(
  context: WorkContext,
  { id, deadline }: Extract<WorkItem, { kind: "preflight" }>,
): Promise<void> {
  if (context.now() > deadline) return context.log("info", "work dropped: nobody waits for the pre-flight any more");
  const documents = new PreflightDocuments(context, id);
  const question = await documents.question();

  // Someone is waiting, so a cluster in backoff is tried now.
  const { unreachable } = context.cluster;
  const cluster = { ...context.cluster, unreachable: unreachable && { ...unreachable, retryAt: context.now() } };
  const { result, requeue } = await withConnection({ ...context, cluster }, async (connected) => {
    const { api } = await context.links.open(cluster, context.settings.policy.load);
    const dryRuns = untilWrapUp(connected);
    return tryUpgrade({ context: connected, api, dryRuns, question }).catch((error: unknown) =>
      answerTo(error, context),
    );
  });

  const answer = result ?? { ...unknownAnswer(UNREACHABLE), unreachable: requeue?.reason };
  await documents.putAnswer(cluster.name, answer);
  context.log("info", "pre-flight answered", { module: question.module, verdict: answer.verdict });
}

/** A function that times out gives no answer, and holds up the cluster's other work. */
function untilWrapUp({ dryRuns, wrapUp }: ConnectedContext): DryRunApi {
  return {
    ...dryRuns,
    async dryRun(address, request) {
      wrapUp.throwIfAborted();
      return dryRuns.dryRun(address, request);
    },
  };
}

/** These are answers, and no failure of a repair or of the cluster. */
function answerTo(error: unknown, { wrapUp }: WorkContext): Answer {
  if (wrapUp.aborted && error === wrapUp.reason) return unknownAnswer(TOO_SLOW);
  if (error instanceof RendererError || error instanceof InputError)
    return unknownAnswer(shorten(`The chart could not be rendered: ${error.message}.`));
  if (error instanceof UnreadableRecordError) return unknownAnswer(`${error.message}.`);
  if (error instanceof ApiError)
    return unknownAnswer(shorten(`The API server answered ${error.status}: ${error.message}`));
  throw error;
}
