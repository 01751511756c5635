import type { Command } from "commander";
import { counted, firstFew } from "../../shared/basics/words.ts";
import { matchesGlob } from "../../shared/fields/path-pattern.ts";
import { discoveredMode } from "../../shared/fleet/model/fleet-policy.ts";
import type { Labels } from "../../shared/fleet/model/names.ts";
import { selectClusters } from "../../shared/fleet/operate/clusters.ts";
import { byVersion, type ModuleVersions, takeCensus } from "../../shared/fleet/operate/versions.ts";
import { readSettings } from "../../shared/fleet/store/shared-state.ts";
import { colours, printable } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { labels } from "./arguments.ts";
import { fleetCommand, openFleet, print } from "./context.ts";

const NAMES_SHOWN = 5;

export function addVersionsCommand(parent: Command): void {
  fleetCommand(
    parent,
    "versions [module] [version]",
    "list which clusters run which version of each module; * is a wildcard",
    "versions",
    "versions shop '1.4.*' -l region=eu",
  )
    .option("-l, --selector <labels>", "only the clusters with these labels", labels)
    .action(versionsAction);
}

async function versionsAction(
  module: string | undefined,
  version: string | undefined,
  { selector }: { selector?: Labels },
  command: Command,
): Promise<void> {
  const fleet = await openFleet(command);
  const [{ running, unswept }, { policy }, clusters] = await Promise.all([
    takeCensus(fleet),
    readSettings(fleet.store),
    selector ? selectClusters(fleet, selector) : fleet.store.listClusters().all(),
  ]);
  const chosen = new Set(clusters.map(({ name }) => name));
  const modules = byVersion(
    running.filter(
      (each) =>
        chosen.has(each.cluster) &&
        matchesGlob([module ?? "*"], each.module) &&
        matchesGlob([version ?? "*"], each.version),
    ),
  );
  const notChecked = unswept.filter((name) => chosen.has(name)).sort();
  const unreachable = clusters.flatMap((cluster) => (cluster.unreachable ? cluster.name : [])).sort();
  const doubts = [
    notChecked.length > 0 && `Not checked yet, so their releases are missing: ${firstFew(notChecked, NAMES_SHOWN)}.`,
    unreachable.length > 0 && `Unreachable, so shown as they were last seen: ${firstFew(unreachable, NAMES_SHOWN)}.`,
    discoveredMode(policy) === "off" && "The policy has discovery off, so only announced modules are listed.",
  ].filter((doubt) => doubt !== false);
  print(command, { modules, notChecked, unreachable }, () =>
    [renderVersions(modules, version !== undefined), ...doubts.map(colours.yellow)].join("\n"),
  );
}

function renderVersions(modules: ModuleVersions[], namesAll: boolean): string {
  if (modules.length === 0) return "No cluster is known to run such a module or version.";
  const rows = modules.flatMap(({ name, versions }) =>
    versions.map(({ version, clusters }) => [
      name,
      printable(version),
      clusters.length,
      namesAll ? clusters.join("\n") : firstFew(clusters, NAMES_SHOWN),
    ]),
  );
  const most = Math.max(...modules.flatMap(({ versions }) => versions.map(({ clusters }) => clusters.length)));
  const hint = `\n${colours.dim(`Name a module and a version to see each of up to ${counted(most, "cluster")}.`)}`;
  return renderTable(["MODULE", "VERSION", "CLUSTERS", "NAMES"], rows) + (!namesAll && most > NAMES_SHOWN ? hint : "");
}
