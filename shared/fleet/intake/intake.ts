// From a batch of audit events to work.

import type { AuditBatch, AuditCounts, AuditFilter } from "../../formats/audit/audit-write.ts";
import type { Cluster, SourceKind } from "../model/cluster.ts";
import { eventFilter, withAppliers } from "../model/event-filter.ts";
import { namesForLog, toHints } from "../model/hints.ts";
import { acceptsToken, claimedCluster } from "../model/tokens.ts";
import { hintItems } from "../model/work.ts";
import type { Fleet, FleetWithBlobs } from "../ports.ts";
import { sharedState } from "../store/shared-state.ts";
import { archiveBatch } from "./archive.ts";

export async function clusterOfToken({ store, now }: Fleet, token: string): Promise<Cluster | undefined> {
  const name = claimedCluster(token);
  const cluster = name === undefined ? undefined : await store.clusters.get({ name });
  return cluster && acceptsToken(cluster, token, now()) ? cluster : undefined;
}

export async function clusterOfSource({ store }: Fleet, kind: SourceKind, value: string): Promise<Cluster | undefined> {
  const binding = await store.sources.get({ kind, value });
  const cluster = binding && (await store.clusters.get({ name: binding.cluster }));
  return cluster?.[kind] === value ? cluster : undefined;
}

/** For one batch. Unless `adaptive`, it keeps whatever a pass could have taught it to drop. */
export async function auditFilterFor(fleet: Fleet, cluster: Cluster, { adaptive = true } = {}): Promise<AuditFilter> {
  const shared = sharedState(fleet);
  const [{ policy }, appliers, learnt] = await Promise.all([
    shared.settings(),
    shared.appliers(),
    adaptive ? fleet.store.eventFilters.get({ cluster: cluster.name }) : undefined,
  ]);
  return eventFilter({ policy: withAppliers(policy, appliers), ownUser: cluster.ownUser, learnt }, fleet.now());
}

/** `batch` has been filtered. Resolves once its writes are both archived and queued; with none, nothing is written. */
export async function takeIn(
  fleet: FleetWithBlobs,
  cluster: Cluster,
  batch: AuditBatch,
  trace: string,
): Promise<AuditCounts & { kept: number }> {
  const hints = toHints(batch.writes);
  if (hints.length > 0) {
    const receivedAt = fleet.now();
    await archiveBatch(fleet.blobs, { version: 1, cluster: cluster.name, receivedAt, trace, hints });
    await fleet.work.send(hintItems(cluster.name, hints, { trace, trigger: "audit", queuedAt: receivedAt }));
  }
  const { events, malformed } = batch.counts;
  const kept = batch.writes.length;
  const counts = { events, malformed, kept, noise: events - malformed - kept };
  fleet.count("EventsReceived", events);
  fleet.count("EventsKept", kept);
  fleet.count("EventsMalformed", malformed);
  if (kept > 0 || malformed > 0) {
    fleet.log(malformed > 0 ? "warn" : "info", "audit events received", { ...counts, objects: namesForLog(hints) });
  }
  return counts;
}
