import { dig, type Json, listAt, textAt } from "../basics/json.ts";
import { pointerToken } from "../fields/edit.ts";
import { groupOf, type KubeObject, versionOf } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import { escapeRegExp } from "../fields/path-pattern.ts";
import { pathOfPointer } from "../fields/pointer.ts";
import { identityLines, LEAVE_IT_OUT, lines, quoted, routesOf } from "./advice-text.ts";
import { type Applier, markIn, type Source } from "./applier.ts";
import { foldingAfter, serverSideRequests, withoutUpdates } from "./requests/requests.ts";

const PREFIX = "kustomize.toolkit.fluxcd.io";

/** Flux's kustomize-controller. */
export const flux: Applier = {
  deployer: "flux",
  title: "Flux",
  managers: ["kustomize-controller"],
  forces: true,
  keepMark: { key: `${PREFIX}/prune`, value: "disabled" },
  placeholder: /\$\{[^{}]+\}/,
  marks: /^kustomize\.toolkit\.fluxcd\.io\/(name|namespace)$/,

  releaseOf: ({ metadata: { labels = {} } }) => ({
    deployer: "flux",
    namespace: labels[`${PREFIX}/namespace`],
    name: labels[`${PREFIX}/name`] ?? "unnamed",
  }),

  optOut(metadata) {
    const ssa = markIn(metadata, `${PREFIX}/ssa`);
    if (ssa === "merge") return "Flux only merges fields into it";
    if (ssa === "ignore" || ssa === "ifnotpresent") return "Flux does not apply it any more";
    return markIn(metadata, `${PREFIX}/reconcile`) === "disabled"
      ? "Flux's reconciliation of it is disabled"
      : undefined;
  },

  source: {
    ...fluxSource(PREFIX, "Kustomization", ["spec", "ignore"]),
    defaultsIn: (source) => ({ [`${PREFIX}/force`]: dig(source, "spec", "force") === true ? "enabled" : "" }),
    listedIn(source) {
      if (!dig(source, "status", "inventory")) return undefined;
      return listAt(source, "status", "inventory", "entries").map((entry) => {
        // An id is NAMESPACE_NAME_GROUP_KIND, and spells a colon in the name as two underscores.
        const [, namespace, name = "", group, kind = ""] =
          /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(textAt(entry, "id") ?? "") ?? [];
        const apiVersion = [group, textAt(entry, "v")].filter(Boolean).join("/");
        return { apiVersion, kind, namespace: namespace || undefined, name: name.replaceAll("__", ":") };
      });
    },

    recreate: ({ metadata: { namespace = "", name } }) => ({
      purpose: "Has Flux apply the Kustomization now, as it does at each interval.",
      commands: [["flux", "reconcile", "kustomization", name, "--namespace", namespace]],
    }),
    releasesIn(source) {
      const { namespace, name } = source.metadata;
      if (dig(source, "spec", "kubeConfig")) return [];
      const [applied, attempted] = ["lastAppliedRevision", "lastAttemptedRevision"].map((key) =>
        textAt(source, "status", key),
      );
      const ready = listAt(source, "status", "conditions").find((condition) => dig(condition, "type") === "Ready");
      const reason = textAt(ready, "reason");
      // Health is checked after every object has been applied, and before the status says so.
      const version = reason === "HealthCheckFailed" ? attempted : applied;
      const state = reason === "ReconciliationFailed" ? "failed" : "pending";
      const upgrade =
        state === "failed" || attempted !== version ? ({ state, version: attempted } as const) : undefined;
      return [{ deployer: "flux", namespace, name, version, upgrade }];
    },
  },

  requests({ manager, defaults }, coming, live) {
    const says = (key: string, value: string): boolean =>
      defaults?.[`${PREFIX}/${key}`] === value ||
      [coming, live].some((each) => each && markIn(each.metadata, `${PREFIX}/${key}`) === value);
    const cleanup = foldingAfter(
      ({ manager: name = "", operation }) =>
        name.startsWith("kubectl") || name === "before-first-apply" || (name === manager && operation === "Update"),
    );
    const requests = serverSideRequests(manager, true, says("ssa", "merge") ? undefined : cleanup);
    if (says("reconcile", "disabled") || says("ssa", "ignore") || says("ssa", "ifnotpresent"))
      return withoutUpdates(requests);
    return says("force", "enabled") ? { ...requests, recreates: "if-refused" } : requests;
  },

  advise: (object, paths) => lines(LEAVE_IT_OUT, "# Or:") + ignoreRule(object, paths),
};

/** What a Kustomization and a HelmRelease have in common. `ignoreRules` is where the kind keeps those. */
export function fluxSource(group: string, kind: string, ignoreRules: string[]): Omit<Source, "releasesIn"> {
  return {
    group,
    kind,
    deploys: ({ metadata }, { metadata: { labels = {} } }) =>
      metadata.name === labels[`${group}/name`] && metadata.namespace === labels[`${group}/namespace`],
    homeOf: (source) => textAt(source, "spec", "targetNamespace"),
    failureIn(source) {
      const ready = listAt(source, "status", "conditions").find((condition) => dig(condition, "type") === "Ready");
      const isWaiting = ["DependencyNotReady", "Progressing"].includes(textAt(ready, "reason") ?? "");
      return dig(ready, "status") === "False" && !isWaiting ? (textAt(ready, "message") ?? "") : undefined;
    },
    optOut: (source) => (dig(source, "spec", "suspend") === true ? `its ${kind} is suspended` : undefined),
    ignoredIn: (source, object) =>
      listAt(source, ...ignoreRules)
        .filter((rule) => isTarget(dig(rule, "target"), object))
        .flatMap((rule) => listAt(rule, "paths"))
        .flatMap((pointer) => [pathOfPointer(object, String(pointer))].filter((path) => path !== undefined)),
  };
}

/** A target's label and annotation selectors are not evaluated: to leave too much alone is the lesser fault. */
function isTarget(
  target: Json | undefined,
  { apiVersion, kind, metadata: { name, namespace = "" } }: KubeObject,
): boolean {
  return Object.entries({ group: groupOf(apiVersion), version: versionOf(apiVersion), kind, name, namespace }).every(
    ([key, value]) => {
      try {
        return new RegExp(`^(?:${textAt(target, key) || ".*"})$`).test(value);
      } catch {
        return true;
      }
    },
  );
}

export function ignoreRule(object: KubeObject, paths: readonly Path[]): string {
  const { routes, notes } = routesOf(object, paths);
  if (routes.length === 0) return lines(...notes);
  return lines(
    ...notes,
    "# In the Kustomization. This needs Flux's kustomize-controller 1.9 or later; an older one refuses it.",
    "spec:",
    "  ignore:",
    "  - paths:",
    ...routes.map((route) => `    - ${quoted(route.map((step) => `/${pointerToken(String(step))}`).join(""))}`),
    "    target:",
    // Flux reads a target's fields as regular expressions.
    ...identityLines(object, "      ", escapeRegExp),
  );
}
