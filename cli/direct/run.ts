// One pass over each chosen cluster.

import pMap from "p-map";
import { describeRelease } from "../../shared/appliers/release.ts";
import { ApiError, type KubeApi } from "../../shared/cluster/kube-api.ts";
import type { Target } from "../../shared/cluster/resources.ts";
import { NAMESPACES } from "../../shared/cluster/resources.ts";
import { runPass } from "../../shared/engine/pass.ts";
import type { PassRequest, PassResult, Scope } from "../../shared/engine/pass-request.ts";
import { NO_WRITES } from "../../shared/engine/ports.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import type { SkipReason } from "../../shared/ownership/skips.ts";
import { startProgress } from "../terminal/progress.ts";
import { type Cluster, openClusters } from "./clusters.ts";
import { shown } from "./command-text.ts";
import { type Inputs, readInputs, scopeOf } from "./inputs.ts";
import { newRunId } from "./journal.ts";
import type { DirectOptions } from "./options.ts";
import { withCommand } from "./programs/dispatch.ts";
import type { Upgrade } from "./programs/program.ts";
import { type ClusterResult, merged } from "./result.ts";
import { secretsOf, withoutSecrets } from "./secrets.ts";
import { selectionOf } from "./selection.ts";
import { passesOver } from "./upgrade-scope.ts";

const CLUSTERS_AT_ONCE = 8;

/** These objects were found and recognised, and there is a reason to leave them alone. */
const DELIBERATE: readonly SkipReason[] = ["ignored", "undone", "opted-out", "being-deleted", "upgrading"];

export interface Job {
  run: string;
  options: DirectOptions;
  inputs: Inputs;
  clusters: Cluster[];
  isRepairing?: boolean;
}

export interface Writing extends Pick<PassRequest, "gate" | "journal" | "wrapUp" | "accepts" | "selects"> {
  /** In place of the job's own scope. */
  scopeFor?(cluster: Cluster): Scope;
}

export async function prepareJob(objects: string[], given: DirectOptions): Promise<Job> {
  const options = await withCommand(given);
  const inputs = await readInputs(objects, options);
  const clusters = inputs.coming?.clusters ?? openClusters(options);
  if (options.auditLog && clusters.length > 1)
    throw new Error("an audit log is one cluster's: pass a single --context with --audit-log");
  return { run: newRunId(), options, inputs, clusters };
}

/** All of a pass's request but the way in which it writes. */
export function requestFor(
  { run, options, inputs: { policy, manifests, helmRelease, writes, deployerConfig } }: Job,
  cluster: Cluster,
  api: KubeClient,
  scope: Scope,
  { upgradeTo, ...upgrade }: Upgrade = {},
): Omit<PassRequest, "gate" | "journal"> {
  return {
    ...{ run, api, policy, helmRelease, writes, deployerConfig, scope },
    manifests: { ...manifests, upgradeTo },
    ...selectionOf(options),
    fromRelease: options.fromRelease,
    cluster: cluster.name,
    dryRuns: dryRunsOn(api),
    attended: true,
    serverSide: options.serverSide,
    // `helm template` leaves out the namespace, which is then the release's.
    defaultNamespace: options.namespace ?? helmRelease?.namespace ?? cluster.namespace,
    concurrency: options.concurrency,
    ...upgrade,
  };
}

export async function preview(job: Job, { scopeFor }: Pick<Writing, "scopeFor"> = {}): Promise<ClusterResult[]> {
  const results = await runOnClusters(job, "Scanning", { ...NO_WRITES, scopeFor });
  return results.map((result) => ({
    ...result,
    findings: result.findings.map(({ heldBack: _, ...finding }) => finding),
  }));
}

export async function runOnClusters(
  job: Job,
  label: string,
  { scopeFor, ...writing }: Writing,
): Promise<ClusterResult[]> {
  const { options, inputs, clusters } = job;
  const progress = startProgress(label);
  const counts = new Map<Cluster, { done: number; total: number }>();
  const sum = (key: "done" | "total"): number => [...counts.values()].reduce((total, count) => total + count[key], 0);

  const runOn = async (cluster: Cluster): Promise<ClusterResult> => {
    const found: Finding[] = [];
    const passOver = async (api: KubeClient, scope: Scope, upgrade: Upgrade): Promise<ClusterResult> => {
      const asked = requestFor(job, cluster, api, scope, upgrade);
      const {
        warnings = [],
        failures = [],
        ...seen
      } = options.argocd ? await (await import("./argocd/running.ts")).withRunning(asked) : {};
      const request: PassRequest = {
        ...asked,
        ...seen,
        ...writing,
        onFinding: (finding) => found.push(finding),
        onProgress(count) {
          counts.set(cluster, count);
          progress.update(sum("done"), sum("total"));
        },
      };
      const result = await runPass(request);
      if (result.examined === 0 && scope.of === "cluster" && scope.namespace)
        await requireNamespace(api, scope.namespace);
      if (result.settled.length === 0 && scope.of === "release" && result.failures.length === 0)
        throw new Error(`${describeRelease(scope.release)} does not exist, or its record cannot be read`);
      result.warnings.push(...warnings);
      result.failures.push(...failures);
      const expectsUpgrade = job.isRepairing || inputs.coming !== undefined;
      return { ...resultOf(cluster.name, scope, result, inputs.targets.length > 0), expectsUpgrade };
    };
    try {
      return await cluster.use(async (api) => {
        const scope = scopeFor?.(cluster) ?? scopeOf(inputs, options, cluster.namespace);
        const { passes, warnings } = passesOver(scope, (await inputs.coming?.on(cluster, api)) ?? [{}]);
        const results = await pMap(passes, (each) => passOver(api, each.scope, each.upgrade), { concurrency: 1 });
        return merged(cluster.name, results, warnings);
      });
    } catch (error) {
      if (process.env.FIELDWARDEN_DEBUG) console.error(error);
      return {
        cluster: cluster.name,
        findings: found,
        examined: counts.get(cluster)?.done ?? 0,
        coverage: { checked: new Set(found.map(({ object }) => JSON.stringify(object))).size, skipped: [] },
        warnings: [],
        errors: [(error as Error).message],
      };
    }
  };
  const results = await pMap(clusters, runOn, { concurrency: CLUSTERS_AT_ONCE }).finally(progress.stop);
  return withoutSecrets(results, secretsOf(options, inputs.coming)).map((result) => ({
    ...result,
    findings: result.findings.map((each) => shown(each, options)),
  }));
}

/** The server lists a namespace that does not exist as an empty one. */
async function requireNamespace(api: KubeApi, name: string): Promise<void> {
  const isAbsent = await api.get({ resource: NAMESPACES, name }).then(
    (namespace) => !namespace,
    (error: unknown) => (error instanceof ApiError && error.status === 403 ? false : Promise.reject(error)),
  );
  if (isAbsent) throw new Error(`namespace ${name} does not exist`);
}

/** An object that a person has named must exist. One of a manifest need not. */
function resultOf(cluster: string, scope: Scope, result: PassResult, isNamed: boolean): ClusterResult {
  const { findings, examined, coverage, values, settled, warnings, failures, missing, cursor } = result;
  const absent = missing.map(describeMissing);
  return {
    cluster,
    findings,
    examined,
    coverage,
    values,
    settled,
    checkedNothing: coverage.checked === 0 && findings.length === 0 && expectsObjects(scope, result),
    warnings: [...warnings.filter((warning) => !failures.includes(warning)), ...(isNamed ? [] : absent)],
    errors: [...failures, ...(isNamed ? absent : []), ...(cursor ? ["interrupted before the end"] : [])],
  };
}

/** A namespace in which nothing is deployed is in order. A mistyped selector or applier must not pass for one. */
function expectsObjects(scope: Scope, { coverage: { skipped } }: PassResult): boolean {
  if (skipped.some(({ reason }) => reason === "unknown-applier")) return true;
  if (skipped.some(({ reason }) => DELIBERATE.includes(reason))) return false;
  return scope.of !== "cluster" || scope.selector !== undefined;
}

function describeMissing({ type, group, namespace, name }: Target): string {
  return `${[type, group].filter(Boolean).join(".")}/${name} does not exist${namespace ? ` in namespace ${namespace}` : ""}`;
}
