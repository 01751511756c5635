import { counted, firstFew } from "../../../shared/basics/words.ts";
import { describeRegression } from "../../../shared/fleet/model/regression.ts";
import type { CauseSummary, CauseView } from "../../../shared/fleet/operate/causes.ts";
import { colours, printable, shortTime } from "../../terminal/style.ts";
import { renderTable } from "../../terminal/table.ts";

const LONGEST_PATH = 56;

export function renderCauses(causes: CauseView[]): string {
  const rows = causes.map(({ id, clusters, module, rule, kind, name, paths, outcomes, state = "" }) => [
    id,
    clusters.length === 1 ? `${clusters[0]}` : `${clusters[0]} +${clusters.length - 1}`,
    module,
    printable(`${kind} ${name}`),
    rule,
    Object.entries(outcomes)
      .map(([outcome, count]) => `${count} ${outcome}`)
      .join(", "),
    state,
    describePaths(paths),
  ]);
  const table = renderTable(["CAUSE", "CLUSTERS", "MODULE", "OBJECT", "RULE", "OUTCOME", "STATE", "FIELDS"], rows);
  const hint =
    '"fieldwarden fleet findings --cause ID" or "--cluster NAME" shows the diffs, and what holds a repair back.';
  return `${table}\n\n${colours.dim(hint)}`;
}

export function renderCause({ id, module, clusters, state, note, regressions, command }: CauseSummary): string {
  const choices =
    state === "denied"
      ? `"${command}" takes the denial back.`
      : `${state === "unproven" ? "It goes on by itself once pods have run it there. Or decide" : "Decide"} with "${command}" or "fieldwarden fleet deny ${id}"${regressions.length > 0 || state === "unproven" ? ", to which --undo adds taking it back" : ""}.`;
  const where =
    clusters.length > 0 ? `on ${counted(clusters.length, "cluster")}: ${firstFew(clusters, 10)}` : "open on no cluster";
  return [
    `${colours.bold(`Cause ${id}`)} in ${module}, ${where}`,
    ...(state ? [`State: ${state}${note ? `, ${printable(note)}` : ""}`] : []),
    ...regressions.map((each) =>
      colours.red(`${each.cluster} at ${shortTime(each.at)}: ${printable(describeRegression(each))}`),
    ),
    ...(command ? [choices] : []),
  ].join("\n");
}

/** The end of a path says most. */
function describePaths([first = "", ...others]: string[]): string {
  const shown = first.length > LONGEST_PATH ? `…${first.slice(-LONGEST_PATH)}` : first;
  return printable(shown) + (others.length > 0 ? ` +${others.length}` : "");
}
