// How each field of a kind is patched, as the server's OpenAPI v3 document tells it.

import { dig, isJsonObject, type Json } from "../../basics/json.ts";
import { groupOf, type KubeObject } from "../object.ts";

export interface PatchSchema {
  /** `merge` for a list that is patched item by item, `replace` for a map that is sent whole, and `retainKeys`. */
  strategies: string[];
  /** The field that identifies an item of a merged list. A list of plain values has none. */
  mergeKey: string | undefined;
  /** A field of this map, or of this list's items. Returns nothing if the kind has no such field. */
  field(name: string): PatchSchema | undefined;
}

const KIND = "x-kubernetes-group-version-kind";
const STRATEGIC = "application/strategic-merge-patch+json";

/** Returns nothing if the server takes no strategic merge patch for the kind, as with every custom resource. */
export function patchSchemaOf(document: Json, kind: string): PatchSchema | undefined {
  const isStrategic = valuesOf(dig(document, "paths")).some(
    (path) => dig(path, "patch", KIND, "kind") === kind && dig(path, "patch", "requestBody", "content", STRATEGIC),
  );
  const schemas = dig(document, "components", "schemas");
  const root = valuesOf(schemas).find((schema) => valuesOf(dig(schema, KIND)).some((of) => dig(of, "kind") === kind));
  if (!isStrategic || !root) return undefined;

  const resolve = (schema: Json | undefined): Json | undefined => {
    const reference = dig(valuesOf(dig(schema, "allOf"))[0] ?? schema, "$ref");
    return typeof reference === "string" ? dig(schemas, reference.slice(reference.lastIndexOf("/") + 1)) : schema;
  };
  const schemaOf = (property: Json | undefined): PatchSchema => {
    const mergeKey = dig(property, "x-kubernetes-patch-merge-key");
    return {
      strategies: String(dig(property, "x-kubernetes-patch-strategy") ?? "").split(","),
      mergeKey: typeof mergeKey === "string" ? mergeKey : undefined,
      field(name) {
        const type = resolve(dig(resolve(property), "items") ?? property);
        if (!dig(type, "properties")) return schemaOf(dig(type, "additionalProperties"));
        const known = dig(type, "properties", name);
        return known === undefined ? undefined : schemaOf(known);
      },
    };
  };
  return schemaOf(root);
}

function valuesOf(collection: Json | undefined): (Json | undefined)[] {
  return isJsonObject(collection) || Array.isArray(collection) ? Object.values(collection) : [];
}

/** Whether Go programs are built with its type. That leaves out APIServices and their APIs. */
export function isCompiledIn({ apiVersion }: KubeObject): boolean {
  const group = groupOf(apiVersion);
  return !group.includes(".") || (group.endsWith(".k8s.io") && group !== "apiregistration.k8s.io");
}

export function withKnownFields(value: Json, schema: PatchSchema): Json {
  if (Array.isArray(value)) return value.map((item) => withKnownFields(item, schema));
  if (!isJsonObject(value)) return value;
  const known = Object.entries(value).flatMap(([name, part = null]) => {
    const field = schema.field(name);
    return field ? [[name, withKnownFields(part, field)]] : [];
  });
  return Object.fromEntries(known);
}
