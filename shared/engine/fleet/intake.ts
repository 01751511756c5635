// From a batch of audit events to work.
import type { Cluster, SourceKind } from "../../fleet/cluster.ts";
import { hintFilter, mayMatter, targetKey, toHints, withAppliers } from "../../fleet/noise.ts";
import { acceptsToken, claimedCluster } from "../../fleet/tokens.ts";
import { type Hint, hintItems } from "../../fleet/work.ts";
import type { AuditBatch, AuditCounts, AuditFilter } from "../../formats/audit/audit-write.ts";
import { archiveBatch } from "./archive.ts";
import type { Fleet, FleetWithBlobs } from "./ports.ts";
import { sharedState } from "./shared-state.ts";

const OBJECTS_LOGGED = 20;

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

export function auditFilterFor({ ownUser }: Cluster): AuditFilter {
  return (glance) => mayMatter(glance, ownUser);
}

/** Resolves once whatever is kept is both archived and queued. Noise alone causes no write. */
export async function takeIn(
  fleet: FleetWithBlobs,
  cluster: Cluster,
  batch: AuditBatch,
  trace: string,
): Promise<AuditCounts & { kept: number }> {
  const hints = await hintsOf(fleet, cluster, batch);
  if (hints.length > 0) {
    const receivedAt = fleet.now();
    await archiveBatch(fleet.blobs, { version: 1, cluster: cluster.name, receivedAt, trace, hints });
    await fleet.work.send(hintItems(cluster.name, hints, { trace, cause: "audit", queuedAt: receivedAt }));
  }
  const { events, malformed } = batch.counts;
  const keptTargets = new Set(hints.map(({ target }) => targetKey(target)));
  const kept = hints.length === 0 ? 0 : batch.writes.filter(({ target }) => keptTargets.has(targetKey(target))).length;
  const counts = { events, malformed, kept, noise: events - malformed - kept };
  fleet.count("EventsReceived", events);
  fleet.count("EventsKept", kept);
  fleet.count("EventsMalformed", malformed);
  if (kept > 0 || malformed > 0) {
    const objects = [...keptTargets].slice(0, OBJECTS_LOGGED);
    fleet.log(malformed > 0 ? "warn" : "info", "audit events received", { cluster: cluster.name, ...counts, objects });
  }
  return counts;
}

async function hintsOf(fleet: Fleet, cluster: Cluster, { writes }: AuditBatch): Promise<Hint[]> {
  if (writes.length === 0) return [];
  const shared = sharedState(fleet);
  const [{ policy }, appliers, attention] = await Promise.all([
    shared.settings(),
    shared.appliers(),
    fleet.store.attention.get({ cluster: cluster.name }),
  ]);
  return toHints(writes).filter(hintFilter(withAppliers(policy, appliers), attention, fleet.now()));
}
