// `helm upgrade`. The user's own Helm renders, in a dry run of that very upgrade, so we never merge a value.
import { helm as profile } from "../../../shared/appliers/helm/helm.ts";
import type { ReleaseName } from "../../../shared/appliers/release.ts";
import type { UpgradeOptions } from "../../../shared/appliers/upgrade-options.ts";
import { textsIn } from "../../../shared/basics/json.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import { ToolError } from "../../input/run-tool.ts";
import type { Cluster } from "../clusters.ts";
import { masker, wordsToHide } from "../secrets.ts";
import { type CommandLine, isTrue } from "./flags.ts";
import { HELM_FLAGS } from "./helm-flags.ts";
import { HelmRun, type Rendered } from "./helm-run.ts";
import type { Destination, Program, Step, Upgrade } from "./program.ts";

const STUCK = /another operation .* is in progress|has no deployed releases|current release manifest/;
/** The account that asks need not be the one that deploys, so these say nothing about the upgrade. */
const NO_ANSWER = /cluster unreachable|is forbidden: User|Unauthorized|for "--dry-run" flag/i;

export const helm: Program = { flags: HELM_FLAGS, steps: async (command) => [helmStep(command)] };

/** `folder` is where the command runs. */
export function helmStep(command: CommandLine, folder?: string): Step {
  const [verb, name, chart, surplus] = command.operands;
  if (verb !== "upgrade")
    throw new Error("of Helm's commands, fieldwarden reads helm upgrade, with --install if need be");
  if (!name || !chart || surplus)
    throw new Error("helm upgrade takes two words besides its flags: a release and a chart");
  if (command.isOn("hide-secret") && !command.value("dry-run"))
    throw new Error("Helm takes --hide-secret only with --dry-run");
  const { HELM_DRIVER = "" } = process.env;
  if (!/^(secrets?|configmaps?|)$/.test(HELM_DRIVER))
    throw new Error(`with HELM_DRIVER=${HELM_DRIVER}, the release's record is not in the cluster`);
  const run = new HelmRun(command, folder);
  return {
    destination: destinationOf(command),
    begin: (destination) => void run.dryRun(destination).catch(() => {}),
    upgrades: async (destination, cluster, api) => [await upgradeOf(command, run, destination, cluster, api)],
  };
}

function destinationOf(command: CommandLine): Destination {
  const setting = (flag: string, variable: string): string | undefined =>
    command.value(flag) ?? (process.env[variable] || undefined);
  const groups = command.all("kube-as-group");
  return {
    kubeconfig: command.value("kubeconfig"),
    context: setting("kube-context", "HELM_KUBECONTEXT"),
    namespace: setting("namespace", "HELM_NAMESPACE"),
    login: {
      as: setting("kube-as-user", "HELM_KUBEASUSER"),
      groups: groups.length > 0 ? groups : process.env.HELM_KUBEASGROUPS?.split(",").filter(Boolean),
      token: setting("kube-token", "HELM_KUBETOKEN"),
      server: setting("kube-apiserver", "HELM_KUBEAPISERVER"),
      authorityFile: setting("kube-ca-file", "HELM_KUBECAFILE"),
      serverName: setting("kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME"),
      isInsecure: isTrue(setting("kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY")),
    },
  };
}

function optionsOf(command: CommandLine): UpgradeOptions {
  const historyMax = command.value("history-max") ?? (process.env.HELM_MAX_HISTORY || undefined);
  return {
    deployer: profile.deployer,
    mayInstall: command.isOn("install"),
    createsNamespace: command.isOn("create-namespace"),
    forcesConflicts: command.isOn("force-conflicts"),
    replaces: command.isOn("force") || command.isOn("force-replace"),
    takesOwnership: command.isOn("take-ownership"),
    skipsHooks: command.isOn("no-hooks"),
    isLenient: command.isOn("disable-openapi-validation"),
    historyMax: historyMax === undefined ? undefined : Number(historyMax),
  };
}

async function upgradeOf(
  command: CommandLine,
  run: HelmRun,
  destination: Destination,
  cluster: Cluster,
  api: KubeClient,
): Promise<Upgrade> {
  const helmRelease = { namespace: destination.namespace ?? cluster.namespace, name: command.operands[1] as string };
  const known = { helmRelease, options: optionsOf(command), defaultNamespace: helmRelease.namespace };
  try {
    return { ...known, ...(await render(command, run, destination, helmRelease, api)) };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    // Helm's errors quote values.
    const stored = await (await import("./helm-record.ts")).recordOf(api, helmRelease).catch(() => undefined);
    const said = masker(wordsToHide([...textsIn(stored?.whole.config), ...(await run.textsOfValueFiles())]))(
      error.said,
    );
    if (NO_ANSWER.test(said)) throw new Error(`Helm's dry run, which needs Helm 3.13 or later, failed: ${said}`);
    return { ...known, refused: `Helm stops with: ${said}`, isStuck: STUCK.test(said) };
  }
}

async function render(
  command: CommandLine,
  run: HelmRun,
  destination: Destination,
  release: ReleaseName,
  api: KubeClient,
): Promise<Rendered> {
  const tried = run.dryRun(destination);
  const rendered = await tried.catch(() => undefined);
  if (rendered?.isInstall === false || !command.isOn("install")) return tried;
  // A dry run does not install the chart's crds/, so it neither shows them nor knows their kinds.
  const stored = await (await import("./helm-record.ts")).recordOf(api, release);
  if (stored && rendered)
    throw new Error(
      `Helm does not find the record ${stored.head.namespace}/${stored.head.name}, and would install anew`,
    );
  const definitions = stored || command.isOn("skip-crds") ? [] : await run.definitions();
  return definitions.length > 0 ? run.firstInstall(destination, definitions, api) : tried;
}
