// A read-only API server on loopback, which tells Helm what the request holds and nothing else. With it a chart sees the
// cluster's own capabilities, where `helm template` would add Helm's built-in list, and each `lookup` is noticed.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { encodeRecord } from "../appliers/helm/record.ts";
import { distinct, groupBy } from "../basics/collections.ts";
import { type JsonObject, stringifyJson } from "../basics/json.ts";
import { groupOf, type KubeObject, versionOf } from "../fields/object.ts";
import type { Lookup, RenderRequest } from "./request.ts";

const LOOPBACK = "127.0.0.1";
const ROUTE = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?)?$/;
const NOT_FOUND = { apiVersion: "v1", kind: "Status", status: "Failure", reason: "NotFound", code: 404 };

export interface StandIn {
  url: string;
  missed: Lookup[];
  /** Requests that it has no answer for. */
  unexpected: string[];
  close(): void;
}

export async function startStandIn(request: RenderRequest): Promise<StandIn> {
  const [missed, unexpected]: [Lookup[], string[]] = [[], []];
  const documents = new Map([["/version", request.version], ...discoveryOf(request)]);

  function answer(method: string | undefined, { pathname, searchParams }: URL): unknown {
    const [isRoute, core, grouped, namespace, plural, name] = ROUTE.exec(decodeURIComponent(pathname)) ?? [];
    if (method !== "GET" || !(isRoute || documents.has(pathname))) return void unexpected.push(`${method} ${pathname}`);
    if (!plural) return documents.get(pathname);

    const apiVersion = core ?? grouped ?? "";
    const { kind } = request.resources.find((each) => each.apiVersion === apiVersion && each.plural === plural) ?? {};
    const list = (items: KubeObject[]): object => ({ apiVersion, kind: `${kind}List`, metadata: {}, items });
    if (searchParams.get("labelSelector")?.includes("owner=helm")) return list(recordsOf(request));
    const found = request.objects.find(
      ({ metadata, ...type }) =>
        type.apiVersion === apiVersion &&
        type.kind === kind &&
        metadata.namespace === namespace &&
        metadata.name === name,
    );
    if (!found) missed.push({ apiVersion, plural, namespace, name });
    return name ? found : list([]);
  }

  const server = createServer(({ method, url = "" }, response) => {
    const body = answer(method, new URL(url, "http://stand-in"));
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(stringifyJson(body ?? NOT_FOUND));
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  return { url, missed, unexpected, close: () => server.close().closeAllConnections() };
}

function discoveryOf({ resources }: RenderRequest): [string, unknown][] {
  const versions = groupBy(resources, ({ apiVersion }) => apiVersion);
  const named = distinct(versions.keys()).filter(groupOf);
  const groups = [...groupBy(named, groupOf)].map(([name, own]) => {
    const served = own.map((groupVersion) => ({ groupVersion, version: versionOf(groupVersion) }));
    return { name, versions: served, preferredVersion: served[0] };
  });
  return [
    ["/api", { kind: "APIVersions", versions: ["v1"] }],
    ["/apis", { apiVersion: "v1", kind: "APIGroupList", groups }],
    ...[...versions].map(([groupVersion, own]): [string, unknown] => [
      `/${groupOf(groupVersion) ? "apis" : "api"}/${groupVersion}`,
      {
        kind: "APIResourceList",
        groupVersion,
        resources: own.map(({ plural, kind, namespaced, verbs }) => ({ name: plural, kind, namespaced, verbs })),
      },
    ]),
  ];
}

function recordsOf({ record, release: { namespace, name } }: RenderRequest): KubeObject[] {
  if (!record) return [];
  const labels = { owner: "helm", name, status: "deployed", version: String(record.version) };
  const metadata = { namespace, name: `sh.helm.release.v1.${name}.v${record.version}`, labels };
  const secret = { apiVersion: "v1", kind: "Secret", metadata };
  const whole: JsonObject = { ...record, namespace, name, info: { status: "deployed" } };
  return [{ ...secret, data: { release: encodeRecord(secret, whole) } }];
}
