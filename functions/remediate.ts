import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import { openKubeconfigStore } from "../shared/aws/kubeconfig-store.ts";
import { SqsQueue } from "../shared/aws/sqs-queue.ts";
import { DEFAULT_JOURNAL_DAYS } from "../shared/fleet/model/deployment.ts";
import { workItemSchema } from "../shared/fleet/model/work-schema.ts";
import type { Worker } from "../shared/fleet/remediate/context.ts";
import { remediate } from "../shared/fleet/remediate/remediate.ts";
import { validated } from "../shared/formats/input-error.ts";
import { parseUntrustedJson } from "../shared/formats/json-text.ts";
import { clusterLinks } from "./support/cluster-links.ts";
import { consume } from "./support/consume.ts";
import { beforeTimeout, instrumented, logAs, once, optionalVariable, variable, workItems } from "./support/runtime.ts";
import { fleetWithBucket } from "./support/with-bucket.ts";

const SOURCE = "the work item";

const deadLetters = once(() => new SqsQueue(variable("workDeadLettersUrl")));

/** Pre-flights of charts are rare, so the Lambda client loads on first use. */
const renderer = once(async () =>
  (await import("../shared/aws/lambda-renderer.ts")).lambdaRenderer(variable("renderFunction")),
);
const renderChart: Worker["renderChart"] = optionalVariable("renderFunction")
  ? async (request) => (await renderer())(request)
  : undefined;

const worker = once(async (): Promise<Worker> => {
  const fleet = fleetWithBucket();
  const kubeconfigs = await openKubeconfigStore(variable("kubeconfigStore"), fleet.store.table);
  const journalDays = Number(optionalVariable("journalDays") ?? DEFAULT_JOURNAL_DAYS);
  return { ...fleet, links: clusterLinks(kubeconfigs), journalDays, renderChart };
});

export const handler = instrumented<SQSEvent, SQSBatchResponse>((event, context) => {
  const wrapUp = beforeTimeout(context, 0.3, 90);
  return consume(event, {
    source: workItems(),
    deadLetters: deadLetters(),
    async handle({ body }) {
      const item = validated(workItemSchema, parseUntrustedJson(body, SOURCE), SOURCE);
      logAs({ trace: item.trace, trigger: item.trigger, cluster: item.cluster });
      await remediate(await worker(), item, wrapUp);
    },
  });
});
