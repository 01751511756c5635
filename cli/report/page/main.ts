import { counted, formatCount } from "../../../shared/basics/words.ts";
import { renderCauses } from "./causes.ts";
import { renderClusters } from "./clusters.ts";
import { button, element, fill, section } from "./dom.ts";
import { filterClusters, filterRows, watchFilter } from "./filter.ts";
import { renderGlance } from "./glance.ts";
import { listenForShortcuts, renderShortcuts, toggleTheme } from "./keyboard.ts";
import { type Report, unpack } from "./model.ts";
import { renderRollouts } from "./rollouts.ts";
import { renderToolbar } from "./toolbar.ts";
import { formatTime, headline } from "./words.ts";

function renderHeader(report: Report): HTMLElement {
  return element(
    "header",
    {},
    element(
      "div",
      { class: "masthead" },
      element("span", { class: "brand" }, "fieldwarden"),
      element("time", { class: "muted", datetime: report.generatedAt }, formatTime(report.generatedAt)),
      button({ class: "theme", "aria-label": "Switch between light and dark" }, toggleTheme),
    ),
    element("h1", {}, report.title),
    element("p", { class: "headline" }, headline(report)),
    ...(report.warnings ?? []).map((warning) => element("p", { class: "warning", role: "note" }, warning)),
  );
}

/** The two sections that follow the filter. */
function renderResults(report: Report): HTMLElement[] {
  const status = element("p", { class: "muted status", role: "status" });
  const causes = element("div", {});
  const clusters = element("div", {});
  watchFilter((filter) => {
    const rows = filterRows(report.rows, filter);
    const { count, content } = renderCauses(rows, report);
    const share = rows.length < report.rows.length ? `${formatCount(rows.length)} of ` : "";
    const nothing = report.rows.length > 0 ? "No finding matches." : "Nothing was found.";
    fill(status, `${share}${counted(report.rows.length, "finding")}, ${counted(count, "cause")}`);
    fill(causes, ...content, count === 0 && element("p", { class: "card empty" }, nothing));
    fill(clusters, ...renderClusters(filterClusters(report.clusters, rows, filter)));
  });
  const findings = section("findings", "Findings by cause", status, renderToolbar(report), causes);
  findings.tabIndex = -1;
  return [findings, section("clusters", "Clusters", clusters)];
}

const report = unpack(JSON.parse(document.getElementById("data")?.textContent ?? ""));
document.body.append(
  element(
    "main",
    {},
    renderHeader(report),
    renderGlance(report),
    renderRollouts(report),
    ...renderResults(report),
    element("footer", { class: "muted" }, renderShortcuts()),
  ),
);
listenForShortcuts();
