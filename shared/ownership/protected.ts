import type { KubeObject } from "./object.ts";
import type { Path } from "./path.ts";
import { matchesAny, type PathPattern, parsePattern } from "./path-pattern.ts";
import type { FieldSelector, Policy } from "./policy.ts";

interface Protection extends FieldSelector {
  /** It holds only for an object that has this top-level field. */
  onlyWith?: string;
}

/** Never removed or overwritten, whoever owns them. A policy can add to these. */
export const PROTECTED_FIELDS: readonly Protection[] = [
  { path: ".status" },
  { path: ".spec.replicas" },
  { path: ".metadata.finalizers" },
  { path: ".spec.finalizers", kinds: ["Namespace"] },
  { path: ".metadata.ownerReferences" },
  { path: ".**.metadata.annotations.*restartedAt" },
  { path: ".**.metadata.annotations.*restarted-at" },
  { path: ".**.metadata.annotations.reloader.stakater.com/last-reloaded-from" },
  { path: ".metadata.annotations.deployment.kubernetes.io/revision" },
  { path: ".**.caBundle" },
  { path: ".spec.clusterIP", kinds: ["Service"] },
  { path: ".spec.clusterIPs", kinds: ["Service"] },
  { path: ".spec.ipFamilies", kinds: ["Service"] },
  { path: ".spec.ports[*].nodePort", kinds: ["Service"] },
  { path: ".spec.healthCheckNodePort", kinds: ["Service"] },
  { path: ".spec.volumeName", kinds: ["PersistentVolumeClaim"] },
  { path: ".spec.storageClassName", kinds: ["PersistentVolumeClaim", "PersistentVolume"] },
  { path: ".spec.claimRef", kinds: ["PersistentVolume"] },
  { path: ".metadata.annotations.pv.kubernetes.io/*" },
  { path: ".metadata.annotations.volume.kubernetes.io/*" },
  { path: ".metadata.annotations.volume.beta.kubernetes.io/*" },
  { path: ".rules", kinds: ["ClusterRole"], onlyWith: "aggregationRule" },
];

export type Guard = "protected" | "ignored";

const compiled = new WeakMap<Protection, PathPattern | undefined>();

export function guardsFor(object: KubeObject, policy: Policy): (path: Path) => Guard | undefined {
  const patterns = (selectors: readonly Protection[]): PathPattern[] =>
    selectors
      .filter(({ kinds, onlyWith }) => (kinds?.includes(object.kind) ?? true) && (!onlyWith || onlyWith in object))
      .flatMap((selector) => {
        if (!compiled.has(selector)) compiled.set(selector, parsePattern(selector.path));
        return compiled.get(selector) ?? [];
      });
  const ignored = patterns(policy.ignored);
  const guarded = patterns([...PROTECTED_FIELDS, ...policy.protected]);
  return (path) => {
    if (matchesAny(ignored, path)) return "ignored";
    return matchesAny(guarded, path) ? "protected" : undefined;
  };
}
