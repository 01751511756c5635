// The words in which a kind lists its precious fields.

import type { KubeObject } from "../fields/object.ts";
import { field, type Path, valueAt } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import type { Precious } from "./kind.ts";

/** The keys of the map at `map` that are one of `globs`. */
export function preciousKeys(what: string, map: Path, globs: readonly string[]): (object: KubeObject) => Precious[] {
  return (object) =>
    Object.keys(valueAt(object, map) ?? {})
      .filter((key) => matchesGlob(globs, key))
      .map((key) => ({ path: [...map, field(key)], what }));
}

export function preciousField(what: string, path: Path): (object: KubeObject) => Precious[] {
  return (object) => (valueAt(object, path) === undefined ? [] : [{ path, what }]);
}

export function allOf(...lists: ((object: KubeObject) => Precious[])[]): (object: KubeObject) => Precious[] {
  return (object) => lists.flatMap((list) => list(object));
}
