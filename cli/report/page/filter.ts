import type { Cluster, Row } from "./model.ts";

const FIELDS = ["search", "outcome", "rule", "module", "restarts", "cluster", "state"] as const;

/** An empty field lets everything through. */
export type Filter = Record<(typeof FIELDS)[number], string>;

/** The filter lives in the address, so that a narrowed view can be bookmarked and sent on. */
export function currentFilter(): Filter {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FIELDS.map((name) => [name, parameters.get(name) ?? ""])) as Filter;
}

export function changeFilter(change: Partial<Filter>): void {
  const chosen = Object.entries({ ...currentFilter(), ...change }).filter(([, value]) => value);
  // A bare "#" would scroll to the top.
  location.replace(`#${new URLSearchParams(chosen).toString() || "all"}`);
}

export function clearFilter(): void {
  changeFilter(Object.fromEntries(FIELDS.map((name) => [name, ""])));
}

/** Calls `listener` now, and after each change. */
export function watchFilter(listener: (filter: Filter) => void): void {
  addEventListener("hashchange", () => listener(currentFilter()));
  listener(currentFilter());
}

const admits = (wanted: string, value: string | undefined): boolean => wanted === "" || wanted === value;

const termsOf = (search: string): string[] => search.toLowerCase().split(/\s+/).filter(Boolean);

function admitsCluster(filter: Filter, { name, state }: Cluster): boolean {
  return admits(filter.cluster, name) && admits(filter.state, state);
}

export function filterRows(rows: Row[], filter: Filter): Row[] {
  const terms = termsOf(filter.search);
  return rows.filter(
    ({ cluster, diagnosis, searchTexts }) =>
      admitsCluster(filter, cluster) &&
      admits(filter.outcome, diagnosis.outcome) &&
      admits(filter.rule, diagnosis.rule) &&
      admits(filter.module, diagnosis.module) &&
      admits(filter.restarts, diagnosis.restartsPods ? "yes" : "no") &&
      terms.every((term) => searchTexts.some((text) => text.includes(term))),
  );
}

/** The clusters of `shownRows`, and those that match for themselves unless the filter asks for a kind of finding. */
export function filterClusters(clusters: Cluster[], shownRows: Row[], filter: Filter): Cluster[] {
  const withRows = new Set(shownRows.map((row) => row.cluster));
  if (filter.outcome || filter.rule || filter.module || filter.restarts) return [...withRows];
  const terms = termsOf(filter.search);
  const matches = (cluster: Cluster): boolean =>
    admitsCluster(filter, cluster) && terms.every((term) => cluster.searchText.includes(term));
  return clusters.filter((cluster) => withRows.has(cluster) || matches(cluster));
}
