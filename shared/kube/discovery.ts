import pMap from "p-map";
import { ApiError, type Catalogue, type Resource } from "../cluster/kube-api.ts";

/** 1.30 made the first stable; 1.27 to 1.29 serve the second; a proxy may serve only the third. */
const ACCEPT = [
  "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
  "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList",
  "application/json",
].join(",");

interface AggregatedVersion {
  version: string;
  freshness?: string;
  resources?: {
    resource: string;
    responseKind?: { kind?: string };
    scope: string;
    singularResource?: string;
    shortNames?: string[];
    verbs?: string[];
  }[];
}

interface Root {
  items?: { metadata?: { name?: string }; versions?: AggregatedVersion[] }[];
  versions?: string[];
  groups?: { versions: { groupVersion: string }[] }[];
}

interface ResourceList {
  resources?: {
    name: string;
    kind: string;
    namespaced: boolean;
    singularName?: string;
    shortNames?: string[];
    verbs?: string[];
  }[];
}

type Fetch = (path: string, accept?: string) => Promise<unknown>;

export function apiPathOf(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

/** A group that is down is noted, and holds up no other. */
export async function discover(fetch: Fetch): Promise<Catalogue> {
  const roots = (await Promise.all([fetch("/api", ACCEPT), fetch("/apis", ACCEPT)])) as Root[];
  const aggregated = roots
    .flatMap((root) => root.items ?? [])
    .flatMap(({ metadata, versions = [] }) => versions.map((version) => fromAggregated(metadata?.name, version)));
  const namedOnly = roots.flatMap(({ versions = [], groups = [] }) => [
    ...versions,
    ...groups.flatMap((group) => group.versions.map((version) => version.groupVersion)),
  ]);
  const parts = [...aggregated, ...(await pMap(namedOnly, (name) => askVersion(fetch, name), { concurrency: 8 }))];
  return { resources: parts.flatMap((part) => part.resources), unavailable: parts.flatMap((part) => part.unavailable) };
}

function fromAggregated(
  group: string | undefined,
  { version, freshness, resources = [] }: AggregatedVersion,
): Catalogue {
  const apiVersion = group ? `${group}/${version}` : version;
  if (freshness === "Stale") return { resources: [], unavailable: [apiVersion] };
  const served = resources.map(
    ({ resource, responseKind, scope, singularResource = "", shortNames = [], verbs = [] }): Resource => ({
      apiVersion,
      kind: responseKind?.kind ?? "",
      plural: resource,
      namespaced: scope === "Namespaced",
      aliases: [singularResource, ...shortNames],
      verbs,
    }),
  );
  return { resources: served.filter((resource) => resource.kind), unavailable: [] };
}

async function askVersion(fetch: Fetch, apiVersion: string): Promise<Catalogue> {
  try {
    const { resources = [] } = (await fetch(apiPathOf(apiVersion))) as ResourceList;
    const served = resources.map(
      ({ name, kind, namespaced, singularName = "", shortNames = [], verbs = [] }): Resource => ({
        apiVersion,
        kind,
        plural: name,
        namespaced,
        aliases: [singularName, ...shortNames],
        verbs,
      }),
    );
    return { resources: served.filter((resource) => !resource.plural.includes("/")), unavailable: [] };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { resources: [], unavailable: [apiVersion] };
  }
}
