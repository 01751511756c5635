// `argocd app sync`. Argo CD renders, through the user's own login, so charts, plugins and hubs all work.

import { automationOf, qualifiedName, seenByLogin, trackedName } from "../../../shared/appliers/argocd/application.ts";
import { argoCd } from "../../../shared/appliers/argocd/argocd.ts";
import type { UpgradeOptions } from "../../../shared/appliers/upgrade-options.ts";
import { distinct } from "../../../shared/basics/collections.ts";
import { dig, type Json, listAt, textAt } from "../../../shared/basics/json.ts";
import type { KubeObject } from "../../../shared/fields/object.ts";
import type { Cluster } from "../clusters.ts";
import { type LiveObjects, liveObjectsOf } from "../live-objects.ts";
import type { CommandLine, FlagTable } from "../programs/flags.ts";
import type { Program, Upgrade } from "../programs/program.ts";
import { ArgoCdLogin, ArgoCdRefusal, isKeptElsewhere, revisionFlags } from "./login.ts";

const FLAGS: FlagTable = {
  login: [
    ...["server=", "auth-token=*", "argocd-context=", "config=", "header,H=*", "insecure", "plaintext", "server-crt="],
    ...[
      "client-crt=",
      "client-crt-key=",
      "grpc-web",
      "grpc-web-root-path=",
      "http-retry-max=",
      "core",
      "kube-context=",
    ],
    ...["port-forward", "port-forward-namespace=", "controller-name=", "redis-compress=", "redis-haproxy-name="],
    ...["redis-name=", "repo-server-name=", "server-name="],
  ],
  choice: ["selector,l=", "project=", "app-namespace,N="],
  rendering: ["revision=", "revisions=", "source-positions=", "source-names=", "local=", "local-repo-root="],
  modelled: ["prune", "force", "replace", "server-side", "apply-out-of-sync-only", "strategy=", "dry-run"],
  noEffect: [
    ...["async", "timeout=", "output,o=", "info=", "assumeYes", "preview-changes", "prompts-enabled"],
    ...[
      "retry-limit=",
      "retry-refresh",
      "retry-backoff-duration=",
      "retry-backoff-factor=",
      "retry-backoff-max-duration=",
    ],
    ...["ignore-normalizer-jq-execution-timeout=", "server-side-diff-concurrency=", "server-side-diff-max-batch-kb="],
    ...["logformat=", "loglevel="],
  ],
  notModelled: ["resource=", "label=", "help,h"],
};

const FLAGS_FOR_OPTIONS = {
  replace: "Replace=true",
  "server-side": "ServerSideApply=true",
  "apply-out-of-sync-only": "ApplyOutOfSyncOnly=true",
};

export const argocd: Program = {
  flags: FLAGS,
  async steps(command) {
    const [noun, verb, ...named] = command.operands;
    if (noun !== "app" || verb !== "sync") throw new Error("of Argo CD's commands, fieldwarden reads argocd app sync");
    const login = new ArgoCdLogin(command.program, command.wordsOf("login"));
    const isChosen = command.value("selector") ?? command.value("project");
    const chosen = isChosen ? await login.applications(command.wordsOf("choice")) : [];
    const home = command.value("app-namespace");
    const names = [
      ...named.map((name) => (home && !name.includes("/") ? `${home}/${name}` : name)),
      ...chosen.map(qualifiedName),
    ];
    if (names.length === 0) throw new Error("the command names no Application");
    return names.map((name) => ({
      destination: {},
      upgrades: async ({ context }, cluster, api) => {
        try {
          return [
            await upgradeOf({ command, login, cluster, isNamed: context !== undefined }, name, liveObjectsOf(api)),
          ];
        } catch (error) {
          if (!(error instanceof ArgoCdRefusal)) throw error;
          const hint = error.message === "permission denied" ? ". It says so too if there is no such Application" : "";
          return [
            {
              options: { deployer: argoCd.deployer, release: { deployer: argoCd.deployer, name } },
              refused: `Argo CD stops with: ${error.message}${hint}`,
            },
          ];
        }
      },
    }));
  },
};

interface Sync {
  command: CommandLine;
  login: ArgoCdLogin;
  cluster: Cluster;
  /** The user has chosen the cluster, and not left it to the kubeconfig. */
  isNamed: boolean;
}

async function upgradeOf(
  { command, login, cluster, isNamed }: Sync,
  name: string,
  live: LiveObjects,
): Promise<Upgrade> {
  const application = await login.application(name);
  const options = optionsOf(command, application);
  if (dig(application, "spec", "sourceHydrator"))
    throw new Error(`${name} has spec.sourceHydrator, which is not modelled`);
  const refused = whyRefused(command, application);
  if (refused) return { options, refused };
  const [isHere, rendered, project] = await Promise.all([
    login.deploysTo(application, live),
    login.manifests(application, renderingFlags(command, application)),
    login.projectOf(application),
  ]);
  if (!(isHere ?? isNamed)) {
    const destination = ["name", "server"].map((key) => textAt(application, "spec", "destination", key)).find(Boolean);
    const doubt = isHere === false ? "which is not" : "and has no object yet that would show whether that is";
    throw new Error(
      `${name} deploys to ${destination}, ${doubt} the cluster of context ${cluster.name}. Name its context with --context, before --`,
    );
  }
  return {
    ...rendered,
    options,
    sources: [seenByLogin(application, await isKeptElsewhere(application, live)), ...(project ? [project] : [])],
    defaultNamespace: textAt(application, "spec", "destination", "namespace") ?? cluster.namespace,
    notes: aboutBranches(command, application),
  };
}

function optionsOf(command: CommandLine, application: KubeObject): UpgradeOptions {
  const syncOptions = Object.entries(FLAGS_FOR_OPTIONS).flatMap(([flag, option]) =>
    command.isOn(flag) ? [option] : [],
  );
  return {
    deployer: argoCd.deployer,
    release: { deployer: argoCd.deployer, name: trackedName(application) },
    prunes: command.isOn("prune") ? {} : undefined,
    recreates: command.isOn("force"),
    skipsHooks: command.value("strategy") === "apply",
    syncOptions: syncOptions.length > 0 ? syncOptions : undefined,
  };
}

const targetOf = (source: Json | undefined): string => textAt(source, "targetRevision") || "HEAD";

/** Each of the Application's sources, with the revision that the command names for it. */
function revisionsOf(
  command: CommandLine,
  application: KubeObject,
): { source: Json | undefined; revision: string | undefined }[] {
  const sources = listAt(application, "spec", "sources");
  if (sources.length === 0)
    return [{ source: dig(application, "spec", "source"), revision: command.value("revision") }];
  const positions = command.all("source-positions").flatMap((each) => each.split(",").map(Number));
  return sources.map((source, index) => {
    const given = Math.max(
      positions.indexOf(index + 1),
      command.all("source-names").indexOf(textAt(source, "name") ?? ""),
    );
    return { source, revision: command.all("revisions")[given] };
  });
}

function whyRefused(command: CommandLine, application: KubeObject): string | undefined {
  const name = qualifiedName(application);
  const error = listAt(application, "status", "conditions").find((each) => dig(each, "type") === "InvalidSpecError");
  if (error) return `Argo CD finds the Application invalid: ${textAt(error, "message")}`;
  if (application.metadata.deletionTimestamp) return "The Application is being deleted, so Argo CD does not sync it.";
  if (application.operation)
    return `Another sync is in progress. Wait for it, with \`argocd app wait ${name} --operation\`.`;
  if (!/^(apply|hook|)$/.test(command.value("strategy") ?? "")) return "argocd takes only apply or hook as --strategy.";
  if (listAt(application, "spec", "sources").length > 0 && (command.value("revision") ?? command.value("local")))
    return "The Application has several sources, so argocd takes --revisions with --source-positions, and neither --revision nor --local.";
  const moved = revisionsOf(command, application).find(
    ({ source, revision }) => revision && revision !== targetOf(source),
  );
  if (!automationOf(application) || command.isOn("dry-run") || !(moved || command.value("local"))) return undefined;
  const what = moved ? `it follows ${targetOf(moved.source)}, and not ${moved.revision}` : "it takes no --local";
  return `Argo CD refuses this sync, since auto-sync is on: ${what}. To try it all the same, add --dry-run.`;
}

/** Without a revision, `argocd app manifests` prints those of the last comparison, and no hooks. */
function renderingFlags(command: CommandLine, application: KubeObject): string[] {
  const given = command.wordsOf("rendering");
  if (["revision", "revisions", "local"].some((flag) => command.value(flag))) return given;
  return revisionFlags(
    application,
    revisionsOf(command, application).map(({ source }) => targetOf(source)),
  );
}

function aboutBranches(command: CommandLine, application: KubeObject): string[] {
  const moving = revisionsOf(command, application)
    .filter(({ source }) => !dig(source, "chart") && !command.value("local"))
    .map(({ source, revision }) => revision ?? targetOf(source))
    .filter((revision) => !/^[0-9a-f]{40,}$/.test(revision));
  return distinct(moving).map(
    (revision) =>
      `Argo CD remembers for some minutes which commit ${revision} is, and a sync looks again. To try a commit that was just pushed, name it with --revision.`,
  );
}
