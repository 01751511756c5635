import { groupBy } from "../../../shared/basics/collections.ts";
import { counted, firstFew } from "../../../shared/basics/words.ts";
import { describeChange } from "../../../shared/fleet/settings/changes.ts";
import type { Forecast, Repairs } from "../../../shared/fleet/settings/forecast.ts";
import { countChanges, type Plan } from "../../../shared/fleet/settings/plan.ts";
import { colours, printable } from "../../terminal/style.ts";
import { renderTable } from "../../terminal/table.ts";

const NAMES_SHOWN = 5;

export function jsonOfPlan({ policy, clusters, decisions, notes }: Plan, forecast: Forecast): object {
  const changes = {
    policy: policy.changes,
    clusters: clusters.map(({ name, changes }) => ({ name, changes })),
    decisions,
  };
  return { changes, forecast, notes };
}

export function renderPlan(plan: Plan, forecast: Forecast, tense: "to make" | "made"): string {
  const count = countChanges(plan);
  const notes = plan.notes.map((note) => colours.yellow(printable(note))).join("\n");
  const parts =
    count === 0
      ? [notes, "No changes."]
      : [...renderChanges(plan), ...renderForecast(forecast), notes, `${counted(count, "change")} ${tense}.`];
  return parts.filter(Boolean).join("\n\n");
}

function block(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [[colours.bold(title), ...lines.map((line) => `  ${printable(line)}`)].join("\n")] : [];
}

/** Clusters that change alike share a block. */
function renderChanges({ policy, clusters, decisions }: Plan): string[] {
  const alike = [...groupBy(clusters, ({ changes }) => JSON.stringify(changes)).values()];
  return [
    ...block("Policy", policy.changes.map(describeChange)),
    ...alike.flatMap((group) => {
      const names = firstFew(
        group.map(({ name }) => name),
        NAMES_SHOWN,
      );
      return block(`${group.length === 1 ? "Cluster" : "Clusters"} ${names}`, group[0].changes.map(describeChange));
    }),
    ...block(
      "Causes",
      decisions.map(({ cause, verdict }) =>
        verdict === "withdrawn" ? `- ${cause}: approved` : `+ ${cause}: ${verdict}`,
      ),
    ),
  ];
}

function renderForecast({ allows, mayAllow, stops, unforeseen }: Forecast): string[] {
  return [
    allows.length > 0
      ? renderRepairs("Newly allowed", allows)
      : "This newly allows none of the repairs that are planned now.",
    renderRepairs("Allowed if they prove safe, which the next check finds out", mayAllow),
    renderRepairs("No longer allowed", stops),
    unforeseen.length > 0
      ? colours.yellow(`Not foreseen: ${unforeseen.join(", ")} may allow repairs that no stored finding shows.`)
      : "",
  ];
}

function renderRepairs(title: string, repairs: Repairs[]): string {
  if (repairs.length === 0) return "";
  const reached = new Set(repairs.flatMap(({ clusters }) => clusters)).size;
  const rows = repairs.map(({ id, clusters, module, kind, name, rule, restartsPods }) => [
    id,
    `${clusters.length} (${firstFew(clusters, 2)})`,
    module,
    printable(`${kind} ${name}`),
    rule,
    restartsPods ? "yes" : "no",
  ]);
  const heading = colours.bold(`${title}: ${counted(repairs.length, "repair")} on ${counted(reached, "cluster")}`);
  return `${heading}\n${renderTable(["CAUSE", "CLUSTERS", "MODULE", "OBJECT", "RULE", "RESTARTS PODS"], rows)}`;
}
