// What a person can run about each failure. The fleet repairs only versions that are published, so these use the
// person's own access to the cluster, under a context of the cluster's name.
import type { Finding, WayOut } from "../../../shared/ownership/finding.ts";
import { objectArgument, shown } from "../../direct/command-text.ts";
import { isChart } from "../../input/chart.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { hasRepair, type ShownFinding } from "../../terminal/shown-finding.ts";
import type { QuestionOptions } from "./question.ts";

export function withWayOut(finding: Finding, options: QuestionOptions): ShownFinding {
  const { filename, namespace, helmRelease, serverSide, reuseValues, resetValues } = options;
  const values = filename.some(isChart) ? options.values : undefined;
  const wayOut = finding.wayOut ?? (finding.fatal && !hasRepair(finding) ? explanation(finding) : undefined);
  return shown(
    { ...finding, wayOut },
    {
      ...{ output: "table", upgradeTo: filename, namespace, helmRelease, serverSide, values },
      reuseValues: reuseValues || (values && !resetValues),
    },
  );
}

function explanation({ object }: Finding): WayOut {
  const { namespace } = object;
  return {
    purpose: "No repair clears it, so change the coming version or the object. To see who owns what",
    commands: [["fieldwarden", "explain", objectArgument(object, namespace), ...flagsOf({ namespace })]],
  };
}
