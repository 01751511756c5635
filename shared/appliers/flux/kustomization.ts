// What a Kustomization lists, and what its objects can be marked with.
import { dig, listAt, textAt } from "../../basics/json.ts";
import type { KubeObject, ObjectRef } from "../../fields/object.ts";
import { markIn } from "../applier.ts";

export const KUSTOMIZE = "kustomize.toolkit.fluxcd.io";

export const isMarked = ({ metadata }: KubeObject, key: string, value: string): boolean =>
  markIn(metadata, `${KUSTOMIZE}/${key}`) === value;

/** The mark that keeps Flux from deleting `live`, if it has one. */
export function sparingMarkOn(live: KubeObject): string | undefined {
  const found = Object.entries({ prune: "disabled", reconcile: "disabled", ssa: "ignore" }).find(([key, value]) =>
    isMarked(live, key, value),
  );
  return found && `${KUSTOMIZE}/${found.join(": ")}`;
}

export function inventoryOf(source: KubeObject): ObjectRef[] | undefined {
  if (!dig(source, "status", "inventory")) return undefined;
  return listAt(source, "status", "inventory", "entries").map((entry) => {
    // An id is NAMESPACE_NAME_GROUP_KIND, and spells a colon in the name as two underscores.
    const [, namespace, name = "", group, kind = ""] =
      /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(textAt(entry, "id") ?? "") ?? [];
    const apiVersion = [group, textAt(entry, "v")].filter(Boolean).join("/");
    return { apiVersion, kind, namespace: namespace || undefined, name: name.replaceAll("__", ":") };
  });
}
