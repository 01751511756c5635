// The histories of dev/differential, with what is particular to Argo CD and Flux laid over them.
import type { JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { Dice } from "../differential/dice.ts";
import { historyOf, type Step } from "../differential/history.ts";
import { withOptions } from "../differential/settings.ts";
import { marked } from "./imitations.ts";

export interface History {
  seed: number;
  past: Step[];
  coming: KubeObject[];
  /** Of the Application or the Kustomization, in the past and for the coming version. */
  spec: { before: JsonObject; after: JsonObject };
  /** Annotations that somebody has put on one live object. */
  onLive?: { object: KubeObject; annotations: Record<string, string> } | undefined;
}

export interface ArgoHistory extends History {
  /** kubectl installed the first version, before Argo CD came. */
  isAdopted: boolean;
  /** Of `argocd app sync`. Without them, the product is asked with --upgrade-to, and the sync prunes. */
  flags: string[] | undefined;
}

const ARGO = "argocd.argoproj.io";
const FLUX = "kustomize.toolkit.fluxcd.io";
const SERVER_SIDE = "ServerSideApply=true";

const claim = (storage: string, annotations: Record<string, string>): KubeObject => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name: "data", annotations },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
});

/** Changes each version of the history. The coming one has the index 2. */
function withVersions(history: History, change: (objects: KubeObject[], version: number) => KubeObject[]): History {
  const past = history.past.map((step, index) =>
    step.action === "deploy" ? { ...step, objects: change(step.objects, Math.min(index, 1)) } : step,
  );
  return { ...history, past, coming: change(history.coming, 2) };
}

/** `claimMarks` decide whether a claim is pruned, and `marks` how an object is written. */
function baseOf(
  seed: number,
  dice: Dice,
  claimMarks: Record<string, string>[],
  marks: Record<string, string>[],
): History {
  const { past, coming } = historyOf(seed);
  // No controller would take these finalizers off, so a deletion would never end.
  const isFinalizing = (step: Step): boolean =>
    step.action !== "deploy" && JSON.stringify(step).includes("example.com/a");
  let history = withVersions(
    { seed, past: past.filter((step) => !isFinalizing(step)), coming, spec: { before: {}, after: {} } },
    (objects) => objects.map((object) => withOptions(object, [{ "metadata.finalizers": undefined }])),
  );
  if (dice.chance(0.4)) {
    const [annotations, next] = [dice.pick(claimMarks), dice.pick(["1Gi", "1Gi", "2Gi", undefined, undefined])];
    history = withVersions(history, (objects, version) => {
      const storage = version === 2 ? next : "1Gi";
      return storage ? [...objects, claim(storage, annotations)] : objects;
    });
  }
  const [object, annotations] = [dice.pick(history.coming), dice.pick(marks)];
  if (dice.chance(0.12)) return { ...history, onLive: { object, annotations } };
  if (dice.chance(0.7)) return history;
  return {
    ...history,
    coming: history.coming.map((each) => (each === object ? marked(each, "annotations", annotations) : each)),
  };
}

const syncOptions = (options: string): Record<string, string> => ({ [`${ARGO}/sync-options`]: options });
const OBJECT_OPTIONS = ["Force=true", "Replace=true", "Force=true,Replace=true", SERVER_SIDE, "ServerSideApply=false"];
const APPLICATION_OPTIONS = [
  ...["Replace=true", "Force=true", "ApplyOutOfSyncOnly=true", "Validate=false", "PruneLast=true", "Prune=false"],
  ...["ClientSideApplyMigration=false", "CreateNamespace=true", "PrunePropagationPolicy=background"],
];
const FLAGS = ["--force", "--replace", "--server-side", "--apply-out-of-sync-only", "--strategy=apply"];
const IGNORED: JsonObject[] = [
  { group: "apps", kind: "*", jsonPointers: ["/spec/replicas"] },
  { group: "apps", kind: "StatefulSet", jsonPointers: ["/spec/volumeClaimTemplates"] },
  { group: "apps", kind: "*", jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "app") | .env'] },
  { group: "*", kind: "*", managedFieldsManagers: ["kubectl-edit", "kube-controller-manager"] },
  { group: "*", kind: "Gadget", jsonPointers: ["/spec/engine"], jqPathExpressions: [".spec.routes[]?.weight"] },
  { kind: "PersistentVolumeClaim", jsonPointers: ["/spec/resources"] },
];
const HOOKS: Record<string, string>[] = [
  { [`${ARGO}/hook`]: "PreSync" },
  { [`${ARGO}/hook`]: "PreSync", [`${ARGO}/hook-delete-policy`]: "HookFailed" },
  { [`${ARGO}/hook`]: "PostSync", [`${ARGO}/hook-delete-policy`]: "HookSucceeded" },
  { [`${ARGO}/hook`]: "Skip" },
  { [`${ARGO}/hook`]: "SyncFail", [`${ARGO}/hook-delete-policy`]: "HookSucceeded" },
  { "helm.sh/hook": "test" },
];

export function argoHistoryOf(seed: number): ArgoHistory {
  const dice = new Dice(-seed);
  const claimMarks = [
    {},
    {},
    { "helm.sh/resource-policy": "keep" },
    syncOptions("Prune=false"),
    syncOptions("Delete=false"),
  ];
  let history = baseOf(seed, dice, claimMarks, OBJECT_OPTIONS.map(syncOptions));
  if (dice.chance(0.15)) {
    const metadata = { name: "step", annotations: dice.pick(HOOKS) };
    history = withVersions(history, (objects, version) => [
      ...objects,
      { apiVersion: "v1", kind: "ConfigMap", metadata, immutable: true, data: { version: String(version) } },
    ]);
  }
  const [before = [], after = []] = dice.pick([
    [[], []],
    [[], []],
    [[SERVER_SIDE], [SERVER_SIDE]],
    [[], [SERVER_SIDE]],
    [[], [SERVER_SIDE]],
    [[SERVER_SIDE], []],
  ]);
  const ignoreDifferences = dice.chance(0.3) ? dice.some(IGNORED, 1, 4) : [];
  const respect = ignoreDifferences.length > 0 && dice.chance(0.8) ? ["RespectIgnoreDifferences=true"] : [];
  const options = [...after, ...respect, ...dice.some(APPLICATION_OPTIONS, 0, 2)];
  const flags = [...(dice.chance(0.7) ? ["--prune"] : []), ...dice.some(FLAGS, 0, dice.chance(0.5) ? 2 : 0)];
  return {
    ...history,
    spec: {
      before: { syncPolicy: { syncOptions: before } },
      after: { syncPolicy: { syncOptions: options }, ignoreDifferences },
    },
    isAdopted: dice.chance(0.2),
    flags: dice.chance(0.5) ? flags : undefined,
  };
}

const FLUX_SETTINGS: JsonObject[] = [
  { prune: false },
  { commonMetadata: { labels: { owner: "platform" } } },
  { images: [{ name: "web", newTag: "9" }] },
  {
    patches: [
      { target: { kind: "Deployment" }, patch: "[{op: add, path: /spec/selector/matchLabels/tier, value: front}]" },
    ],
  },
  { postBuild: { substitute: { NOTE: "text" } } },
];

export function fluxHistoryOf(seed: number): History {
  const dice = new Dice(-seed);
  const force = { [`${FLUX}/force`]: "enabled" };
  const marks: Record<string, string>[] = [
    force,
    force,
    force,
    { [`${FLUX}/ssa`]: "IfNotPresent" },
    { [`${FLUX}/reconcile`]: "disabled" },
  ];
  const history = baseOf(seed, dice, [{}, force], marks);
  return { ...history, spec: { before: {}, after: Object.assign({}, ...dice.some(FLUX_SETTINGS, 0, 2)) } };
}
