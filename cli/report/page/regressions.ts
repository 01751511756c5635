import { describeRef } from "../../../shared/fields/object.ts";
import type { ReportRegression } from "../input.ts";
import { showView } from "./address.ts";
import { type Child, element, link, pagedList } from "./dom.ts";
import type { Report, Row } from "./model.ts";
import { formatTime } from "./times.ts";

const REPAIRS_SHOWN = 5;

function linkToRepair({ key, cluster, object, diagnosis }: Row): HTMLElement {
  const show = (): void => showView({ cluster: cluster.name, finding: key });
  return element("div", {}, link(`See the ${diagnosis.rule} repair of ${describeRef(object)}`, show));
}

/** A repair that has been undone is no longer a finding, and gets no link. */
function renderRegression({ cluster, message, at, journalEntries }: ReportRegression, report: Report): Child[] {
  const repairs = (report.clusters.find(({ name }) => name === cluster)?.rows ?? [])
    .filter(({ journalEntry }) => journalEntry !== undefined && journalEntries.includes(journalEntry))
    .sort((a, b) => Number(b.diagnosis.restartsPods) - Number(a.diagnosis.restartsPods));
  const showAll = (): void => showView({ cluster, outcome: "repaired" }, "findings");
  return [
    element(
      "div",
      {},
      element("strong", {}, cluster),
      `: ${message} `,
      element("time", { class: "muted", datetime: at }, formatTime(at)),
    ),
    ...repairs.slice(0, REPAIRS_SHOWN).map(linkToRepair),
    repairs.length > REPAIRS_SHOWN && link("See all repairs on this cluster", showAll),
  ];
}

/** Each cluster whose workloads lost health, with links to the repairs that came before. */
export function renderRegressions(regressions: ReportRegression[], report: Report): HTMLElement | false {
  return (
    regressions.length > 0 && pagedList("regressions lines", regressions, (each) => renderRegression(each, report))
  );
}
