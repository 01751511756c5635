import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { DAY } from "../../../shared/fleet/model/time.ts";
import { acceptsToken } from "../../../shared/fleet/model/tokens.ts";
import { requireCluster, rotateToken } from "../../../shared/fleet/operate/clusters.ts";
import { MIB } from "../../../shared/formats/limits.ts";
import { readManifests } from "../../input/manifest-files.ts";
import { describeInput, readInput } from "../../input/read-input.ts";
import { printable } from "../../terminal/style.ts";
import { fleetCommand, openFleet, print } from "../context.ts";
import type { FleetContext } from "../open-stack.ts";
import { PARTS, type Part, type PartInputs, type PartName } from "./parts.ts";
import { type RbacRule, rulesFor } from "./rights.ts";
import { scopeOfModules } from "./scope.ts";

interface ConnectOptions {
  module?: string[];
  filename?: string[];
  helm?: boolean;
  create?: boolean;
  escalate?: boolean;
  user?: string;
  bodies?: boolean;
  skipUser?: string[];
  fluxNamespace?: string[];
  tokenFile?: string;
  newToken?: boolean;
  webhookCa?: string;
  serverFolder: string;
  only?: PartName;
  folder?: string;
}

export function addConnectCommand(parent: Command): void {
  fleetCommand(
    parent,
    "connect [cluster]",
    "print what a cluster needs: RBAC, audit settings, and webhooks for Flux and Argo CD",
    "connect --module keda --only rbac | kubectl apply -f -",
    "connect eu-1 --module keda cert-manager --folder eu-1",
  )
    .option("--module <names...>", "only for the kinds in these published modules (default: every kind)")
    .option("-f, --filename <paths...>", "only for the kinds in these manifests")
    .option("--helm", "may also list Secrets and ConfigMaps, where Helm records its releases")
    .option("--create", "may create other kinds than pods, which a pre-flight's dry run of a new object needs")
    .option("--escalate", "may also change the fields of roles and bindings, which amounts to cluster-admin")
    .option("--user <name>", "bind the role to this user (default: a new service account)")
    .option("--bodies", "log the bodies of writes too, except Secrets' and ConfigMaps'")
    .option("--skip-user <names...>", "send no audit events of these users, such as an applier that re-applies all day")
    .option("--flux-namespace <names...>", "where the Kustomizations and HelmReleases are (default: flux-system)")
    .option("--token-file <path>", "holds the cluster's webhook token; - for standard input")
    .addOption(new Option("--new-token", "issue one, although another is in use").conflicts("tokenFile"))
    .option("--webhook-ca <path>", "the authority of the webhook's certificate, if it is a private one")
    .option("--server-folder <path>", "where the API server will find the files", "/etc/kubernetes/fieldwarden")
    .addOption(new Option("--only <part>", "just this, with no heading").choices(Object.keys(PARTS)))
    .option("--folder <path>", "write the files there")
    .action(connectAction);
}

async function connectAction(name: string | undefined, options: ConnectOptions, command: Command): Promise<void> {
  const { only, folder } = options;
  const parts: Part[] = only
    ? [PARTS[only]]
    : Object.values<Part>(PARTS).filter(({ onRequest, needsCluster }) => !onRequest && (name || !needsCluster));
  if (!name && parts.some(({ needsCluster }) => needsCluster))
    throw new Error(`name the cluster: --only ${only} is for one cluster`);
  // What can fail does so before a token is replaced.
  const inputs = await inputsOf(name ?? "", options, command);
  if (folder) await mkdir(folder, { recursive: true });
  const files = await Promise.all(parts.map(async (part) => ({ ...part, content: await part.content(inputs) })));

  if (folder) {
    for (const { file, content } of files) await writeFile(join(folder, file), content, { mode: 0o600 });
    const lines = files.map(({ file, purpose }) => `Wrote ${printable(join(folder, file))}: ${purpose}.`);
    print(command, { written: files.map(({ file }) => join(folder, file)) }, () => lines.join("\n"));
  } else {
    const sections = files.map(({ file, purpose, content }) => (only ? content : `# ${file}: ${purpose}\n${content}`));
    const contents = Object.fromEntries(files.map(({ file, content }) => [file, content]));
    print(command, { files: contents }, () => sections.join("\n").trimEnd());
  }
  if (!name && !only) console.error("For the webhooks, register the cluster and run this with its name.");
}

async function inputsOf(cluster: string, options: ConnectOptions, command: Command): Promise<PartInputs> {
  // Most parts need no stack.
  let fleet: Promise<FleetContext> | undefined;
  let token: Promise<string> | undefined;
  const open = (): Promise<FleetContext> => (fleet ??= openFleet(command));
  return {
    cluster,
    rules: await rulesOf(options, open),
    user: options.user,
    withBodies: options.bodies ?? false,
    skippedUsers: options.skipUser ?? [],
    serverFolder: options.serverFolder,
    fluxNamespaces: options.fluxNamespace,
    authority: options.webhookCa ? await readInput(options.webhookCa, MIB) : undefined,
    webhookUrl: async () => (await open()).deployment.webhookUrl,
    token: () => (token ??= open().then((opened) => tokenOf(opened, cluster, options))),
  };
}

async function rulesOf(
  { module, filename, helm, create, escalate }: ConnectOptions,
  open: () => Promise<FleetContext>,
): Promise<RbacRule[]> {
  const published = module && (await scopeOfModules(await open(), module));
  const given =
    filename &&
    (await readManifests(filename, {
      keepSaved: true,
      onLeftOut: (text) => console.error(`warning: ${printable(text)}`),
    }));
  const objects = published || given ? [...(published?.objects ?? []), ...(given ?? [])] : undefined;
  return rulesFor({ objects, readsHelm: helm || published?.readsHelm, creates: create, escalates: escalate });
}

/** Only its hash is stored, so a token has to be given or issued. */
async function tokenOf(fleet: FleetContext, name: string, { tokenFile, newToken }: ConnectOptions): Promise<string> {
  const cluster = await requireCluster(fleet, name);
  if (tokenFile) {
    const token = (await readInput(tokenFile, MIB)).toString().trim();
    if (acceptsToken(cluster, token, fleet.now())) return token;
    throw new Error(`${describeInput(tokenFile)} does not hold a current webhook token of ${name}`);
  }
  if (cluster.lastEventAt && !newToken) {
    throw new Error(
      `${name} already sends audit events: pass its token with --token-file, or --new-token to replace it`,
    );
  }
  const token = await rotateToken(fleet, name, DAY);
  console.error(`Issued a new webhook token for ${name}. The one before it works for 24 more hours.`);
  return token;
}
