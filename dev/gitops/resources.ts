// The resources by which Argo CD and Flux are configured, for the tests and for the comparison with the real ones.
import { readFileSync } from "node:fs";
import { loadAll } from "js-yaml";
import { dig, type JsonObject, listAt } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { eventually } from "../processes.ts";

const ARGO = "argoproj.io/v1alpha1";
const KINDS = {
  Application: ARGO,
  ApplicationSet: ARGO,
  AppProject: ARGO,
  Kustomization: "kustomize.toolkit.fluxcd.io/v1",
  HelmRelease: "helm.toolkit.fluxcd.io/v2",
  HelmRepository: "source.toolkit.fluxcd.io/v1",
};

const resource = (kind: keyof typeof KINDS, name: string, spec: JsonObject): KubeObject => ({
  apiVersion: KINDS[kind],
  kind,
  metadata: { name },
  spec,
});

/** It deploys to the namespace `name`. */
export const application = (name: string, spec: JsonObject = {}): KubeObject =>
  resource("Application", name, {
    project: "default",
    source: { repoURL: "https://git.example/shop", path: "." },
    destination: { server: "https://kubernetes.default.svc", namespace: name },
    ...spec,
  });

export const project = (spec: JsonObject = {}): KubeObject =>
  resource("AppProject", "default", {
    sourceRepos: ["*"],
    destinations: [{ server: "*", namespace: "*" }],
    clusterResourceWhitelist: [{ group: "*", kind: "*" }],
    ...spec,
  });

/** It deploys to the namespace `name`. */
export const kustomization = (name: string, spec: JsonObject = {}): KubeObject =>
  resource("Kustomization", name, {
    interval: "10m",
    prune: true,
    targetNamespace: name,
    sourceRef: { kind: "GitRepository", name: "main" },
    ...spec,
  });

export const helmRelease = (name: string, spec: JsonObject = {}): KubeObject =>
  resource("HelmRelease", name, {
    interval: "10m",
    chart: { spec: { chart: name, sourceRef: { kind: "HelmRepository", name: "main" } } },
    ...spec,
  });

/** Defines each kind: by its real definition if the file `$GITOPS_CRDS` has that, or else with no schema. */
export async function defineDeployers(access: ClusterAccess): Promise<void> {
  const file = process.env.GITOPS_CRDS;
  const real = (file ? loadAll(readFileSync(file, "utf8")) : []) as KubeObject[];
  const actors = new Actors(access, "default");
  const define = async ([kind, apiVersion]: [string, string]): Promise<void> => {
    await actors.apply(
      real.find((each) => dig(each, "spec", "names", "kind") === kind) ?? schemaless(kind, apiVersion),
    );
    await eventually(async () => {
      const served = listAt(await actors.send("GET", `/apis/${apiVersion}`), "resources");
      if (!served.some((each) => dig(each, "kind") === kind)) throw new Error(`${kind} is not served yet`);
    });
  };
  await Promise.all(Object.entries(KINDS).map(define));
}

function schemaless(kind: string, apiVersion: string): KubeObject {
  const [group, name] = apiVersion.split("/");
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  // Argo CD writes an Application's status as any other field.
  const subresources = apiVersion === ARGO ? {} : { status: {} };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema, subresources }],
    },
  };
}

/** Writes a resource and its status. A server-side apply refuses any field that the kind's schema lacks. */
export async function configure(actors: Actors, source: KubeObject): Promise<KubeObject> {
  const written = await actors.apply(source, { manager: "setup" });
  if (!source.status || source.apiVersion === ARGO) return written;
  const request = { body: actors.placed(source), type: "application/apply-patch+yaml" };
  return actors.send("PATCH", `${actors.path(source)}/status?fieldManager=setup&force=true`, request);
}
