import { type DeployedRelease, releaseKey } from "../../../shared/appliers/release.ts";
import type { Filter } from "./address.ts";
import type { Cluster, Row } from "./model.ts";
import { gapOf, isOpenStatus, OPEN } from "./states.ts";

const admits = (wanted: string, value: string | undefined): boolean => wanted === "" || wanted === value;

export const termsOf = (search: string): string[] => search.toLowerCase().split(/\s+/).filter(Boolean);

function admitsCluster(filter: Filter, cluster: Cluster): boolean {
  return (
    admits(filter.cluster, cluster.name) &&
    admits(filter.state, cluster.state) &&
    admits(filter.wave, cluster.wave) &&
    admits(filter.gaps, gapOf(cluster)) &&
    (filter.version === "" || cluster.releases.some((release) => admitsRelease(filter, release)))
  );
}

export function admitsRelease(filter: Filter, release: DeployedRelease): boolean {
  return admits(filter.release, releaseKey(release)) && admits(filter.version, release.version);
}

/** Each word is in the cluster's own text or in this one release's, so "shop 1.4" finds no other module's 1.4. */
export function isSearchedFor(terms: string[], cluster: Cluster, release: DeployedRelease): boolean {
  const text = `${releaseKey(release)} ${release.version ?? ""}`.toLowerCase();
  return terms.every((term) => text.includes(term) || cluster.searchText.includes(term));
}

export function filterRows(rows: Row[], filter: Filter): Row[] {
  const terms = termsOf(filter.search);
  return rows.filter(
    ({ cluster, diagnosis, status, release, searchTexts }) =>
      admitsCluster(filter, cluster) &&
      (admits(filter.outcome, status) || (filter.outcome === OPEN && isOpenStatus(status))) &&
      admits(filter.rule, diagnosis.rule) &&
      admits(filter.module, diagnosis.module) &&
      admits(filter.release, release && releaseKey(release)) &&
      admits(filter.restarts, diagnosis.restartsPods ? "yes" : "no") &&
      terms.every((term) => searchTexts.some((text) => text.includes(term))),
  );
}

export const asksForFindings = ({ outcome, rule, module, restarts }: Filter): boolean =>
  Boolean(outcome || rule || module || restarts);

/** The clusters of `shownRows`, and those that match for themselves unless the filter asks for a kind of finding. */
export function filterClusters(clusters: Cluster[], shownRows: Row[], filter: Filter): Cluster[] {
  const withRows = new Set(shownRows.map((row) => row.cluster));
  if (asksForFindings(filter)) return [...withRows];
  const terms = termsOf(filter.search);
  const matches = (cluster: Cluster): boolean =>
    admitsCluster(filter, cluster) &&
    (filter.release === "" || cluster.releases.some((release) => admitsRelease(filter, release))) &&
    (terms.every((term) => cluster.searchText.includes(term)) ||
      cluster.releases.some((release) => isSearchedFor(terms, cluster, release)));
  return clusters.filter((cluster) => withRows.has(cluster) || matches(cluster));
}
