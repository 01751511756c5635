import pMap from "p-map";
import { helm } from "../../shared/appliers/helm/helm.ts";
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { EXIT_STATUS, type PreflightResult, together, verdictOf } from "../../shared/engine/preflight/result.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import type { Policy } from "../../shared/ownership/policy/policy.ts";
import { startProgress } from "../terminal/progress.ts";
import { printable } from "../terminal/style.ts";
import { type Cluster, openClusters } from "./clusters.ts";
import { type ComingVersion, readComing } from "./coming.ts";
import { readPolicy } from "./inputs.ts";
import type { DirectOptions } from "./options.ts";
import { type ClusterPreflight, lossesIn } from "./preflight-result.ts";
import type { Upgrade } from "./programs/program.ts";
import { secretsOf, withoutSecrets } from "./secrets.ts";

const CLUSTERS_AT_ONCE = 8;

interface Question {
  options: DirectOptions;
  policy: Policy;
  coming: ComingVersion | undefined;
  onProgress(progress: { done: number; total: number }): void;
}

/** `read` is the options with their command, or why that is not understood. */
export async function preflight(given: DirectOptions, read: DirectOptions | Error): Promise<void> {
  if (given.allNamespaces && (given.upgradeTo ?? given.helmRelease)) {
    throw new Error("--all-namespaces asks about every release, and --upgrade-to and --helm-release about one");
  }
  const policy = await readPolicy(given);
  const options = read instanceof Error ? given : read;
  const asked = read instanceof Error ? Promise.reject(read) : askClusters(options, policy);
  // A command that is not understood has a verdict too, in the format that a pipeline waits for.
  const found = await (given.words ? asked.catch((error: unknown) => [unknown("the command", error)]) : asked);
  const { accept = [] } = options;
  const results = withoutSecrets(found, secretsOf(options)).map((result) => ({
    ...result,
    sideEffects: result.sideEffects.map((each) => (accept.includes(each.id) ? { ...each, accepted: true } : each)),
  }));
  console.log(await (await import("./preflight-output.ts")).renderPreflight(results, options));
  const { verdict, sideEffects } = together(results);
  for (const id of accept.filter((word) => !sideEffects.some((each) => each.id === word)))
    console.error(printable(`warning: --accept ${id}: no side effect has that id`));
  process.exitCode = EXIT_STATUS[verdict] || Number(lossesIn(results).length > 0);
}

async function askClusters(options: DirectOptions, policy: Policy): Promise<ClusterPreflight[]> {
  // A deployer sends what a saved manifest has of the server's metadata, and may fail for it.
  const coming = await readComing(options, { keepSaved: true, reportNameless: true });
  const clusters = coming?.clusters ?? openClusters(options);
  const progress = startProgress("Trying");
  const question: Question = { options, policy, coming, onProgress: ({ done, total }) => progress.update(done, total) };
  const runOn = (cluster: Cluster): Promise<ClusterPreflight> =>
    cluster
      .use(async (api) => ({ cluster: cluster.name, ...(await ask(question, cluster, api)) }))
      .catch((error: unknown) => unknown(cluster.name, error));
  const results = await pMap(clusters, runOn, { concurrency: CLUSTERS_AT_ONCE }).finally(progress.stop);
  return withoutSecrets(results, coming?.secrets ?? []);
}

function unknown(cluster: string, error: unknown): ClusterPreflight {
  if (process.env.FIELDWARDEN_DEBUG) console.error(error);
  return { cluster, ...together([]), unchecked: [{ message: (error as Error).message }] };
}

async function ask(
  question: Question,
  cluster: Cluster,
  api: KubeClient,
  found?: ReleaseName,
): Promise<PreflightResult> {
  const { options, policy, coming, onProgress } = question;
  const { helmRelease, allNamespaces, serverSide, concurrency } = options;
  // The engine is loaded, and the cluster's kinds are read, while the deployer's program renders.
  const [upgrades = [{}], { runPreflight }] = await Promise.all([
    coming?.on(cluster, api, found),
    import("../../shared/engine/preflight/preflight.ts"),
    api.catalogue(),
  ]);
  const dryRuns = dryRunsOn(api);
  const tryOne = async ({ notes = [], doubts = [], isSkipped, ...upgrade }: Upgrade): Promise<PreflightResult> => {
    if (isSkipped && upgrade.helmRelease) return skipped(upgrade.helmRelease);
    const result = await runPreflight({
      ...{ api, dryRuns, policy, helmRelease, allNamespaces, serverSide, concurrency, onProgress },
      cluster: cluster.name,
      defaultNamespace: cluster.namespace,
      showsChanges: coming && (options.output === "markdown" || options.output === "json"),
      ...upgrade,
    });
    const said = [
      ...doubts.map((message) => ({ message })),
      ...notes.map((message) => ({ message, unavoidable: true })),
    ];
    const unchecked = [...result.unchecked, ...said];
    return { ...result, unchecked, verdict: doubts.length > 0 ? verdictOf({ ...result, unchecked }) : result.verdict };
  };
  const result = together(await pMap(upgrades, tryOne, { concurrency: 1 }));
  // Only now is it known whose values the chart is to be rendered with.
  const { deployer, namespace = "", name = "" } = result.releases[0] ?? {};
  const isRenderedAgain = coming?.needsRelease && !found && deployer === helm.deployer;
  return isRenderedAgain ? ask(question, cluster, api, { namespace, name }) : result;
}

function skipped(name: ReleaseName): PreflightResult {
  const release = { deployer: helm.deployer, ...name };
  const unchecked = [{ release, message: "Its manifest does not change, so it is not upgraded.", unavoidable: true }];
  return { ...together([]), verdict: "pass", releases: [{ ...release, verdict: "pass", checked: 0 }], unchecked };
}
