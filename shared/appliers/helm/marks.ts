import { memoised } from "../../basics/collections.ts";
import type { Edit } from "../../fields/edit.ts";
import { fromFieldsV1, has, leavesOf } from "../../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import { fields, type Path, startsWith } from "../../fields/path.ts";
import { matchesGlob } from "../../fields/path-pattern.ts";
import type { ReleaseName } from "../release.ts";

export const HELM_MANAGER = "helm";

export const HELM_MANAGERS = [HELM_MANAGER, "helm.exe", "terraform-provider-helm*", "fleetagent"] as const;
export const HELM_CONTROLLER = "helm-controller";

export const MANAGED_BY = fields("metadata", "labels", "app.kubernetes.io/managed-by");
export const RELEASE_NAME = fields("metadata", "annotations", "meta.helm.sh/release-name");
const RELEASE_NAMESPACE = fields("metadata", "annotations", "meta.helm.sh/release-namespace");

/** The label and annotations without which Helm refuses an existing object. */
export function helmMarks({ namespace, name }: ReleaseName): Edit[] {
  return [
    { path: MANAGED_BY, value: "Helm" },
    { path: RELEASE_NAME, value: name },
    { path: RELEASE_NAMESPACE, value: namespace },
  ];
}

/** The release that an object's annotations name. Only that release's record shows whether it is true. */
export function markedRelease({ metadata: { annotations } }: KubeObject): ReleaseName | undefined {
  const [name, namespace] = [
    annotations?.["meta.helm.sh/release-name"],
    annotations?.["meta.helm.sh/release-namespace"],
  ];
  return name && namespace ? { namespace, name } : undefined;
}

export const isRunByController = ({ metadata }: KubeObject): boolean =>
  metadata.labels?.["helm.toolkit.fluxcd.io/name"] !== undefined;

export function helmEntriesOf({ metadata }: KubeObject): ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter(({ manager = "" }) => isHelmManager(manager));
}

const isHelmManager = memoised((manager) => matchesGlob([...HELM_MANAGERS, HELM_CONTROLLER], manager));

/** With it, Helm leaves an object in the cluster when the chart drops it or the release is uninstalled. */
export const KEEP_MARK = { key: "helm.sh/resource-policy", value: "keep" };
export const isKept = ({ metadata }: KubeObject): boolean => metadata.annotations?.[KEEP_MARK.key] === KEEP_MARK.value;

/** Helm deletes and creates a hook anew, and does not count it among the release's objects. */
export const isHook = ({ metadata }: Pick<KubeObject, "metadata">): boolean =>
  metadata.annotations?.["helm.sh/hook"] !== undefined;

export function isHelmMark(path: Path): boolean {
  return [MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE].some((mark) => startsWith(mark, path));
}

/** Adoption marks an object for Helm, which has yet to apply it. */
export function holdsOnlyHelmMarks({ fieldsV1 }: ManagedFieldsEntry): boolean {
  return leavesOf(fromFieldsV1(fieldsV1)).every(isHelmMark);
}

/** The Apply entry in which adoption leaves orphans for Helm 4 to prune. Helm's own would hold the marks. */
export function helmStandIn(entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry | undefined {
  const helms = entries.filter(({ manager }) => manager === HELM_MANAGER);
  const holdsMark = ({ fieldsV1 }: ManagedFieldsEntry): boolean => has(fromFieldsV1(fieldsV1), RELEASE_NAME);
  const apply = helms.find(({ operation, time }) => operation === "Apply" && !time);
  return apply && !holdsMark(apply) && helms.some(holdsMark) ? apply : undefined;
}
