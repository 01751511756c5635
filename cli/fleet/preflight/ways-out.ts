// What a person can run about each failure. The fleet repairs only versions that are published, so these use the
// person's own access to the cluster, under a context of the cluster's name.
import { helm } from "../../../shared/appliers/helm/helm.ts";
import type { WayOut } from "../../../shared/appliers/release.ts";
import type { Finding } from "../../../shared/ownership/finding.ts";
import { objectArgument, shown } from "../../direct/command-text.ts";
import type { DirectOptions } from "../../direct/options.ts";
import { isChart } from "../../input/chart.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { hasRepair, type ShownFinding } from "../../terminal/shown-finding.ts";
import { type QuestionOptions, valueFlagOf } from "./question.ts";

export function withWayOut(finding: Finding, options: QuestionOptions): ShownFinding {
  const wayOut = finding.wayOut ?? (finding.fatal && !hasRepair(finding) ? explanation(finding) : undefined);
  return shown({ ...finding, wayOut }, { output: "table", ...upgradeOf(finding, options) });
}

/** The upgrade that the fleet has tried, as `fix` takes it. */
function upgradeOf({ release }: Finding, options: QuestionOptions): Partial<DirectOptions> {
  const { filename, namespace, helmRelease, serverSide, values } = options;
  const [chart = "", ...others] = filename;
  if (!isChart(chart) || others.length > 0 || release?.deployer !== helm.deployer)
    return { upgradeTo: filename, namespace, helmRelease, serverSide, values: filename.some(isChart) ? values : [] };
  const flags = flagsOf({
    namespace: release.namespace,
    values,
    "server-side": serverSide?.toString(),
    "skip-schema-validation": options.skipSchemaValidation,
  });
  const words = ["helm", "upgrade", "--install", release.name, chart, valueFlagOf(options), ...flags];
  return { namespace: release.namespace, command: { shown: words, secrets: [], steps: [] } };
}

function explanation({ object }: Finding): WayOut {
  const { namespace } = object;
  return {
    purpose: "No repair clears it, so change the coming version or the object. To see who owns what",
    commands: [["fieldwarden", "explain", objectArgument(object, namespace), ...flagsOf({ namespace })]],
  };
}
