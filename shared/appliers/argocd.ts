import { dig, isJsonObject, type Json, type JsonObject, listAt, textAt } from "../basics/json.ts";
import { heldBy } from "../fields/entries.ts";
import { leavesOf } from "../fields/field-set.ts";
import { groupOf, type KubeObject } from "../fields/object.ts";
import { isItem, keyOf, nameOf, type Path } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import { pathOfPointer } from "../fields/pointer.ts";
import { descendantsOf, rootOf, shapeOf } from "../fields/tree.ts";
import { identityLines, lines, quoted } from "./advice-text.ts";
import { type Applier, markIn } from "./applier.ts";
import { isHook } from "./helm/marks.ts";
import { LAST_APPLIED_ANNOTATION } from "./last-applied.ts";
import { usualRequests } from "./requests/deployer.ts";

const PREFIX = "argocd.argoproj.io";
const SYNC_OPTIONS = `${PREFIX}/sync-options`;

export const argoCd: Applier = {
  deployer: "argocd",
  title: "Argo CD",
  // The other names are its program's, and come from `Replace=true` and from its reconciling of RBAC.
  managers: ["argocd-controller", "argocd-application-controller", "argocd"],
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
    group: "argoproj.io",
    kind: "Application",
    deploys(source, object) {
      const tracked = applicationOf(object);
      // Definitions get no marks.
      const isListed = (each: Json): boolean =>
        dig(each, "kind") === object.kind && dig(each, "name") === object.metadata.name && !dig(each, "namespace");
      return (
        isForThisCluster(source) &&
        (tracked ? trackedName(source) === tracked : listAt(source, "status", "resources").some(isListed))
      );
    },
    sharedSettings: (source) => ({
      namespace: textAt(source, "status", "controllerNamespace") ?? source.metadata.namespace ?? "",
      name: "argocd-cm",
      keys: /^resource\.customizations($|\.ignoreDifferences\.)/,
    }),
    optOut: ({ metadata }) =>
      markIn(metadata, `${PREFIX}/skip-reconcile`) === "true" ? "its Application is not reconciled" : undefined,
    defaultsIn: (source) => ({ [SYNC_OPTIONS]: listAt(source, "spec", "syncPolicy", "syncOptions").join() }),
    ignoredIn: (source, object, shared) =>
      [...listAt(source, "spec", "ignoreDifferences"), ...sharedRules(shared)]
        .filter((rule) => isAbout(rule, object))
        .flatMap((rule) => ignoredBy(rule, object)),
    listedIn(source) {
      if (!Array.isArray(dig(source, "status", "resources"))) return undefined;
      return listAt(source, "status", "resources")
        .filter((each) => !dig(each, "requiresPruning"))
        .map((each) => {
          const [group, version, kind = "", namespace, name = ""] = [
            "group",
            "version",
            "kind",
            "namespace",
            "name",
          ].map((key) => textAt(each, key));
          const apiVersion = [group, version].filter(Boolean).join("/");
          return { apiVersion, kind, namespace, name, isOptional: dig(each, "hook") === true };
        });
    },
    homeOf: (source) => textAt(source, "spec", "destination", "namespace"),
    failureIn(source) {
      const operation = dig(source, "status", "operationState");
      const error = listAt(source, "status", "conditions").find((each) => textAt(each, "type")?.endsWith("Error"));
      const hasFailed = ["Failed", "Error"].includes(textAt(operation, "phase") ?? "");
      return hasFailed ? (textAt(operation, "message") ?? "") : textAt(error, "message");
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
      const revisionOf = (sync: Json | undefined): string | undefined =>
        textAt(sync, "revision") ?? (listAt(sync, "revisions").join() || undefined);
      const operation = dig(source, "status", "operationState");
      const phase = textAt(operation, "phase") ?? "Succeeded";
      const state = phase === "Failed" || phase === "Error" ? "failed" : "pending";
      const upgrade =
        phase === "Succeeded" ? undefined : ({ state, version: revisionOf(dig(operation, "syncResult")) } as const);
      const version = revisionOf(listAt(source, "status", "history").at(-1));
      return [{ deployer: "argocd", name: trackedName(source), version, upgrade }];
    },
  },

  requests(deployer, coming) {
    const options = [markIn(coming.metadata, SYNC_OPTIONS), deployer.defaults?.[SYNC_OPTIONS] ?? ""]
      .join()
      .toLowerCase()
      .split(/\s*,\s*/);
    const isServerSide = options.includes("serversideapply=true") && !options.includes("serversideapply=false");
    const applying = isServerSide ? "server-side" : deployer.method;
    const method = options.includes("replace=true") ? "replace" : applying;
    const requests = usualRequests({ ...deployer, method });
    if (isHook(coming) || markIn(coming.metadata, `${PREFIX}/hook`)) return { ...requests, recreates: "always" };
    if (!options.includes("force=true")) return requests;
    return { ...requests, recreates: method === "replace" ? "always" : "if-refused" };
  },

  advise: ignoreDifferences,
};

/** A tracking id is `APP:GROUP/KIND:NAMESPACE/NAME`. Before version 3, a label tracked objects by default. */
function applicationOf({
  apiVersion,
  kind,
  metadata: { name, namespace, labels = {}, annotations = {} },
}: KubeObject): string | undefined {
  const id = annotations[`${PREFIX}/tracking-id`];
  if (id === undefined) return labels[`${PREFIX}/instance`] ?? labels["app.kubernetes.io/instance"];
  const [, application, type, place, tracked] = /^([^:]+):([^:]*):([^/]*)\/(.*)$/.exec(id) ?? [];
  const isOwn = type === `${groupOf(apiVersion)}/${kind}` && tracked === name && (!namespace || place === namespace);
  return isOwn ? application : undefined;
}

/** An Application outside Argo CD's own namespace is known as `NAMESPACE_NAME`. */
function trackedName(application: KubeObject): string {
  const { name, namespace } = application.metadata;
  return (textAt(application, "status", "controllerNamespace") ?? namespace) === namespace
    ? name
    : `${namespace}_${name}`;
}

function isForThisCluster(application: KubeObject): boolean {
  const [server, name] = ["server", "name"].map((key) => textAt(application, "spec", "destination", key));
  return server === "https://kubernetes.default.svc" || name === "in-cluster";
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

function isAbout(rule: Json, { apiVersion, kind, metadata: { name, namespace = "" } }: KubeObject): boolean {
  const matches = (key: string, value: string, unset: string): boolean =>
    matchesGlob([textAt(rule, key) || unset], value);
  return (
    matches("group", groupOf(apiVersion), "") &&
    matches("kind", kind, "") &&
    matches("name", name, "*") &&
    matches("namespace", namespace, "*")
  );
}

function ignoredBy(rule: Json, object: KubeObject): Path[] {
  const managers = listAt(rule, "managedFieldsManagers");
  return [
    ...listAt(rule, "jsonPointers").map((pointer) => pathOfPointer(object, String(pointer))),
    ...listAt(rule, "jqPathExpressions").flatMap((expression) => reachedBy(String(expression), object)),
    ...(object.metadata.managedFields ?? []).flatMap((entry) =>
      managers.includes(entry.manager ?? "") ? leavesOf(heldBy(entry)) : [],
    ),
  ].filter((path) => path !== undefined);
}

/** The fields that a jq expression may name. Its tests are not evaluated, so it covers every item of a list. */
function reachedBy(expression: string, object: KubeObject): Path[] {
  const names = [...expression.replace(/select\((?:[^()]|\([^()]*\))*\)/g, "").matchAll(/"([^"]*)"|\.(\w+)/g)]
    .map(([, text, word]) => text ?? word)
    .join("\n");
  return descendantsOf(rootOf(object, shapeOf(object)))
    .map(({ path }) => path)
    .filter(
      (path) =>
        path
          .filter((step) => !isItem(step))
          .map(nameOf)
          .join("\n") === names,
    );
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

function jqOf(path: Path): string {
  const member = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? `.${name}` : `.${quoted(name)}`);
  const steps = path.map((step) => {
    if (!isItem(step)) return member(nameOf(step));
    const tests = Object.entries(keyOf(step)).map(([name, value]) => `${member(name)} == ${quoted(value)}`);
    return `[]? | select(${tests.join(" and ") || `. == ${nameOf(step)}`}) | `;
  });
  return steps.join("").replace(/ \| $/, "");
}
