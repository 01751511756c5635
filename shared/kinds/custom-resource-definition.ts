// What it takes for a CustomResourceDefinition to drop a version.
import { dig, isJsonObject, type Json, type JsonObject, listAt, sameJson, stringifyJson } from "../basics/json.ts";
import { contains } from "../fields/manifest.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../fields/object.ts";
import { field, isItem, nameOf, type Path, type Step } from "../fields/path.ts";

export type Version = JsonObject & { name: string; served?: boolean; storage?: boolean };

export interface Migration {
  /** The versions that the coming definition has. */
  kept: string[];
  /** Those of `status.storedVersions` that go. If there are any, every object is rewritten. */
  droppedStored: string[];
  /** The version in which objects end up stored. */
  target: Version;
  /** `spec.versions` that serve the old and store the new, if the live ones do not yet. */
  bridge?: Version[] | undefined;
  /** Why it cannot be done. */
  objection?: string | undefined;
  /** No coming definition is known. The live one has only stopped serving, or deprecated, what goes. */
  isForeseen?: boolean;
}

export function isDefinition({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return kind === "CustomResourceDefinition" && groupOf(apiVersion) === "apiextensions.k8s.io";
}

/** Whether a definition may be behind a kind. The group of every custom kind has a dot, and so do some built-in ones. */
export function mayBeCustom(type: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return groupOf(type.apiVersion).includes(".") && !isDefinition(type);
}

export function versionsOf(definition: KubeObject): Version[] {
  const versions = dig(definition, "spec", "versions");
  return Array.isArray(versions) ? (versions.filter(isJsonObject) as Version[]) : [];
}

export function storedVersionsOf(definition: KubeObject): string[] {
  return (dig(definition, "status", "storedVersions") as string[] | undefined) ?? [];
}

export const schemaOf = (version: Version | undefined): Json | undefined => dig(version, "schema", "openAPIV3Schema");

export const convertsByWebhook = (definition: KubeObject): boolean =>
  dig(definition, "spec", "conversion", "strategy") === "Webhook";

export function planMigration(live: KubeObject, next: KubeObject): Migration | undefined {
  const [versions, nextVersions] = [versionsOf(live), versionsOf(next)];
  const kept = nextVersions.map(({ name }) => name);
  const droppedStored = storedVersionsOf(live).filter((name) => !kept.includes(name));
  const stored = versions.find(({ storage }) => storage);
  const coming = nextVersions.find(({ storage }) => storage);
  if (!stored || !coming) return undefined;
  if (kept.includes(stored.name)) return { kept, droppedStored, target: stored };

  const known = versions.find(({ name }) => name === coming.name);
  const target = { ...(known ?? coming), served: true, storage: true };
  const bridge = versions.map((version) => (version === known ? target : { ...version, storage: false }));
  const needsNewWebhook = convertsByWebhook(next) && !(known && convertsByWebhook(live));
  const objection =
    needsNewWebhook || (!known && convertsByWebhook(live))
      ? `only a conversion webhook can turn ${stored.name} into ${target.name}, and the running one may not know how. Ship a version that serves both first`
      : undefined;
  return { kept, droppedStored, target, bridge: known ? bridge : [...bridge, target], objection };
}

/** The migration that will be needed once a definition drops the stored versions which it has begun to retire. */
export function foreseeMigration(live: KubeObject): Migration | undefined {
  const versions = versionsOf(live);
  const droppedStored = versions
    .filter(({ storage, served, deprecated }) => !storage && (!served || deprecated))
    .map(({ name }) => name)
    .filter((name) => storedVersionsOf(live).includes(name));
  const target = versions.find(({ storage, served }) => storage && served);
  const kept = versions.map(({ name }) => name).filter((name) => !droppedStored.includes(name));
  return target && droppedStored.length > 0 ? { kept, droppedStored, target, isForeseen: true } : undefined;
}

/** Only a definition that has been changed can have stored more than one version. Its metadata shows that much. */
export const mayHaveOldStorage = (object: KubeObject): boolean =>
  isDefinition(object) && (object.metadata.generation ?? 0) > 1;

const JSON_TYPES: Record<string, (value: Json) => boolean> = {
  object: isJsonObject,
  array: Array.isArray,
  string: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  integer: (value) => typeof value === "bigint" || Number.isInteger(value),
  number: (value) => typeof value === "bigint" || typeof value === "number",
};

/**
 * The fields of `object` for which `schema` has no room. The server prunes them without a word, already when it reads
 * the object in the new version, so no dry run can show the loss.
 */
export function fieldsLostTo(schema: Json | undefined, object: KubeObject): string[] {
  const visit = (node: Json | undefined, value: Json, path: string, isResource: boolean, isOpen: boolean): string[] => {
    if (value === null) return [];
    if (!isJsonObject(node)) return isOpen || node === true ? [] : [path];
    if (JSON_TYPES[String(node.type)]?.(value) === false) return [path];
    const keepsUnknown = node["x-kubernetes-preserve-unknown-fields"] === true;
    if (Array.isArray(value))
      return value.flatMap((item, i) => visit(node.items, item, `${path}[${i}]`, false, keepsUnknown));
    if (!isJsonObject(value)) return [];
    const hasEnvelope = isResource || node["x-kubernetes-embedded-resource"] === true;
    return Object.entries(value).flatMap(([name, child]) => {
      if (hasEnvelope && ["apiVersion", "kind", "metadata"].includes(name)) return [];
      const childSchema = dig(node, "properties", name) ?? node.additionalProperties;
      return visit(childSchema, child ?? null, `${path}.${name}`, false, keepsUnknown);
    });
  };
  return visit(schema, object, "", true, false);
}

/** Whether two schemas ask the same of the field at `path`, and of each object around it. */
export function agreeOn(a: Json | undefined, b: Json | undefined, [step, ...rest]: Path): boolean {
  const rulesOf = (node: Json | undefined): Json | undefined => {
    if (!isJsonObject(node)) return node;
    const { description: _, properties: _p, items: _i, additionalProperties: _a, ...rules } = node;
    return rules;
  };
  const partOf = (node: Json | undefined, next: Step): Json | undefined =>
    isItem(next) ? dig(node, "items") : (dig(node, "properties", nameOf(next)) ?? dig(node, "additionalProperties"));
  const [one, other] = [rulesOf(a), rulesOf(b)];
  if (!isJsonObject(a) || !isJsonObject(b)) return sameJson(a, b);
  if (!contains(one, other) || !contains(other, one)) return false;
  const names = [a, b].flatMap(({ properties }) => Object.keys(isJsonObject(properties) ? properties : {}));
  const steps: Step[] = step ? [step] : [...new Set(names.map(field)), field("*"), "i:0"];
  return steps.every((next) => agreeOn(partOf(a, next), partOf(b, next), rest));
}

/** Whether `schema` has room for all that any object of the `old` one could hold. */
export function hasRoomFor(schema: Json | undefined, old: Json | undefined): boolean {
  const isOpen = (node: Json | undefined): boolean => dig(node, "x-kubernetes-preserve-unknown-fields") === true;
  if (!isJsonObject(old)) return old !== true || schema === true;
  if (!isJsonObject(schema) || schema.type !== old.type || (isOpen(old) && !isOpen(schema))) return false;
  const names = Object.keys(isJsonObject(old.properties) ? old.properties : {});
  const keeps = (name: string): boolean => {
    const place = dig(schema, "properties", name) ?? schema.additionalProperties;
    return place === undefined ? isOpen(schema) : hasRoomFor(place, dig(old, "properties", name));
  };
  // An open object may hold anything under a name that only the new schema describes.
  const narrows = (name: string): boolean => isOpen(old) && !names.includes(name);
  return (
    names.every(keeps) &&
    !Object.keys(isJsonObject(schema.properties) ? schema.properties : {}).some(narrows) &&
    hasRoomFor(schema.items, old.items) &&
    hasRoomFor(schema.additionalProperties, old.additionalProperties)
  );
}

/** The versions, fields and allowed values that `one` has and `other` lacks. */
export function offeredOnlyBy(one: KubeObject, other: KubeObject): string[] {
  const others = offersOf(other);
  return [...offersOf(one)].filter((each) => !others.has(each));
}

/** Its versions, their fields, and the values that those allow. */
function offersOf(definition: KubeObject): Set<string> {
  const within = (schema: Json | undefined, path: string): string[] =>
    isJsonObject(schema)
      ? [
          ...listAt(schema, "enum").map((value) => `${path}=${stringifyJson(value)}`),
          ...Object.entries(schema.properties ?? {}).flatMap(([name, part]) => [
            `${path}.${name}`,
            ...within(part, `${path}.${name}`),
          ]),
          ...within(schema.items, `${path}[]`),
          ...within(schema.additionalProperties, `${path}.*`),
        ]
      : [];
  return new Set(
    versionsOf(definition).flatMap((version) => [version.name, ...within(schemaOf(version), version.name)]),
  );
}
