// `--kustomization`: the user's own `flux` builds the coming version, with the Kustomization's patches and substitutions.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import pLimit from "p-limit";
import { flux } from "../../../shared/appliers/flux/flux.ts";
import type { ReleaseName } from "../../../shared/appliers/release.ts";
import { remember } from "../../../shared/basics/collections.ts";
import { dig, listAt, textAt } from "../../../shared/basics/json.ts";
import {
  describeRef,
  groupOf,
  identityOf,
  type KubeObject,
  type ObjectRef,
  refOf,
} from "../../../shared/fields/object.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import { ToolError } from "../../input/run-tool.ts";
import { flagsOf } from "../../terminal/shell.ts";
import type { ComingVersion } from "../coming.ts";
import { liveObjectsOf } from "../live-objects.ts";
import type { DirectOptions } from "../options.ts";
import type { Destination, Upgrade } from "../programs/program.ts";
import { fluxBuild } from "./build.ts";
import { isChanged } from "./checkout.ts";
import { followHelmReleases } from "./helm-releases.ts";
import { ignoredFiles } from "./ignored-files.ts";
import { noteSecrets } from "./values.ts";

/** These say that the build itself is at fault, unless it could not reach something. */
const BUILD_FAILS = /kustomize build failed|var substitution failed|failed to generate kustomization|illegal base64/;
const NO_ANSWER =
  /is forbidden|Unauthorized|dial tcp|failed to run '.*git|timeout|permission denied|read-only file system/i;

export function readKustomization(options: DirectOptions, name: ReleaseName): ComingVersion {
  const [path, another] = options.upgradeTo ?? [];
  if (!path || another || !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error("--kustomization needs one --upgrade-to: the folder of your checkout that its spec.path names");
  if (options.helmRelease ?? options.values ?? options.set ?? options.reuseValues ?? options.serverSide)
    throw new Error("--kustomization cannot go with Helm's flags");
  const built = new Map<string, Promise<Upgrade[]>>();
  // `flux build` writes a kustomization.yaml into the folder, and takes it out again.
  const inTurn = pLimit(1);
  const secrets: string[] = [];
  return {
    secrets,
    on: (cluster, api) =>
      remember(built, cluster.name, () =>
        inTurn(() =>
          upgradesOf(name, resolve(path), { kubeconfig: options.kubeconfig, context: cluster.name }, api, secrets),
        ),
      ),
  };
}

async function upgradesOf(
  { namespace, name }: ReleaseName,
  path: string,
  destination: Destination,
  api: KubeClient,
  secrets: string[],
): Promise<Upgrade[]> {
  const live = liveObjectsOf(api);
  const options = { deployer: flux.deployer, release: { deployer: flux.deployer, namespace, name } };
  const source = await live.get({
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    namespace,
    name,
  });
  if (!source)
    return [
      {
        options,
        refused: `There is no Kustomization ${namespace}/${name}. \`flux get kustomizations --all-namespaces\` lists them.`,
      },
    ];
  if (dig(source, "spec", "kubeConfig"))
    throw new Error(`the Kustomization ${namespace}/${name} deploys to another cluster, which is not modelled`);
  const variables = listAt(source, "spec", "postBuild", "substituteFrom").map(
    (entry): ObjectRef => ({
      apiVersion: "v1",
      kind: textAt(entry, "kind") ?? "",
      namespace,
      name: textAt(entry, "name") ?? "",
    }),
  );
  await noteSecrets({ built: [], live, secrets }, variables);
  try {
    const ignored = await ignoredFiles(path, textAt(source, "spec", "path") ?? "");
    const rendered = await fluxBuild(
      name,
      flagsOf({
        namespace,
        path,
        "ignore-paths": ignored,
        kubeconfig: destination.kubeconfig,
        context: destination.context,
      }),
    );
    const checkout = { source, path, built: rendered.upgradeTo, destination, api, live, secrets };
    const { upgrades, doubts } = await followHelmReleases(checkout);
    for (const ref of [refOf(source), ...variables]) {
      if (await isChanged(checkout, ref))
        doubts.push(
          `The build changes ${describeRef(ref)}, so Flux builds again with other settings. That was not followed.`,
        );
    }
    const others = rendered.upgradeTo.filter(
      (each) => isOfKind(each, source) && identityOf(refOf(each)) !== identityOf(refOf(source)),
    );
    const notes = others.map(
      ({ metadata }) =>
        `What the Kustomization ${metadata.namespace}/${metadata.name} deploys was not followed: it takes a preflight of its own.`,
    );
    const defaultNamespace = textAt(source, "spec", "targetNamespace") ?? namespace;
    return [{ ...rendered, options, sources: [source], defaultNamespace, notes, doubts }, ...upgrades];
  } catch (error) {
    if (!(error instanceof ToolError) || !BUILD_FAILS.test(error.said) || NO_ANSWER.test(error.said)) throw error;
    return [{ options, refused: `Flux stops with: ${error.said}` }];
  }
}

const isOfKind = (a: KubeObject, b: KubeObject): boolean =>
  a.kind === b.kind && groupOf(a.apiVersion) === groupOf(b.apiVersion);
