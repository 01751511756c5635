import { dig, listAt, textAt } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import { applyEdits } from "../../fields/edit.ts";
import { asStored } from "../../fields/manifest.ts";
import { describeRef, type KubeObject, type ManagedFieldsEntry, refOf } from "../../fields/object.ts";
import { type Path, valueAt } from "../../fields/path.ts";
import { escapeRegExp } from "../../fields/path-pattern.ts";
import { pointerOf } from "../../fields/pointer.ts";
import { identityLines, LEAVE_IT_OUT, lines, quoted, routesOf } from "../advice-text.ts";
import { type Applier, markIn, type Removal } from "../applier.ts";
import { withoutMasks } from "../masked.ts";
import { ownValuesInSource } from "../own-values.ts";
import { type Folding, foldingAfter, serverSideRequests, withoutUpdates } from "../requests/requests.ts";
import { strangeKeys } from "../settings.ts";
import { inventoryOf, isMarked, KUSTOMIZE, sparingMarkOn } from "./kustomization.ts";
import { fluxSource, isLabelledFor } from "./resource.ts";

const SPEC = [
  ...[
    "sourceRef",
    "path",
    "targetNamespace",
    "namePrefix",
    "nameSuffix",
    "commonMetadata",
    "buildMetadata",
    "patches",
    "images",
  ],
  ...["components", "ignoreMissingComponents", "postBuild", "decryption", "prune", "deletionPolicy", "force", "ignore"],
  ...["interval", "retryInterval", "timeout", "suspend", "dependsOn", "wait", "healthChecks", "healthCheckExprs"],
  ...["serviceAccountName", "kubeConfig"],
];

/** Flux's kustomize-controller. */
export const flux: Applier = {
  deployer: "flux",
  title: "Flux",
  managers: ["kustomize-controller"],
  forces: true,
  keepMark: { key: `${KUSTOMIZE}/prune`, value: "disabled" },
  placeholder: /\$\{[^{}]+\}/,
  marks: /^kustomize\.toolkit\.fluxcd\.io\/(name|namespace)$/,

  releaseOf: ({ metadata: { labels = {} } }) => ({
    deployer: "flux",
    namespace: labels[`${KUSTOMIZE}/namespace`],
    name: labels[`${KUSTOMIZE}/name`] ?? "unnamed",
  }),

  optOut(metadata) {
    const ssa = markIn(metadata, `${KUSTOMIZE}/ssa`);
    if (ssa === "merge") return "Flux only merges fields into it";
    if (ssa === "ignore" || ssa === "ifnotpresent") return "Flux does not apply it any more";
    return markIn(metadata, `${KUSTOMIZE}/reconcile`) === "disabled"
      ? "Flux's reconciliation of it is disabled"
      : undefined;
  },

  source: {
    ...fluxSource(KUSTOMIZE, "Kustomization", ["spec", "ignore"]),
    listedIn: inventoryOf,
    notModelled: ({ source }) => strangeKeys(source, ["spec"], SPEC),
    howToRender,
    removes,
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

  upgrade: async (draft) => (await import("./reconciliation.ts")).fluxUpgrade(draft),
  // It turns a Secret's `stringData` into `data` itself.
  adapt: (deployer, manifest, live) => withoutMasks(deployer, asStored(manifest), live),

  requests({ profile, manager, config }, coming, live) {
    const says = (key: string, value: string): boolean =>
      [coming, live].some((each) => each && isMarked(each, key, value));
    const isFolded = ({ manager: name = "", operation }: ManagedFieldsEntry): boolean =>
      name.startsWith("kubectl") || name === "before-first-apply" || (name === manager && operation === "Update");
    const cleanup: Folding = { ...foldingAfter(isFolded), when: "between" };
    const requests = {
      ...serverSideRequests(manager, true, says("ssa", "merge") ? undefined : cleanup),
      dropsUnknownFields: true,
    };
    if (says("reconcile", "disabled") || says("ssa", "ignore") || isMarked(coming, "ssa", "ifnotpresent"))
      return withoutUpdates(requests);
    const ignored = (config && live && profile.source?.ignoredIn?.(config, live)) ?? [];
    return {
      ...requests,
      recreates: says("force", "enabled") || dig(config?.source, "spec", "force") === true ? "if-invalid" : undefined,
      meansInvalid: /is immutable|immutable field/,
      afterDryRun: (manifest, object) =>
        applyEdits(
          manifest,
          ignored.map((path) => ({ path, value: valueAt(object, path) })),
        ).edited,
    };
  },

  advise: (object, paths) => lines(LEAVE_IT_OUT, "# Or:") + ignoreRule(object, paths),
};

/** What `flux build` has printed has Flux's labels. Other files lack what the Kustomization does to them. */
function howToRender(source: KubeObject, coming: KubeObject[]): string | undefined {
  const settings = Object.keys(ownValuesInSource(source));
  if (settings.length === 0 || coming.every((manifest) => isLabelledFor(source, manifest))) return undefined;
  const { namespace, name } = source.metadata;
  return `The Kustomization has ${listed(settings)}, which these files lack. Have Flux build them: add --kustomization ${namespace}/${name}`;
}

function removes(source: KubeObject, coming: KubeObject | undefined): Removal | undefined {
  const [policy = "MirrorPrune", { namespace, name }] = [textAt(source, "spec", "deletionPolicy"), source.metadata];
  const deletes = policy === "MirrorPrune" ? dig(source, "spec", "prune") === true : policy !== "Orphan";
  if (coming || !deletes || dig(source, "spec", "suspend") === true) return undefined;
  return {
    release: { deployer: flux.deployer, namespace, name },
    why: `${describeRef(refOf(source))} is deleted`,
    isElsewhere: Boolean(dig(source, "spec", "kubeConfig")),
    spares: (live, isRewritten) => isRewritten || !isLabelledFor(source, live) || sparingMarkOn(live) !== undefined,
  };
}

function ignoreRule(object: KubeObject, paths: readonly Path[]): string {
  const { routes, notes } = routesOf(object, paths);
  if (routes.length === 0) return lines(...notes);
  return lines(
    ...notes,
    "# In the Kustomization. This needs Flux's kustomize-controller 1.9 or later; an older one refuses it.",
    "spec:",
    "  ignore:",
    "  - paths:",
    ...routes.map((route) => `    - ${quoted(pointerOf(route))}`),
    "    target:",
    // Flux reads a target's fields as regular expressions.
    ...identityLines(object, "      ", escapeRegExp),
  );
}
