// What every kind that makes pods has in common. `template` has a pod's `metadata` and `spec`.

import { dig, type Json, listAt, textAt } from "../basics/json.ts";
import { fields, isItem, nameOf, overlaps, type Path, startsWith, valueAt } from "../fields/path.ts";
import { type Reference, type Selection, selectionsOf } from "./dependencies.ts";
import type { GroupKind, Kind } from "./kind.ts";
import { filesUsedIn, variablesIn } from "./mentions.ts";
import { dataVolumesIn, isPlainVolume } from "./volumes.ts";

const PORT_USERS: readonly GroupKind[] = [
  { group: "", kind: "Service" },
  { group: "networking.k8s.io", kind: "NetworkPolicy" },
];
const LABEL_USERS: readonly GroupKind[] = [
  ...PORT_USERS,
  { group: "policy", kind: "PodDisruptionBudget" },
  ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) => ({ group: "apps", kind })),
];

/** Beneath a pod's spec, with `*` for a list item. */
const PLAIN = /^(volumes\.\*|(initC|c)ontainers\.\*\.((env|ports|volumeMounts)\.\*|\w+Probe|lifecycle\.\w+))$/;

export function makingPods(podTemplate: Path): Omit<Kind, "group" | "kind"> {
  const spec = [...podTemplate, ...fields("spec")];
  const labels = [...podTemplate, ...fields("metadata", "labels")];
  return {
    podTemplate,
    plainFieldAt(path, object) {
      const names = startsWith(path, spec)
        ? path.slice(spec.length).map((step) => (isItem(step) ? "*" : nameOf(step)))
        : [];
      const depth = names.findIndex((_, index) => PLAIN.test(names.slice(0, index + 1).join(".")));
      if (depth < 0) return undefined;
      const plain = path.slice(0, spec.length + depth + 1);
      const isAboutVolume = /^f:volume/.test(plain.at(-2) ?? "");
      return isAboutVolume && !isPlainVolume(valueAt(object, spec), dig(valueAt(object, plain), "name"))
        ? undefined
        : plain;
    },
    precious: (object) => dataVolumesIn(object, spec),
    dependencies: (object) => [...referencesOf(valueAt(object, spec)), ...placementOf(valueAt(object, spec))],
    referrersOf(path) {
      const hasPorts =
        startsWith(path, spec) &&
        /^f:(initC|c)ontainers$/.test(path[spec.length] ?? "") &&
        (path[spec.length + 2] ?? "f:ports") === "f:ports";
      return overlaps(path, labels) ? LABEL_USERS : hasPorts ? PORT_USERS : [];
    },
    isClearedByPatch: isInVolume,
  };
}

export const isInVolume = (path: Path): boolean => path.slice(0, -2).includes("f:volumes");

export const containersOf = (spec: Json | undefined): Json[] => [
  ...listAt(spec, "initContainers"),
  ...listAt(spec, "containers"),
];

/** The pods that this one must, or must not, be scheduled beside. */
function placementOf(spec: Json | undefined): Selection[] {
  return ["podAffinity", "podAntiAffinity"]
    .flatMap((name) => listAt(spec, "affinity", name, "requiredDuringSchedulingIgnoredDuringExecution"))
    .flatMap((term) => selectionsOf(dig(term, "labelSelector")));
}

/** What a pod cannot start without. */
function referencesOf(spec: Json | undefined): Reference[] {
  const required = (
    kind: Reference["kind"],
    source: Json | undefined,
    keys: (Json | undefined)[] = [],
  ): Reference[] => {
    const name = textAt(source, "name") ?? textAt(source, "secretName") ?? textAt(source, "claimName");
    if (!name || dig(source, "optional") === true) return [];
    return [{ kind, name }, ...keys.map((key) => ({ kind, name, key: String(key) }))];
  };
  // Of several sources, any may be the one that has such a key.
  const guessed = (kind: Reference["kind"], source: Json | undefined, keys: string[]): Reference[] =>
    required(kind, source, keys).map((reference) => ({ ...reference, isGuess: reference.key !== undefined }));
  // A Secret's value may be the only copy, so whoever takes all of its keys is believed to need each.
  const whole = (kind: Reference["kind"], source: Json | undefined, keys: string[]): Reference[] =>
    kind === "Secret"
      ? required(kind, source).map((each) => ({ ...each, takesAllKeys: true }))
      : guessed(kind, source, keys);
  const containers = containersOf(spec);
  const ofVolume = (volume: Json): Reference[] => {
    const mounts = containers
      .flatMap((container) => listAt(container, "volumeMounts").map((mount) => ({ container, mount })))
      .filter(({ mount }) => dig(mount, "name") === dig(volume, "name"));
    const sources = listAt(volume, "projected", "sources");
    const subPaths = mounts.flatMap(({ mount }) => textAt(mount, "subPath") || []);
    const named = mounts.flatMap(({ container, mount }) => filesUsedIn(container, textAt(mount, "mountPath") ?? ""));
    const ofSource = (kind: Reference["kind"], source: Json | undefined): Reference[] => {
      const items = listAt(source, "items").map((item) => dig(item, "key"));
      // With items, the files have other names than the keys.
      if (items.length > 0) return required(kind, source, items);
      return [
        ...(sources.length > 1 ? guessed : required)(kind, source, subPaths),
        ...(subPaths.length < mounts.length ? whole(kind, source, named) : []),
      ];
    };
    return [volume, ...sources].flatMap((each) => [
      ...ofSource("ConfigMap", dig(each, "configMap")),
      ...ofSource("Secret", dig(each, "secret")),
      ...required("PersistentVolumeClaim", dig(each, "persistentVolumeClaim")),
    ]);
  };
  const ofContainer = (container: Json): Reference[] => {
    const ofKey = (kind: Reference["kind"], source: Json | undefined): Reference[] =>
      required(kind, source, [dig(source, "key")]);
    const ofAllKeys = (kind: Reference["kind"], from: Json, source: Json | undefined): Reference[] => {
      const prefix = textAt(from, "prefix") ?? "";
      const used = variablesIn(container).filter((name) => name.startsWith(prefix));
      return whole(
        kind,
        source,
        used.map((name) => name.slice(prefix.length)),
      );
    };
    return [
      ...listAt(container, "env").flatMap((each) => [
        ...ofKey("ConfigMap", dig(each, "valueFrom", "configMapKeyRef")),
        ...ofKey("Secret", dig(each, "valueFrom", "secretKeyRef")),
      ]),
      ...listAt(container, "envFrom").flatMap((from) => [
        ...ofAllKeys("ConfigMap", from, dig(from, "configMapRef")),
        ...ofAllKeys("Secret", from, dig(from, "secretRef")),
      ]),
    ];
  };
  const account = textAt(spec, "serviceAccountName");
  return [
    ...listAt(spec, "volumes").flatMap(ofVolume),
    ...containers.flatMap(ofContainer),
    ...(account ? required("ServiceAccount", { name: account }) : []),
  ];
}
