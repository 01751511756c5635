import { formatCount } from "../../../shared/basics/words.ts";
import { badge, button, type Child, element, paged } from "./dom.ts";
import { changeFilter } from "./filter.ts";
import { CLUSTER_STATES, type Cluster } from "./model.ts";
import { CLUSTER_STATE_NAMES, formatTime } from "./words.ts";

const COLUMNS = ["Cluster", "State", "Open", "Repaired", "Wave", "Last checked", "Labels"];

function renderCluster({
  name,
  state,
  unreachable,
  trouble,
  rows,
  wave,
  checkedAt,
  labels = {},
}: Cluster): HTMLElement {
  const repaired = rows.filter((row) => row.diagnosis.outcome === "repaired").length;
  const showFindings = (): void => {
    changeFilter({ cluster: name });
    document.getElementById("findings")?.focus();
  };
  const tags = Object.entries(labels).map(([key, value]) => element("span", { class: "tag" }, `${key}=${value}`));
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, button({ class: "link" }, showFindings, name)),
    element(
      "td",
      {},
      badge(state, CLUSTER_STATE_NAMES[state]),
      element("div", { class: "muted" }, unreachable ?? trouble),
    ),
    element("td", {}, formatCount(rows.length - repaired)),
    element("td", {}, formatCount(repaired)),
    element("td", {}, wave),
    element("td", { class: "time" }, checkedAt && formatTime(checkedAt)),
    element("td", {}, ...tags),
  );
}

export function renderClusters(clusters: Cluster[]): Child[] {
  if (clusters.length === 0) return [element("p", { class: "card empty" }, "No cluster matches.")];
  const rank = (cluster: Cluster): number => CLUSTER_STATES.indexOf(cluster.state);
  const sorted = clusters.toSorted((a, b) => rank(a) - rank(b) || b.rows.length - a.rows.length);
  const head = element("tr", {}, ...COLUMNS.map((column) => element("th", { scope: "col" }, column)));
  const body = element("tbody", {});
  const more = paged(body, sorted, renderCluster);
  return [element("div", { class: "card table" }, element("table", {}, element("thead", {}, head), body)), more];
}
