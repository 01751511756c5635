import { Argument, type Command, Option } from "commander";
import type { Cluster } from "../../shared/fleet/model/cluster.ts";
import type { Mode } from "../../shared/fleet/model/fleet-policy.ts";
import { type Labels, matchesSelector } from "../../shared/fleet/model/names.ts";
import { HOUR } from "../../shared/fleet/model/time.ts";
import { CANARY_LABEL } from "../../shared/fleet/model/waves.ts";
import {
  changeCluster,
  checkAtOnce,
  noneSelected,
  removeCluster,
  rotateToken,
} from "../../shared/fleet/operate/clusters.ts";
import { type ClusterView, clusterViews, viewOf } from "../../shared/fleet/operate/status.ts";
import { readSettings } from "../../shared/fleet/store/shared-state.ts";
import { duration, labels } from "./arguments.ts";
import { fleetCommand, openFleet, print, requireConsent } from "./context.ts";
import type { FleetContext } from "./open-stack.ts";
import { renderClusters } from "./render/status.ts";

interface RegisterOptions {
  kubeconfig?: string;
  context?: string;
  serviceAccount?: number;
  label?: Labels;
  canary?: boolean;
  offline?: boolean;
  replace?: boolean;
  logGroup?: string;
  certificateSubject?: string;
}

export function addClusterCommands(parent: Command): void {
  fleetCommand(
    parent,
    "register <cluster>",
    "add a cluster, or refresh its credential",
    "register eu-1 --kubeconfig eu-1.yaml --canary",
  )
    .option("--kubeconfig <file>", "holds the credential to store (default: as for kubectl)")
    .option("--context <name>", "the context to take (default: the current one)")
    .addOption(
      new Option(
        "--service-account [life]",
        'store a new token of the account from "fleet connect", and not your own credential',
      )
        .preset("30d")
        .argParser(duration),
    )
    .option("--label <key=value>", "a label for waves, windows and notifications; may be repeated", labels)
    .option("--canary", `put it in the first wave, as --label ${CANARY_LABEL}=true does`)
    .option("--offline", "do not contact it now; its first check pins which cluster it is")
    .option("--replace", "it has been rebuilt: accept the new cluster, and keep its labels, mode, holds and modules")
    .option("--log-group <name>", "the CloudWatch Logs group of its audit events, for EKS")
    .option("--certificate-subject <dn>", "the subject of the client certificate of its audit events, for Gardener")
    .action(registerAction);

  fleetCommand(parent, "clusters", "list the registered clusters", "clusters -l region=eu")
    .option("-l, --selector <labels>", "only those with these labels", labels)
    .action(async ({ selector }: { selector?: Labels }, command: Command) => {
      const fleet = await openFleet(command);
      const clusters = (await clusterViews(fleet)).filter((cluster) => matchesSelector(cluster.labels, selector));
      if (selector && clusters.length === 0) throw noneSelected(selector);
      print(command, { clusters }, () => renderClusters(clusters));
    });

  fleetCommand(
    parent,
    "label <cluster> <changes...>",
    "set labels (KEY=VALUE) or remove them (KEY-)",
    "label eu-1 region=eu canary-",
  ).action((name: string, changes: string[], _options: object, command: Command) =>
    changeAction(command, name, (cluster) => ({ ...cluster, labels: relabelled(cluster.labels, changes) })),
  );

  fleetCommand(parent, "mode <cluster>", "give one cluster a mode of its own, at once", "mode eu-1 observe")
    .addArgument(new Argument("<mode>").choices(["observe", "enforce", "inherit"]))
    .action((name: string, mode: Mode | "inherit", _options: object, command: Command) =>
      changeAction(command, name, (cluster) => ({ ...cluster, mode: mode === "inherit" ? undefined : mode })),
    );

  fleetCommand(parent, "check <cluster>", "check a cluster now, even if it is in backoff", "check eu-1").action(
    async (name: string, _options: object, command: Command) => {
      await checkAtOnce(await openFleet(command), name);
      print(command, { cluster: name }, () => `Queued. "fieldwarden fleet status ${name}" will show the result.`);
    },
  );

  fleetCommand(parent, "rotate-token <cluster>", "issue a new audit webhook token", "rotate-token eu-1 --overlap 1d")
    .addOption(
      new Option("--overlap <duration>", "how long the old one still works").argParser(duration).default(HOUR, "1h"),
    )
    .action(async (name: string, { overlap }: { overlap: number }, command: Command) => {
      const fleet = await openFleet(command);
      const token = await rotateToken(fleet, name, overlap);
      print(command, { cluster: name, token, webhookUrl: fleet.deployment.webhookUrl }, () =>
        describeToken(fleet, token),
      );
    });

  fleetCommand(parent, "remove <cluster>", "forget a cluster, its credential and its findings", "remove eu-1 --yes")
    .option("-y, --yes", "do not ask")
    .action(async (name: string, _options: object, command: Command) => {
      const fleet = await openFleet(command);
      await requireConsent(command, `Remove ${name} and delete its stored kubeconfig?`);
      await removeCluster(fleet, name);
      print(command, { removed: name }, () => `Removed ${name}. Nothing in the cluster was changed.`);
    });
}

async function registerAction(name: string, options: RegisterOptions, command: Command): Promise<void> {
  const { loadUserKubeconfig } = await import("../../shared/kube/credentials/user-kubeconfig.ts");
  const { enrolCluster } = await import("./enrol.ts");
  const config = loadUserKubeconfig(options.kubeconfig);
  const context = config.choose(options.context);
  const { label, canary, offline, replace, logGroup, certificateSubject } = options;
  const kubeconfig =
    options.serviceAccount === undefined
      ? config.extract(context)
      : await (await import("./connect/account.ts")).accountKubeconfig(config, context, options.serviceAccount);
  const enrolment = { name, kubeconfig, offline, replace, logGroup, certificateSubject };

  const fleet = await openFleet(command);
  const given = { ...label, ...(canary && { [CANARY_LABEL]: "true" }) };
  const { cluster, created, replaced, token } = await enrolCluster(fleet, { ...enrolment, labels: given });
  const view = await clusterView(fleet, cluster);
  print(command, { cluster: view, created, replaced, token, webhookUrl: fleet.deployment.webhookUrl }, () => {
    const again = replaced ? "Replaced" : "Refreshed";
    const done = `${created ? "Registered" : again} ${name}, in wave ${view.wave}.`;
    return token ? `${done}\n${describeToken(fleet, token)}` : done;
  });
}

async function changeAction(command: Command, name: string, change: (cluster: Cluster) => Cluster): Promise<void> {
  const fleet = await openFleet(command);
  const cluster = await clusterView(fleet, await changeCluster(fleet, name, change));
  print(command, { cluster }, () => renderClusters([cluster]));
}

async function clusterView(fleet: FleetContext, cluster: Cluster): Promise<ClusterView> {
  return viewOf(cluster, await readSettings(fleet.store), fleet.now());
}

function relabelled(current: Labels, changes: string[]): Labels {
  return changes.reduce((result, change) => {
    if (change.includes("=") || !change.endsWith("-")) return labels(change, result);
    const { [change.slice(0, -1)]: _removed, ...rest } = result;
    return rest;
  }, current);
}

function describeToken({ deployment }: FleetContext, token: string): string {
  return `Audit webhook: ${deployment.webhookUrl}\nToken, shown only now: ${token}`;
}
