// `kubectl apply`, which Argo CD runs too. It keeps the manifest in an annotation, and patches from that.
import { isJsonObject, type Json, type JsonObject, parseJsonOrNothing, stringifyJson } from "../../basics/json.ts";
import { escaped } from "../../basics/words.ts";
import type { KubeObject } from "../../fields/object.ts";
import { threeWayMergePatch } from "../../fields/patches/merge-patch.ts";
import { threeWayStrategicPatch, UnpatchableError } from "../../fields/patches/strategic-merge-patch.ts";
import { LAST_APPLIED_ANNOTATION } from "../last-applied.ts";
import { createRequest, type Requests } from "./requests.ts";

export function clientSideApplyRequests(manager: string, strict = true): Requests {
  return {
    usesPatchSchema: () => true,
    create: (coming) => createRequest(manager, withLastApplied(coming), strict),
    update({ live, coming, schema }) {
      const [original, modified] = [lastAppliedOf(live), withLastApplied(coming)];
      const body = schema
        ? threeWayStrategicPatch(original, modified, live, schema)
        : threeWayMergePatch(original, modified, live);
      return { method: schema ? "strategic-merge-patch" : "merge-patch", body, manager, strict };
    },
  };
}

function withLastApplied(manifest: KubeObject): KubeObject {
  const annotated = (annotations: Record<string, string>): KubeObject => ({
    ...manifest,
    metadata: { ...manifest.metadata, annotations },
  });
  const { [LAST_APPLIED_ANNOTATION]: _, ...annotations } = manifest.metadata.annotations ?? {};
  // Spelled as Go does: its escapes count towards the limit on an object's annotations.
  const text = escaped(stringifyJson(withSortedKeys(annotated(annotations))), /[<>&\u2028\u2029]/g);
  return annotated({ ...annotations, [LAST_APPLIED_ANNOTATION]: `${text}\n` });
}

function withSortedKeys(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => withSortedKeys(item) ?? null);
  if (!isJsonObject(value)) return value;
  const names = Object.keys(value).sort();
  return Object.fromEntries(names.map((name) => [name, withSortedKeys(value[name])]));
}

function lastAppliedOf({ metadata }: KubeObject): JsonObject {
  const original = parseJsonOrNothing(metadata.annotations?.[LAST_APPLIED_ANNOTATION] || "{}");
  if (isJsonObject(original)) return original;
  throw new UnpatchableError(`the annotation ${LAST_APPLIED_ANNOTATION} is not a JSON object`);
}
