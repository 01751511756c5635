// Which workloads a change reaches, and which pods are theirs.

import { dig, isJsonObject, type Json, listAt, textAt } from "../basics/json.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../fields/object.ts";
import { fields, formatPath, valueAt } from "../fields/path.ts";
import { matchesSelector } from "./dependencies.ts";
import { conditionHealth, type Health } from "./health.ts";
import type { GroupKind } from "./kind.ts";
import { kindOf } from "./kinds.ts";

/** The kinds that keep making pods from a template. */
export const POD_MAKERS: readonly GroupKind[] = [
  ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) => ({ group: "apps", kind })),
  { group: "batch", kind: "CronJob" },
];

type Type = Pick<ObjectRef, "apiVersion" | "kind">;

export function makesPods({ apiVersion, kind }: Type): boolean {
  return POD_MAKERS.some((each) => each.kind === kind && each.group === groupOf(apiVersion));
}

/** Nothing if its status does not tell. */
export function healthOf(object: KubeObject): Health | undefined {
  return (kindOf(object).health ?? conditionHealth)(object);
}

/** Whether a restart is over: every pod is new and ready. */
export function hasSettled(object: KubeObject): boolean {
  const health = healthOf(object);
  return health?.isObserved === true && Math.min(health.updated, health.ready) >= health.wanted;
}

/** `paths` are spelled as in a finding. */
export function changesTemplate(type: Type, paths: string[]): boolean {
  const template = formatPath(kindOf(type).podTemplate ?? []);
  return makesPods(type) && paths.some((path) => `${path}.`.startsWith(`${template}.`) || template.startsWith(path));
}

/** The keys of a ConfigMap or a Secret among `paths`. */
export function keysAmong({ apiVersion, kind }: Type, paths: string[]): string[] {
  const holdsKeys = apiVersion === "v1" && (kind === "ConfigMap" || kind === "Secret");
  return holdsKeys ? paths.flatMap((path) => /^\.(?:data|binaryData)\.(.+)/s.exec(path)?.[1] ?? []) : [];
}

/** Whether the pods of `reader` are given one of these keys of `source`. An optional reference counts too. */
export function readsKeys(reader: KubeObject, source: ObjectRef, keys: string[]): boolean {
  const referring = source.kind === "Secret" ? /^secret(Ref|KeyRef)?$/ : /^configMap(Ref|KeyRef)?$/;
  const takesKey = (reference: Json | undefined): boolean => {
    const named = [reference, ...listAt(reference, "items")].flatMap((each) => textAt(each, "key") ?? []);
    const isOfSource = (textAt(reference, "name") ?? textAt(reference, "secretName")) === source.name;
    return isOfSource && (named.length === 0 || named.some((key) => keys.includes(key)));
  };
  const reads = (value: Json | undefined): boolean =>
    Array.isArray(value)
      ? value.some(reads)
      : isJsonObject(value) &&
        Object.entries(value).some(([name, child]) => (referring.test(name) && takesKey(child)) || reads(child));
  return reads(valueAt(reader, [...(kindOf(reader).podTemplate ?? []), ...fields("spec")]));
}

export function isPodOf(workload: KubeObject, pod: KubeObject): boolean {
  const selector = dig(workload, "spec", "selector");
  return selector !== undefined && matchesSelector(selector, pod.metadata.labels);
}

/** It has neither ended nor been told to. */
export function isLive(pod: KubeObject): boolean {
  return !pod.metadata.deletionTimestamp && !["Succeeded", "Failed"].includes(textAt(pod, "status", "phase") ?? "");
}

export function restartsOf(pod: KubeObject): number {
  const statuses = ["initContainerStatuses", "containerStatuses"].flatMap((list) => listAt(pod, "status", list));
  return statuses.reduce<number>((sum, each) => sum + Number(dig(each, "restartCount") ?? 0), 0);
}
