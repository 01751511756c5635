// What one sync of an Application will do.

import { distinct } from "../../basics/collections.ts";
import { dig, listAt, textAt } from "../../basics/json.ts";
import { identityOf, type KubeObject, type Metadata, type ObjectRef, refOf } from "../../fields/object.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import type { Config } from "../applier.ts";
import { aboutMasks } from "../masked.ts";
import { droppedFrom, type Fate, goes, stays } from "../pruning.ts";
import type { Draft, Unchecked, Upgrade, Write } from "../upgrade.ts";
import type { UpgradeOptions } from "../upgrade-options.ts";
import {
  applicationOf,
  automationOf,
  controlNamespaceOf,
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
  const pruned = await droppedFrom(draft, trackedBy(source), staying, (live) =>
    fateOf(source, options, syncOptions, live),
  );
  const project = await projectOf(draft, source);
  const objections = writes.flatMap(({ manifest, live, address }) => {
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
  if (isArgoHook(live) || live.metadata.ownerReferences?.length || applicationOf(live) !== trackedName(source))
    return undefined;

  const left = (why: string): Fate =>
    stays(`${why}${isExtraneous(live) ? ". The Application is OutOfSync until the object is deleted" : ""}`);
  if (pruneOptionOf(syncOptions, live) === "Prune=false") return left("Prune=false keeps it");
  if (options)
    return options.prunes
      ? goes("--prune deletes it")
      : left("the command has no --prune, so it will exit with an error after the sync");
  const automated = automationOf(source);
  if (!automated)
    return goes("a sync with --prune deletes it. The Application is synced by hand, and --prune is assumed");
  return dig(automated, "prune") === true
    ? goes("the automatic sync prunes it")
    : left("the automatic sync does not prune");
}

function awaitedConfirmation(source: KubeObject, syncOptions: string[], live: KubeObject): Unchecked[] {
  const message = `It has Prune=confirm, so the sync does not end until somebody runs \`argocd app confirm-deletion ${qualifiedName(source)}\`.`;
  return pruneOptionOf(syncOptions, live) === "Prune=confirm" ? [{ object: refOf(live), message }] : [];
}

function whyShared(source: KubeObject, syncOptions: string[], live: KubeObject | undefined): string | undefined {
  const other = live?.metadata.annotations?.[`${PREFIX}/tracking-id`] && applicationOf(live);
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
