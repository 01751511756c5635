import { counted, formatCount } from "../../../shared/basics/words.ts";
import { type View, watchView } from "./address.ts";
import { renderBanners } from "./banners.ts";
import { rankCauses, renderCauses } from "./causes.ts";
import { renderClusters } from "./clusters.ts";
import { renderCoverage } from "./coverage.ts";
import { renderDecisionLog } from "./decision-log.ts";
import { renderWaitingCauses } from "./decisions.ts";
import { button, type Child, element, fill, section } from "./dom.ts";
import { asksForFindings, filterClusters, filterRows, termsOf } from "./filter.ts";
import { renderGlance } from "./glance.ts";
import { headline } from "./headline.ts";
import { listenForShortcuts, renderShortcuts } from "./keyboard.ts";
import { type Cluster, type Report, unpack } from "./model.ts";
import { keepPlace, toggleTheme } from "./place.ts";
import { renderRegressions } from "./regressions.ts";
import { renderReleases } from "./releases.ts";
import { renderRollouts } from "./rollouts.ts";
import { renderSideEffects } from "./side-effects.ts";
import { formatTime } from "./times.ts";
import { renderToolbar } from "./toolbar.ts";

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
    ...renderBanners(report),
  );
}

/** The regressions that no card of a rollout or of a halted repair shows. */
function renderOtherRegressions(report: Report): HTMLElement | false {
  const halted = (report.causes ?? []).filter(({ state }) => state === "halted");
  const shown = [...(report.rollouts ?? []), ...halted].flatMap(({ regressions = [] }) => regressions);
  const others = report.clusters
    .flatMap(({ regressions = [] }) => regressions)
    .filter(({ cluster, at }) => !shown.some((each) => each.cluster === cluster && each.at === at));
  return others.length > 0 && section("regressions", "Workloads that lost health", renderRegressions(others, report));
}

function describeEmptyList({ rows }: Report, clusters: Cluster[], view: View): string {
  const isPartial = clusters.some(({ gaps, unreachable }) => gaps.length > 0 || unreachable !== undefined);
  if (rows.length > 0 && (asksForFindings(view) || view.search !== "" || clusters.length === 0))
    return "No finding matches.";
  return isPartial ? "Nothing was found, but not everything was checked." : "Nothing was found.";
}

/** A section whose content follows the filter, and which hides while it has none. */
function changingSection(id: string, title: string, ...fixed: Child[]): [HTMLElement, (content: Child[]) => void] {
  const body = element("div", {});
  const made = section(id, title, ...fixed, body);
  const show = (content: Child[]): void => {
    made.hidden = content.length === 0;
    fill(body, ...content);
  };
  return [made, show];
}

function renderResults(report: Report, parent: HTMLElement): void {
  const status = element("p", { class: "muted status", role: "status" });
  const [findings, showFindings] = changingSection("findings", "Findings by cause", status, renderToolbar(report));
  const [effects, showEffects] = changingSection("side-effects", "What else the upgrade will do");
  const [clusterList, showClusters] = changingSection("clusters", "Clusters");
  const knowsReleases = report.clusters.some((cluster) => cluster.releases.length > 0);
  const [releases, showReleases] = changingSection(
    "releases",
    knowsReleases ? "Releases and versions" : "Releases with findings",
  );
  const [coverage, showCoverage] = changingSection("coverage", "Coverage");
  const [decisions, showDecisions] = changingSection("decisions", "Decisions");
  parent.append(findings, effects, clusterList, releases, decisions, coverage);

  watchView((view) => {
    const rows = filterRows(report.rows, view);
    const clusters = filterClusters(report.clusters, rows, view);
    const causes = rankCauses(rows, report);
    const addressed = rows.find(({ key }) => key === view.finding);
    const share = rows.length < report.rows.length ? `${formatCount(rows.length)} of ` : "";
    const empty = rows.length === 0 && element("p", { class: "card empty" }, describeEmptyList(report, clusters, view));
    fill(status, `${share}${counted(report.rows.length, "finding")}, ${counted(causes.length, "cause")}`);
    showFindings([...renderCauses(causes, report, addressed), empty]);
    showEffects(renderSideEffects(clusters));
    showClusters(renderClusters(clusters, report));
    showReleases(renderReleases(clusters, rows, view));
    showDecisions(renderDecisionLog(report.decisions ?? [], termsOf(`${view.search} ${view.cluster}`)));
    showCoverage(renderCoverage(clusters));

    const opened = [...findings.querySelectorAll<HTMLElement>(".finding")].find(
      ({ dataset }) => dataset.key === view.finding,
    );
    opened?.querySelector("summary")?.focus({ preventScroll: true });
    opened?.scrollIntoView({ block: "nearest" });
  });
}

const report = unpack(JSON.parse(document.getElementById("data")?.textContent ?? ""));
const main = element(
  "main",
  {},
  renderHeader(report),
  renderGlance(report),
  renderWaitingCauses(report, "halted", "Halted repairs"),
  renderWaitingCauses(report, "unproven", "Unproven repairs"),
  renderOtherRegressions(report),
  renderRollouts(report),
);
document.body.append(main);
renderResults(report, main);
main.append(element("footer", { class: "muted" }, renderShortcuts()));
listenForShortcuts();
keepPlace(main, report.generatedAt);
