// The coming version, from a deployer's command or from `--upgrade-to`.
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { remember } from "../../shared/basics/collections.ts";
import type { ManifestOptions } from "../../shared/formats/manifests.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { type Cluster, openClusters } from "./clusters.ts";
import type { DirectOptions } from "./options.ts";
import type { Step, Upgrade } from "./programs/program.ts";

export interface ComingVersion {
  /** Those that a command points at. Otherwise our own flags say which. */
  clusters?: Cluster[];
  /** It has a chart, whose values depend on a release that was not named. */
  needsRelease?: boolean;
  /** Values from Secrets that have gone into the renderings so far, and that no output may hold. */
  secrets?: string[];
  /** Rendered once for each cluster, so that a random value in a chart stays the same. */
  on(cluster: Cluster, api: KubeClient, release?: ReleaseName): Promise<Upgrade[]>;
}

export async function readComing(options: DirectOptions, reading: ManifestOptions): Promise<ComingVersion | undefined> {
  if (options.command) return ofSteps(options.command.steps, options);
  if (options.kustomization)
    return (await import("./flux/kustomization.ts")).readKustomization(options, options.kustomization);
  const isGiven = options.upgradeTo ?? options.values ?? options.set ?? options.reuseValues;
  return isGiven ? (await import("./upgrade-to.ts")).readUpgradeTo(options, reading) : undefined;
}

function ofSteps(steps: Step[], options: DirectOptions): ComingVersion {
  const { kubeconfig, context: chosen, allContexts, namespace: given } = options;
  // Where a command names some contexts, ours only choose among its clusters, and move no release to another.
  const namesSome = steps.some(({ destination }) => destination.context);
  const usual = (): string | undefined => openClusters({ ...(kubeconfig && { kubeconfig }), output: "json" })[0]?.name;
  const visits = steps.flatMap((step) => {
    const { context = namesSome ? usual() : undefined, namespace = given, login } = step.destination;
    if (given && given !== namespace) throw new Error(`--namespace is ${given}, and the command's is ${namespace}`);
    if (context && chosen && !chosen.includes(context)) return [];
    const clusters = openClusters(context ? { ...options, context: [context], allContexts: false } : options, login);
    const isNamed = Boolean(context ?? chosen ?? allContexts);
    return clusters.map((cluster) => {
      const destination = { kubeconfig, namespace, login, context: isNamed ? cluster.name : undefined };
      return { cluster, upgrades: (api: KubeClient) => step.upgrades(destination, cluster, api) };
    });
  });
  if (visits.length === 0) throw new Error(`the command deploys nothing${chosen ? ` to ${chosen.join(" or ")}` : ""}`);
  const rendered = new Map<string, Promise<Upgrade[]>>();
  return {
    clusters: [...new Map(visits.map(({ cluster }) => [cluster.name, cluster])).values()],
    on: ({ name }, api) =>
      remember(rendered, name, async () => {
        const here = visits.filter(({ cluster }) => cluster.name === name);
        return (await Promise.all(here.map(({ upgrades }) => upgrades(api)))).flat();
      }),
  };
}
