// What other teams have put beside the module, and what stops working when the module changes.
import type { JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Actors } from "../actors.ts";
import { rawRequest } from "../cluster-access.ts";
import { podsOf } from "./module.ts";
import type { Values } from "./values.ts";

const named = (apiVersion: string, kind: string, name: string, rest: JsonObject): KubeObject => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});

export const CERTIFICATE = named("v1", "Secret", "certificate", { stringData: { "tls.crt": "text" } });

/** What the module's pods may refer to. */
export const FIXTURES = [
  CERTIFICATE,
  named("v1", "Secret", "database", { stringData: { url: "db.example" } }),
  named("v1", "PersistentVolumeClaim", "data", {
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  }),
];

const LEGACY = { name: "LEGACY", valueFrom: { configMapKeyRef: { name: "settings", key: "legacy" } } };
const OBJECTS = {
  autoscaler: named("autoscaling/v2", "HorizontalPodAutoscaler", "web", {
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" }, maxReplicas: 9 },
  }),
  reader: named("apps/v1", "Deployment", "reader", { spec: podsOf({ app: "reader" }, { env: [LEGACY] }) }),
  "front-door": named("v1", "Service", "front-door", { spec: { selector: { tier: "front" }, ports: [{ port: 80 }] } }),
};

export type Neighbour = keyof typeof OBJECTS | "pod-security";

export function addNeighbour(actors: Actors, neighbour: Neighbour): Promise<KubeObject> {
  if (neighbour !== "pod-security") return actors.create(OBJECTS[neighbour], "other-team");
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  return actors.patch(named("v1", "Namespace", actors.namespace, {}), { metadata: { labels } }, "other-team");
}

/** No pod runs here, so this says what would go wrong if one had to start. */
export async function troublesOf(
  actors: Actors,
  neighbours: ReadonlySet<Neighbour>,
  objects: KubeObject[],
  values: Values,
): Promise<string[]> {
  const at = (ending: string): string | undefined => [...values].find(([place]) => place.endsWith(ending))?.[1];
  const isMissing = async (object: KubeObject): Promise<boolean> =>
    (await rawRequest(actors.access, "GET", actors.path(object))).status === 404;
  const deployment = objects.find(({ kind }) => kind === "Deployment");
  const troubles = {
    "the reader lacks its key": neighbours.has("reader") && !at("ConfigMap.data.legacy"),
    "the front door selects no pod": neighbours.has("front-door") && at(".labels.tier") !== '"front"',
    "URL is empty": at('"URL"].name') && !at('"URL"].value') && !at('"URL"].valueFrom.secretKeyRef.key'),
    "the certificate's Secret is gone": at(".secretName") === '"certificate"' && (await isMissing(CERTIFICATE)),
    "the server refuses the pod": deployment && (await isPodRefused(actors, deployment)),
  };
  return Object.entries(troubles).flatMap(([trouble, holds]) => (holds ? [trouble] : []));
}

async function isPodRefused(actors: Actors, deployment: KubeObject): Promise<boolean> {
  const { template } = deployment.spec as { template: { spec: JsonObject } };
  const body = named("v1", "Pod", "web", { spec: template.spec });
  return (await rawRequest(actors.access, "POST", `${actors.collection(body)}?dryRun=All`, { body })).status >= 400;
}
