// Argo CD calls an object OutOfSync if it expects a sync to change it. It works that out without asking the server.

import {
  dig,
  isJsonObject,
  type Json,
  listAt,
  parseJsonOrNothing,
  sameJson,
  stringifyJson,
} from "../../basics/json.ts";
import { counted, firstFew } from "../../basics/words.ts";
import { heldBy, mainEntriesOf, usesApply } from "../../fields/entries.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { asStored, contains, declaredAt, declares } from "../../fields/manifest.ts";
import { describeRef, groupOf, type KubeObject, type ObjectRef } from "../../fields/object.ts";
import { pointerOf } from "../../fields/pointer.ts";
import { descendantsOf, type FieldNode, isAtomic, rootOf, shapeOf } from "../../fields/tree.ts";
import { isCustom } from "../../kinds/kinds.ts";
import { sameScalar } from "../../kinds/stored-values.ts";
import { type Route, routesOf } from "../advice-text.ts";
import type { Compared, Config, Deployer } from "../applier.ts";
import { LAST_APPLIED_ANNOTATION } from "../last-applied.ts";
import { qualifiedName, refIn, resourcesOf, revisionIn } from "./application.ts";
import { isArgoHook } from "./hooks.ts";
import { isIgnored } from "./ignored.ts";
import { COMPARE_OPTIONS, isExtraneous, optionsOn, SYNC_OPTIONS, syncOptionsOf, wordsIn } from "./options.ts";

/** The JSON Pointers at which `stored` is not as `manifest` says, and that Argo CD does not ignore. */
export function unmetIn(config: Config | undefined, manifest: KubeObject, stored: KubeObject): string[] {
  const {
    status: _,
    apiVersion: __,
    metadata: { labels, annotations },
    ...content
  } = asStored(manifest);
  const pointers = unmet({ ...content, metadata: { labels, annotations } }, stored, [], !isCustom(stored));
  return pointers.filter((pointer) => !config || !isIgnored(config, stored, pointer));
}

/** Argo CD reads a built-in kind as the server does, so that a field which the server drops makes no difference. */
function unmet(declared: Json | undefined, stored: Json | undefined, route: Route, isBuiltIn: boolean): string[] {
  if (declared === undefined || declared === null) return [];
  if (stored === undefined || stored === null) return isBuiltIn || textOf(declared) === "" ? [] : [pointerOf(route)];
  if (isJsonObject(declared))
    return Object.entries(declared).flatMap(([name, part]) =>
      unmet(part, dig(stored, name), [...route, name], isBuiltIn),
    );
  if (!Array.isArray(declared)) {
    const isSame = isBuiltIn ? sameScalar(stored, declared, String(route.at(-1))) : stored === declared;
    return isSame ? [] : [pointerOf(route)];
  }
  const items = listAt(stored);
  return declared.flatMap((item, index) => {
    const against = (each: Json | undefined): string[] => unmet(item, each, [...route, index], isBuiltIn);
    if (items.some((each) => against(each).length === 0)) return [];
    return index < items.length ? against(items[index]) : [pointerOf(route)];
  });
}

const textOf = (value: Json): string => stringifyJson(value).replace(/^(\{\}|\[\])$/, "");

/** Whether `ApplyOutOfSyncOnly=true` passes the object over. In doubt it does not, so that the write is tried. */
export function isInSync({ config, profile }: Deployer, coming: KubeObject, live: KubeObject): boolean {
  const before = parseJsonOrNothing(live.metadata.annotations?.[LAST_APPLIED_ANNOTATION]);
  const applied = mainEntriesOf(live).filter((entry) => usesApply(entry) && entry.manager === profile.managers[0]);
  const dropsNothing =
    applied.every((entry) => leavesOf(heldBy(entry)).every((path) => declares(coming, path))) &&
    (!isJsonObject(before) || contains({ ...coming, metadata: { annotations: {}, ...coming.metadata } }, before));
  const { apiVersion: _, ...content } = asStored(coming);
  return dropsNothing && contains(live, content) && filledIn(config, coming, live).length === 0;
}

/** Under server-side apply, Argo CD expects a list that is owned whole to lose what the server has filled in. */
function filledIn(config: Config | undefined, manifest: KubeObject, stored: KubeObject): string[] {
  const isServerSide = [...optionsOn(manifest), ...syncOptionsOf({ config })].includes("ServerSideApply=true");
  if (!isServerSide || wordsIn(config?.source, COMPARE_OPTIONS).includes("ServerSideDiff=true")) return [];
  const isFilledIn = (node: FieldNode): boolean => {
    const declared = Array.isArray(node.value) && isAtomic(node) ? declaredAt(manifest, node.path) : undefined;
    if (declared === undefined) return false;
    // It knows the defaults of the built-in kinds, but not that a claim template gets a type.
    if (isCustom(stored)) return contains(node.value, declared) && !sameJson(node.value, declared);
    return node.path.at(-1) === "f:volumeClaimTemplates" && listAt(declared).some((each) => !dig(each, "kind"));
  };
  const paths = descendantsOf(rootOf(stored, shapeOf(stored)))
    .filter(isFilledIn)
    .map(({ path }) => path);
  return routesOf(stored, paths)
    .routes.map(pointerOf)
    .filter((pointer) => !config || !isIgnored(config, stored, pointer));
}

const ASK_THE_SERVER = `annotate the Application with ${COMPARE_OPTIONS}=ServerSideDiff=true`;

function howToEnd(object: KubeObject, pointers: string[]): string {
  const {
    apiVersion,
    kind,
    metadata: { name },
  } = object;
  const rule = stringifyJson({ group: groupOf(apiVersion), kind, name, jsonPointers: pointers });
  return `Declare what the server stores, or add this to the Application's spec.ignoreDifferences: ${rule}`;
}

export function remarkOn({ config }: Deployer, manifest: KubeObject, stored: KubeObject): string | undefined {
  if (isArgoHook(manifest)) return undefined;
  const pointers = unmetIn(config, manifest, stored);
  if (pointers.length > 0)
    return `The server does not store ${firstFew(pointers, 5)} as declared, so the Application stays OutOfSync. ${howToEnd(stored, pointers)}`;
  const lists = filledIn(config, manifest, stored);
  if (lists.length === 0) return undefined;
  return `The server fills in values under ${firstFew(lists, 5)}, so the Application stays OutOfSync unless Argo CD has the server compare: ${ASK_THE_SERVER}`;
}

const MOST_OBJECTS = 10;

/** For an Application that is OutOfSync with the very revision that it has synced. */
export async function warningsAboutSync(
  config: Config,
  read: (ref: ObjectRef) => Promise<Compared | undefined>,
): Promise<string[]> {
  const { source } = config;
  const [sync, operation] = ["sync", "operationState"].map((key) => dig(source, "status", key));
  const hasSynced =
    dig(operation, "phase") === "Succeeded" && revisionIn(dig(operation, "syncResult")) === revisionIn(sync);
  if (!hasSynced || dig(sync, "status") !== "OutOfSync") return [];
  const name = qualifiedName(source);
  const why = async (entry: Json): Promise<string | undefined> => {
    const { live, manifest } = (await read(refIn(entry))) ?? {};
    // Its absence is a finding of its own.
    if (!live) return undefined;
    if (dig(entry, "requiresPruning")) {
      if (!isExtraneous(live)) return undefined;
      return `is no longer in its source. Delete it, or keep it with the annotations ${SYNC_OPTIONS}=Prune=false and ${COMPARE_OPTIONS}=IgnoreExtraneous`;
    }
    const pointers = manifest ? unmetIn(config, manifest, live) : [];
    if (pointers.length > 0)
      return `differs at ${firstFew(pointers, 5)}. If a sync does not end that: ${howToEnd(live, pointers)}`;
    const lists = manifest ? filledIn(config, manifest, live) : [];
    if (lists.length > 0) return `has values that the server fills in, under ${firstFew(lists, 5)}: ${ASK_THE_SERVER}`;
    return `differs, and scan --argocd or \`argocd app diff ${name}\` shows where. If it is in values that the server fills in, ${ASK_THE_SERVER}`;
  };
  const entries = resourcesOf(source).filter((each) => dig(each, "status") === "OutOfSync");
  const reasons = await Promise.all(entries.slice(0, MOST_OBJECTS).map(why));
  const lead = `Application ${name} stays OutOfSync after a sync that succeeded`;
  return [
    ...reasons.flatMap((reason, index) =>
      reason ? [`${lead}: ${describeRef(refIn(entries[index] as Json))} ${reason}`] : [],
    ),
    ...(entries.length > MOST_OBJECTS
      ? [`${lead}: ${counted(entries.length - MOST_OBJECTS, "more object")} differ`]
      : []),
  ];
}
