import { type DeployedRelease, type Release, releaseKey } from "../../../shared/appliers/release.ts";
import { groupBy, remember } from "../../../shared/basics/collections.ts";
import { counted, formatCount } from "../../../shared/basics/words.ts";
import { type Filter, showView } from "./address.ts";
import { badge, type Child, disclosure, link, muted, pagedList } from "./dom.ts";
import { admitsRelease, asksForFindings, isSearchedFor, termsOf } from "./filter.ts";
import { type Cluster, isOpen, isRepaired, type Row } from "./model.ts";
import { OPEN } from "./states.ts";
import { type Column, countColumn, table } from "./table.ts";

/** One release, on however many clusters. */
interface ReleaseSummary {
  release: Release;
  deployed: Map<Cluster, DeployedRelease>;
  rows: Row[];
  open: number;
}

const VERSIONS_SHOWN = 4;

function summarise(clusters: Cluster[], rows: Row[], filter: Filter): ReleaseSummary[] {
  const summaries = new Map<string, ReleaseSummary>();
  const note = (cluster: Cluster, release: DeployedRelease): ReleaseSummary => {
    const summary = remember(summaries, releaseKey(release), () => ({
      release,
      deployed: new Map(),
      rows: [],
      open: 0,
    }));
    if (!summary.deployed.has(cluster)) summary.deployed.set(cluster, release);
    return summary;
  };
  const terms = termsOf(filter.search);
  for (const cluster of asksForFindings(filter) ? [] : clusters) {
    for (const release of cluster.releases)
      if (admitsRelease(filter, release) && isSearchedFor(terms, cluster, release)) note(cluster, release);
  }
  for (const row of rows) {
    const key = row.release && releaseKey(row.release);
    const summary =
      row.release && note(row.cluster, row.cluster.releases.find((each) => releaseKey(each) === key) ?? row.release);
    summary?.rows.push(row);
    if (summary && isOpen(row)) summary.open++;
  }
  return [...summaries.values()];
}

function renderName({ release, rows }: ReleaseSummary): Child[] {
  const show = (): void => showView({ release: releaseKey(release) }, rows.length > 0 ? "findings" : "clusters");
  return [release.namespace && muted(`${release.namespace}/`), link(release.name, show)];
}

/** The commonest version first, and then the upgrades that are not through. */
function renderVersions({ release, deployed }: ReleaseSummary): Child[] {
  const all = [...deployed.values()];
  const versions = [...groupBy(all, ({ version, revision }) => version ?? (revision && `revision ${revision}`))]
    .sort(([, a], [, b]) => b.length - a.length)
    .flatMap(([name, same]) => (name ? { name, same } : []));
  const renderVersion = ({ name, same }: (typeof versions)[number]): Child[] => {
    const [{ version }] = same;
    const text = all.length > 1 ? `${name} (${formatCount(same.length)})` : name;
    return [version ? link(text, () => showView({ release: releaseKey(release), version }, "clusters")) : text, " "];
  };
  const rest = versions.slice(VERSIONS_SHOWN);
  const more = disclosure(
    "muted",
    [counted(rest.length, "more version")],
    () => [pagedList("lines", rest, renderVersion)],
    false,
  );
  const upgrades = [
    ...groupBy(
      all.flatMap(({ upgrade }) => upgrade?.state ?? []),
      String,
    ),
  ].map(([state, { length }]) =>
    badge(state, `upgrade ${state}${all.length > 1 ? ` on ${counted(length, "cluster")}` : ""}`),
  );
  return [...versions.slice(0, VERSIONS_SHOWN).flatMap(renderVersion), ...upgrades, rest.length > 0 && more];
}

const COLUMNS: Column<ReleaseSummary>[] = [
  { title: "Release", cell: renderName },
  { title: "Deployer", cell: ({ release }) => release.deployer },
  { title: "Versions", kind: "wide", cell: renderVersions },
  countColumn("Clusters", ({ release, deployed }) => [deployed.size, { release: releaseKey(release) }, "clusters"]),
  countColumn("Open", ({ release, open }) => [open, { release: releaseKey(release), outcome: OPEN }, "findings"]),
  countColumn("Repaired", ({ release, rows }) => [
    rows.filter(isRepaired).length,
    { release: releaseKey(release), outcome: "repaired" },
    "findings",
  ]),
];

/** The releases of the clusters and findings that the filter shows, the one with the most open findings first. */
export function renderReleases(clusters: Cluster[], rows: Row[], filter: Filter): Child[] {
  const shown = summarise(clusters, rows, filter).sort(
    (a, b) => b.open - a.open || a.release.name.localeCompare(b.release.name),
  );
  return shown.length > 0 ? table(COLUMNS, shown) : [];
}
