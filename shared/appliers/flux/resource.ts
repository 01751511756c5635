// What a Kustomization and a HelmRelease have in common.

import { dig, type Json, listAt, textAt } from "../../basics/json.ts";
import { groupOf, type KubeObject, versionOf } from "../../fields/object.ts";
import { pathOfPointer } from "../../fields/pointer.ts";
import type { Source } from "../applier.ts";

/** Flux labels each object with the resource that deploys it. */
export function isLabelledFor(
  { apiVersion, metadata }: KubeObject,
  { metadata: { labels = {} } }: KubeObject,
): boolean {
  const group = groupOf(apiVersion);
  return metadata.name === labels[`${group}/name`] && metadata.namespace === labels[`${group}/namespace`];
}

/** `ignoreRules` is where the kind keeps those. */
export function fluxSource(group: string, kind: string, ignoreRules: string[]): Omit<Source, "releasesIn"> {
  return {
    group,
    kind,
    deploys: isLabelledFor,
    homeOf: (source) => textAt(source, "spec", "targetNamespace"),
    failureIn(source) {
      const ready = listAt(source, "status", "conditions").find((condition) => dig(condition, "type") === "Ready");
      const isWaiting = ["DependencyNotReady", "Progressing"].includes(textAt(ready, "reason") ?? "");
      return dig(ready, "status") === "False" && !isWaiting ? (textAt(ready, "message") ?? "") : undefined;
    },
    optOut: (source) => (dig(source, "spec", "suspend") === true ? `its ${kind} is suspended` : undefined),
    ignoredIn: ({ source }, object) =>
      listAt(source, ...ignoreRules)
        .filter((rule) => isTarget(dig(rule, "target"), object))
        .flatMap((rule) => listAt(rule, "paths"))
        .flatMap((pointer) => [pathOfPointer(object, String(pointer))].filter((path) => path !== undefined)),
  };
}

/** A target's label and annotation selectors are not evaluated: to leave too much alone is the lesser fault. */
function isTarget(
  target: Json | undefined,
  { apiVersion, kind, metadata: { name, namespace = "" } }: KubeObject,
): boolean {
  return Object.entries({ group: groupOf(apiVersion), version: versionOf(apiVersion), kind, name, namespace }).every(
    ([key, value]) => {
      try {
        return new RegExp(`^(?:${textAt(target, key) || ".*"})$`).test(value);
      } catch {
        return true;
      }
    },
  );
}
