// What a reader must know first. However many clusters have a trouble, it takes one banner.

import { distinct, groupBy } from "../../../shared/basics/collections.ts";
import { counted, firstFew, shorten } from "../../../shared/basics/words.ts";
import { showView } from "./address.ts";
import { type Child, disclosure, element, link, muted, pagedList } from "./dom.ts";
import type { Cluster, Report } from "./model.ts";
import { gapOf } from "./states.ts";
import { withReadableTimes } from "./times.ts";

/** More warnings than this are folded into one banner. */
const MAX_BANNERS = 3;
const MAX_REASON_LENGTH = 240;

const banner = (...children: Child[]): HTMLElement =>
  element(
    "p",
    { class: "warning", role: "note" },
    ...children.map((child) => (typeof child === "string" ? withReadableTimes(child) : child)),
  );

export const nameClusters = (clusters: Cluster[]): string => firstFew(distinct(clusters.map(({ name }) => name)), 3);

function gapBanner(gaps: "unreachable" | "unchecked", what: string, clusters: Cluster[]): HTMLElement | false {
  const [first] = clusters;
  if (!first) return false;
  const [reason = "", ...others] = distinct(clusters.flatMap((cluster) => cluster.unreachable ?? cluster.gaps));
  const subject = clusters.length === 1 ? first.name : counted(clusters.length, "cluster");
  const why = `${others.length > 0 ? ". For example" : ""}: ${shorten(reason, MAX_REASON_LENGTH)} `;
  return banner(
    `${subject} ${what}${why}`,
    link("See the list", () => showView({ gaps }, "clusters")),
  );
}

function warningBanners({ warnings = [], clusters }: Report): HTMLElement[] {
  const own = clusters.flatMap((cluster) => (cluster.warnings ?? []).map((message) => ({ message, cluster })));
  const shared = [...groupBy(own, ({ message }) => message)].map(([message, group]): Child[] => [
    message,
    clusters.length > 1 && muted(` (${nameClusters(group.map(({ cluster }) => cluster))})`),
  ]);
  const shown = warnings.slice(0, MAX_BANNERS).map((warning) => banner(warning));
  const rest = [...warnings.slice(MAX_BANNERS).map((warning) => [warning]), ...shared];
  if (shown.length + rest.length <= MAX_BANNERS) return [...shown, ...rest.map((content) => banner(...content))];
  const title = counted(rest.length, shown.length > 0 ? "more warning" : "warning");
  return [...shown, disclosure("warning", [title], () => [pagedList("lines", rest, (content) => content)], false)];
}

export function renderBanners(report: Report): Child[] {
  const having = (gap: string): Cluster[] => report.clusters.filter((cluster) => gapOf(cluster) === gap);
  return [
    gapBanner("unreachable", "could not be reached", having("unreachable")),
    gapBanner("unchecked", "could not be fully checked", having("unchecked")),
    ...warningBanners(report),
  ];
}
