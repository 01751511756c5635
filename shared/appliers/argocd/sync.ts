// What one sync of an Application will do.

import { distinct } from "../../basics/collections.ts";
import { dig, listAt, parseJsonOrNothing, sameJson, textAt } from "../../basics/json.ts";
import { groupOf, identityOf, type KubeObject, type Metadata, type ObjectRef, refOf } from "../../fields/object.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import type { Config } from "../applier.ts";
import { LAST_APPLIED_ANNOTATION } from "../last-applied.ts";
import { aboutMasks } from "../masked.ts";
import { droppedFrom, type Fate, goes, stays } from "../pruning.ts";
import type { Draft, Unchecked, Upgrade, Write } from "../upgrade.ts";
import type { UpgradeOptions } from "../upgrade-options.ts";
import {
  APPLICATIONS,
  applicationOf,
  automationOf,
  controlNamespaceOf,
  hasTrackingId,
  isAnothers,
  isOnHub,
  PREFIX,
  qualifiedName,
  refIn,
  resourcesOf,
  trackedName,
} from "./application.ts";
import { isArgoHook, runOfHook } from "./hooks.ts";
import { strangeExpressions } from "./ignored.ts";
import { isExtraneous, optionsOn, SYNC_OPTIONS, strangeOnObject, syncOptionsOf, wordsIn } from "./options.ts";
import { caveatsOf, PROJECTS, whyForbidden } from "./project.ts";

export async function argoCdUpgrade(draft: Draft): Promise<Upgrade> {
  const { question, config, writeOf } = draft;
  const { release, options } = question;
  const source = config?.source;
  const syncOptions = syncOptionsOf({ config, options });
  const home = textAt(source, "spec", "destination", "namespace") ?? question.defaultNamespace;
  const createsNamespace = syncOptions.includes("CreateNamespace=true") ? home : undefined;
  const located = await question.locate(
    [...managedNamespace(source, createsNamespace), ...(question.coming ?? [])],
    home,
  );
  // Of two manifests for one object, the last counts.
  const coming = [...new Map(located.map((each) => [identityOf(refOf(each.manifest)), each])).values()];
  const writes = coming.flatMap((each): Write[] => {
    if (!isArgoHook(each.manifest)) return [writeOf(each)];
    const hook = options?.skipsHooks ? undefined : runOfHook(each.manifest);
    return hook
      ? [{ ...writeOf(hook.isDeletedFirst ? { ...each, live: undefined } : each), live: each.live, hook }]
      : [];
  });
  // With this option, an operator that an earlier wave starts may bring a definition.
  const mayAwaitKinds = [...syncOptions, ...coming.flatMap(({ manifest }) => optionsOn(manifest))].includes(
    "SkipDryRunOnMissingResource=true",
  );
  const upgrade: Upgrade = {
    release,
    writes,
    kinds: mayAwaitKinds ? "may-be-installed" : "looked-up-in-turn",
    createsNamespace,
  };
  if (!config || !source) return upgrade;

  // A hook that an earlier version declared as a plain object is still pruned.
  const staying = coming.filter(
    ({ manifest }) => !isArgoHook(manifest) || wordsIn(manifest, `${PREFIX}/hook`).join() === "Skip",
  );
  const usesIds = coming.some(({ live }) => live && hasTrackingId(live));
  const isTracked = (live: KubeObject): boolean =>
    !isAnothers(source, live) && (hasTrackingId(live) || !usesIds || isDefinition(live));
  const pruned = await droppedFrom(draft, trackedBy(source), staying, (live) =>
    isTracked(live) ? fateOf(source, options, syncOptions, live) : undefined,
  );
  const project = await projectOf(draft, source);
  const namespaces = createsNamespace ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name: home } }] : [];
  const created = (await question.locate(namespaces, home)).filter(
    ({ manifest, live, error }) =>
      !live && !error && !writes.some((each) => identityOf(refOf(each.manifest)) === identityOf(refOf(manifest))),
  );
  const objections = [...created, ...writes].flatMap(({ manifest, live, address }) => {
    const message =
      (address && project.found && whyForbidden(project.found, source, manifest)) ||
      whyShared(source, syncOptions, live);
    return message ? [{ rule: "upgrade-blocker" as const, object: refOf(manifest), message }] : [];
  });
  return {
    ...upgrade,
    dropped: pruned.dropped,
    obstacles: objections,
    unchecked: [
      ...pruned.unchecked,
      ...project.unchecked,
      ...coming.flatMap(aboutMasks),
      ...writes.flatMap(aboutChild),
      ...writes.flatMap((write) => doubtsAbout(config, syncOptions, write)),
      ...pruned.dropped.flatMap(({ live }) => awaitedConfirmation(source, syncOptions, live)),
    ],
  };
}

/** With `managedNamespaceMetadata`, it applies the namespace as one more object. */
function managedNamespace(source: KubeObject | undefined, name: string | undefined): KubeObject[] {
  const marks = dig(source, "spec", "syncPolicy", "managedNamespaceMetadata") as Partial<Metadata> | undefined;
  if (!marks || !name) return [];
  const annotations = { ...marks.annotations, [SYNC_OPTIONS]: "ServerSideApply=true" };
  return [{ apiVersion: "v1", kind: "Namespace", metadata: { name, labels: marks.labels ?? {}, annotations } }];
}

/** Its list may be older than its last sync. */
const trackedBy = (source: KubeObject): ObjectRef[] =>
  [...resourcesOf(source), ...listAt(source, "status", "operationState", "syncResult", "resources")].map(refIn);

const pruneOptionOf = (syncOptions: string[], live: KubeObject): string | undefined =>
  [...optionsOn(live), ...syncOptions].find((option) => option.startsWith("Prune="));

function fateOf(
  source: KubeObject,
  options: UpgradeOptions | undefined,
  syncOptions: string[],
  live: KubeObject,
): Fate | undefined {
  if (isDefinition(live) && !applicationOf(live)) return stays("Argo CD does not prune definitions");
  if (isArgoHook(live) || live.metadata.ownerReferences?.length) return undefined;

  const left = (why: string): Fate =>
    stays(`${why}${isExtraneous(live) ? ". The Application is OutOfSync until the object is deleted" : ""}`);
  if (pruneOptionOf(syncOptions, live) === "Prune=false") return left("Prune=false keeps it");
  if (options?.prunes) return goes("--prune deletes it");
  const automated = automationOf(source);
  if (dig(automated, "prune") === true) return goes("the automatic sync prunes it");
  if (options) return left("the command has no --prune, so it will exit with an error after the sync");
  return automated
    ? left("the automatic sync does not prune")
    : goes("a sync with --prune deletes it. The Application is synced by hand, and --prune is assumed");
}

/** An app of apps sets off what its children then do by themselves. */
function aboutChild({ manifest, live }: Write): Unchecked[] {
  const isChild = groupOf(manifest.apiVersion) === APPLICATIONS.group && manifest.kind.startsWith(APPLICATIONS.kind);
  const recorded = parseJsonOrNothing(live?.metadata.annotations?.[LAST_APPLIED_ANNOTATION]);
  if (!isChild || !live || sameJson(dig(recorded ?? live, "spec"), manifest.spec)) return [];
  const actsAlone = manifest.kind !== APPLICATIONS.kind || automationOf(manifest) !== undefined;
  const message = "Its spec changes, and what it then deploys or prunes was not followed.";
  return [{ object: refOf(manifest), message, unavoidable: !actsAlone }];
}

function awaitedConfirmation(source: KubeObject, syncOptions: string[], live: KubeObject): Unchecked[] {
  const message = `It has Prune=confirm, so the sync does not end until somebody runs \`argocd app confirm-deletion ${qualifiedName(source)}\`.`;
  return pruneOptionOf(syncOptions, live) === "Prune=confirm" ? [{ object: refOf(live), message }] : [];
}

function whyShared(source: KubeObject, syncOptions: string[], live: KubeObject | undefined): string | undefined {
  const other = live && hasTrackingId(live) && applicationOf(live);
  if (!other || other === trackedName(source) || !syncOptions.includes("FailOnSharedResource=true")) return undefined;
  return `The Application ${other} tracks this object, and FailOnSharedResource=true stops the sync. Take it out of one of the two.`;
}

function doubtsAbout(config: Config, syncOptions: string[], write: Write): Unchecked[] {
  const { manifest, live } = write;
  const strange = distinct([manifest, live].flatMap((each) => strangeOnObject(each, syncOptions)));
  const respects = live && syncOptions.includes("RespectIgnoreDifferences=true");
  return [
    ...strange.map((option) => `Its sync option ${option} is not modelled.`),
    ...(respects ? strangeExpressions(config, manifest) : []).map(
      (each) => `The jq expression ${each} is not modelled, and RespectIgnoreDifferences acts on it.`,
    ),
  ].map((message) => ({ object: refOf(manifest), message }));
}

async function projectOf(
  { view, config, question }: Draft,
  source: KubeObject,
): Promise<{ found?: KubeObject | undefined; unchecked: Unchecked[] }> {
  const [namespace, name] = [controlNamespaceOf(source), textAt(source, "spec", "project")];
  const isIt = ({ kind, metadata }: KubeObject): boolean => kind === PROJECTS.kind && metadata.name === name;
  const given = view.sources.find(isIt);
  const { objects, problem } =
    given || isOnHub(source) ? { objects: [] } : await view.lists.get({ ...PROJECTS, namespace });
  const found = given ?? objects.find(isIt);
  const isUnseen = !found && (problem ?? isOnHub(source));
  const respects = syncOptionsOf({ config, options: question.options }).includes("RespectIgnoreDifferences=true");
  return {
    found,
    unchecked: [
      ...(isUnseen
        ? [
            {
              message: `What the project ${name} permits could not be told: ${problem ?? "this login may not read it"}.`,
            },
          ]
        : []),
      ...(respects && config?.whyNotShared
        ? [{ message: `RespectIgnoreDifferences also acts on the rules in argocd-cm: ${config.whyNotShared}.` }]
        : []),
      ...(found ? caveatsOf(found) : []).map((message) => ({ message, unavoidable: true })),
    ],
  };
}
