import { counted, formatCount } from "../../../shared/basics/words.ts";
import { badge, bar, type Child, disclosure, element, paged } from "./dom.ts";
import { renderFinding } from "./finding.ts";
import { outcomeShares } from "./glance.ts";
import { groupByCause, type Report, type Row, urgency } from "./model.ts";
import { RULE_TITLES } from "./words.ts";

function renderSummary(rows: [Row, ...Row[]]): Child[] {
  const [{ object, diagnosis }] = rows;
  const { rule, module, paths, managers } = diagnosis;
  const oneName = rows.every((row) => row.object.name === object.name);
  const subject = oneName ? `${object.kind} ${object.name}` : object.kind;
  const shares = outcomeShares(rows).filter(({ count }) => count > 0);
  const clusters = new Set(rows.map((row) => row.cluster)).size;
  return [
    element(
      "span",
      { class: "cause-text" },
      element(
        "span",
        { class: "cause-title" },
        element("strong", {}, subject),
        element("span", {}, RULE_TITLES[rule]),
        rows.some((row) => row.diagnosis.restartsPods) && badge("restart", "restarts pods"),
      ),
      element(
        "span",
        { class: "cause-where muted" },
        element("span", { class: "tag" }, rule),
        module !== undefined && element("span", { class: "tag" }, module),
        element("code", {}, paths[0] ?? managers.join(", ")),
        paths.length > 1 && element("span", {}, `+${formatCount(paths.length - 1)}`),
      ),
    ),
    element(
      "span",
      { class: "cause-reach" },
      element("span", {}, element("strong", {}, counted(rows.length, "object")), ` on ${counted(clusters, "cluster")}`),
      bar(shares),
      element(
        "span",
        { class: "muted" },
        shares.map(({ count, label }) => `${formatCount(count)} ${label}`).join(", "),
      ),
    ),
  ];
}

function renderFindings(rows: Row[], report: Report): Child[] {
  const sorted = rows.toSorted((a, b) => urgency(a) - urgency(b));
  const list = element("div", {});
  return [list, paged(list, sorted, (row) => renderFinding(row, report, row === sorted[0]))];
}

export function renderCauses(rows: Row[], report: Report): { count: number; content: Child[] } {
  const causes = groupByCause(rows);
  const list = element("div", { class: "stack" });
  const more = paged(list, causes, (cause) =>
    disclosure("card cause", renderSummary(cause), () => renderFindings(cause, report), causes.length === 1),
  );
  return { count: causes.length, content: [list, more] };
}
