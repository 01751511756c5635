import { type Json, parseJson, stringifyJson } from "../basics/json.ts";
import { escaped } from "../basics/words.ts";
import {
  type Address,
  ApiError,
  type Catalogue,
  ClusterUnreachableError,
  type KubeApi,
  type ListOptions,
  type Page,
  type PatchOptions,
  type Resource,
} from "../cluster/kube-api.ts";
import type { JsonPatch } from "../fields/edit.ts";
import type { KubeObject } from "../fields/object.ts";
import type { Connection } from "./connection.ts";
import { apiPathOf, discover } from "./discovery.ts";
import { apiErrorOf, type Request } from "./http.ts";
import { exchangeWithRetries, pacer } from "./http-retry.ts";

const CATALOGUE_LIFETIME_MS = 5 * 60_000;
const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/** Node joins several Warning headers into one, with commas. */
const WARNING = /299 \S+ "((?:[^"\\]|\\.)*)"/g;

export interface ClientOptions {
  /** For each request, its retries included. A read may wait somewhat longer for a server that throttles it. */
  timeoutMs?: number;
  signal?: AbortSignal | undefined;
  requestsPerSecond?: number | undefined;
}

/** Objects travel as raw JSON: a typed client drops the fields that it does not know, and rounds large integers. */
export class KubeClient implements KubeApi {
  readonly #connection: Connection;
  readonly #options: ClientOptions;
  readonly #pace: () => Promise<void>;
  #discovery: { catalogue: Promise<Catalogue>; expires: number } | undefined;

  constructor(connection: Connection, options: ClientOptions = {}) {
    this.#connection = connection;
    this.#options = options;
    this.#pace = pacer(options.requestsPerSecond);
  }

  catalogue({ refresh } = { refresh: false }): Promise<Catalogue> {
    if (refresh || !this.#discovery || Date.now() > this.#discovery.expires) {
      const catalogue = discover((path, accept) => this.#request({ method: "GET", path, accept }));
      this.#discovery = { catalogue, expires: Date.now() + CATALOGUE_LIFETIME_MS };
      catalogue.catch(() => this.#forgetDiscovery());
    }
    return this.#discovery.catalogue;
  }

  async get(address: Address): Promise<KubeObject | undefined> {
    try {
      return (await this.#request({ method: "GET", path: pathOf(address) })) as KubeObject;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404 && !error.missingRoute) return undefined;
      throw error;
    }
  }

  async list(resource: Resource, options: ListOptions): Promise<Page> {
    const { namespace, labelSelector, continueFrom, metadataOnly, limit = 500 } = options;
    const path =
      collectionOf(resource, namespace) + queryOf({ limit: String(limit), labelSelector, continue: continueFrom });
    const list = await this.#request({ method: "GET", path, accept: metadataOnly ? METADATA_ONLY : undefined });
    const { items, metadata } = list as { items?: KubeObject[] | null; metadata?: { continue?: string } };
    // The items of a list do not say what they are.
    const type = { apiVersion: resource.apiVersion, kind: resource.kind };
    return {
      items: (items ?? []).map((item) => Object.assign(item, type)),
      continueFrom: metadata?.continue || undefined,
    };
  }

  async patch(address: Address, patch: JsonPatch, options: PatchOptions): Promise<KubeObject> {
    const { manager, dryRun, subresource, onWarning } = options;
    // By default the server decodes the result a second time, to warn of unknown fields, which a patch of ours has none of.
    const query = queryOf({ fieldValidation: "Ignore", dryRun: dryRun ? "All" : undefined, fieldManager: manager });
    const path = pathOf(address) + (subresource ? `/${subresource}` : "") + query;
    const request = { method: "PATCH", path, body: stringifyJson(patch), contentType: "application/json-patch+json" };
    try {
      return (await this.#request(request, dryRun, onWarning)) as KubeObject;
    } catch (error) {
      throw (await this.#isOutdated(address, patch, error)) ? new ApiError(409, "the object has changed") : error;
    }
  }

  async dryRunApply(address: Address, object: KubeObject, manager: string): Promise<KubeObject> {
    const path = pathOf(address) + queryOf({ fieldManager: manager, force: "true", dryRun: "All" });
    const request = { method: "PATCH", path, body: yamlSafeJson(object), contentType: "application/apply-patch+yaml" };
    return (await this.#request(request, true)) as KubeObject;
  }

  async dryRunCreate(address: Address, object: KubeObject, onWarning?: PatchOptions["onWarning"]): Promise<KubeObject> {
    const path =
      collectionOf(address.resource, address.namespace) + queryOf({ fieldValidation: "Ignore", dryRun: "All" });
    return (await this.#request({ method: "POST", path, body: stringifyJson(object) }, true, onWarning)) as KubeObject;
  }

  /** Any write, as a dry run. A POST goes to the collection. */
  dryRun(address: Address, request: Omit<Request, "path">, query: Record<string, string | undefined>): Promise<Json> {
    const path = request.method === "POST" ? collectionOf(address.resource, address.namespace) : pathOf(address);
    return this.#request({ ...request, path: path + queryOf({ ...query, dryRun: "All" }) }, true);
  }

  /** For what is not an object of the engine's, such as an access review. */
  send(method: string, path: string, body?: Json): Promise<Json> {
    return this.#request({ method, path, body: body === undefined ? undefined : stringifyJson(body) });
  }

  async #request(
    request: Request,
    changesNothing = request.method === "GET",
    onWarning?: PatchOptions["onWarning"],
  ): Promise<Json> {
    const { timeoutMs = 30_000, signal } = this.#options;
    const options = { changesNothing, pace: this.#pace, timeoutMs, signal };
    const response = await exchangeWithRetries(this.#connection, request, options);
    if (response.status >= 300) {
      const error = apiErrorOf(response);
      if (error.missingRoute) this.#forgetDiscovery();
      throw error;
    }
    for (const [, text = ""] of (response.headers.warning ?? "").matchAll(WARNING))
      onWarning?.(text.replace(/\\(.)/g, "$1"));
    try {
      return parseJson(response.text);
    } catch {
      // The parser's own message would quote the body.
      throw new ClusterUnreachableError("network", `${this.#connection.server} does not answer in JSON`);
    }
  }

  /** The server applies a patch before it looks at the guard, so one whose target has gone gets a 422 with no cause. */
  async #isOutdated(address: Address, patch: JsonPatch, error: unknown): Promise<boolean> {
    if (!(error instanceof ApiError) || error.status !== 422) return false;
    if (error.causes.some(({ field }) => field && field !== "patch")) return false;
    const guard = patch.find(({ path }) => path === "/metadata/resourceVersion");
    return guard?.op === "replace" && guard.value !== (await this.get(address))?.metadata.resourceVersion;
  }

  #forgetDiscovery(): void {
    this.#discovery = undefined;
  }
}

/** The server reads an apply as YAML, which refuses or folds some characters that JSON leaves raw. */
export function yamlSafeJson(object: Json): string {
  return escaped(stringifyJson(object), /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g);
}

function queryOf(parameters: Record<string, string | undefined>): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `?${new URLSearchParams(given)}`;
}

/** Kubernetes' own rule for names, which keeps a name from changing the route. */
function segment(name: string): string {
  if (/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(name))
    throw new ApiError(400, `${JSON.stringify(name)} is not a valid name`);
  return encodeURIComponent(name);
}

function collectionOf({ apiVersion, plural, namespaced }: Resource, namespace: string | undefined): string {
  const scope = namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : "";
  return `${apiPathOf(apiVersion)}${scope}/${segment(plural)}`;
}

function pathOf({ resource, namespace = "", name }: Address): string {
  return `${collectionOf(resource, namespace)}/${segment(name)}`;
}
