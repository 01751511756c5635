import { isJsonObject } from "../basics/json.ts";
import { pointerToken } from "./edit.ts";
import type { KubeObject } from "./object.ts";
import { field, type Path } from "./path.ts";
import { childrenOf, type FieldNode, isAtomic, nodeAt, rootOf, shapeOf } from "./tree.ts";

/** The field of `object` that a JSON Pointer names or, within a value that is owned whole, that value. */
export function pathOfPointer(object: KubeObject, pointer: string): Path | undefined {
  const names = namesIn(pointer);
  const root = rootOf(object, shapeOf(object));
  let node: FieldNode = root;
  for (const [depth, name] of names.entries()) {
    if (isAtomic(node)) break;
    const child = isJsonObject(node.value) ? nodeAt(root, [...node.path, field(name)]) : childrenOf(node)[Number(name)];
    // The object may lack a field that its manifest declares.
    if (!child)
      return isJsonObject(node.value) ? [...node.path, ...names.slice(depth).map((each) => field(each))] : undefined;
    node = child;
  }
  return node.path;
}

export const pointerOf = (route: readonly (string | number)[]): string =>
  route.map((step) => `/${pointerToken(String(step))}`).join("");

export const namesIn = (pointer: string): string[] =>
  pointer
    .split("/")
    .slice(1)
    .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
