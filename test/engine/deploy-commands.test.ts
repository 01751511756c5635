// `preflight -- COMMAND` and `fix -- COMMAND`, with the real programs. The seeded comparison covers their flags.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { dump } from "js-yaml";
import { expect } from "vitest";
import { rawRequest } from "../../dev/cluster-access.ts";
import { writeChart } from "../../dev/differential/deployers.ts";
import { runProgram } from "../../dev/run-program.ts";
import { HELMS } from "../support/helm.ts";
import { configMap, gadget, gadgetDefinition, OPEN, plain, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const CLI = resolve("dist/cli/fieldwarden.js");
const { HELMFILE_BIN } = process.env;
const claim = plain("PersistentVolumeClaim", {
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});

/** Runs a line as a person would paste it, in the scene's own home and namespace. */
function shell({ access, namespace }, line) {
  const home = join(access.folder, namespace);
  mkdirSync(home, { recursive: true });
  const env = { ...process.env, HOME: home, KUBECONFIG: access.kubeconfigs.admin, HELM_NAMESPACE: namespace };
  const script = `fieldwarden() { ${process.execPath} ${CLI} "$@"; }; ${line}`;
  return runProgram("bash", ["-c", script], { env: { ...env, XDG_STATE_HOME: home }, cwd: home });
}

async function must(scene, line) {
  const { status, stdout, stderr } = await shell(scene, line);
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

async function asked(scene, command, flags = "") {
  const { stdout, stderr, status } = await shell(scene, `fieldwarden preflight -o json ${flags} -- ${command}`);
  return { ...JSON.parse(stdout), status, text: stdout + stderr };
}

function save(path, text, mode) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof text === "string" ? text : dump(text), { mode });
  return path;
}

const inHome = ({ access, namespace }, name) => join(access.folder, namespace, name);

test("Helm renders once, in a dry run, and its values reach no output", async ({ scene }) => {
  const chart = writeChart(scene, [configMap({ a: "{{ .Values.a }}", b: "{{ .Values.b }}" })]);
  await must(scene, `helm install shop ${chart} --set a=1,b=1`);
  await scene.patch(configMap(), { data: { a: "edited" } }, "kubectl-edit");
  const spy = save(inHome(scene, "bin/helm"), '#!/bin/sh\necho "$1 $2" >> calls\nexec helm "$@"\n', 0o755);
  const command = `upgrade shop ${chart} --set a=hunter2 -f <(echo "b: piped") --dry-run=none`;

  const { verdict, findings, text } = await scene.expectUntouched(configMap(), () => asked(scene, `${spy} ${command}`));
  expect([verdict, findings[0].command]).toEqual(["fail", undefined]);
  expect(findings[0].commandTemplate).toMatch(/^fieldwarden fix .* -- .*helm upgrade shop .*'--set=<as before>'/);
  expect(text).not.toContain("hunter2");
  expect(readFileSync(inHome(scene, "calls"), "utf8")).toBe("upgrade --dry-run=server\n");

  await must(scene, `fieldwarden fix --yes --revert-edits -- helm ${command}`);
  const comment = await must(scene, `fieldwarden preflight -o markdown -- helm ${command}`);
  expect(comment).toMatch(/<details><summary>Updates <code>ConfigMap .*\+ \.data\.b: "piped"/s);
  expect(comment).not.toContain("hunter2");
  await must(scene, `helm ${command}`);
});

test("a loss of data stops the pipeline until that very loss is accepted", async ({ scene }) => {
  await must(scene, `helm install shop ${writeChart(scene, [configMap({}), claim])}`);
  const command = `helm upgrade shop ${writeChart(scene, [configMap({})])}`;
  const { stdout, status } = await shell(scene, `fieldwarden preflight -- ${command}`);
  expect([status, stdout]).toEqual([
    1,
    expect.stringContaining("pass: the upgrade will go through, and data will be lost"),
  ]);
  expect((await asked(scene, command, "--accept all")).status).toBe(1);
  expect((await asked(scene, command, /--accept=\w+/.exec(stdout)[0])).status).toBe(0);
});

test("a release that is locked has a way out, and one that does not exist fails", async ({ scene }) => {
  const chart = writeChart(scene, [configMap({ a: "1" })]);
  expect(await asked(scene, `helm upgrade shop ${chart}`)).toMatchObject({ verdict: "fail", status: 1 });
  await must(scene, `helm install shop ${chart}`);
  const record = plain("Secret", {}, { name: "sh.helm.release.v1.shop.v1" });
  const release = JSON.parse(await must(scene, "helm status shop -o json"));
  const pending = { ...release, chart: { metadata: {} }, info: { ...release.info, status: "pending-upgrade" } };
  const data = { release: btoa(btoa(JSON.stringify(pending))) };
  await scene.patch(record, { metadata: { labels: { status: "pending-upgrade" } }, data }, "helm");
  const { findings } = await asked(scene, `helm upgrade shop ${chart}`);
  expect(findings).toMatchObject([{ rule: "stuck-release", fatal: true }]);
});

test.for(Object.entries(HELMS))(
  "%s: the plugin, on a first install that needs its own crds/",
  async ([, helm], { scene }) => {
    const chart = writeChart(scene, [gadget(`${scene.group}/v1`, {}), configMap({})]);
    for (const group of [scene.group, `other.${scene.group}`])
      save(join(chart, `crds/${group}.yaml`), gadgetDefinition(group, { v1: OPEN }));
    const upgrade = `upgrade --install shop ${chart} -n ${scene.namespace}`;
    await must(scene, `${helm} plugin install ${resolve(".")}`);
    const verdictOf = async (flags) =>
      JSON.parse((await shell(scene, `${helm} fieldwarden -o json ${upgrade} ${flags}`)).stdout).verdict;
    expect([await verdictOf("--skip-crds"), await verdictOf("")]).toEqual(["fail", "pass"]);
    await must(scene, `${helm} ${upgrade}`);
  },
);

test.skipIf(!HELMFILE_BIN)("helmfile: each release has its verdict, and no hook of a sync runs", async ({ scene }) => {
  const chart = writeChart(scene, [configMap({ a: "{{ .Values.a }}" }, { name: "{{ .Release.Name }}" })]);
  const hooks = [{ events: ["presync"], command: "touch", args: ["ran"] }];
  const state = (a, more = {}) =>
    save(inHome(scene, "helmfile.yaml"), {
      releases: ["edited", "plain"].map((name) => ({
        name,
        namespace: scene.namespace,
        chart,
        values: [{ a }],
        ...more[name],
      })),
    });
  const sync = `${HELMFILE_BIN}/helmfile sync --skip-deps`;
  state("1");
  await must(scene, sync);
  await scene.patch(configMap({}, { name: "edited" }), { data: { a: "by hand" } }, "kubectl-edit");
  state("2", { plain: { hooks } });
  const { releases, findings } = await asked(scene, sync);
  expect(releases.map(({ name, verdict }) => `${name} ${verdict}`)).toEqual(["edited fail", "plain unknown"]);
  await must(scene, `${findings[0].command.replace(" fix ", " fix --yes ")} && test ! -e ran`);
  await must(scene, sync);
});

test("a program's error fails the verdict, names the cause, and quotes no secret", async ({ scene }) => {
  const secret = (kind, password) =>
    `apiVersion: v1\n${kind}: Secret\nmetadata: {name: a}\nstringData:\n  password: ${password}\n`;
  const file = (name, text) => save(inHome(scene, name), text);
  const chart = writeChart(scene, []);
  const helm = (name, template) => {
    save(inHome(scene, `${name}/Chart.yaml`), readFileSync(join(chart, "Chart.yaml"), "utf8"));
    save(inHome(scene, `${name}/templates/a.yaml`), template);
    return `helm upgrade --install shop ./${name} -f ${file("values.yaml", "password: hunter2")} --disable-openapi-validation`;
  };
  const causes = {
    [`kubectl apply -f ${file("a.yaml", secret("knid", "hunter2"))}`]: /a\.yaml.*is missing/,
    [`kubectl apply -f ${file("b.yaml", secret("kind", "*hunter2"))}`]: /b\.yaml.*unknown anchor/,
    [`kubectl apply -f ${file("c.yaml", secret("kind", "hunter2"))} --prune --all --prune-allowlist=v1/Secret`]:
      /GroupVersionKind/,
    [helm("kindless", secret("knid", "{{ .Values.password | b64enc }}"))]: /is missing/,
    [helm("failing", '{{ fail (print "too weak: " .Values.password) }}')]: /a\.yaml:1.*too weak/,
  };
  for (const [command, cause] of Object.entries(causes)) {
    const { verdict, findings, text } = await asked(scene, command);
    expect([verdict, findings[0]?.message], text).toEqual(["fail", expect.stringMatching(cause)]);
    expect(text).not.toMatch(/hunter2|aHVudGVy/);
  }
});

test("kubectl apply follows a kuberc file", async ({ scene }) => {
  const command = (a) => `kubectl apply -n ${scene.namespace} -f - <<< '${JSON.stringify(configMap({ a }))}'`;
  await scene.create(configMap({ a: "1" }), "some-operator");
  expect((await asked(scene, command("2"))).verdict).toBe("pass");
  save(inHome(scene, ".kube/kuberc"), {
    ...{ apiVersion: "kubectl.config.k8s.io/v1beta1", kind: "Preference" },
    defaults: [{ command: "apply", options: [{ name: "server-side", default: "true" }] }],
  });
  expect((await asked(scene, command("2"))).verdict).toBe("fail");
  expect((await shell(scene, command("2"))).stderr).toContain("conflict");
});

test("with the dry-run role an account gets its verdict, and can write nothing", async ({ scene, skip }) => {
  const policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
  skip((await rawRequest(scene.access, "GET", policies)).status === 404, "admission policies came with 1.30");
  const rules = [{ apiGroups: [""], resources: ["pods/exec"], verbs: ["create"] }];
  const role = { ...plain("Role", { rules }), apiVersion: "rbac.authorization.k8s.io/v1" };
  await must(scene, `helm install shop ${writeChart(scene, [configMap({ a: "1" })])}`);
  const upgrade = `helm upgrade shop ${writeChart(scene, [configMap({ a: "2" }), workload(), role])}`;
  const [user, at] = [`system:serviceaccount:${scene.namespace}:ci`, `-n ${scene.namespace}`];
  await must(
    scene,
    `fieldwarden dry-run-role --service-account ${scene.namespace}/ci ${at} > role && kubectl apply -f role`,
  );
  const refusalOf = async (line) => (await shell(scene, `kubectl --as ${user} ${at} ${line}`)).stderr;
  try {
    // A new policy takes a moment to come into force.
    await expect
      .poll(() => refusalOf("label configmap shop --overwrite at=$RANDOM"), { timeout: 20_000 })
      .toContain("only as a dry run");
    expect((await asked(scene, `${upgrade} --kube-as-user ${user}`)).verdict).toBe("pass");
    expect((await asked(scene, `${upgrade} --kube-as-user nobody`)).verdict).toBe("unknown");
    expect((await shell(scene, `${upgrade} --kube-as-user ${user}`)).stderr).toContain("only as a dry run");
    expect(await refusalOf("create rolebinding more --clusterrole admin --user anyone")).toContain("only as a dry run");
    expect(await refusalOf("delete configmap shop")).toContain("forbidden");
    expect(await refusalOf("create token default")).toContain("forbidden");
    expect((await rawRequest(scene.access, "GET", scene.path(workload()))).status).toBe(404);
  } finally {
    await shell(scene, "kubectl delete -f role");
  }
});
