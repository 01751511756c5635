import { dig, type Json, listAt, textAt } from "../../basics/json.ts";
import { describeRef, groupOf, identityOf, type KubeObject, refOf } from "../../fields/object.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import { type Applier, markIn, type Origin, type Removal } from "../applier.ts";
import { isKept } from "../helm/marks.ts";
import { LAST_APPLIED_ANNOTATION } from "../last-applied.ts";
import { ownValuesInSource } from "../own-values.ts";
import type { Listed } from "../releases.ts";
import {
  APPLICATIONS,
  applicationOf,
  automationOf,
  controlNamespaceOf,
  hasFailed,
  isAnothers,
  isForThisCluster,
  isOnHub,
  lastOperationOf,
  PREFIX,
  qualifiedName,
  refIn,
  resourcesOf,
  revisionIn,
  trackedName,
} from "./application.ts";
import { ignoreDifferences, ignoredPaths, strangeExpressions } from "./ignored.ts";
import {
  isExtraneous,
  optionsOn,
  SYNC_OPTIONS,
  strangeInApplication,
  strangeOnObject,
  syncOptionsOf,
} from "./options.ts";
import { remarkOn, warningsAboutSync } from "./out-of-sync.ts";
import { adapt, MANAGER, methodFor, PROGRAM, requests } from "./requests.ts";

export const argoCd: Applier = {
  deployer: "argocd",
  title: "Argo CD",
  // The other names are its program's, and come from `Replace=true` and from its reconciling of RBAC.
  managers: [MANAGER, PROGRAM, "argocd"],
  clientSide: "three-way",
  forces: true,
  keepMark: { key: SYNC_OPTIONS, value: "Prune=false" },
  // Its plugins fill these in, as the one for Vault does.
  placeholder: /<path:[^<>]+>|\$\{?ARGOCD_/,
  marks: /^(argocd\.argoproj\.io\/(tracking-id|installation-id|instance)|app\.kubernetes\.io\/instance)$/,
  record: { annotation: LAST_APPLIED_ANNOTATION, isComplete: true },
  hasMarked: (object) => applicationOf(object) !== undefined,
  // Definitions get no marks.
  releaseOf: (object) => ({ deployer: "argocd", name: applicationOf(object) ?? "unnamed" }),

  optOut(metadata) {
    return markIn(metadata, `${PREFIX}/hook`) ? "it is an Argo CD hook, which is not kept in sync" : undefined;
  },

  source: {
    ...APPLICATIONS,
    deploys(source, object) {
      const tracked = applicationOf(object);
      // Definitions get no marks.
      const isListed = (each: Json): boolean =>
        dig(each, "kind") === object.kind && dig(each, "name") === object.metadata.name && !dig(each, "namespace");
      return (
        isForThisCluster(source) && (tracked ? trackedName(source) === tracked : resourcesOf(source).some(isListed))
      );
    },
    sharedSettings: (source) => ({
      namespace: controlNamespaceOf(source),
      isElsewhere: isOnHub(source),
      name: "argocd-cm",
      keys: /^resource\.customizations($|\.ignoreDifferences\.)/,
    }),
    optOut: ({ metadata }) =>
      markIn(metadata, `${PREFIX}/skip-reconcile`) === "true" ? "its Application is not reconciled" : undefined,
    ignoredIn: ignoredPaths,
    notModelled: (config, object) => [
      ...strangeInApplication(config.source),
      ...(object ? [...strangeOnObject(object, syncOptionsOf({ config })), ...strangeExpressions(config, object)] : []),
    ],
    howToSee:
      "Your login to Argo CD shows it: fieldwarden preflight -- argocd app sync NAME --revision REVISION --prune --dry-run",
    describe: (source) => (isOnHub(source) ? `argocd app get ${qualifiedName(source)} --show-operation` : undefined),
    howToRender,
    removes,
    warningsAbout: warningsAboutSync,
    listedIn,
    isTolerated: (live) => !isExtraneous(live),
    homeOf: (source) => textAt(source, "spec", "destination", "namespace"),
    failureIn(source) {
      const operation = lastOperationOf(source);
      const error = listAt(source, "status", "conditions").find((each) => textAt(each, "type")?.endsWith("Error"));
      return hasFailed(operation) ? (textAt(operation, "message") ?? "") : textAt(error, "message");
    },

    recreate: (source, { apiVersion, kind, namespace, name }) => ({
      purpose: "Syncs this object alone, which creates it.",
      commands: [
        [
          ...["argocd", "app", "sync", `${source.metadata.namespace}/${source.metadata.name}`],
          ...["--resource", `${groupOf(apiVersion)}:${kind}:${namespace ? `${namespace}/` : ""}${name}`],
        ],
      ],
    }),
    releasesIn(source) {
      if (!isForThisCluster(source)) return [];
      const operation = lastOperationOf(source);
      const phase = textAt(operation, "phase") ?? "Succeeded";
      const state = hasFailed(operation) ? "failed" : "pending";
      const upgrade =
        phase === "Succeeded" ? undefined : ({ state, version: revisionIn(dig(operation, "syncResult")) } as const);
      const version = revisionIn(listAt(source, "status", "history").at(-1));
      return [{ deployer: "argocd", name: trackedName(source), version, upgrade }];
    },
  },

  upgrade: async (draft) => (await import("./sync.ts")).argoCdUpgrade(draft),
  methodFor,
  adapt,
  requests,
  remarkOn,
  advise: ignoreDifferences,
};

/** Files that Argo CD would render with settings of its own are not what it will apply. */
function howToRender(source: KubeObject, _coming: KubeObject[], origin: Origin): string | undefined {
  const directories = [dig(source, "spec", "source"), ...listAt(source, "spec", "sources")].map((each) =>
    dig(each, "directory"),
  );
  const has = (setting: string): boolean => directories.some((each) => dig(each, setting));
  const [difference] = [
    origin === "built" &&
      Object.keys(ownValuesInSource(source)).length > 0 &&
      "has values or overrides that these files lack",
    origin !== "built" && (has("include") || has("exclude")) && "reads only some files",
    origin === "nested files" && !has("recurse") && "reads no subfolders",
  ].filter(Boolean);
  // Under automatic sync, it takes another revision only for a dry run.
  const flags = `--revision REVISION --prune${automationOf(source) ? " --dry-run" : ""}`;
  return difference
    ? `The Application ${difference}. Have Argo CD render: fieldwarden preflight -- argocd app sync ${qualifiedName(source)} ${flags}`
    : undefined;
}

function removes(source: KubeObject, coming: KubeObject | undefined): Removal | undefined {
  const cascades = listAt(source, "metadata", "finalizers").some((each) =>
    String(each).startsWith(`resources-finalizer.${PREFIX}`),
  );
  if (coming || !cascades) return undefined;
  const keeps = (live: KubeObject): boolean =>
    [...optionsOn(live), ...syncOptionsOf({ config: { source } })].find((option) => option.startsWith("Delete=")) ===
    "Delete=false";
  return {
    release: { deployer: argoCd.deployer, name: trackedName(source) },
    why: `${describeRef(refOf(source))} is deleted`,
    isElsewhere: !isForThisCluster(source),
    spares: (live, isRewritten) =>
      isRewritten || isAnothers(source, live) || isDefinition(live) || keeps(live) || isKept(live),
  };
}

/** Its list is of the revision that it has last compared, which need not be the one that runs. */
function listedIn(source: KubeObject): Listed[] | undefined {
  const [sync, synced] = [dig(source, "status", "sync"), dig(source, "status", "operationState", "syncResult")];
  // When it cannot read the source, it lists every object as one to prune.
  const isBlind =
    dig(sync, "status") === "Unknown" ||
    listAt(source, "status", "conditions").some((each) => textAt(each, "type") === "ComparisonError");
  if (isBlind || !Array.isArray(dig(source, "status", "resources"))) return undefined;
  const isAhead = (revisionIn(sync) ?? revisionIn(synced)) !== revisionIn(synced);
  const written = new Set(listAt(synced, "resources").map((each) => identityOf(refIn(each))));
  const asked = dig(source, "status", "operationState", "operation", "sync");
  const wasWhole =
    listAt(asked, "resources").length === 0 &&
    ![...listAt(asked, "syncOptions"), ...syncOptionsOf({ config: { source } })].includes("ApplyOutOfSyncOnly=true");
  return resourcesOf(source).flatMap((each) => {
    const [ref, isToPrune] = [refIn(each), dig(each, "requiresPruning") === true];
    const mayBeNew = isAhead && !written.has(identityOf(ref));
    const isOptional = isToPrune || dig(each, "hook") === true || (mayBeNew && wasWhole);
    return isToPrune && !isAhead ? [] : [{ ...ref, isOptional, mayBeNew }];
  });
}
