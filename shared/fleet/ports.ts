// What the fleet needs from the world.

import type { Json } from "../basics/json.ts";
import type { DryRunApi } from "../cluster/dry-run-api.ts";
import type { KubeApi } from "../cluster/kube-api.ts";
import type { Cluster } from "./model/cluster.ts";
import type { Metric } from "./model/deployment.ts";
import type { FleetEvent } from "./model/events.ts";
import type { FleetPolicy } from "./model/fleet-policy.ts";
import type { Instant } from "./model/time.ts";
import type { WorkItem } from "./model/work.ts";
import type { Store } from "./store/store.ts";

export interface WorkQueue {
  /** Resolves only if every item is stored. One cluster's items are worked on one at a time, in order. */
  send(items: WorkItem[]): Promise<void>;
}

export interface EventSink {
  /** Resolves only if the event is stored. */
  publish(event: FleetEvent): Promise<void>;
}

export class MissingBlobError extends Error {
  override readonly name = "MissingBlobError";
}

export interface Blobs {
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Throws `MissingBlobError` if nothing is stored under the key. */
  get(key: string): Promise<Uint8Array>;
  /** In the order of their keys. */
  list(prefix: string): AsyncIterable<string>;
}

export interface KubeconfigStore {
  put(cluster: string, kubeconfig: string): Promise<void>;
  /** Never cached. Nothing if there is none. */
  get(cluster: string): Promise<string | undefined>;
  delete(cluster: string): Promise<void>;
}

export interface ReviewingApi extends KubeApi {
  send(method: "POST", path: string, review: Json): Promise<Json>;
  send(method: "GET", path: "/version"): Promise<Json>;
}

export interface ClusterLink {
  api: ReviewingApi;
  /** For one piece of work: it keeps the large documents that it reads. */
  dryRuns(): DryRunApi;
  expiresAt(): Instant | undefined;
  /** The caller's note of when it last confirmed which cluster answers. */
  identified?: { uid: string; at: Instant };
}

export interface ClusterLinks {
  /** The same link as before, while credential and load settings are the same. */
  open(cluster: Cluster, load: FleetPolicy["load"]): Promise<ClusterLink>;
  /** The next `open` reads the kubeconfig again. */
  forget(cluster: string): void;
}

export interface Telemetry {
  /** `facts` must hold no field values. */
  log(level: "info" | "warn" | "error", message: string, facts?: Record<string, unknown>): void;
  count(metric: Metric, amount?: number): void;
}

/** What every part of the fleet has. Each asks for the further ports that it needs. */
export interface Fleet extends Telemetry {
  store: Store;
  work: WorkQueue;
  now(): Instant;
}

export interface FleetWithBlobs extends Fleet {
  blobs: Blobs;
}
