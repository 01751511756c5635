import { type Cluster, expiresSoon } from "../model/cluster.ts";
import type { Settings } from "../model/settings.ts";
import type { Instant } from "../model/time.ts";
import { waveName, waveOf } from "../model/waves.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";

export type ClusterView = Omit<Cluster, "tokens"> & { wave: string; expiresSoon: boolean };

export function viewOf({ tokens: _hashes, ...cluster }: Cluster, { policy }: Settings, now: Instant): ClusterView {
  const wave = waveName(policy.rollout, waveOf(policy.rollout.waves, cluster));
  const holds = cluster.holds.filter(({ until }) => now < until);
  return { ...cluster, holds, wave, expiresSoon: expiresSoon(cluster, now) };
}

export async function clusterViews({ store, now }: Fleet): Promise<ClusterView[]> {
  const [settings, clusters] = await Promise.all([readSettings(store), store.listClusters().all()]);
  return clusters.map((cluster) => viewOf(cluster, settings, now())).sort((a, b) => a.name.localeCompare(b.name));
}
