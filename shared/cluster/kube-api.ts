// The engine's port to one cluster.

import type { Permit } from "../engine/writer.ts";
import type { JsonPatch } from "../fields/edit.ts";
import type { KubeObject, ObjectRef } from "../fields/object.ts";

/** A kind as one API version serves it. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** The singular and short names that people type. */
  aliases: string[];
  verbs: string[];
}

export interface Catalogue {
  /** Every served version; the preferred version of a kind comes first. */
  resources: Resource[];
  /** API versions that are registered but did not answer. */
  unavailable: string[];
}

export interface Address {
  resource: Resource;
  namespace?: string | undefined;
  name: string;
}

export interface ListOptions {
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  /** Items then have `apiVersion`, `kind` and `metadata` alone. */
  metadataOnly?: boolean;
  limit?: number;
  continueFrom?: string | undefined;
}

export interface Page {
  items: KubeObject[];
  continueFrom?: string | undefined;
}

/** A real write takes the Writer's permit, which nothing else has. */
export type PatchOptions = ({ dryRun: true } | { dryRun: false; permit: Permit }) & {
  manager: string;
  subresource?: "status" | undefined;
  /** Called with each Warning header of the answer. */
  onWarning?(text: string): void;
};

/** There is no way here to create, delete or really apply an object. */
export interface KubeApi {
  /** Cached for a while; `refresh` asks the server again. */
  catalogue(options?: { refresh: boolean }): Promise<Catalogue>;
  /** Nothing if the object does not exist. */
  get(address: Address): Promise<KubeObject | undefined>;
  list(resource: Resource, options: ListOptions): Promise<Page>;
  patch(address: Address, patch: JsonPatch, options: PatchOptions): Promise<KubeObject>;
  /** A forced server-side apply, as a dry run. */
  dryRunApply(address: Address, object: KubeObject, manager: string): Promise<KubeObject>;
  /** The creation of `object`, as a dry run. */
  dryRunCreate(address: Address, object: KubeObject, onWarning?: PatchOptions["onWarning"]): Promise<KubeObject>;
}

export interface Cause {
  field: string;
  reason: string;
  message: string;
}

/** The server answered, and said no. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly causes: Cause[];
  /** The server has no such route, as opposed to no such object: discovery is out of date. */
  readonly missingRoute: boolean;

  constructor(status: number, message: string, { causes = [] as Cause[], missingRoute = false } = {}) {
    super(message);
    this.status = status;
    this.causes = causes;
    this.missingRoute = missingRoute;
  }
}

/** The cluster as a whole cannot be used now: it is down, hangs, keeps throttling or refuses the credential. */
export class ClusterUnreachableError extends Error {
  override readonly name = "ClusterUnreachableError";
  readonly reason: "network" | "timeout" | "throttled" | "unauthorized";

  constructor(reason: ClusterUnreachableError["reason"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** The server is well, and has said when to come back. */
export class ThrottledError extends ClusterUnreachableError {
  readonly retryAfterSeconds: number;

  constructor(server: string, retryAfterSeconds: number) {
    super("throttled", `${server} answers 429 Too Many Requests, and asks for a pause of ${retryAfterSeconds} s`);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

export function refAt({ resource: { apiVersion, kind }, namespace, name }: Address): ObjectRef {
  return { apiVersion, kind, ...(namespace ? { namespace } : {}), name };
}
