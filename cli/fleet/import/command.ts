import { Argument, type Command, Option } from "commander";
import pMap from "p-map";
import { groupBy } from "../../../shared/basics/collections.ts";
import { clusterName, type Labels } from "../../../shared/fleet/model/names.ts";
import { validated } from "../../../shared/formats/input-error.ts";
import { checkStoredKubeconfig } from "../../../shared/kube/credentials/stored-kubeconfig.ts";
import { startProgress } from "../../terminal/progress.ts";
import { colours, printable } from "../../terminal/style.ts";
import { renderTable } from "../../terminal/table.ts";
import { labels } from "../arguments.ts";
import { fleetCommand, openFleet, print } from "../context.ts";
import type { FleetContext } from "../open-stack.ts";
import type { Candidate, ImportSource, SourceOptions } from "./sources.ts";

const SOURCES: ImportSource[] = ["contexts", "kyma", "cluster-api", "argocd"];
const OUTCOMES = ["registered", "replaced", "refreshed", "unchanged", "acceptable", "failed"] as const;
const CLUSTERS_AT_ONCE = 8;

interface ImportOptions extends SourceOptions {
  prefix?: string;
  label?: Labels;
  offline?: boolean;
  replace?: boolean;
  dryRun?: boolean;
}

interface Imported {
  name: string;
  origin: string;
  outcome: (typeof OUTCOMES)[number];
  reason?: string;
  expiresAt?: string | undefined;
  /** Of its kube-system namespace. */
}

export function addImportCommand(parent: Command): void {
  fleetCommand(
    parent,
    "import",
    "register many clusters at once, or refresh their credentials",
    "import contexts --kubeconfig fleet.yaml --label region=eu",
    "import kyma --context control-plane",
    "import argocd -f cluster-secrets.yaml --dry-run",
  )
    .addArgument(new Argument("<source>", "a kubeconfig's contexts, or a platform's Secrets").choices(SOURCES))
    .option("--kubeconfig <file>", "holds the contexts, or reaches the management cluster (default: as for kubectl)")
    .option("--context <names...>", "the contexts to import (default: all), or that of the management cluster")
    .option("-n, --namespace <name>", "where the Secrets are (default: kcp-system, anywhere, argocd)")
    .option("-l, --selector <selector>", "only the Secrets with these labels")
    .addOption(
      new Option("-f, --filename <paths...>", "read the Secrets from files, or - for standard input").conflicts([
        "kubeconfig",
        "context",
        "namespace",
        "selector",
      ]),
    )
    .option("--prefix <text>", "put this before each name")
    .option("--label <key=value>", "a label for each of them; may be repeated", labels)
    .option("--offline", "do not contact them now; each one's first check pins which cluster it is")
    .addOption(
      new Option("--replace", "accept those that have been rebuilt, as register --replace does").conflicts("offline"),
    )
    .option("--dry-run", "only check names and credentials: nothing is stored or contacted")
    .action(importAction);
}

async function importAction(source: ImportSource, options: ImportOptions, command: Command): Promise<void> {
  const { findCandidates } = await import("./sources.ts");
  const candidates = (await findCandidates(source, options)).map((candidate) => ({
    ...candidate,
    name: `${options.prefix ?? ""}${candidate.name}`.replace(/[^\w.-]+/g, "-"),
  }));
  if (candidates.length === 0)
    throw new Error(`found no cluster's Secret of ${source}: check --namespace and --selector`);
  const fleet = options.dryRun ? undefined : await openFleet(command);
  const byName = groupBy(candidates, ({ name }) => name);

  const progress = startProgress("Importing");
  let done = 0;
  const importOne = async (candidate: Candidate): Promise<Imported> => {
    const { name, origin } = candidate;
    try {
      const origins = byName.get(name)?.map((each) => each.origin) ?? [];
      // Whichever came first would take the name, and then get the other's notifications.
      if (origins.length > 1)
        throw new Error(`${origins.join(" and ")} share the name: import them apart, with --prefix`);
      return { name, origin, ...(await enrol(fleet, candidate, options)) };
    } catch (error) {
      return { name, origin, outcome: "failed", reason: (error as Error).message };
    } finally {
      progress.update(++done, candidates.length);
    }
  };
  const clusters = await pMap(candidates, importOne, { concurrency: CLUSTERS_AT_ONCE });
  progress.stop();

  print(command, { clusters }, () => renderImported(clusters));
  if (clusters.some(({ outcome }) => outcome === "failed")) process.exitCode = 1;
}

/** With no fleet, it only checks. */
async function enrol(
  fleet: FleetContext | undefined,
  candidate: Candidate,
  { label, offline, replace }: ImportOptions,
): Promise<Pick<Imported, "outcome" | "expiresAt">> {
  const name = validated(clusterName, candidate.name, "the name");
  const { kubeconfig, expiresAt } = checkStoredKubeconfig(candidate.kubeconfig());
  if (!fleet) return { outcome: "acceptable", expiresAt };
  const { enrolCluster } = await import("../enrol.ts");
  const enrolment = { name, kubeconfig, labels: { ...candidate.labels, ...label }, offline, replace };
  const { created, replaced, stored } = await enrolCluster(fleet, enrolment);
  const outcome = (created && "registered") || (replaced && "replaced") || (stored ? "refreshed" : "unchanged");
  return { outcome, expiresAt };
}

function renderImported(clusters: Imported[]): string {
  const rows = clusters
    .filter(({ outcome }) => outcome !== "unchanged")
    .map(({ name, origin, outcome, reason, expiresAt }) => [
      printable(name),
      outcome === "failed" ? colours.red(outcome) : outcome,
      printable(origin),
      printable(reason ?? (expiresAt ? `expires ${expiresAt}` : "")),
    ]);
  const totals = OUTCOMES.flatMap((outcome) => {
    const { length } = clusters.filter((cluster) => cluster.outcome === outcome);
    return length > 0 ? `${length} ${outcome}` : [];
  });
  const table = rows.length > 0 ? `${renderTable(["CLUSTER", "OUTCOME", "FROM", "NOTE"], rows)}\n\n` : "";
  return `${table}${totals.join(", ")}.`;
}
