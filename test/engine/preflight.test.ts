// The real deployer is the oracle wherever there is one to run.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, inject } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
import { deploy, manifestIn, writeChart } from "../../dev/differential/deployers.ts";
import { withExtras } from "../../dev/differential/extras.ts";
import { historyOf } from "../../dev/differential/history.ts";
import { withProduct } from "../../dev/differential/product.ts";
import { runTrial } from "../../dev/differential/trial.ts";
import { runProgram } from "../../dev/run-program.ts";
import { runPreflight } from "../../shared/engine/preflight/preflight.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { policySchema } from "../../shared/ownership/policy/policy-schema.ts";
import {
  configMap,
  gadget,
  gadgetDefinition,
  mainOf,
  OPEN,
  plain,
  service,
  toMain,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

/** Between them, each deployer passes and fails, and fix clears the way before and after a failed upgrade. */
const SEEDS = [0, 6, 10, 21, 23, 26, 32, 62, 186, 194];

const web = (tag, spec) => workload({ container: { image: `shop:${tag}` }, spec });
const helm = (scene, deployer, objects, ...flags) => deploy(scene, deployer, writeChart(scene, objects), flags);

function preflight(scene, upgradeTo, { user, policy = {}, ...request } = {}) {
  const api = scene.client(user);
  return runPreflight({
    cluster: "test",
    api,
    dryRuns: dryRunsOn(api),
    policy: policySchema.parse(policy),
    upgradeTo: upgradeTo && JSON.parse(JSON.stringify(upgradeTo)),
    defaultNamespace: scene.namespace,
    ...request,
  });
}

/** Runs a command line as a person would paste it. */
function shell({ access }, command) {
  const env = {
    ...process.env,
    HOME: access.folder,
    XDG_STATE_HOME: access.folder,
    KUBECONFIG: access.kubeconfigs.admin,
  };
  const program = `${process.execPath} ${resolve("dist/cli/fieldwarden.js")}`;
  return runProgram("sh", ["-c", command.replace(/^fieldwarden/, program)], { env });
}

async function asked(scene, flags) {
  const { stdout, status } = await shell(scene, `fieldwarden preflight -n ${scene.namespace} -o json ${flags}`);
  return { ...JSON.parse(stdout), status };
}

test("seeded histories end as they were foretold", async () => {
  const access = inject("controlPlane");
  const rounds = await withProduct(access, async (product) => {
    const trials = await Promise.all(SEEDS.map((seed) => runTrial(access, product, withExtras(historyOf(seed)))));
    return trials.map((trial) => Object.values(trial));
  });
  expect(rounds.flat().flatMap(({ mistakes }) => mistakes)).toEqual([]);
  expect(new Set(rounds.map((each) => each.map(({ verdict }) => verdict).join()))).toEqual(
    new Set(["pass", "fail,pass", "fail,fail"]),
  );
});

test("moving to server-side apply: each way out that is printed works", async ({ scene }) => {
  const chart = [web(1, { replicas: 2 }), configMap({ level: "info" })];
  await helm(scene, "helm3", chart);
  await scene.patch(web(1), toMain({ image: "shop:debug" }), "kubectl-edit");
  await scene.patch(configMap(), { data: { level: "debug" } }, "some-operator");

  const table = await shell(scene, `fieldwarden preflight -n ${scene.namespace} --server-side`);
  expect(table.status).toBe(1);
  expect(table.stdout).toMatch(/\/shop +helm +2 objects +fail +.*\.data\.level \(some-operator\)/);
  expect(table.stdout).toContain('.data.level: "debug" becomes "info"');
  const [command] = /fieldwarden fix .*/.exec(table.stdout);
  expect((await shell(scene, `${command} --yes`)).stderr).toBe("");

  const { findings } = await preflight(scene, undefined, { serverSide: true });
  expect(findings).toMatchObject([
    { fatal: true, managers: ["some-operator"], deployerAdvice: expect.stringContaining("--force-conflicts") },
  ]);
  expect(await helm(scene, "helm4-server-side", chart)).toMatch(/^(?!.*kubectl-edit).*some-operator/s);
  expect(await helm(scene, "helm4-server-side", chart, "--force-conflicts")).toBeUndefined();
  expect([mainOf(await scene.get(web(1))).image, (await scene.get(configMap())).data.level]).toEqual([
    "shop:1",
    "info",
  ]);
});

test("a chart gets the values that the upgrade would give it, and its adoption is cleared", async ({ scene }) => {
  const template = (name) => configMap({ a: "{{ .Values.a }}", b: "{{ .Values.b }}" }, { name });
  const chartWith = (values, ...names) => {
    const chart = writeChart(scene, names.map(template));
    writeFileSync(join(chart, "values.yaml"), values);
    return chart;
  };
  await deploy(scene, "helm3", chartWith("{a: old, b: old}", "shop"), ["--set=a=own"]);
  await scene.patch(configMap(), { data: { a: "edited", b: "edited" } }, "kubectl-edit");
  const chart = chartWith("{a: new, b: new}", "shop");
  const named = `--upgrade-to ${chart} --helm-release ${scene.namespace}/shop`;
  const values = async (flags) => (await asked(scene, flags)).sideEffects.map(({ after }) => after).join();
  expect(
    await Promise.all([`--upgrade-to ${chart}`, `${named} --set c=1`, `${named} --set c=1 --reuse-values`].map(values)),
  ).toEqual(["own,new", "new,new", "own,old"]);

  await scene.create(configMap({ a: "own" }, { name: "extra" }), "kubectl-create");
  chartWith("{a: new, b: new}", "shop", "extra");
  const { findings, status } = await asked(scene, named);
  expect([status, findings]).toMatchObject([1, [{ rule: "helm-adoption", fatal: true }]]);
  expect((await shell(scene, `${findings[0].command} --yes`)).status).toBe(0);
  expect(await deploy(scene, "helm3", chart)).toBeUndefined();
});

test("an immutable field: both values, a recipe that works, and an exception", async ({ scene }) => {
  const [from, to] = ["a", "b"].map((serviceName) => workload({ kind: "StatefulSet", spec: { serviceName } }));
  await helm(scene, "helm4", [from]);
  const [{ message }] = (await preflight(scene, [to])).findings;
  expect(message).toContain('.spec.serviceName is "a", and would become "b"');
  const policy = { exceptions: [{ object: "statefulset/shop", reason: "The pipeline recreates it." }] };
  expect(await preflight(scene, [to], { policy })).toMatchObject({
    verdict: "fail",
    findings: [{ reason: "excepted" }],
  });

  // No garbage collector runs here to take the finalizer off.
  await shell(scene, `${/`(kubectl delete .*?)`/.exec(message)[1]} --wait=false`);
  await scene.patch(from, { metadata: { finalizers: null } }, "garbage-collector", { type: "merge" });
  expect((await preflight(scene, [to], { helmRelease: { namespace: scene.namespace, name: "shop" } })).verdict).toBe(
    "pass",
  );
  expect(await helm(scene, "helm4", [to])).toBeUndefined();
});

test("side effects under Helm 3, with no Secret value and no write", async ({ scene }) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const custom = gadget(`${scene.group}/v1`, { size: 1 });
  const secret = plain("Secret", { stringData: { pin: "314159" } });
  const kept = configMap({}, { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } });
  await helm(scene, "helm3", [web(1, { replicas: 2 }), custom, secret, configMap({}), kept]);
  await scene.patch(web(1), { spec: { replicas: 8 } }, "autoscaler", { type: "merge", subresource: "scale" });
  await scene.patch(custom, { spec: { size: 5 } }, "kubectl-edit", { type: "merge" });
  await scene.patch(secret, { stringData: { pin: "271828" } }, "kubectl-edit");

  const result = await scene.expectUntouched(web(1), () =>
    preflight(scene, [web(2), custom, secret, service({ ports: [{ port: 80 }] })]),
  );
  expect(result.verdict).toBe("pass");
  expect(
    result.sideEffects.map(({ type, object, path, before, after }) => [type, object.kind, path, before, after]).sort(),
  ).toEqual([
    ["deleted", "ConfigMap", ".", undefined, undefined],
    ["left-behind", "ConfigMap", ".", undefined, undefined],
    ["not-applied", "Gadget", ".spec.size", 5, 5],
    ["overwritten", "Deployment", ".spec.replicas", 8, 1],
    ["overwritten", "Secret", ".data.pin", "(secret)", "(secret)"],
  ]);
  expect(JSON.stringify(result)).not.toMatch(
    new RegExp(["314159", "271828"].flatMap((pin) => [pin, btoa(pin)]).join("|")),
  );
  await expect(scene.get(service())).rejects.toThrow("404");

  // Helm looks every kind up before it writes, so its own templates cannot bring one.
  const early = [web(1), gadgetDefinition(`new.${scene.group}`, { v1: OPEN }), gadget(`new.${scene.group}/v1`, {})];
  expect((await preflight(scene, early)).verdict).toBe("fail");
  expect(await helm(scene, "helm3", early)).toContain("no matches for kind");
});

test("what a failed upgrade added is left behind", async ({ scene }) => {
  await helm(scene, "helm3", [configMap({ a: "1" }), web(1)]);
  const failing = [configMap({ a: "1", b: "1" }), configMap({}, { name: "extra" }), web(1, { replicas: -1 })];
  expect(await helm(scene, "helm3", failing)).toContain("replicas");
  const { sideEffects } = await preflight(scene, [configMap({ a: "2" }), web(2)]);
  expect(sideEffects.map(({ type, object, path }) => `${type} ${object.name} ${path}`)).toEqual([
    "left-behind extra .",
    "left-behind shop .data.b",
  ]);
  await helm(scene, "helm3", [configMap({ a: "2" }), web(2)]);
  expect((await scene.get(configMap())).data).toEqual({ a: "2", b: "1" });
  await scene.get(failing[1]);
});

test("what a controller's upgrade brings with it, and what it leaves behind", async ({ scene }) => {
  const options = { policy: { appliers: [APPLIER] } };
  await scene.upgradeOverStaleOwner(configMap({ a: "1", b: "1" }), configMap({ a: "1", b: "1" }));
  const elsewhere = (port) => ({
    ...service({ ports: [{ port }] }),
    metadata: { name: "shop", namespace: `${scene.namespace}-new` },
  });
  const namespace = plain("Namespace", {}, { name: `${scene.namespace}-new` });
  const custom = [gadgetDefinition(scene.group, { v1: OPEN }), gadget(`${scene.group}/v1`, {})];
  const ask = (...objects) => preflight(scene, [configMap({ a: "1" }), ...objects], options);

  expect(await ask(namespace, elsewhere(80), ...custom)).toMatchObject({
    verdict: "pass",
    unchecked: [{ object: { kind: "Gadget" }, unavoidable: true }],
    sideEffects: [{ type: "left-behind", path: ".data.b" }],
  });
  const said = async (...objects) => (await ask(...objects)).findings.map(({ message }) => message).join();
  expect(await said(namespace, elsewhere(99999))).toContain("65535");
  expect(await said(elsewhere(80))).toContain("does not exist, and the upgrade does not create it");
  expect(await said(configMap({}, { name: "saved", managedFields: [{ manager: "kubectl" }] }))).toContain(
    "saved from a cluster",
  );
});

test("what cannot be checked is unknown", async ({ scene }) => {
  await scene.apply(configMap({ a: "1" }), { manager: "declarative.kyma-project.io/applier" });
  const rbac = (kind, rest) => ({ ...plain(kind, rest), apiVersion: "rbac.authorization.k8s.io/v1" });
  await scene.apply(rbac("Role", { rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "patch"] }] }));
  await scene.apply(
    rbac("RoleBinding", {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "shop" },
      subjects: [{ kind: "User", name: "restricted" }],
    }),
  );
  const why = async (...args) => {
    const { verdict, unchecked } = await preflight(scene, ...args);
    return `${verdict}: ${unchecked.map(({ message }) => message)}`;
  };
  const next = configMap({ a: "2" });
  await expect.poll(() => why([next], { user: "restricted" })).toBe("pass: ");
  expect(await why([next, configMap({}, { name: "new" })], { user: "restricted" })).toMatch(/^unknown: .*forbidden/);
  expect(await why([next], { leftOut: ["one file is encrypted"] })).toBe("unknown: one file is encrypted");
  expect(await why([web(1)])).toMatch(/^unknown: None of these objects exists/);
  expect(await why(undefined)).toMatch(/^unknown: .*--upgrade-to/);
  expect(await why(undefined, { serverSide: true })).toMatch(/^unknown: No release/);
});

test("kapp's replace drops what others added, and keeps what it rebases", async ({ scene }) => {
  const declared = scene.placed(service({ ports: [{ port: 80 }] }));
  const annotations = {
    "kapp.k14s.io/identity": `v1;${scene.namespace}//Service/shop;v1`,
    "kapp.k14s.io/original": JSON.stringify(declared),
  };
  await scene.create(
    { ...declared, metadata: { name: "shop", annotations, labels: { "kapp.k14s.io/app": scene.namespace } } },
    "kapp",
  );
  await scene.patch(declared, { spec: { sessionAffinity: "ClientIP" } }, "kubectl-edit");
  const { verdict, sideEffects } = await preflight(scene, [service({ ports: [{ port: 81 }] })]);
  expect([verdict, sideEffects]).toMatchObject([
    "pass",
    expect.arrayContaining([expect.objectContaining({ path: ".spec.sessionAffinity", after: "None" })]),
  ]);
  expect((await preflight(scene, [service({ clusterIP: "None", ports: [{ port: 80 }] })])).verdict).toBe("fail");
});

test("a hold that changed no value is released before it stops Helm 4", async ({ scene }) => {
  await helm(scene, "helm4", [web(1)]);
  for (const image of ["shop:debug", "shop:1"]) await scene.patch(web(1), toMain({ image }), "kubectl-edit");
  expect((await preflight(scene, [web(2)])).findings).toMatchObject([{ fatal: true, outcome: "planned" }]);
  expect((await scene.fix({ policy: { appliers: [] } })).said).toEqual(["repaired upgrade-blocker"]);
  expect(await helm(scene, "helm4", [web(2)])).toBeUndefined();
});

test("a scan foretells a new object too: from a coming version, and from a revision that has failed", async ({
  scene,
}) => {
  const coming = [configMap({ a: "1" }), service({ ports: [{ port: 99_999, targetPort: 80 }] })];
  const scan = async (flags) => {
    const { stdout, status } = await shell(scene, `fieldwarden scan -n ${scene.namespace} -o json ${flags}`);
    return [status, JSON.parse(stdout).findings];
  };
  const refusal = [1, [{ fatal: true, object: { kind: "Service" }, paths: [".spec.ports[0].port"] }]];
  await helm(scene, "helm4", coming.slice(0, 1));
  expect(await scan(`--upgrade-to ${manifestIn(writeChart(scene, coming))}`)).toMatchObject(refusal);
  expect(await helm(scene, "helm4", coming)).toContain("99999");
  expect(await scan("")).toMatchObject(refusal);
});

test("a chart's revision is counted as Helm counts it, and an error quotes none of the release's values", async ({
  scene,
}) => {
  const frozen = (a) => ({ ...configMap({ a }, { name: "run-{{ .Release.Revision }}" }), immutable: true });
  await helm(scene, "helm4", [frozen("1")], "--set=password=hunter2hunter2");
  const named = (objects) => `--helm-release ${scene.namespace}/shop --upgrade-to ${writeChart(scene, objects)}`;
  expect((await asked(scene, named([frozen("2")]))).verdict).toBe("pass");
  const { verdict, findings } = await asked(scene, named([configMap({ a: "{{ fail .Values.password }}" })]));
  expect([verdict, findings[0].message]).toEqual(["fail", expect.stringMatching(/^(?!.*hunter2).*\(value\)/)]);
});

test("a changed definition excuses only what it changes, and Helm's own record needs room", async ({ scene }) => {
  const limited = (size, more) =>
    gadgetDefinition(scene.group, {
      v1: { type: "object", properties: { size: { type: "integer", maximum: size }, ...more } },
    });
  const sized = (size) => gadget(`${scene.group}/v1`, { size });
  await scene.define(limited(5));
  await scene.apply(sized(1));
  const verdictOn = async (definition) =>
    (await preflight(scene, [definition, sized(9)], { policy: { appliers: [APPLIER] } })).verdict;
  expect([await verdictOn(limited(5, { colour: { type: "string" } })), await verdictOn(limited(9))]).toEqual([
    "fail",
    "pass",
  ]);

  await helm(scene, "helm4", [configMap({ a: "1" })]);
  const quota = await scene.create(plain("ResourceQuota", { spec: { hard: { secrets: "1" } } }), "admin");
  await scene.patch(quota, { status: { hard: quota.spec.hard, used: quota.spec.hard } }, "quotas", {
    subresource: "status",
  });
  expect((await preflight(scene, [configMap({ a: "2" })])).findings).toMatchObject([
    { fatal: true, rule: "stuck-release" },
  ]);
  expect(await helm(scene, "helm4", [configMap({ a: "2" })])).toContain("exceeded quota");
});
