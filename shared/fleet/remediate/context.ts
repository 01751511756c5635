import type { DryRunApi } from "../../cluster/dry-run-api.ts";
import type { KubeApi } from "../../cluster/kube-api.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../../fields/object.ts";
import type { ChartRenderer } from "../../render/request.ts";
import { type Check, rolloutOf } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import type { Requeue } from "../model/requeue.ts";
import type { Rollout } from "../model/rollout.ts";
import { policyInForce, type Settings } from "../model/settings.ts";
import type { WorkItem } from "../model/work.ts";
import type { ClusterLinks, FleetWithBlobs } from "../ports.ts";
import type { SharedState } from "../store/shared-state.ts";
import { ensureRollout } from "../store/shared-state.ts";

export interface Worker extends FleetWithBlobs {
  links: ClusterLinks;
  journalDays: number;
  /** Missing if the stack was deployed without Helm. */
  renderChart?: ChartRenderer | undefined;
}

/** The work on one item of the queue. No other runs for the same cluster meanwhile. */
export interface WorkContext extends Worker {
  cluster: Cluster;
  settings: Settings;
  shared: SharedState;
  trace: string;
  trigger: WorkItem["trigger"];
  wrapUp: AbortSignal;
}

/** The cluster has answered, and is the one that was registered. */
export interface ConnectedContext extends WorkContext {
  api: KubeApi;
  dryRuns: DryRunApi;
}

/** One run of a check, and what its steps tell each other. */
export interface CheckRun {
  /** The latest that this run has read or written. */
  check: Check;
  policy: FleetPolicy;
  policyRollout: Rollout | undefined;
  moduleRollout: Rollout | undefined;
  /** No published version fits the cluster, so nothing is written. */
  mismatch?: Requeue | undefined;
  /** The objects that this run is about show by themselves that they are of the version on record. */
  isVersionShown?: boolean;
  /** The deployer's own record or status shows that the upgrade has failed. */
  showsFailure?: boolean | undefined;
  /** The changes that it waits for. */
  queued: Set<string>;
  /** See `surveyCluster`. */
  listed: Set<string>;
  /** The discovered modules in which it has found something to write. */
  discovered: Set<string>;
  warnings: string[];
}

export async function beginRun(context: WorkContext, check: Check): Promise<CheckRun> {
  const { settings, shared } = context;
  const id = rolloutOf(check);
  const [policyRollout, known] = await Promise.all([shared.rollout(settings.transition?.rollout), shared.rollout(id)]);
  // A run may have been cut off after it corrected the version, and before it began that version's rollout.
  const moduleRollout = known ?? (id ? await ensureRollout(context, id) : undefined);
  const policy = policyInForce(settings, policyRollout);
  return {
    check,
    policy,
    policyRollout,
    moduleRollout,
    queued: new Set(),
    listed: new Set(),
    discovered: new Set(),
    warnings: [],
  };
}

/** The rollouts that a write would be made under. */
export function rolloutsOf({ policyRollout, moduleRollout }: CheckRun): string[] {
  return [moduleRollout?.id ?? [], policyRollout?.state === "running" ? policyRollout.id : []].flat();
}

/** In whichever version is served now. Nothing if the object or its kind is gone. */
export async function readObject(api: KubeApi, ref: ObjectRef): Promise<KubeObject | undefined> {
  const { resources } = await api.catalogue();
  const resource = resources.find(
    ({ apiVersion, kind }) => kind === ref.kind && groupOf(apiVersion) === groupOf(ref.apiVersion),
  );
  return resource && api.get({ resource, namespace: ref.namespace, name: ref.name });
}
