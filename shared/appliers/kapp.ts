import { dig, isJsonObject, type Json, listAt, parseJsonOrNothing, textAt } from "../basics/json.ts";
import { applyEdits, type Edit } from "../fields/edit.ts";
import { declares } from "../fields/manifest.ts";
import { groupOf, type KubeObject } from "../fields/object.ts";
import { field, fields, nameOf, type Path, valueAt } from "../fields/path.ts";
import { childrenOf, type FieldNode, isAtomic, nodeAt, rootOf, shapeOf } from "../fields/tree.ts";
import { lines, quoted, routesOf } from "./advice-text.ts";
import { type Applier, markIn } from "./applier.ts";
import { prunedByKapp } from "./kapp-prune.ts";
import { usualRequests } from "./requests/deployer.ts";
import { withoutUpdates } from "./requests/requests.ts";

const PREFIX = "kapp.k14s.io";
const MARK = /^kapp\.k14s\.io\//;

const LABELS = fields("metadata", "labels");
const CLAIM_TEMPLATES = fields("spec", "volumeClaimTemplates");
/** The maps in a spec to which it adds its labels. Most of them cannot change afterwards. */
const LABELLED = [
  fields("spec", "selector"),
  fields("spec", "selector", "matchLabels"),
  fields("spec", "template", "metadata", "labels"),
];

/** The fields that its built-in rebase rules copy from the live object when the manifest leaves them out. */
const KEPT: Record<string, string[]> = {
  Service: ["clusterIP", "clusterIPs", "healthCheckNodePort"],
  ServiceAccount: ["secrets"],
  PersistentVolumeClaim: ["volumeName", "volumeMode", "storageClassName"],
  Namespace: ["finalizers"],
  Pod: ["nodeName"],
};

export const kapp: Applier = {
  deployer: "kapp",
  title: "kapp",
  managers: ["kapp"],
  clientSide: "replace",
  forces: true,
  marks: MARK,
  prunes: (view, _question, coming) => prunedByKapp(kapp, view, coming),
  // It is written only when kapp applies the object, so it lacks a change that kapp did not see.
  record: { annotation: `${PREFIX}/original`, isComplete: false },

  hasMarked: ({ apiVersion, kind, metadata: { name, namespace = "", annotations } }) =>
    annotations?.[`${PREFIX}/identity`]?.split(";")[1] === `${namespace}/${groupOf(apiVersion)}/${kind}/${name}`,

  releaseOf: ({ metadata }) => ({ deployer: "kapp", name: metadata.labels?.[`${PREFIX}/app`] ?? "unnamed" }),

  optOut: (metadata) =>
    markIn(metadata, `${PREFIX}/update-strategy`) === "skip" ? "kapp does not update it" : undefined,

  source: {
    group: "",
    kind: "ConfigMap",
    labelSelector: `${PREFIX}/is-app`,
    namesRelease: true,
    homeOf: ({ metadata }) => metadata.namespace,
    failureIn: (source) =>
      dig(parseJsonOrNothing(textAt(source, "data", "spec")), "lastChange", "successful") === false
        ? "its last change was not successful"
        : undefined,
    deploys(source, { metadata }) {
      const app = parseJsonOrNothing(textAt(source, "data", "spec"));
      const label = textAt(app, "labelValue");
      return label !== undefined && metadata.labels?.[textAt(app, "labelKey") ?? ""] === label;
    },
    releasesIn: ({ metadata: { namespace, name } }) => [
      { deployer: "kapp", namespace, name: name.replace(/\.apps\.k14s\.io$/, "") },
    ],
  },

  ignoredByFiles: (documents, object) =>
    documents
      .flatMap((config) => listAt(config, "rebaseRules"))
      .filter((rule) => listAt(rule, "resourceMatchers").some((matcher) => mayMatch(matcher, object)))
      .flatMap((rule) => rebasedBy(rule, object)),

  additions: (object, manifest) => [
    ...versionedNames(object, manifest),
    ...labelsInSpec(object, manifest),
    ...labelsInClaims(object, manifest),
  ],

  keeps(object, path, isDeclared) {
    if (object.kind === "ClusterRole" && object.aggregationRule) return path[0] === "f:rules";
    const names = path.map(nameOf);
    return !isDeclared && (names.includes("caBundle") || names.some((name) => KEPT[object.kind]?.includes(name)));
  },

  requests(deployer, coming) {
    const requests = usualRequests(deployer);
    const strategy = markIn(coming.metadata, `${PREFIX}/update-strategy`);
    if (strategy === "skip") return withoutUpdates(requests);
    if (strategy === "always-replace") return { ...requests, recreates: "always" };
    return strategy === "fallback-on-replace" ? { ...requests, recreates: "if-invalid" } : requests;
  },

  advise: rebaseRules,
};

/** Only a matcher's own kind and name are tested: to leave too much alone is the lesser fault. */
function mayMatch(matcher: Json, { kind, metadata }: KubeObject): boolean {
  const [settings] = Object.values(matcher ?? {}) as Json[];
  return (dig(settings, "kind") ?? kind) === kind && (dig(settings, "name") ?? metadata.name) === metadata.name;
}

/** A rule with a ytt overlay may keep anything. One with list positions is taken to mean every item. */
function rebasedBy(rule: Json, object: KubeObject): Path[] {
  const routes = dig(rule, "path") ? [listAt(rule, "path")] : listAt(rule, "paths").map((route) => listAt(route));
  const root = rootOf(object, shapeOf(object));
  const follow = (node: FieldNode, [step, ...rest]: Json[]): Path[] => {
    if (step === undefined || isAtomic(node)) return [node.path];
    if (typeof step !== "string") return childrenOf(node).flatMap((child) => follow(child, rest));
    const child = nodeAt(root, [...node.path, field(step)]);
    return child ? follow(child, rest) : [];
  };
  return (dig(rule, "ytt") ? [[]] : routes).flatMap((route) => follow(root, route));
}

/** It creates a versioned object as `NAME-ver-N`, and rewrites the references to it. */
function versionedNames({ spec: live }: KubeObject, { spec }: KubeObject): Edit[] {
  const renamed = (stored: Json | undefined, declared: Json): Json => {
    if (Array.isArray(declared))
      return declared.map((item, index) => renamed(Array.isArray(stored) ? stored[index] : undefined, item));
    if (isJsonObject(declared))
      return Object.fromEntries(
        Object.entries(declared).map(([name, part = null]) => [name, renamed(dig(stored, name), part)]),
      );
    return typeof stored === "string" && stored.replace(/-ver-\d+$/, "") === declared ? stored : declared;
  };
  return spec === undefined ? [] : [{ path: fields("spec"), value: renamed(live, spec) }];
}

function ownLabelsIn(labels: Json | undefined, at: Path): Edit[] {
  return Object.entries(isJsonObject(labels) ? labels : {})
    .filter(([key]) => MARK.test(key))
    .map(([key, value]) => ({ path: [...at, field(key)], value }));
}

function labelsInSpec(object: KubeObject, manifest: KubeObject): Edit[] {
  return LABELLED.filter((map) => declares(manifest, map.slice(0, 2)))
    .flatMap((map) => ownLabelsIn(valueAt(object, map), map))
    .filter(({ path }) => !declares(manifest, path));
}

/** A StatefulSet's claim templates have no key but their position. */
function labelsInClaims(object: KubeObject, manifest: KubeObject): Edit[] {
  const [live, declared] = [object, manifest].map((each) => valueAt(each, CLAIM_TEMPLATES));
  if (!Array.isArray(live) || !Array.isArray(declared)) return [];
  const labelled = declared.map((claim, index) =>
    isJsonObject(claim) ? applyEdits(claim, ownLabelsIn(valueAt(live[index], LABELS), LABELS)).edited : claim,
  );
  return [{ path: CLAIM_TEMPLATES, value: labelled }];
}

export function rebaseRules(object: KubeObject, paths: readonly Path[]): string {
  const { routes, notes } = routesOf(object, paths);
  if (routes.length === 0) return lines(...notes);
  const { name, namespace = "" } = object.metadata;
  return lines(
    ...notes,
    "# Deploy this document with the manifests.",
    "apiVersion: kapp.k14s.io/v1alpha1",
    "kind: Config",
    "rebaseRules:",
    ...routes.flatMap((route) => [
      `- path: [${route.map((step) => (typeof step === "number" ? `{index: ${step}}` : quoted(step))).join(", ")}]`,
      "  type: copy",
      "  sources: [existing, new]",
      "  resourceMatchers:",
      `  - kindNamespaceNameMatcher: {kind: ${quoted(object.kind)}, namespace: ${quoted(namespace)}, name: ${quoted(name)}}`,
    ]),
  );
}
