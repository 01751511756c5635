import { type Command, Option } from "commander";
import pMap from "p-map";
import { chunksOf } from "../../shared/basics/chunks.ts";
import { counted } from "../../shared/basics/words.ts";
import { type Labels, moduleName, versionName } from "../../shared/fleet/model/names.ts";
import {
  MAX_NAMED_CLUSTERS,
  type Notification,
  notificationSchema,
  type ReleaseTraits,
  releaseTraitsSchema,
} from "../../shared/fleet/model/notification.ts";
import type { Phase } from "../../shared/fleet/model/progress.ts";
import { PHASES } from "../../shared/fleet/model/progress.ts";
import { moduleRolloutId } from "../../shared/fleet/model/rollout.ts";
import { requireCluster, selectClusters } from "../../shared/fleet/operate/clusters.ts";
import { publish, requireRelease } from "../../shared/fleet/store/releases.ts";
import { validated } from "../../shared/formats/input-error.ts";
import { helmRelease } from "../input/helm-release.ts";
import { printable } from "../terminal/style.ts";
import { labels, time } from "./arguments.ts";
import { fleetCommand, openFleet, print } from "./context.ts";
import type { FleetContext } from "./open-stack.ts";

interface PublishOptions extends ReleaseTraits {
  filename?: string[];
  url?: string;
  digest?: string;
}

interface NotifyOptions {
  phase: Phase;
  cluster?: string[];
  selector?: Labels;
  all?: boolean;
  from?: string;
  at?: string;
}

export function addModuleCommands(parent: Command): void {
  fleetCommand(
    parent,
    "publish <module> <version>",
    "store a module version's manifest, for good",
    "publish keda 2.20.0 -f keda.yaml --applier kustomize-controller",
    "publish keda 2.20.0 --url oci://registry.example.com/keda@sha256:…",
  )
    .option("-f, --filename <paths...>", "files or folders, or - for standard input")
    .addOption(
      new Option("--url <reference>", "an s3://, https:// or oci:// reference for the stack to fetch").conflicts(
        "filename",
      ),
    )
    .addOption(new Option("--digest <sha256:…>", "what the fetched bytes must hash to").conflicts("filename"))
    .option("--applier <manager>", "the field manager that applies it (default: as in the policy)")
    .option("--helm-release <namespace/name>", "the Helm release that is to own its objects", helmRelease)
    .option("-n, --namespace <name>", 'for objects that name none (default: "default")')
    .action(publishAction);

  fleetCommand(
    parent,
    "notify <module> <version>",
    "say how far a module version is on some clusters",
    "notify keda 2.20.0 --phase applied --cluster eu-1 eu-2",
    "notify keda 2.21.0 --phase planned --all",
  )
    .addOption(new Option("--phase <phase>", "how far the applier is").choices(PHASES).makeOptionMandatory())
    .addOption(new Option("--cluster <names...>", "these clusters").conflicts(["selector", "all"]))
    .addOption(
      new Option("-l, --selector <labels>", "the clusters with these labels").argParser(labels).conflicts("all"),
    )
    .option("--all", "every cluster")
    .option("--from <version>", "the version that they ran before")
    .option("--at <time>", "when the phase began (default: now)", time)
    .action(notifyAction);

  fleetCommand(
    parent,
    "withdraw <module> <version>",
    "take back a version that is planned or failing",
    "withdraw keda 2.21.0",
  )
    .addOption(new Option("--cluster <names...>", "only on these clusters").conflicts("selector"))
    .option("-l, --selector <labels>", "only on the clusters with these labels", labels)
    .action((module: string, version: string, where: Pick<NotifyOptions, "cluster" | "selector">, command: Command) =>
      notifyAction(module, version, { ...where, all: !where.cluster && !where.selector, phase: "withdrawn" }, command),
    );
}

async function publishAction(
  module: string,
  version: string,
  options: PublishOptions,
  command: Command,
): Promise<void> {
  const { filename, url, digest, applier, helmRelease, namespace } = options;
  const traits = validated(releaseTraitsSchema, { applier, helmRelease, namespace }, "the options");
  validated(moduleName, module, JSON.stringify(module));
  validated(versionName, version, JSON.stringify(version));
  if (url) {
    await send(await openFleet(command), [
      { version: 1, module, moduleVersion: version, manifest: url, digest, ...traits },
    ]);
    const outcome = 'The stack will fetch it. If it cannot, "fieldwarden fleet dead-letters list" says why.';
    return print(command, { queued: { module, version } }, () => outcome);
  }
  if (!filename) throw new Error("pass the manifest with --filename or --url");
  const { readManifests } = await import("../input/manifest-files.ts");
  const objects = await readManifests(filename, {
    chart: { release: helmRelease, namespace },
    onLeftOut: (text) => console.error(`warning: ${printable(text)}`),
  });
  const release = await publish(await openFleet(command), { module, version, ...traits }, objects);
  print(command, { release }, () => `Published ${module} ${version}: ${counted(release.objects, "object")}.`);
}

async function notifyAction(module: string, version: string, options: NotifyOptions, command: Command): Promise<void> {
  const { phase, cluster: names, from } = options;
  const selector = options.all ? {} : options.selector;
  if (!names && !selector) throw new Error("name the clusters with --cluster, --selector or --all");
  const fleet = await openFleet(command);
  // The stack checks these too, but could only answer with a dead letter.
  if (phase !== "removed") await requireRelease(fleet, { module, version });
  await pMap(names ?? [], (name) => requireCluster(fleet, name), { concurrency: 8 });
  if (options.selector) await selectClusters(fleet, options.selector);

  const common = { version: 1, module, moduleVersion: version, phase, from, at: options.at ?? fleet.now() } as const;
  const lists = chunksOf(names ?? [], { count: MAX_NAMED_CLUSTERS, bytes: Number.POSITIVE_INFINITY }, String);
  await send(fleet, selector ? [{ ...common, selector }] : lists.map((clusters) => ({ ...common, clusters })));
  const rollout = phase === "removed" || phase === "withdrawn" ? undefined : moduleRolloutId(module, version, phase);
  print(command, { notified: { ...common, clusters: names, selector }, rollout }, () =>
    rollout ? `Sent. Follow it with "fieldwarden fleet rollout show ${rollout}".` : "Sent.",
  );
}

function send({ queues }: FleetContext, notifications: Notification[]): Promise<void> {
  const checked = notifications.map((each) => validated(notificationSchema, each, "the notification"));
  return queues.notifications.source.send(checked.map((each) => ({ body: JSON.stringify(each) })));
}
