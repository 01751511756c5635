// `kubectl apply --prune` deletes what has the last-applied annotation, matches its selector, and was not just applied.

import { distinct } from "../basics/collections.ts";
import { identityOf, refOf } from "../fields/object.ts";
import { valueAt } from "../fields/path.ts";
import type { GroupKind } from "../kinds/kind.ts";
import { LAST_APPLIED } from "./last-applied.ts";
import type { ClusterView } from "./releases.ts";
import type { Dropped, Located, Question, Unchecked, Upgrade } from "./upgrade.ts";

const USUAL_KINDS: readonly GroupKind[] = Object.entries({
  "": [
    "ConfigMap",
    "Endpoints",
    "Namespace",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "Pod",
    "ReplicationController",
    "Secret",
    "Service",
  ],
  apps: ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
  batch: ["Job", "CronJob"],
  "networking.k8s.io": ["Ingress"],
}).flatMap(([group, kinds]) => kinds.map((kind) => ({ group, kind })));

export async function prunedByKubectl(
  { lists, resources }: ClusterView,
  { options }: Question,
  coming: Located[],
): Promise<Pick<Upgrade, "dropped" | "unchecked">> {
  if (!options?.prunes) return {};
  const { selector: labelSelector, kinds = USUAL_KINDS } = options.prunes;
  const applied = new Set(coming.map(({ manifest }) => identityOf(refOf(manifest))));
  const visited = distinct(coming.flatMap(({ manifest }) => manifest.metadata.namespace ?? []));
  const [dropped, unchecked]: [Dropped[], Unchecked[]] = [[], []];
  for (const { group, kind } of kinds) {
    const resource = await resources.findIfServed({ type: kind, group });
    for (const namespace of resource?.namespaced ? visited : [undefined]) {
      const { objects, problem } = await lists.get({ group, kind, namespace, labelSelector });
      if (problem) unchecked.push({ message: `What --prune deletes could not be told: ${problem}.` });
      const pruned = objects.filter((live) => valueAt(live, LAST_APPLIED) && !applied.has(identityOf(refOf(live))));
      dropped.push(
        ...pruned.map((live) => ({
          live,
          isDeleted: true,
          message: "The files lack this object, so --prune deletes it.",
        })),
      );
    }
  }
  return { dropped, unchecked };
}
