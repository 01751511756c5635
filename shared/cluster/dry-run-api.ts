// The port through which an upgrade is tried. Nothing here can change the cluster.
import { type Json, stringifyJson } from "../basics/json.ts";
import type { KubeObject } from "../fields/object.ts";
import type { WriteRequest } from "../fields/patches/write-request.ts";
import { type Address, refAt } from "./kube-api.ts";

export interface DryRunApi {
  /** Returns the object that the server would store. Throws an `ApiError` if it would refuse. */
  dryRun(address: Address, request: WriteRequest): Promise<KubeObject>;
  /** The server's OpenAPI v3 document for one API version, or nothing if it has none. */
  openApi(apiVersion: string): Promise<Json | undefined>;
}

/** Keeps the last answer to each dry run, so that whoever comes after need not ask again. */
export class RecordedDryRuns implements DryRunApi {
  readonly #live: DryRunApi;
  readonly #answers = new Map<string, Promise<KubeObject>>();

  constructor(live: DryRunApi) {
    this.#live = live;
  }

  dryRun(address: Address, request: WriteRequest): Promise<KubeObject> {
    const answer = this.#live.dryRun(address, request);
    this.#answers.set(keyOf(address, request), answer);
    return answer;
  }

  openApi(apiVersion: string): Promise<Json | undefined> {
    return this.#live.openApi(apiVersion);
  }

  /** Only for a cluster that has not been written to since. */
  replaying(): DryRunApi {
    return {
      dryRun: (address, request) => this.#answers.get(keyOf(address, request)) ?? this.#live.dryRun(address, request),
      openApi: (apiVersion) => this.openApi(apiVersion),
    };
  }
}

const keyOf = (address: Address, request: WriteRequest): string => stringifyJson([refAt(address), request]);
