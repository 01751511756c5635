import { type Command, InvalidArgumentError, Option } from "commander";
import pMap from "p-map";
import { distinct } from "../../../shared/basics/collections.ts";
import type { Labels } from "../../../shared/fleet/model/names.ts";
import { HOUR, MINUTE } from "../../../shared/fleet/model/time.ts";
import { requireCluster, selectClusters } from "../../../shared/fleet/operate/clusters.ts";
import { askClusters } from "../../../shared/fleet/preflight/ask.ts";
import { helmRelease } from "../../input/helm-release.ts";
import { startProgress } from "../../terminal/progress.ts";
import { printable } from "../../terminal/style.ts";
import { duration, labels } from "../arguments.ts";
import { fleetCommand, openFleet } from "../context.ts";
import type { FleetContext } from "../open-stack.ts";
import type { QuestionOptions } from "./question.ts";

const FORMATS = ["table", "json", "markdown", "junit", "html"] as const;
/** Well within the day for which answers are kept. */
const LONGEST_DEADLINE_HOURS = 12;

interface PreflightOptions extends QuestionOptions {
  accept?: string[];
  cluster?: string[];
  selector?: Labels;
  all?: boolean;
  deadline: number;
  output: (typeof FORMATS)[number];
}

export function addPreflightCommand(parent: Command): void {
  const command = fleetCommand(
    parent,
    "preflight <module>",
    "ask each cluster whether an upgrade will go through; nothing is published or repaired",
    "preflight shop -f shop-2.0.yaml -n shop --all",
    "preflight shop -f ./chart -n shop --values prod.yaml -l region=eu -o markdown",
  )
    .requiredOption("-f, --filename <paths...>", "the coming version: manifests, a kustomization or a chart")
    .option("-n, --namespace <name>", "the release's namespace, and that of objects that name none")
    .option("--helm-release <namespace/name>", "the Helm release, if it is not named as the module is", helmRelease)
    .option("--values <files...>", "laid over each release's own values; for manifests, those they were rendered with")
    .addOption(
      new Option("--reuse-values", "as Helm's: the running chart's defaults stay too").conflicts("resetValues"),
    )
    .option("--reset-values", "as Helm's: each release's own values are dropped")
    .option("--skip-schema-validation", "as Helm's")
    .option("--ignore-values <keys...>", "for manifests: a cluster's own values under these keys make no difference")
    .option("--accept <ids...>", "let these side effects lose data")
    .option("--server-side", "ask about helm upgrade --server-side=true")
    .option("--no-server-side", "ask about helm upgrade --server-side=false")
    .addOption(new Option("--cluster <names...>", "ask these clusters").conflicts(["selector", "all"]))
    .addOption(new Option("-l, --selector <labels>", "ask those with these labels").argParser(labels).conflicts("all"))
    .option("--all", "ask every cluster")
    .addOption(
      new Option("--deadline <duration>", "how long to wait; a cluster that is later is unknown")
        .argParser(deadline)
        .default(10 * MINUTE, "10m"),
    )
    .addHelpText(
      "after",
      "\nExit status: 0 if every cluster passes, 1 if any fails or would lose data, and otherwise 2.",
    )
    .action(preflightAction);
  command.options.find(({ long }) => long === "--output")?.choices(FORMATS);
}

async function preflightAction(module: string, options: PreflightOptions, command: Command): Promise<void> {
  if (!options.cluster && !options.selector && !options.all)
    throw new Error("choose the clusters with --cluster, --selector or --all");
  const fleet = await openFleet(command);
  const clusters = await chosenClusters(fleet, options);
  const question = await (await import("./question.ts")).readQuestion(fleet, module, options);

  const progress = startProgress("Waiting for clusters");
  const waiting = { deadlineSeconds: options.deadline, onProgress: progress.update };
  const { id, answers } = await askClusters(fleet, question, clusters, waiting).finally(progress.stop);

  const [{ outcomeOf, exitStatusOf, unknownIds }, { RENDERERS }] = await Promise.all([
    import("./outcome.ts"),
    import("./render.ts"),
  ]);
  const outcome = outcomeOf({ id, module, answers }, { ...options, namespace: question.namespace });
  console.log(await RENDERERS[options.output](outcome, fleet));
  for (const word of unknownIds(outcome, options.accept))
    console.error(printable(`warning: --accept ${word}: no side effect has that id`));
  process.exitCode = exitStatusOf(outcome);
}

async function chosenClusters(
  fleet: FleetContext,
  { cluster: names, selector = {} }: PreflightOptions,
): Promise<string[]> {
  const clusters = names
    ? await pMap(distinct(names), (name) => requireCluster(fleet, name), { concurrency: 8 })
    : await selectClusters(fleet, selector);
  return clusters.map(({ name }) => name);
}

function deadline(text: string): number {
  const seconds = duration(text);
  if (seconds > 0 && seconds <= LONGEST_DEADLINE_HOURS * HOUR) return seconds;
  throw new InvalidArgumentError(`Expected between 1s and ${LONGEST_DEADLINE_HOURS}h.`);
}
