// `ignoreDifferences`, of an Application and of `argocd-cm`.

import { dig, isJsonObject, type Json, type JsonObject, listAt, sameJson, textAt } from "../../basics/json.ts";
import { heldBy } from "../../fields/entries.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { declaredAt, declaredChild } from "../../fields/manifest.ts";
import { groupOf, type KubeObject } from "../../fields/object.ts";
import { fields, keyOf, type Path, valueAt } from "../../fields/path.ts";
import { matchesGlob } from "../../fields/path-pattern.ts";
import { namesIn, pathOfPointer, pointerOf } from "../../fields/pointer.ts";
import { childrenOf, type FieldNode, nodeAt, rootOf, shapeOf } from "../../fields/tree.ts";
import { isCustom } from "../../kinds/kinds.ts";
import { identityLines, lines, routesOf } from "../advice-text.ts";
import type { Config } from "../applier.ts";
import { jqOf, pointersOf } from "./jq.ts";

/** Field names, and list positions as text. */
type Names = string[];

/** The rules about `object`. */
function rulesFor({ source, shared = {} }: Config, object: KubeObject): Json[] {
  const {
    apiVersion,
    kind,
    metadata: { name, namespace = "" },
  } = object;
  const matches = (rule: Json, key: string, value: string, unset: string): boolean =>
    matchesGlob([textAt(rule, key) || unset], value);
  return [...listAt(source, "spec", "ignoreDifferences"), ...sharedRules(shared)].filter(
    (rule) =>
      matches(rule, "group", groupOf(apiVersion), "") &&
      matches(rule, "kind", kind, "") &&
      matches(rule, "name", name, "*") &&
      matches(rule, "namespace", namespace, "*"),
  );
}

/** A key ends in `all`, `KIND` or `GROUP_KIND`. The older form is one key, with a map from `GROUP/KIND`. */
function sharedRules(settings: JsonObject): Json[] {
  const ruleFor = (type: string[], rule: Json | undefined): Json => ({
    ...(isJsonObject(rule) ? rule : {}),
    ...(type.join() === "all" ? { group: "*", kind: "*" } : { group: type.at(-2) ?? "", kind: type.at(-1) }),
  });
  return Object.entries(settings).flatMap(([key, value]) => {
    const [, type] = key.split(".ignoreDifferences.");
    if (type) return [ruleFor(type.split("_"), value)];
    return Object.entries(isJsonObject(value) ? value : {}).map(([each, customisation]) =>
      ruleFor(each.split("/"), dig(customisation, "ignoreDifferences")),
    );
  });
}

const textsUnder = (rules: Json[], key: string): string[] => rules.flatMap((rule) => listAt(rule, key)).map(String);

function pointersIn(rules: Json[], object: KubeObject): string[] {
  const reached = textsUnder(rules, "jqPathExpressions").flatMap((each) => pointersOf(each, object) ?? []);
  return [...textsUnder(rules, "jsonPointers"), ...reached];
}

function heldByTrusted(rules: Json[], { metadata }: KubeObject): Path[] {
  const managers = textsUnder(rules, "managedFieldsManagers");
  const entries = (metadata.managedFields ?? []).filter(({ manager = "" }) => managers.includes(manager));
  return entries.flatMap((entry) => leavesOf(heldBy(entry)));
}

/** The jq expressions about `object` that are not understood, so that any of its fields may be ignored. */
export const strangeExpressions = (config: Config, object: KubeObject): string[] =>
  textsUnder(rulesFor(config, object), "jqPathExpressions").filter((each) => !pointersOf(each, null));

/** `declared` is the manifest, which may have list items that the live object has lost. */
export function ignoredPaths(config: Config, object: KubeObject, declared?: KubeObject): Path[] {
  const rules = rulesFor(config, object);
  const { managedFields } = object.metadata;
  const versions = [object, ...(declared ? [{ ...declared, metadata: { ...declared.metadata, managedFields } }] : [])];
  const named = versions.flatMap((each) => pointersIn(rules, each).map((pointer) => pathOfPointer(each, pointer)));
  return [...named.filter((path) => path !== undefined), ...heldByTrusted(rules, object)];
}

export const isIgnored = (config: Config, object: KubeObject, pointer: string): boolean => {
  const rules = rulesFor(config, object);
  const trusted = routesOf(object, heldByTrusted(rules, object)).routes.map(pointerOf);
  return [...pointersIn(rules, object), ...trusted].some((each) => `${pointer}/`.startsWith(`${each}/`));
};

/** `RespectIgnoreDifferences=true`: what is ignored is taken out of the manifest, and the live values are put in. */
export function withLiveWhereIgnored(config: Config, manifest: KubeObject, live: KubeObject): KubeObject {
  const rules = rulesFor(config, manifest);
  const differs = (path: Path): boolean => {
    const [declared, value] = [declaredAt(manifest, path), valueAt(live, path)];
    return declared !== undefined && !isJsonObject(value) && !sameJson(declared, value);
  };
  const trusted = routesOf(live, heldByTrusted(rules, live).filter(differs)).routes.map(pointerOf);
  const kept = [...pointersIn(rules, live), ...trusted].map(namesIn).filter((route) => at(live, route) !== undefined);
  const root = rootOf(live, shapeOf(live));
  const bare = without(manifest, pointersIn(rules, manifest).map(namesIn));
  return kept.reduce((sent, route) => restored(sent, root, route, !isCustom(live)), bare) as KubeObject;
}

const at = (root: Json, route: Names): Json | undefined =>
  route.reduce<Json | undefined>(
    (value, name) => (Array.isArray(value) ? value[Number(name)] : dig(value, name)),
    root,
  );

function without(value: Json, routes: Names[]): Json {
  if (routes.length === 0 || typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).flatMap(([name, part = null]): [string, Json][] => {
    const within = routes.filter(([first]) => first === name).map((route) => route.slice(1));
    return within.some((route) => route.length === 0) ? [] : [[name, without(part, within)]];
  });
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** The live value comes back by a patch. That replaces a whole list, unless a built-in kind has keys for it. */
function restored(declared: Json | undefined, live: FieldNode, [name, ...rest]: Names, mergesLists: boolean): Json {
  if (name === undefined) return live.value;
  if (isJsonObject(live.value)) {
    const child = nodeAt({ ...live, path: [] }, fields(name)) as FieldNode;
    return {
      ...(isJsonObject(declared) ? declared : {}),
      [name]: restored(dig(declared, name), child, rest, mergesLists),
    };
  }
  const item = mergesLists ? childrenOf(live)[Number(name)] : undefined;
  if (!item) return live.value;
  const [items, step] = [listAt(declared), item.path.at(-1) ?? ""];
  const own = declaredChild(items, step);
  const merged = restored(own ?? keyOf(step), item, rest, mergesLists);
  return own === undefined ? [...items, merged] : items.map((each) => (each === own ? merged : each));
}

export function ignoreDifferences(object: KubeObject, paths: readonly Path[]): string {
  return lines(
    "# In the Application",
    "spec:",
    "  ignoreDifferences:",
    "  - jqPathExpressions:",
    ...paths.map((path) => `    - '${jqOf(path).replaceAll("'", "''")}'`),
    ...identityLines(object, "    "),
    "  syncPolicy:",
    "    syncOptions:",
    "    - RespectIgnoreDifferences=true",
  );
}
