import { dig } from "../basics/json.ts";
import { groupOf, type ObjectRef } from "../fields/object.ts";
import { fields } from "../fields/path.ts";
import { configMap, secret } from "./configuration.ts";
import { selectionsOf } from "./dependencies.ts";
import type { GroupKind, Kind } from "./kind.ts";
import { networkPolicy } from "./network-policy.ts";
import { allOf, keepMarks, preciousField, preciousKeys, preciousSettings } from "./precious.ts";
import { ROUTES } from "./routes.ts";
import { service } from "./service.ts";
import { amountOf } from "./stored-values.ts";
import { dataVolumesAnywhere } from "./volumes.ts";
import { WORKLOADS } from "./workloads.ts";

const ANNOTATIONS = fields("metadata", "annotations");

const POD_SECURITY_LABELS = ["enforce", "audit", "warn"].flatMap((mode) => [
  `pod-security.kubernetes.io/${mode}`,
  `pod-security.kubernetes.io/${mode}-version`,
]);

const CLOUD_ROLES = [
  "eks.amazonaws.com/role-arn",
  "iam.gke.io/gcp-service-account",
  "azure.workload.identity/client-id",
];

const CLOUD_ROLE_ANNOTATIONS = [
  "*.amazonaws.com/*",
  "iam.gke.io/*",
  "azure.workload.identity/*",
  "pod-identity.alibabacloud.com/*",
];

const KINDS: readonly Kind[] = [
  ...WORKLOADS,
  ...ROUTES,
  configMap,
  secret,
  service,
  networkPolicy,
  {
    group: "policy",
    kind: "PodDisruptionBudget",
    essentials: [[fields("spec", "minAvailable"), fields("spec", "maxUnavailable")]],
    dependencies: (object) => selectionsOf(dig(object, "spec", "selector")),
  },
  {
    group: "",
    kind: "Namespace",
    dataIn: () => "Everything in the namespace is deleted with it.",
    protected: [".spec.finalizers"],
    precious: allOf(
      preciousSettings("a pod-security label", fields("metadata", "labels"), POD_SECURITY_LABELS),
      keepMarks,
    ),
    referrersOf: (path) => (path[1] === "f:labels" ? [networkPolicy] : []),
  },
  {
    group: "",
    kind: "ServiceAccount",
    precious: allOf(
      preciousField("the secrets with which its pods pull images", fields("imagePullSecrets")),
      preciousKeys("its cloud role", ANNOTATIONS, CLOUD_ROLE_ANNOTATIONS),
      preciousSettings("its cloud role", ANNOTATIONS, CLOUD_ROLES),
    ),
  },
  {
    group: "",
    kind: "PersistentVolume",
    dataIn: () => "The volume's data may be deleted with it.",
    protected: [".spec.storageClassName", ".spec.claimRef"],
    precious: allOf(
      preciousField("the policy that may keep its data", fields("spec", "persistentVolumeReclaimPolicy")),
      keepMarks,
    ),
  },
  {
    group: "",
    kind: "PersistentVolumeClaim",
    dataIn: () => "The claim's data may be deleted with it.",
    usageOf(object) {
      const storage = amountOf(dig(object, "spec", "resources", "requests", "storage")) ?? 0;
      const ofClass = `${dig(object, "spec", "storageClassName")}.storageclass.storage.k8s.io/`;
      return Object.fromEntries(
        ["", ofClass].flatMap((prefix) => [
          [`${prefix}persistentvolumeclaims`, 1],
          [`${prefix}requests.storage`, storage],
        ]),
      );
    },
    protected: [".spec.storageClassName", ".spec.volumeName"],
    precious: keepMarks,
    // A volume that has grown cannot shrink.
    isIrreversible: ({ path }) => path[1] === "f:resources",
  },
  {
    group: "rbac.authorization.k8s.io",
    kind: "ClusterRole",
    protectedIf: { onlyWith: "aggregationRule", paths: [".rules"] },
  },
  { group: "apiextensions.k8s.io", kind: "CustomResourceDefinition", precious: keepMarks },
  // A taint or a label may evict pods.
  { group: "", kind: "Node", restartsPods: () => true },
];

const BY_NAME = new Map(KINDS.map((each) => [`${each.group}/${each.kind}`, each]));

export const kindNamed = ({ group, kind }: GroupKind): Kind | undefined => BY_NAME.get(`${group}/${kind}`);

/** A kind that is not listed has no plain fields, and if it is a custom one, an operator may answer any change. */
export function kindOf(type: Pick<ObjectRef, "apiVersion" | "kind">): Kind {
  const [group, kind] = [groupOf(type.apiVersion), type.kind];
  return (
    kindNamed({ group, kind }) ?? { group, kind, restartsPods: () => isCustom(type), precious: dataVolumesAnywhere }
  );
}

/** Whether the kind comes from outside the Kubernetes project, whose groups have no dot or end in `.k8s.io`. */
export function isCustom({ apiVersion }: Pick<ObjectRef, "apiVersion">): boolean {
  const group = groupOf(apiVersion);
  return group.includes(".") && !group.endsWith(".k8s.io");
}
