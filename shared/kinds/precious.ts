// The words in which a kind lists its precious fields.

import type { KubeObject } from "../fields/object.ts";
import { field, fields, type Path, valueAt } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import type { Precious } from "./kind.ts";

/** The keys of the map at `map` that are one of `globs`. */
export function preciousKeys(what: string, map: Path, globs: readonly string[]): (object: KubeObject) => Precious[] {
  return (object) =>
    Object.keys(valueAt(object, map) ?? {})
      .filter((key) => matchesGlob(globs, key))
      .map((key) => ({ path: [...map, field(key)], what }));
}

/** These keys count even while they are absent: to set one is as grave as to change it. */
export function preciousSettings(what: string, map: Path, keys: readonly string[]): () => Precious[] {
  return () => keys.map((key) => ({ path: [...map, field(key)], what }));
}

/** Without one of these annotations, the deployer deletes the object as soon as a version drops it. */
export const keepMarks = preciousKeys("the mark that keeps it from being deleted", fields("metadata", "annotations"), [
  "helm.sh/resource-policy",
  "argocd.argoproj.io/sync-options",
  "kustomize.toolkit.fluxcd.io/prune",
  "kapp.k14s.io/delete-strategy",
]);

export function preciousField(what: string, path: Path): (object: KubeObject) => Precious[] {
  return (object) => (valueAt(object, path) === undefined ? [] : [{ path, what }]);
}

export function allOf(...lists: ((object: KubeObject) => Precious[])[]): (object: KubeObject) => Precious[] {
  return (object) => lists.flatMap((list) => list(object));
}
