import type { Edit } from "./edit.ts";
import { fields, type Path, startsWith } from "./path.ts";

export const HELM_MANAGER = "helm";

export interface HelmRelease {
  namespace: string;
  name: string;
}

export const MANAGED_BY = fields("metadata", "labels", "app.kubernetes.io/managed-by");
export const RELEASE_NAME = fields("metadata", "annotations", "meta.helm.sh/release-name");
export const RELEASE_NAMESPACE = fields("metadata", "annotations", "meta.helm.sh/release-namespace");

/** The label and annotations without which Helm refuses an existing object. */
export function helmMarks({ namespace, name }: HelmRelease): Edit[] {
  return [
    { path: MANAGED_BY, value: "Helm" },
    { path: RELEASE_NAME, value: name },
    { path: RELEASE_NAMESPACE, value: namespace },
  ];
}

export function isHelmMark(path: Path): boolean {
  return [MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE].some((mark) => startsWith(mark, path));
}
