import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
import { runTool } from "../../dev/cluster-access.ts";
import { eventually, freePorts } from "../../dev/processes.ts";
import { runProgram } from "../../dev/run-program.ts";
import { configMap, plain, toMain, variable, withoutTls, withTls } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const CLI = "dist/cli/fieldwarden.js";
const environment = ({ access }) => ({
  ...process.env,
  XDG_STATE_HOME: access.folder,
  KUBECONFIG: access.kubeconfigs.fieldwarden,
  FORCE_COLOR: undefined,
});
const AS_TERMINAL = "--import=data:text/javascript,process.stdin.isTTY=true";
const inScope = (scene) => ["-n", scene.namespace, "--applier", APPLIER];
const run = (scene, args, input) => runProgram(process.execPath, [CLI, ...args], { env: environment(scene), input });

const answering = (scene, args, answers) =>
  runProgram(process.execPath, [AS_TERMINAL, CLI, ...args], { env: environment(scene), input: answers.join("\n") });

async function json(scene, args) {
  const { stdout, status } = await run(scene, [...args, "-o", "json"]);
  return { ...JSON.parse(stdout), status };
}

function save(scene, name, text) {
  const file = join(scene.access.folder, `${scene.namespace}-${name}`);
  writeFileSync(file, text);
  return file;
}

test("scan, fix and undo, with their output and exit statuses", async ({ scene }) => {
  const broken = await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const scan = await scene.expectUntouched(broken, () => run(scene, ["scan", ...inScope(scene)]));
  expect(scan.status).toBe(1);
  expect(scan.stdout).toContain('- .spec.template.spec.volumes[name="tls"]: {"name":"tls"');
  expect(scan.stdout).toContain("With the repair its pods will restart.");
  expect(scan.stdout).not.toContain("\u001b");

  const unconfirmed = await scene.expectUntouched(broken, () => run(scene, ["fix", ...inScope(scene)]));
  expect([unconfirmed.status, unconfirmed.stderr]).toEqual([2, expect.stringContaining("--yes")]);

  const fix = await json(scene, ["fix", "deploy/shop", ...inScope(scene), "--yes"]);
  expect(fix.status).toBe(0);
  expect(fix.findings[0]).toMatchObject({
    cluster: "test",
    object: { apiVersion: "apps/v1", kind: "Deployment", namespace: scene.namespace, name: "shop" },
    rule: "orphaned-field",
    outcome: "repaired",
  });
  expect(await json(scene, ["scan", ...inScope(scene)])).toMatchObject({ status: 0, findings: [] });

  await scene.patch(broken, toMain({ env: [variable("TLS_PATH", "/new")] }), "kubectl-set");
  expect(await json(scene, ["undo", fix.run, "--yes"])).toMatchObject({
    status: 1,
    findings: [{ outcome: "blocked" }],
  });
  await scene.patch(broken, toMain({ env: [{ name: "TLS_PATH", $patch: "delete" }] }), "kubectl-set");
  expect((await json(scene, ["undo", fix.run, "--yes"])).status).toBe(0);
  expect((await scene.get(broken)).spec).toEqual(broken.spec);
});

test("after the question, only the repairs that were shown are made", async ({ scene }) => {
  const [steady, moving] = ["steady", "moving"].map((name) => configMap({ a: "1" }, { name }));
  for (const each of [steady, moving]) await scene.upgradeOverStaleOwner({ ...each, data: { a: "1", b: "1" } }, each);
  const fix = spawn(process.execPath, [AS_TERMINAL, CLI, "fix", ...inScope(scene)], { env: environment(scene) });
  let asked = "";
  fix.stderr.on("data", (chunk) => (asked += chunk));
  await eventually(() => expect(asked).toContain("Repair 2 objects? [y/N]"));
  await scene.apply({ ...moving, data: { c: "1" } });
  fix.stdin.end("y\n");
  expect(await once(fix, "exit")).toEqual([1, null]);
  expect([(await scene.get(steady)).data, (await scene.get(moving)).data]).toEqual([
    { a: "1" },
    { a: "1", b: "1", c: "1" },
  ]);
});

test("a person chooses object by object, and undoes one object of a run", async ({ scene }) => {
  const objects = ["a", "b", "c"].map((name) => configMap({ kept: "1" }, { name }));
  for (const each of objects) await scene.upgradeOverStaleOwner({ ...each, data: { kept: "1", old: "1" } }, each);
  const hasOrphan = () => Promise.all(objects.map(async (each) => "old" in (await scene.get(each)).data));

  await answering(scene, ["fix", ...inScope(scene)], ["c", "y"]);
  expect(await hasOrphan(), "the input ended before the last question").toEqual([true, true, true]);
  const fix = await answering(scene, ["fix", ...inScope(scene), "-o", "json"], ["c", "y", "n", "y"]);
  expect([fix.status, await hasOrphan()]).toEqual([1, [false, true, false]]);

  const { run: id } = JSON.parse(fix.stdout);
  const missed = await run(scene, ["undo", id, "cm/b", "--yes"]);
  expect([missed.status, missed.stderr]).toEqual([2, expect.stringContaining("and not to cm/b")]);
  expect((await run(scene, ["undo", id, "cm/c", "--yes"])).status).toBe(0);
  expect(await hasOrphan()).toEqual([false, true, true]);
  const { objects: listed } = (await json(scene, ["undo"])).runs.find((each) => each.run === id);
  expect(listed.map(({ object, state }) => `${object.name} ${state}`).sort()).toEqual(["a repaired", "c undone"]);
});

test("a held repair is made only by its own yes, or by the command that is printed with it", async ({ scene }) => {
  const [asked, printed] = ["asked", "printed"].map((name) => configMap({ kept: "1" }, { name }));
  for (const each of [asked, printed])
    await scene.upgradeOverStaleOwner({ ...each, data: { kept: "1", needed: "1", spare: "1" } }, each);
  const reader = withoutTls();
  reader.spec.template.spec.containers[0].env = ["asked", "printed"].map((name) => ({
    name,
    valueFrom: { configMapKeyRef: { name, key: "needed" } },
  }));
  await scene.apply(reader);
  const keysOf = async (object) => Object.keys((await scene.get(object)).data);

  const typo = await run(scene, ["fix", "cm/printed", ...inScope(scene), "--yes", "--accept", "0a1b2c3d"]);
  expect([typo.status, typo.stderr]).toEqual([1, expect.stringContaining("--accept 0a1b2c3d: no finding has that id")]);
  expect(await keysOf(printed)).toEqual(["kept", "needed"]);
  const [, command] = /: fieldwarden (fix .*--accept=.*)$/m.exec(typo.stdout);
  expect((await run(scene, [...command.split(" "), "--yes"])).status).toBe(0);
  expect(await keysOf(printed)).toEqual(["kept"]);

  await answering(scene, ["fix", ...inScope(scene)], ["y"]);
  expect(await keysOf(asked)).toEqual(["kept", "needed"]);
  const { stderr } = await answering(scene, ["fix", ...inScope(scene)], ["y", "y"]);
  expect(stderr).toMatch(/Risk: Deployment shop .*\n\n.*Accept the risks/);
  expect(await keysOf(asked)).toEqual(["kept"]);
});

test("a context that is down holds up no other", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const config = JSON.parse(readFileSync(scene.access.kubeconfigs.fieldwarden, "utf8"));
  config.clusters.push({ name: "down", cluster: { server: `https://127.0.0.1:${(await freePorts(1))[0]}` } });
  config.contexts.unshift({ name: "down", context: { ...config.contexts[0].context, cluster: "down" } });
  const result = await json(scene, [
    "fix",
    "--yes",
    "--all-contexts",
    "--kubeconfig",
    save(scene, "config", JSON.stringify(config)),
    ...inScope(scene),
  ]);
  expect([result.status, result.errors]).toEqual([2, [expect.stringMatching(/^down: cannot reach/)]]);
  await scene.expectFresh(withoutTls());
});

test("a manifest on standard input, a selector and a policy file set the scope and the rules", async ({ scene }) => {
  const objects = ["a", "b"].map((name) => configMap({ kept: "1" }, { name, labels: { name } }));
  for (const each of objects)
    await scene.upgradeOverStaleOwner({ ...each, data: { kept: "1", old: "1", spared: "1" } }, each);
  const policy = save(
    scene,
    "policy.yaml",
    `appliers: [${APPLIER}]\nrules: {stale-owner: off}\nignored:\n- path: .data.spared\n`,
  );
  await run(
    scene,
    ["fix", "-y", "-n", scene.namespace, "-f", "-", "-l", "name=b", "--policy", policy],
    objects.map((each) => JSON.stringify(each)).join("\n"),
  );
  const keys = await Promise.all(objects.map(async (each) => Object.keys((await scene.get(each)).data)));
  expect(keys).toEqual([
    ["kept", "old", "spared"],
    ["kept", "spared"],
  ]);
});

test("a fight is found in the server's own audit log", async ({ scene }) => {
  for (let round = 0; round < 4; round++) {
    await scene.apply(withoutTls());
    await scene.patch(withoutTls(), toMain({ image: "mirror.test/shop:2" }), "mirror");
  }
  await scene.apply(withoutTls());
  const ours = readFileSync(scene.access.auditLog, "utf8")
    .split("\n")
    .filter((line) => line.includes(scene.namespace));
  const { findings } = await json(scene, [
    "scan",
    ...inScope(scene),
    "--audit-log",
    save(scene, "audit.log", ours.join("\n")),
  ]);
  expect(findings).toMatchObject([
    { rule: "contested-field", paths: ['.spec.template.spec.containers[name="main"].image'] },
  ]);
});

test("explain reads a live and a saved object, and shows no Secret value", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  await scene.clientSideApply(plain("Secret", { stringData: { pin: "hunter2" } }));
  const saved = (...flags) =>
    runTool(scene.access, "kubectl", [
      "get",
      "-n",
      scene.namespace,
      "deployment/shop",
      "secret/shop",
      "-o",
      "yaml",
      ...flags,
    ]);
  const live = await run(scene, ["explain", "deployment/shop", ...inScope(scene)]);
  expect(live.stdout).toMatch(/─ volumes +orphaned +kubectl-client-side-apply \(stale\)/);
  expect(live.stdout).toMatch(/─ strategy +default/);
  expect(live.stdout).toContain("Will survive every upgrade");
  const comesBack = ["--upgrade-to", save(scene, "next.json", JSON.stringify(withTls()))];
  const untried = await run(scene, ["explain", "deployment/shop", ...inScope(scene), ...comesBack]);
  expect(untried.stdout).toMatch(/─ volumes +orphaned/);

  const offline = ["explain", "-f", "-", "--applier", APPLIER, "--kubeconfig", "absent"];
  const { stdout } = await run(scene, offline, await saved("--show-managed-fields"));
  expect(stdout).toMatch(/─ volumes +orphaned[\s\S]*Will survive every upgrade/);
  expect(stdout).toContain("may be mere defaults");
  expect(stdout).toContain("pin: (secret)");
  expect(stdout).not.toMatch(/hunter2|aHVudGVy/);
  expect((await run(scene, offline, await saved())).stdout).toContain("--show-managed-fields");
});

test("explain takes a release, and knows what a client-side applier declares", async ({ scene }) => {
  const settings = configMap({ level: "info", kept: "1" });
  await scene.clientSideApply(settings, withoutTls());
  await scene.patch(settings, { data: { level: "debug", added: "1" } }, "kubectl-edit");
  const { explanations } = await json(scene, ["explain", scene.namespace, "-n", scene.namespace]);
  const [data, deployment] = explanations.map(({ outlook }) =>
    Object.fromEntries(outlook.map(({ fate, paths }) => [fate, paths])),
  );
  expect(data).toEqual({ overridden: [".data.level"], edited: [".data.added"], applied: [".data.kept"] });
  expect(deployment.undeclared).toContain(".spec.strategy");
});

test("each mistake gets one line and status 2", async ({ scene }) => {
  const mistakes = [
    [["scan", "--kubeconfig", "absent"], "absent"],
    [["scan", "--context", "nowhere"], 'no context "nowhere"'],
    [["scan", "deployment"], "KIND/NAME"],
    [["scan", "deployment/absent"], "does not exist"],
    [["scan", "-n", "absent"], "namespace absent does not exist"],
    [["scan", "-l", "a b c"], "unable to parse"],
    [["scan", "--policy", save(scene, "policy.yaml", "stael: [a]")], 'unknown key "stael"'],
    [["scan", "--kubeconfig", scene.access.kubeconfigs.restricted], "lacks the rights"],
    [["scan", "--policy", save(scene, "empty.yaml", "")], "is empty"],
    [["explain", "absent"], "a release in namespace default"],
    [["undo", "yesterday"], 'no run "yesterday"'],
  ];
  for (const [args, words] of mistakes) {
    const { status, stdout, stderr } = await run(scene, args);
    expect([status, stdout, stderr.trim().split("\n")], args.join(" ")).toEqual([
      2,
      "",
      [expect.stringContaining(words)],
    ]);
  }
});
