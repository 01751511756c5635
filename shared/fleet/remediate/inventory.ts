import pMap from "p-map";
import { helm } from "../../appliers/helm/helm.ts";
import { type DeployedRelease, releaseKey } from "../../appliers/release.ts";
import type { KubeApi } from "../../cluster/kube-api.ts";
import { type Discovery, discoverReleases } from "../../engine/desired/discover.ts";
import { discoveredMode } from "../model/fleet-policy.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";

/** Keeps the item under DynamoDB's 400 kB. Releases beyond it are still checked, but not listed. */
const MAX_LISTED = 1000;

/** Some of a cluster's releases. */
export interface Part {
  names: string[];
  /** Only those that have records. */
  isRecorded?: boolean;
}

export async function discoverPart(api: KubeApi, { names, isRecorded }: Part): Promise<Discovery> {
  const found = await pMap(names, (name) => discoverReleases(api, { name, isRecorded }), { concurrency: 1 });
  return { releases: found.flatMap(({ releases }) => releases), warnings: found.flatMap(({ warnings }) => warnings) };
}

/** Stores the cluster's releases, or a part of them, and resolves to those. None while the policy has discovery off. */
export async function refreshInventory(
  { store, cluster, api }: ConnectedContext,
  run: CheckRun,
  part?: Part,
): Promise<DeployedRelease[]> {
  const stored = await store.inventories.get({ cluster: cluster.name });
  if (discoveredMode(run.policy) === "off") {
    if (stored) await store.inventories.delete(stored);
    return [];
  }
  const { releases, warnings } = await (part ? discoverPart(api, part) : discoverReleases(api));
  run.warnings.push(...warnings);
  const stands = ({ name, deployer }: DeployedRelease): boolean =>
    part !== undefined && (!part.names.includes(name) || (part.isRecorded === true && deployer !== helm.deployer));
  const listed = [...releases, ...(stored?.releases.filter(stands) ?? [])]
    .sort((a, b) => releaseKey(a).localeCompare(releaseKey(b)))
    .slice(0, MAX_LISTED);
  if (stored || listed.length > 0) await store.inventories.replace(stored, { cluster: cluster.name, releases: listed });
  return releases;
}
