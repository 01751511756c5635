import { expect } from "vitest";
import { rawRequest, runTool } from "../../dev/cluster-access.ts";
import {
  configMap,
  gadget,
  gadgetDefinition,
  mainOf,
  names,
  OPEN,
  plain,
  podOf,
  service,
  toMain,
  variable,
  withoutTls,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const EVERYTHING = { policy: { revertEdits: true } };

test("replicas, finalizers and owner references outlast the repair and later applies", async ({ scene }) => {
  const { metadata: owner } = await scene.create(configMap({}), "setup");
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "shop", uid: owner.uid }];
  const from = withTls({ spec: { replicas: 4 }, metadata: { finalizers: ["backup.test/hold"], ownerReferences } });
  await scene.upgradeOverStaleOwner(from, withoutTls({ metadata: { finalizers: ["module.test/own"] } }));
  await scene.fix({ ...EVERYTHING, previous: [from] });
  const { spec, metadata } = await scene.apply(withoutTls());
  expect([spec.replicas, metadata.finalizers, metadata.ownerReferences]).toEqual([
    4,
    ["backup.test/hold"],
    ownerReferences,
  ]);
  expect(spec.template.spec.volumes).toBeUndefined();
});

test("a stale owner keeps the replicas that the coming version hands to an autoscaler", async ({ scene }) => {
  const scaled = withTls({ spec: { replicas: 4 } });
  await scene.upgradeOverStaleOwner(scaled, scaled);
  await scene.fix({ upgradeTo: [withoutTls()] });
  const { spec } = await scene.apply(withoutTls());
  expect([spec.replicas, spec.template.spec.volumes]).toEqual([4, undefined]);
});

test("a rollout restart and a scale by hand are no edits to revert", async ({ scene }) => {
  await scene.apply(workload());
  await runTool(scene.access, "kubectl", ["-n", scene.namespace, "rollout", "restart", "deployment/shop"]);
  await scene.patch(workload(), { spec: { replicas: 7 } }, "kubectl-patch");
  const { said } = await scene.expectUntouched(workload(), () => scene.fix({ ...EVERYTHING, current: [workload()] }));
  expect(said).toEqual([]);
});

test("a Service keeps its addresses, and its node ports until their loss is accepted", async ({ scene }) => {
  const [http, admin] = [
    { name: "http", port: 80 },
    { name: "admin", port: 81 },
  ];
  const { spec } = await scene.upgradeOverStaleOwner(
    service({ type: "NodePort", ports: [http, admin], sessionAffinity: "ClientIP" }),
    service({ ports: [http] }),
  );
  await scene.fix();
  expect((await scene.get(service())).spec).toEqual(spec);
  await scene.fix({ acceptAll: true });
  const { clusterIP, ports, type } = (await scene.get(service())).spec;
  expect([clusterIP, type, ports]).toEqual([
    spec.clusterIP,
    "ClusterIP",
    [{ ...http, protocol: "TCP", targetPort: 80 }],
  ]);
});

test("a dropped container stays whole while a controller has a field in it", async ({ scene }) => {
  const proxy = { name: "proxy", image: "p", args: ["-v"] };
  await scene.upgradeOverStaleOwner(
    workload({ pod: { containers: [{ name: "main", image: "m", env: [variable("OLD")] }, proxy] } }),
    workload(),
  );
  const before = await scene.patch(workload(), toMain({ name: "proxy", env: [variable("TRACE")] }), "tracer");
  const { findings } = await scene.fix({ ...EVERYTHING, acceptAll: true });
  const live = await scene.get(workload());
  expect([podOf(live).containers.find(({ name }) => name === "proxy"), mainOf(live).env]).toEqual([
    podOf(before).containers.find(({ name }) => name === "proxy"),
    undefined,
  ]);
  expect(findings.find(({ outcome }) => outcome === "reported").message).toContain("tracer holds");
});

test("an edit to a controller's list item does not empty it", async ({ scene }) => {
  await scene.apply(workload());
  await scene.patch(workload(), toMain({ env: [variable("TRACE")] }), "tracer");
  await scene.patch(workload(), toMain({ env: [variable("TRACE", "off")] }), "kubectl-set");
  await scene.expectUntouched(workload(), () => scene.fix(EVERYTHING));
});

test("a controller's neighbour in a struct stays while the orphan goes", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(workload({ pod: { securityContext: { runAsUser: 5 } } }), workload());
  await scene.patch(workload(), toMain({}, { securityContext: { fsGroup: 9 } }), "policy-agent");
  await scene.fix({ acceptAll: true });
  expect(podOf(await scene.get(workload())).securityContext).toEqual({ fsGroup: 9 });
});

test("a claim keeps its binding, whoever owns it", async ({ scene }) => {
  const request = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
  const bound = plain("PersistentVolumeClaim", { spec: { ...request, volumeName: "disk" } }, { annotations });
  await scene.upgradeOverStaleOwner(bound, plain("PersistentVolumeClaim", { spec: request }));
  await scene.fix({ ...EVERYTHING, previous: [bound] });
  expect(await scene.get(bound)).toMatchObject({ spec: { volumeName: "disk" }, metadata: { annotations } });
});

const SKIPPED = {
  "has opted out": { annotations: { "fieldwarden/ignore": "true" } },
  "Flux only merges into": { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "Merge" } },
  "Flux has let go": { labels: { "kustomize.toolkit.fluxcd.io/reconcile": "disabled" } },
  "Kyma has let go": { annotations: { "operator.kyma-project.io/managed-by-reconciler-disclaimer": "text" } },
};
for (const [title, metadata] of Object.entries(SKIPPED)) {
  test(`an object that ${title} is skipped`, async ({ scene }) => {
    await scene.upgradeOverStaleOwner(configMap({ a: "1", b: "1" }), configMap({ a: "1" }, metadata));
    for (const scope of [{}, { objects: [configMap()] }]) {
      expect((await scene.expectUntouched(configMap(), () => scene.fix({ ...EVERYTHING, ...scope }))).said).toEqual([]);
    }
  });
}

test("an object that is being deleted, was never applied, or is in an ignored namespace is skipped", async ({
  scene,
}) => {
  const [dying, unapplied] = [
    configMap({}, { name: "dying", finalizers: ["a.test/b"] }),
    configMap({ a: "1" }, { name: "unapplied" }),
  ];
  await scene.upgradeOverStaleOwner({ ...dying, data: { a: "1" } }, dying);
  await scene.delete(dying);
  await scene.create(unapplied, "kubectl-create");
  expect((await scene.fix({ ...EVERYTHING, current: [dying, { ...unapplied, data: { b: "1" } }] })).said).toEqual([]);

  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  await scene.patch(
    plain("Namespace", {}, { name: scene.namespace }),
    { metadata: { annotations: { "fieldwarden/ignore": "true" } } },
    "kubectl-annotate",
  );
  const result = await scene.fix();
  expect([result.said, result.count("write")]).toEqual([[], 0]);
});

test("a policy protects and ignores more paths, and gives each rule a mode", async ({ scene }) => {
  const [from, to] = [withTls({ metadata: { labels: { "team.test/owner": "a" } } }), withoutTls()];
  const broken = await scene.upgradeOverStaleOwner(from, to);
  const observed = await scene.expectUntouched(to, () =>
    scene.fix({ policy: { rules: { "orphaned-field": "observe", "stale-owner": "off" } } }),
  );
  expect(observed.said).toEqual(["reported orphaned-field"]);

  const policy = {
    protected: [{ path: '.**.env[name="TLS_*"]', kinds: ["Deployment"] }],
    ignored: [{ path: ".metadata.labels.team.test/*" }],
  };
  await scene.fix({ policy });
  const live = await scene.get(to);
  expect([names(mainOf(live).env), live.metadata.labels, podOf(live).volumes]).toEqual([
    names(mainOf(broken).env),
    from.metadata.labels,
    undefined,
  ]);
});

test("values that a typed client would drop or round are untouched, and undo restores them to the digit", async ({
  scene,
}) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const object = gadget(`${scene.group}/v1`, { from: [{ default: 1 }] });
  const body = JSON.stringify({ ...scene.placed(object), spec: { ...object.spec, old: "BIG" } }).replace(
    '"BIG"',
    "9007199254740995",
  );
  await scene.send("POST", `${scene.collection(object)}?fieldManager=kubectl-create`, { body });
  await scene.apply(object);
  await scene.patch(object, '{"spec":{"serial":9007199254740993}}', "counter", { type: "merge" });
  const stored = async () => (await rawRequest(scene.access, "GET", scene.path(object))).text;

  await scene.fix({ acceptAll: true });
  expect(await stored()).toContain('"spec":{"from":[{"default":1}],"serial":9007199254740993}');
  await scene.undo();
  expect(await stored()).toContain('"old":9007199254740995,"serial":9007199254740993}');
});

test("an applier that does not record what it wants needs the running manifest", async ({ scene }) => {
  await scene.create(withTls(), "kubectl-client-side-apply");
  const { spec } = await scene.patch(withTls(), { metadata: { labels: { "kapp.test/app": "1" } } }, "kapp");
  await scene.fix({ upgradeTo: [withoutTls()], previous: [withTls()], policy: { appliers: ["kapp"] } });
  expect((await scene.get(withTls())).spec).toEqual(spec);
});

test("an edited value is not dropped merely because an earlier manifest had it too", async ({ scene }) => {
  await scene.apply(configMap({ a: "1", url: "old" }));
  await scene.patch(configMap(), { data: { url: "hot" } }, "kubectl-edit");
  await scene.expectUntouched(configMap(), () => scene.fix({ previous: [configMap({ a: "1", url: "old" })] }));
});

test("a hotfix is told by its values when the applier's entry has no time", async ({ scene }) => {
  const declared = configMap({ a: "1", url: "old" });
  await scene.upgradeOverStaleOwner(declared, declared);
  await scene.clientSideApply(configMap({ a: "1", url: "hot", extra: "1" }));
  const { said } = await scene.expectUntouched(declared, () => scene.fix({ current: [declared] }));
  expect(new Set(said)).toEqual(new Set(["reported manual-edit"]));
});

test("without the manifest, reverting an edit does not empty a selector or a command line", async ({ scene }) => {
  const objects = [service({ ports: [{ port: 80 }] }), workload({ container: { args: ["serve"] } })];
  for (const object of objects) await scene.apply(object);
  await scene.patch(objects[0], { spec: { selector: { track: "canary" } } }, "kubectl-set");
  await scene.patch(objects[1], toMain({ args: ["serve", "-v"] }), "kubectl-edit");
  const { said, count } = await scene.fix(EVERYTHING);
  expect([said, count("write")]).toEqual([Array(2).fill("reported manual-edit"), 0]);
});

test("a value that the applier owns whole stays, though a stale owner of another version holds its parts", async ({
  scene,
}) => {
  const items = { type: "object", required: ["id"], properties: { id: { type: "string" } } };
  const schema = (list) => ({
    type: "object",
    properties: { old: { type: "integer" }, routes: { type: "array", items, ...list } },
  });
  const keyed = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"] };
  await scene.define(gadgetDefinition(scene.group, { v1alpha1: schema(keyed), v1: schema({}) }));
  const declared = gadget(`${scene.group}/v1`, { routes: [{ id: "a" }] });
  await scene.create(gadget(`${scene.group}/v1alpha1`, { ...declared.spec, old: 1 }), "kubectl-create");
  await scene.apply(declared);
  await scene.fix({ acceptAll: true });
  expect((await scene.get(declared)).spec).toEqual(declared.spec);
});

test("a dropped Secret key that a controller applies as stringData stays", async ({ scene }) => {
  const secret = (stringData) => plain("Secret", { stringData });
  await scene.apply(secret({ a: "1", token: "placeholder" }));
  await scene.apply(secret({ token: "real" }), { manager: "tokens" });
  await scene.apply(secret({ a: "1" }));
  await scene.expectUntouched(secret(), () =>
    scene.fix({ previous: [secret({ a: "1", token: "placeholder" })], current: [secret({ a: "1" })] }),
  );
});

test("a list that is owned whole stays for a protected field inside it", async ({ scene }) => {
  const tolerant = workload({ pod: { tolerations: [{ key: "gpu", operator: "Exists" }] } });
  const { spec } = await scene.upgradeOverStaleOwner(tolerant, workload());
  await scene.fix({ policy: { protected: [{ path: ".**.tolerations.*.key", kinds: ["deployment"] }] } });
  expect((await scene.get(tolerant)).spec).toEqual(spec);
});

test("a Service that becomes an alias is no mere patch, and loses its selector", async ({ scene }) => {
  const alias = plain("Service", { spec: { type: "ExternalName", externalName: "shop.test" } });
  await scene.upgradeOverStaleOwner(service({ ports: [{ port: 80 }] }), alias);
  expect((await scene.fix()).risks).toEqual(["weak-evidence"]);
  await scene.fix({ acceptAll: true });
  expect((await scene.get(alias)).spec.selector).toBeUndefined();
});

test("an applier that only patches an object makes no orphans of the installer's fields", async ({ scene }) => {
  await scene.clientSideApply(service({ ports: [{ port: 80 }] }), configMap({ a: "1" }));
  const patches = [plain("Service", { spec: { type: "NodePort" } }), plain("ConfigMap", {}, { labels: { a: "b" } })];
  const values = ({ spec, data, metadata }) => [spec, data, metadata.annotations];
  for (const patch of patches) {
    const before = await scene.apply(patch);
    expect((await scene.fix({ objects: [patch] })).said).toContain("reported orphaned-field");
    expect(values(await scene.get(patch))).toEqual(values(before));
  }
});

test("the marks of an applier that only updates stay, although the installer holds them", async ({ scene }) => {
  const annotations = { "meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": scene.namespace };
  const labels = { "app.kubernetes.io/managed-by": "Helm" };
  await scene.create(configMap({ a: "1" }, { annotations, labels: { ...labels, old: "1" } }), "kubectl-create");
  await scene.patch(configMap(), { data: { a: "2" } }, "helm");
  await scene.fix({ current: [configMap({ a: "2" })], policy: { appliers: ["helm"] } });
  const { metadata } = await scene.get(configMap());
  expect([metadata.annotations, metadata.labels]).toEqual([annotations, labels]);
});

test("an empty map in an earlier manifest is no evidence against what admission put in it", async ({ scene }) => {
  const from = workload({ container: { resources: {} } });
  const { metadata } = await scene.upgradeOverStaleOwner(from, workload());
  // What a mutating webhook adds has no owner.
  const { spec } = await scene.patch(from, toMain({ resources: { limits: { cpu: "1" } } }), "webhook");
  await scene.patch(from, { metadata: { managedFields: metadata.managedFields } }, "webhook", { type: "merge" });
  await scene.fix({ previous: [from], current: [workload()], attended: false });
  expect((await scene.get(from)).spec).toEqual(spec);
});

test("an empty list or text in an earlier manifest is no evidence against an edit", async ({ scene }) => {
  const from = workload({ pod: { tolerations: [], priorityClassName: "" } });
  await scene.apply(workload());
  const edit = { tolerations: [{ key: "gpu", operator: "Exists" }], priorityClassName: "high" };
  await scene.patch(from, toMain({}, edit), "kubectl-patch");
  await scene.expectUntouched(from, () => scene.fix({ previous: [from], current: [workload()], attended: false }));
});

test("a variable whose past is unknown keeps the value that a stale owner gave it", async ({ scene }) => {
  await scene.create(workload({ container: { env: [variable("MODE")] } }), "before-first-apply");
  await scene.patch(workload(), toMain({ env: [variable("MODE", "off")] }), "kubectl-client-side-apply");
  await scene.apply(workload({ container: { image: "images.test/shop:2" } }));
  expect((await scene.expectUntouched(workload(), () => scene.fix())).said).toEqual(["reported orphaned-field"]);
});

test("a NetworkPolicy keeps its orphaned egress rules while an edit keeps their type", async ({ scene }) => {
  const policy = (spec) => ({
    ...plain("NetworkPolicy", { spec: { podSelector: {}, ...spec } }),
    apiVersion: "networking.k8s.io/v1",
  });
  await scene.upgradeOverStaleOwner(policy({ policyTypes: ["Egress"], egress: [{}] }), policy());
  const { spec } = await scene.patch(policy(), { spec: { policyTypes: ["Ingress", "Egress"] } }, "kubectl-edit");
  for (const options of [{}, EVERYTHING]) await scene.fix(options);
  expect((await scene.get(policy())).spec).toEqual(spec);
  await scene.fix({ ...EVERYTHING, current: [policy()], acceptAll: true });
  await scene.expectFresh(policy());
});

test("a custom resource's serviceAccount does not go with its serviceAccountName", async ({ scene }) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const sized = (spec) => gadget(`${scene.group}/v1`, { size: 1, ...spec });
  const [dropped, kept] = [{ serviceAccountName: "shop" }, { serviceAccount: { create: true } }];
  await scene.create(sized({ ...dropped, ...kept }), "before-first-apply");
  await scene.apply(sized());
  await scene.fix({ previous: [sized(dropped)], current: [sized()] });
  await scene.expectFresh(sized(kept));
});

test("without the manifest, reverting an edit neither widens a webhook nor turns it off", async ({ scene }) => {
  const rule = (resource) => ({
    apiGroups: [scene.group],
    apiVersions: ["v1"],
    operations: ["CREATE"],
    resources: [resource],
  });
  const hook = (team) => ({
    name: "check.shop.test",
    namespaceSelector: { matchLabels: { team } },
    rules: [rule(team)],
  });
  const rest = { admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig: { url: "https://127.0.0.1:1" } };
  const declared = {
    ...plain("ValidatingWebhookConfiguration", { webhooks: [{ ...hook("a"), ...rest }] }, { name: scene.namespace }),
    apiVersion: "admissionregistration.k8s.io/v1",
  };
  await scene.apply(declared);
  await scene.patch(declared, { webhooks: [hook("b")] }, "kubectl-edit");
  await scene.expectUntouched(declared, () => scene.fix({ ...EVERYTHING, objects: [declared] }));
});

test("without the manifest, reverting an edit does not remove an image", async ({ scene }) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const declared = gadget(`${scene.group}/v1`, { size: 1, image: "images.test/shop:1" });
  await scene.apply(declared);
  await scene.patch(declared, { spec: { image: "images.test/shop:debug" } }, "kubectl-patch", { type: "merge" });
  await scene.expectUntouched(declared, () => scene.fix({ ...EVERYTHING, objects: [declared] }));
});
