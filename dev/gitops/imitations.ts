// What Argo CD and Flux write, for tests that cannot wait for the real ones. `npm run test:gitops` compares the two.
import type { JsonObject } from "../../shared/basics/json.ts";
import { groupOf, type KubeObject, versionOf } from "../../shared/fields/object.ts";
import type { Actors } from "../actors.ts";
import { runTool } from "../cluster-access.ts";
import { application, configure, kustomization } from "./resources.ts";

export const marked = (
  object: KubeObject,
  map: "labels" | "annotations",
  marks: Record<string, string>,
): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, [map]: { ...object.metadata[map], ...marks } },
});

/** A sync that succeeds, of an Application that has the name of its namespace. */
export async function imitateArgoCd(actors: Actors, objects: KubeObject[], spec: JsonObject = {}): Promise<KubeObject> {
  const { namespace } = actors;
  const items = objects.map((object) => {
    const id = `${namespace}:${groupOf(object.apiVersion)}/${object.kind}:${namespace}/${object.metadata.name}`;
    return actors.placed(marked(object, "annotations", { "argocd.argoproj.io/tracking-id": id }));
  });
  const manager = "argocd-controller";
  if (JSON.stringify(spec).includes("ServerSideApply=true")) {
    for (const item of items) await actors.apply(item, { manager });
  } else {
    const args = ["apply", `--field-manager=${manager}`, "--validate=false", "--filename=-"];
    await runTool(actors.access, "kubectl", args, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  }
  const resources = items.map(({ apiVersion, kind, metadata }) => ({
    ...{ group: groupOf(apiVersion) || undefined, version: versionOf(apiVersion), kind },
    ...{ namespace: metadata.namespace, name: metadata.name, status: "Synced" },
  }));
  const operation = { operation: {}, phase: "Succeeded", startedAt: "2026-01-01T00:00:00Z" };
  const status = {
    resources,
    sync: { status: "Synced", revision: "1" },
    operationState: { ...operation, syncResult: { revision: "1" } },
  };
  return configure(actors, { ...application(namespace, spec), status });
}

/** A reconciliation that succeeds and prunes nothing, of a Kustomization that has the name of its namespace. */
export async function imitateFlux(actors: Actors, objects: KubeObject[], spec: JsonObject = {}): Promise<KubeObject> {
  const { namespace } = actors;
  const labels = { "kustomize.toolkit.fluxcd.io/name": namespace, "kustomize.toolkit.fluxcd.io/namespace": namespace };
  const entries = [];
  for (const object of objects) {
    const { apiVersion, kind, metadata } = await actors.apply(marked(object, "labels", labels), {
      manager: "kustomize-controller",
    });
    entries.push({
      id: [metadata.namespace, metadata.name, groupOf(apiVersion), kind].join("_"),
      v: versionOf(apiVersion),
    });
  }
  const status = { inventory: { entries }, lastAppliedRevision: "main@sha1:1", lastAttemptedRevision: "main@sha1:1" };
  return configure(actors, { ...kustomization(namespace, spec), status });
}
