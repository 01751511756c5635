// Argo CD and Flux are imitated here. `npm run test:gitops` compares with the real ones, and runs this file with their CRDs.
import { beforeAll, describe, expect, inject } from "vitest";
import { deploy, writeChart } from "../../dev/differential/deployers.ts";
import { imitateArgoCd, imitateFlux, marked } from "../../dev/gitops/imitations.ts";
import {
  application,
  configure,
  defineDeployers,
  helmRelease,
  kustomization,
  project,
} from "../../dev/gitops/resources.ts";
import { runPreflight } from "../../shared/engine/preflight/preflight.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { DEFAULT_POLICY } from "../../shared/ownership/policy/policy.ts";
import { configMap, gadget, gadgetDefinition, mainOf, plain, toMain, variable, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

beforeAll(() => defineDeployers(inject("controlPlane")));

const FOUND = { policy: { appliers: [] } };
const SERVER_SIDE = "ServerSideApply=true";
const FLUX = "kustomize.toolkit.fluxcd.io";

const web = (tag, container = {}, spec = {}) => workload({ container: { image: `shop:${tag}`, ...container }, spec });
const reselected = () => {
  const object = web(2, {}, { selector: { matchLabels: { app: "shop", part: "front" } } });
  object.spec.template.metadata.labels.part = "front";
  return object;
};
const claim = (name = "data", storage = "1Gi") =>
  plain(
    "PersistentVolumeClaim",
    { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } } },
    { name },
  );
const annotated = (object, annotations) => marked(object, "annotations", annotations);
const withOptions = (object, options) => annotated(object, { "argocd.argoproj.io/sync-options": options });
const syncing = (...syncOptions) => ({ syncPolicy: { syncOptions } });
const hook = (step, annotations) =>
  annotated({ ...configMap({ step }, { name: "hook" }), immutable: true }, annotations);
const binding = (name) => ({
  ...plain("RoleBinding", { roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name } }),
  apiVersion: "rbac.authorization.k8s.io/v1",
});

/** The verdict, then each object that goes or is left. One that loses data has an exclamation mark. */
async function foretell(scene, upgradeTo, request = {}) {
  const api = scene.client();
  const result = await runPreflight({
    ...{ cluster: "test", api, dryRuns: dryRunsOn(api), policy: DEFAULT_POLICY, defaultNamespace: scene.namespace },
    upgradeTo: JSON.parse(JSON.stringify(upgradeTo)),
    ...request,
  });
  const effects = result.sideEffects.map(
    ({ type, object, losesData }) => `${type} ${object.name}${losesData ? "!" : ""}`,
  );
  const words = [...result.findings, ...result.unchecked, ...result.sideEffects]
    .map(({ message }) => message)
    .join("\n");
  return { said: [result.verdict, ...effects.sort()].join(", "), words };
}

/** Plays one row: what `was` deployed, an `edit` since, the `spec` of today, and what is `said` of the `coming` version. */
const playing =
  (imitate, resource) =>
  async (row, { scene }) => {
    const { was = [web(1)], before, edit, spec, coming, options, origin, said, words = /^/ } = row;
    const { status } = await imitate(scene, was, before);
    if (edit) await scene.patch(was[0], edit, "kubectl-edit");
    await configure(scene, { ...resource(scene.namespace, spec), status });
    const typed = options && { deployer: "argocd", release: { deployer: "argocd", name: scene.namespace }, ...options };
    const result = await foretell(scene, coming, { options: typed, origin });
    expect(result).toEqual({ said, words: expect.stringMatching(words) });
  };

describe("Argo CD", () => {
  const scaled = { spec: { replicas: 5 } };
  const ignoring = (rule, ...more) => ({
    ...syncing("RespectIgnoreDifferences=true", ...more),
    ignoreDifferences: [{ group: "*", kind: "*", ...rule }],
  });
  const edited = { was: [web(1, {}, { replicas: 1 })], edit: scaled, coming: [web(2, {}, { replicas: 1 })] };
  const dropsClaim = { was: [web(1), claim()], coming: [web(2)] };

  test.for([
    { name: "an unknown field is dropped client-side", coming: [web(2, { colour: "red" })], said: "pass" },
    { name: "and refused server-side", spec: syncing(SERVER_SIDE), coming: [web(2, { colour: "red" })], said: "fail" },
    {
      name: "Force on the Application does nothing",
      spec: syncing("Force=true"),
      coming: [reselected()],
      said: "fail",
    },
    {
      name: "Force on the live object recreates it",
      edit: withOptions(web(1), "Force=true"),
      coming: [reselected()],
      said: "pass, deleted shop",
    },
    {
      name: "Force clashes with server-side apply",
      spec: syncing(SERVER_SIDE),
      coming: [withOptions(web(2), "Force=true")],
      said: "fail",
      words: /--force cannot/,
    },
    {
      name: "Force and Replace lose a claim",
      was: [claim()],
      coming: [withOptions(claim(), "Force=true,Replace=true")],
      said: "pass, deleted data!",
    },
    {
      name: "unless the claim is in sync and passed over",
      was: [claim()],
      options: { recreates: true, syncOptions: ["Replace=true", "ApplyOutOfSyncOnly=true"] },
      coming: [claim()],
      said: "pass",
    },
    {
      name: "a recreation that fails has deleted all the same",
      was: [claim()],
      coming: [withOptions(claim("data", "-1"), "Force=true")],
      said: "fail, deleted data!",
    },
    {
      name: "a binding is made anew for another role",
      was: [binding("reader")],
      coming: [binding("writer")],
      said: "pass, deleted shop",
    },
    {
      name: "last-applied has a limit again",
      before: syncing(SERVER_SIDE),
      coming: [web(1), configMap({ a: "a".repeat(300_000) })],
      said: "fail",
    },
    { name: "an edit is overwritten", ...edited, said: "pass, overwritten shop" },
    {
      name: "unless a pointer ignores it",
      ...edited,
      spec: ignoring({ jsonPointers: ["/spec/replicas"] }),
      said: "pass",
    },
    {
      name: "or its manager is trusted",
      ...edited,
      spec: ignoring({ managedFieldsManagers: ["kubectl-edit"] }),
      said: "pass",
    },
    {
      name: "jq's tests are evaluated",
      coming: [web(2, { env: [{ name: "=" }] })],
      spec: ignoring({ jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "other") | .env'] }),
      said: "fail",
    },
    {
      name: "and the rest of jq is unknown",
      coming: [web(2)],
      spec: ignoring({ jqPathExpressions: ['.. | select(test("a"))'] }),
      said: "unknown",
    },
    {
      name: "a hook is applied over its earlier self",
      was: [web(1), hook("1", { "argocd.argoproj.io/hook": "Sync" })],
      coming: [
        web(2),
        hook("2", { "argocd.argoproj.io/hook": "Sync", "argocd.argoproj.io/hook-delete-policy": "HookFailed" }),
      ],
      said: "fail",
    },
    {
      name: "Helm's test hook is left out",
      coming: [web(2), annotated(configMap({ "no spaces": "" }), { "helm.sh/hook": "test" })],
      said: "pass",
    },
    { name: "a sync by hand is taken to prune", ...dropsClaim, said: "pass, deleted data!", words: /assumed/ },
    {
      name: "an automatic one as it is told",
      ...dropsClaim,
      spec: { syncPolicy: { automated: {} } },
      said: "pass, left-behind data",
    },
    {
      name: "a command as it is typed",
      ...dropsClaim,
      options: {},
      said: "pass, left-behind data",
      words: /no --prune/,
    },
    {
      name: "Prune=false spares, and Helm's policy does not",
      was: [
        web(1),
        withOptions(claim("a"), "Prune=false"),
        annotated(claim("b"), { "helm.sh/resource-policy": "keep" }),
      ],
      coming: [web(2)],
      said: "pass, deleted b!, left-behind a",
    },
    { name: "Prune=confirm waits", ...dropsClaim, spec: syncing("Prune=confirm"), said: "unknown, deleted data!" },
    {
      name: "a strange option of the Application",
      spec: syncing("ApplyInPairs=true"),
      coming: [web(2)],
      said: "unknown",
      words: /ApplyInPairs/,
    },
    { name: "or of an object", coming: [withOptions(web(2), "replace=true")], said: "unknown", words: /replace=true/ },
    {
      name: "a chart that was rendered without its values",
      spec: { source: { repoURL: "https://git.example", helm: { valuesObject: { a: 1 } } } },
      origin: "built",
      coming: [reselected()],
      said: "unknown",
      words: /argocd app sync/,
    },
    {
      name: "a masked value is taken to stay",
      was: [plain("Secret", { data: { a: "MQ==" } })],
      coming: [plain("Secret", { data: { a: "++++++++", b: "++++++++" } })],
      said: "pass",
      words: /masked/,
    },
    {
      name: "unless somebody else has set it",
      was: [plain("Secret", { data: { a: "MQ==" } })],
      edit: { data: { a: "Mg==" } },
      coming: [plain("Secret", { data: { a: "++++++++" } })],
      said: "pass, overwritten shop!",
    },
    {
      name: "automatic pruning follows a sync without --prune",
      ...dropsClaim,
      spec: { syncPolicy: { automated: { prune: true } } },
      options: {},
      said: "pass, deleted data!",
    },
    { name: "files in subfolders are not read", coming: [web(2)], origin: "nested files", said: "unknown" },
  ])("$name", playing(imitateArgoCd, application));

  test("what it lists is pruned, whichever label tracks it", async ({ scene }) => {
    await imitateArgoCd(scene, [configMap({}), claim()]);
    const untracked = { metadata: { annotations: { "argocd.argoproj.io/tracking-id": null } } };
    await scene.patch(claim(), untracked, "argocd-controller");
    expect((await foretell(scene, [configMap({})])).said).toBe("pass");
    await scene.patch(configMap({}), untracked, "argocd-controller");
    const options = { deployer: "argocd", release: { deployer: "argocd", name: scene.namespace }, prunes: {} };
    expect((await foretell(scene, [configMap({})], { options })).said).toContain("deleted data!");
  });

  test("a child that is pruned or changed is followed, through an ApplicationSet and to another cluster", async ({
    scene,
  }) => {
    const set = (generators) => ({ ...application("set"), kind: "ApplicationSet", spec: { generators } });
    await imitateArgoCd(scene, [configMap({}), set([])]);
    const { apiVersion, kind, metadata } = await scene.get(set([]));
    const ownerReferences = [{ apiVersion, kind, name: "set", uid: metadata.uid }];
    await configure(scene, {
      ...application("far", { destination: { name: "spoke" } }),
      metadata: { name: "far", ownerReferences, finalizers: ["resources-finalizer.argocd.argoproj.io"] },
    });
    expect((await foretell(scene, [configMap({})])).said).toBe("pass, deleted far!, deleted set");
    expect((await foretell(scene, [configMap({}), set([])])).said).toBe("pass");
    expect((await foretell(scene, [configMap({}), set([{ list: {} }])])).said).toBe("unknown");
  });

  test("a namespace that it creates must be permitted", async ({ scene }) => {
    const destination = { server: "https://kubernetes.default.svc", namespace: `${scene.namespace}-new` };
    await configure(scene, application(scene.namespace, { destination, ...syncing("CreateNamespace=true") }));
    const options = { deployer: "argocd", release: { deployer: "argocd", name: scene.namespace } };
    await configure(scene, project());
    expect((await foretell(scene, [configMap({})], { options })).said).toBe("pass");
    await configure(scene, project({ clusterResourceWhitelist: undefined }));
    expect((await foretell(scene, [configMap({})], { options })).said).toBe("fail");
  });

  test("after a selective sync an absent object is in doubt, and a revert ends a failure", async ({ scene }) => {
    const { status } = await imitateArgoCd(scene, [configMap({}), plain("ServiceAccount", {})]);
    const scanned = async (spec, more) => {
      await configure(scene, { ...application(scene.namespace, spec), status: { ...status, ...more } });
      const { said, coverage } = await scene.scan(FOUND);
      return [...said, ...coverage.skipped.map(({ reason }) => reason).filter((each) => each !== "unknown-applier")];
    };
    const operationState = { ...status.operationState, phase: "Failed", syncResult: { revision: "2" } };
    expect(await scanned({}, { operationState })).not.toContain("reported failed-release");
    expect(await scanned({}, { operationState, sync: { status: "OutOfSync", revision: "2" } })).toContain(
      "reported failed-release",
    );
    await scene.delete(configMap({}));
    const ahead = { sync: { status: "OutOfSync", revision: "2" } };
    expect(await scanned({}, ahead)).not.toContain("not-compared");
    expect(await scanned(syncing("ApplyOutOfSyncOnly=true"), ahead)).toContain("not-compared");
  });

  test("a project refuses a kind, and an Application on a hub cannot be seen", async ({ scene }) => {
    const source = await imitateArgoCd(scene, [web(1)]);
    await configure(scene, project({ namespaceResourceBlacklist: [{ group: "", kind: "ConfigMap" }] }));
    expect((await foretell(scene, [web(2)])).said).toBe("pass");
    expect(await foretell(scene, [web(2), configMap({})])).toEqual({
      said: "fail",
      words: expect.stringContaining("Blacklist"),
    });
    await scene.delete(source);
    expect(await foretell(scene, [web(2)])).toEqual({ said: "unknown", words: expect.stringContaining("on a hub") });
  });

  test("a release that is tried as it is now prunes nothing outside the scope", async ({ scene }) => {
    const role = { ...plain("ClusterRole", {}, { name: scene.namespace }), apiVersion: "rbac.authorization.k8s.io/v1" };
    await imitateArgoCd(scene, [configMap({ a: "1" }), role]);
    expect((await foretell(scene, [], { upgradeTo: undefined })).said).toBe("pass");
  });

  test("an object to prune is abandoned only once the revision that drops it has been synced", async ({ scene }) => {
    const { status } = await imitateArgoCd(scene, [configMap({ a: "1" })]);
    status.resources[0].requiresPruning = true;
    const saidAt = async (sync) => {
      await configure(scene, { ...application(scene.namespace), status: { ...status, sync } });
      return (await scene.scan(FOUND)).said;
    };
    expect(await saidAt({ status: "Unknown", revision: "1" })).toEqual([]);
    expect(await saidAt({ status: "OutOfSync", revision: "2" })).toEqual([]);
    expect(await saidAt({ status: "OutOfSync", revision: "1" })).toEqual(["reported abandoned-object"]);
  });

  test("a move to server-side apply that its own entry blocks is repaired", async ({ scene }) => {
    const { status } = await imitateArgoCd(scene, [web(1, { livenessProbe: { httpGet: { port: 80 } } })]);
    await configure(scene, { ...application(scene.namespace, syncing(SERVER_SIDE)), status });
    const upgradeTo = [web(1, { livenessProbe: { tcpSocket: { port: 80 } } })];
    await expect(imitateArgoCd(scene, upgradeTo, syncing(SERVER_SIDE))).rejects.toThrow("more than 1 handler");
    expect((await scene.fix({ ...FOUND, upgradeTo })).said).toEqual(["repaired upgrade-blocker"]);
    await imitateArgoCd(scene, upgradeTo, syncing(SERVER_SIDE));
    expect(mainOf(await scene.get(web(1))).livenessProbe.httpGet).toBeUndefined();
  });

  test("a repair is held under an option that is not modelled, and an ignored item spares no other", async ({
    scene,
  }) => {
    const env = [variable("A"), variable("B")];
    const jqPathExpressions = ['.spec.template.spec.containers[].env[] | select(.name == "A")'];
    const ignoreDifferences = [{ group: "apps", kind: "Deployment", jqPathExpressions }];
    const { status } = await imitateArgoCd(scene, [web(1, { env })], {
      ...syncing("ApplyInPairs=true"),
      ignoreDifferences,
    });
    await scene.nextSecond();
    await scene.patch(web(1), toMain({ env: [variable("A", "off"), variable("B", "off")] }), "kubectl-edit");
    const reverting = { objects: [web(1)], policy: { appliers: [], revertEdits: true } };
    const held = await scene.expectUntouched(web(1), () => scene.fix(reverting));
    expect(held.findings[0].risks[0].message).toContain("ApplyInPairs");
    await configure(scene, { ...application(scene.namespace, { ignoreDifferences }), status });
    await scene.fix(reverting);
    expect(mainOf(await scene.get(web(1))).env).toEqual([variable("A", "off"), variable("B")]);
  });

  test("a field that the server drops keeps it OutOfSync, which is foretold and then warned of", async ({ scene }) => {
    await scene.define(
      gadgetDefinition(scene.group, { v1: { type: "object", properties: { size: { type: "integer" } } } }),
    );
    const [first, second] = [{ size: 1 }, { size: 1, colour: "red" }].map((spec) => gadget(`${scene.group}/v1`, spec));
    await imitateArgoCd(scene, [first]);
    expect(await foretell(scene, [second])).toEqual({
      said: "pass, not-applied shop",
      words: expect.stringMatching(/OutOfSync.*"jsonPointers":\["\/spec\/colour"\]/),
    });
    const { status } = await imitateArgoCd(scene, [second]);
    status.sync.status = status.resources[0].status = "OutOfSync";
    await configure(scene, { ...application(scene.namespace), status });
    expect((await scene.scan(FOUND)).warnings).toEqual([
      expect.stringMatching(/stays OutOfSync.*Gadget .* differs at \/spec\/colour.*ignoreDifferences/),
    ]);
  });
});

describe("Flux", () => {
  const dropsClaim = { was: [web(1), claim()], coming: [web(2)] };
  test.for([
    { name: "an unknown field is dropped", coming: [web(2, { colour: "red" })], said: "pass" },
    {
      name: "a value of the wrong type is not",
      coming: [web(2, {}, { replicas: "two" })],
      spec: { force: true },
      said: "fail",
    },
    { name: "force recreates", coming: [reselected()], spec: { force: true }, said: "pass, deleted shop" },
    {
      name: "and deletes on any invalid value",
      was: [claim()],
      coming: [claim("data", "-1")],
      spec: { force: true },
      said: "fail, deleted data!",
    },
    { name: "what leaves the inventory is pruned", ...dropsClaim, said: "pass, deleted data!" },
    { name: "unless pruning is off", ...dropsClaim, spec: { prune: false }, said: "pass, left-behind data" },
    {
      name: "or the object is marked",
      was: [web(1), annotated(claim(), { [`${FLUX}/prune`]: "disabled" })],
      coming: [web(2)],
      said: "pass, left-behind data",
    },
    {
      name: "or another Kustomization has taken it",
      was: [claim(), web(1)],
      edit: { metadata: { labels: { [`${FLUX}/name`]: "other" } } },
      coming: [web(2)],
      said: "pass",
    },
    {
      name: "files lack its substitutions",
      spec: { postBuild: { substitute: { A: "a" } } },
      origin: "files",
      coming: [web(2)],
      said: "unknown",
      words: /--kustomization/,
    },
  ])("$name", playing(imitateFlux, kustomization));

  // These are not in the schema of the Flux that is compared with.
  test.skipIf(process.env.GITOPS_CRDS).for([
    {
      name: "an ignored field keeps its value",
      was: [web(1, {}, { replicas: 1 })],
      edit: { spec: { replicas: 5 } },
      spec: { ignore: [{ paths: ["/spec/replicas"] }] },
      coming: [web(2, {}, { replicas: 1 })],
      said: "pass, not-applied shop",
    },
    {
      name: "but the dry run has it",
      spec: { ignore: [{ paths: ["/spec/selector"] }] },
      coming: [reselected()],
      said: "fail",
    },
    {
      name: "a strange setting",
      spec: { applyInPairs: true },
      coming: [web(2)],
      said: "unknown",
      words: /spec.applyInPairs/,
    },
  ])("$name", playing(imitateFlux, kustomization));

  test("a HelmRelease that goes, or changes its name or its chart's, takes its release's objects along", async ({
    scene,
  }) => {
    const kept = annotated(claim("kept"), { "helm.sh/resource-policy": "keep" });
    expect(await deploy(scene, "helm4", writeChart(scene, [claim(), kept]))).toBeUndefined();
    await imitateFlux(scene, [web(1), helmRelease("shop")]);
    const chart = (name) => ({
      chart: { spec: { chart: name, version: "2", sourceRef: { kind: "HelmRepository", name: "main" } } },
    });
    const saidOf = async (...more) => (await foretell(scene, [web(1), ...more])).said;
    expect(await saidOf()).toBe("pass, deleted data!, deleted shop");
    expect(await saidOf(helmRelease("shop", { releaseName: "store" }))).toBe("pass, deleted data!");
    expect(await saidOf(helmRelease("shop", chart("store")))).toBe("pass, deleted data!");
    expect(await saidOf(helmRelease("shop", chart("shop")))).toBe("pass");
    const invalid = annotated(helmRelease("shop"), { [`${FLUX}/force`]: "enabled", "not a key": "" });
    expect(await saidOf(invalid)).toBe("fail, deleted data!, deleted shop");
  });
});

test("kapp deletes what it has made and the files lack, unless that is to be orphaned", async ({ scene }) => {
  const labels = { "kapp.k14s.io/app": scene.namespace };
  const made = (object, more = {}) => {
    const identity = `v1;${scene.namespace}//${object.kind}/${object.metadata.name};v1`;
    return marked(annotated(object, { "kapp.k14s.io/identity": identity, ...more }), "labels", labels);
  };
  const usedGKs = ["ConfigMap", "PersistentVolumeClaim"].map((Kind) => ({ Group: "", Kind }));
  const spec = JSON.stringify({ labelKey: "kapp.k14s.io/app", labelValue: scene.namespace, usedGKs });
  const objects = [
    configMap({ spec }, { name: "app", labels: { "kapp.k14s.io/is-app": "" } }),
    ...[made(configMap({ a: "1" })), made(claim()), made(claim("spare"), { "kapp.k14s.io/delete-strategy": "orphan" })],
    marked(claim("of-a-pod"), "labels", labels),
  ];
  for (const object of objects) await scene.create(object, "kapp");
  expect((await foretell(scene, [configMap({ a: "2" })])).said).toBe("pass, deleted data!, left-behind spare");
});
