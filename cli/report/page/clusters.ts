import { counted, formatCount } from "../../../shared/basics/words.ts";
import { showView } from "./address.ts";
import { badge, type Child, disclosure, element, link, pagedList } from "./dom.ts";
import { type Cluster, isOpen, isRepaired, type Report } from "./model.ts";
import { CLUSTER_STATES, OPEN } from "./states.ts";
import { type Column, countColumn, table } from "./table.ts";
import { shortTime, withReadableTimes } from "./times.ts";
import { CLUSTER_STATE_NAMES } from "./words.ts";

const REASONS_SHOWN = 2;

function renderName({ name, rows }: Cluster): Child {
  return rows.length > 0 ? link(name, () => showView({ cluster: name }, "findings")) : name;
}

function renderState({ state, unreachable, trouble, regressions = [], gaps }: Cluster): Child[] {
  // The badge of a cluster with findings does not say that a part of it was not checked.
  const unchecked = state === "unchecked" || state === "unknown" ? gaps : gaps.map((gap) => `Not checked: ${gap}`);
  const reasons = [...regressions.map(({ message }) => message), trouble, unreachable, ...unchecked]
    .filter(Boolean)
    .map(withReadableTimes);
  const rest = reasons.slice(REASONS_SHOWN);
  const listRest = (): Child[] => [pagedList("lines", rest, (reason) => [reason])];
  return [
    badge(state, CLUSTER_STATE_NAMES[state]),
    ...reasons.slice(0, REASONS_SHOWN).map((reason) => element("div", { class: "muted" }, reason)),
    rest.length > 0 && disclosure("muted", [counted(rest.length, "more reason")], listRest, false),
  ];
}

const renderLabels = ({ labels = {} }: Cluster): Child[] =>
  Object.entries(labels).map(([key, value]) => element("span", { class: "tag" }, `${key}=${value}`));

/** Leaves out the columns for which no cluster of the report has anything. */
function columnsFor({ clusters, verdict }: Report): Column<Cluster>[] {
  const columns: (Column<Cluster> | false)[] = [
    { title: "Cluster", cell: renderName },
    { title: verdict ? "Verdict" : "State", kind: "wide", cell: renderState },
    countColumn("Open", ({ name, rows }) => [rows.filter(isOpen).length, { cluster: name, outcome: OPEN }, "findings"]),
    !verdict &&
      countColumn("Repaired", ({ name, rows }) => [
        rows.filter(isRepaired).length,
        { cluster: name, outcome: "repaired" },
        "findings",
      ]),
    clusters.some(({ coverage }) => coverage) && {
      title: "Objects checked",
      kind: "number",
      cell: ({ coverage }) => formatCount(coverage?.checked ?? 0),
    },
    clusters.some(({ wave }) => wave) && { title: "Wave", cell: ({ wave }) => wave },
    clusters.some(({ checkedAt }) => checkedAt) && {
      title: "Last full check",
      kind: "time",
      cell: ({ checkedAt }) => checkedAt && shortTime(checkedAt),
    },
    clusters.some(({ labels = {} }) => Object.keys(labels).length > 0) && { title: "Labels", cell: renderLabels },
  ];
  return columns.filter((column) => column !== false);
}

export function renderClusters(clusters: Cluster[], report: Report): Child[] {
  const nothing = report.clusters.length > 0 ? "No cluster matches." : "There are no clusters.";
  if (clusters.length === 0) return [element("p", { class: "card empty" }, nothing)];
  const rank = (cluster: Cluster): number => CLUSTER_STATES.indexOf(cluster.state);
  return table(
    columnsFor(report),
    clusters.toSorted((a, b) => rank(a) - rank(b) || b.rows.length - a.rows.length),
  );
}
