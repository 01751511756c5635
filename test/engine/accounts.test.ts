// A release is clean only if all of it is there, is its own, and is as declared.
import * as fc from "fast-check";
import { expect } from "vitest";
import { runTool } from "../../dev/cluster-access.ts";
import { install } from "../support/helm.ts";
import { configMap, gadgetDefinition, mainOf, plain, service, toMain, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const unaided = (more = {}, policy = {}) => ({ ...more, policy: { appliers: [], ...policy } });
const named = (name, data = { a: "1" }) => configMap(data, { name });
const front = service({ ports: [{ port: 80 }] });
const subjects = ({ findings }) => findings.map(({ rule, object }) => `${rule} ${object.kind}/${object.name}`);

async function follow(scene, { wayOut: { commands, isPipeline } }) {
  let output: string | undefined;
  for (const [program, ...words] of commands)
    output = await runTool(scene.access, program, words, isPipeline ? output : undefined);
}

test("a deleted object is found on whichever page it would be, and its way out creates it alone", async ({ scene }) => {
  await install(scene, [named("a", { text: "größe" }), named("m"), named("z"), front]);
  for (const object of [named("a"), named("z"), front]) await scene.delete(object);
  const before = await scene.patch(named("m"), { data: { extra: "1" } }, "a-controller");
  const scan = await scene.fix(unaided());
  const missing = ["missing-object ConfigMap/a", "missing-object ConfigMap/z", "missing-object Service/shop"];
  expect(subjects(scan)).toEqual(missing);

  // A pass that has to wrap up after each object finds the same.
  const found = [];
  for (let cursor = undefined, isFirst = true; isFirst || cursor; isFirst = false) {
    const part = await scene.scan(unaided({ cursor, wrapUp: AbortSignal.abort(), attended: false }));
    found.push(...subjects(part));
    ({ cursor } = part);
  }
  expect(found).toEqual(missing);

  for (const finding of scan.findings) await follow(scene, finding);
  expect([subjects(await scene.scan(unaided())), await scene.get(named("m"))]).toEqual([[], before]);
});

test("what a failed revision left is abandoned, and what was kept on purpose is not", async ({ scene }) => {
  const kept = configMap({}, { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } });
  const secret = plain("Secret", { stringData: { a: "1" } }, { name: "left" });
  await install(scene, [front, kept]);
  await expect(install(scene, [front, secret, named("left"), workload({ spec: { replicas: -1 } })])).rejects.toThrow();
  await install(scene, [front]);
  const release = { deployer: "helm", namespace: scene.namespace, name: "shop" };
  const abandoned = ["abandoned-object ConfigMap/left", "abandoned-object Secret/left"];
  expect(subjects(await scene.scan(unaided({ scope: { of: "release", release } })))).toEqual(abandoned);

  const { findings } = await scene.fix(unaided({ acceptAll: true }));

  for (const finding of findings) await follow(scene, finding);
  expect([subjects(await scene.scan(unaided())), (await scene.get(secret)).data]).toEqual([[], { a: btoa("1") }]);
});

test("an object that was made again by hand is an edit, and nothing of it goes unasked", async ({ scene }) => {
  await install(scene, [configMap({ a: "1" })]);
  await scene.delete(configMap());
  await scene.create(configMap({ a: "1", added: "1" }), "kubectl-create");
  const { findings } = await scene.fix(unaided());
  expect(findings).toContainEqual(expect.objectContaining({ rule: "manual-edit", paths: [".data.added"] }));
  expect((await scene.get(configMap())).data).toEqual({ a: "1", added: "1" });
});

test("a value that was written under the applier's own name is not taken for the declared one", async ({ scene }) => {
  await install(scene, [configMap({ a: "1" })], { flags: ["--server-side=false"] });
  await scene.nextSecond();
  await scene.patch(configMap(), { data: { a: "2" } }, "helm");
  const { findings } = await scene.expectUntouched(configMap(), () => scene.fix(unaided({ acceptAll: true })));
  expect(findings).toMatchObject([
    { rule: "missed-change", changes: [{ path: ".data.a", before: '"2"', after: '"1"' }] },
  ]);
});

test("a key that a client-side patch has left in a map that the applier owns whole is found", async ({ scene }) => {
  await scene.create(workload({ pod: { nodeSelector: { pool: "a", hotfix: "on" } } }), "kubectl-create");
  await scene.nextSecond();
  await install(scene, [workload({ pod: { nodeSelector: { pool: "b" } } })], {
    flags: ["--server-side=false", "--take-ownership"],
  });
  const { findings } = await scene.scan(unaided());
  expect(findings).toContainEqual(expect.objectContaining({ paths: [".spec.template.spec.nodeSelector"] }));
});

test("an unknown manager's value is taken back only by the id that the scan gives", async ({ scene }) => {
  await install(scene, [workload()]);
  const { image } = mainOf(await scene.get(workload()));
  await scene.patch(workload(), toMain({ image: "debug" }), "ops-portal");
  const [{ id, reason }] = (await scene.scan(unaided())).findings;
  expect(reason).toBe("needs-revert-edits");
  const reverting = (more) => unaided(more, { revertEdits: true });
  expect((await scene.expectUntouched(workload(), () => scene.fix(reverting({})))).risks).toEqual(["unknown-manager"]);
  await scene.fix(reverting({ accepts: (held) => held.id === id }));
  expect(mainOf(await scene.get(workload())).image).toBe(image);
});

test("an edit that cannot be taken back without the manifest does not promise --revert-edits", async ({ scene }) => {
  await scene.apply(workload());
  await scene.patch(workload(), toMain({ image: "debug" }), "kubectl-set");
  expect((await scene.scan()).findings).toMatchObject([
    { reason: "server-refuses", message: expect.stringContaining("-f") },
  ]);
});

test("a definition that is older than the chart's crds/ is reported, and a newer one is not", async ({ scene }) => {
  const defining = (...names) =>
    gadgetDefinition(scene.group, {
      v1: { type: "object", properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])) },
    });
  await install(scene, [configMap()], { crds: [defining("size")] });
  await install(scene, [configMap()], { crds: [defining("size", "colour")] });
  const { findings } = await scene.scan(unaided());
  expect(findings).toMatchObject([{ rule: "missed-change", message: expect.stringContaining("colour") }]);
  await follow(scene, findings[0]);
  await install(scene, [configMap()], { crds: [defining("size")] });
  expect(subjects(await scene.scan(unaided()))).toEqual([]);
});

test("an object moves to another release only once the old record has given it up", async ({ scene }) => {
  await install(scene, [front, named("moving")]);
  const { uid } = (await scene.get(named("moving"))).metadata;
  const [helmRelease, fromRelease] = ["new", "shop"].map((name) => ({ namespace: scene.namespace, name }));
  const move = (more) => scene.fix(unaided({ upgradeTo: [named("moving")], helmRelease, fromRelease, ...more }));
  expect((await scene.expectUntouched(named("moving"), move)).risks).toEqual(["rewrites-record"]);
  await move({ acceptAll: true });
  await install(scene, [named("moving")], { release: "new" });
  await runTool(scene.access, "helm", ["uninstall", "shop", "--namespace", scene.namespace]);
  expect((await scene.get(named("moving"))).metadata.uid).toBe(uid);
});

test("a release whose uninstall has not ended still has its objects, and is not finished at another's cost", async ({
  scene,
}) => {
  await install(scene, [named("data")]);
  await scene.patch(
    plain("Secret", {}, { name: "sh.helm.release.v1.shop.v1" }),
    { metadata: { labels: { status: "uninstalling" } } },
    "helm",
  );
  const adoption = unaided({
    upgradeTo: [named("data")],
    helmRelease: { namespace: scene.namespace, name: "new" },
    acceptAll: true,
  });
  expect((await scene.expectUntouched(named("data"), () => scene.fix(adoption))).said).toEqual([
    "blocked helm-adoption",
  ]);
  expect((await scene.scan(unaided())).finding("stuck-release").wayOut.commands[0]).toContain("uninstall");
  await install(scene, [named("data")], { release: "new", flags: ["--take-ownership"] });
  expect((await scene.scan(unaided())).finding("stuck-release")).not.toHaveProperty("wayOut");
});

test("a namespace's scan sees a release of another namespace that lists its object", async ({ scene }) => {
  await install(scene, [named("shared")]);
  const placed = [named("shared"), named("gone")].map((each) => scene.placed(each));
  await install(scene, placed, {
    namespace: `${scene.namespace}-other`,
    flags: ["--create-namespace", "--take-ownership"],
  });
  await scene.delete(named("gone"));
  expect(subjects(await scene.scan(unaided()))).toEqual([
    "missing-object ConfigMap/gone",
    "shared-object ConfigMap/shared",
  ]);
});

test("each listed object and each declared value is counted once", async ({ scene }) => {
  const KEYS = ["a", "b", "c"];
  /** What may happen to one value, and the column of the ledger in which it then belongs. */
  const FATES = {
    untouched: { column: "equal" },
    edited: { column: "found", value: "other", by: "kubectl-edit" },
    removed: { column: "found", value: null, by: "kubectl-edit" },
    contested: { column: "found", value: "other", by: "an-operator" },
    unrecognised: { column: "found", value: "other", by: "portal" },
  };
  const fate = fc.constantFrom(...Object.keys(FATES));
  const history = fc.record({
    end: fc.constantFrom("stays", "stays", "stays", "deleted", "opted out"),
    values: fc.tuple(fate, fate, fate),
  });
  const histories = await fc.sample(history, { seed: 20, numRuns: 30 });
  const declared = Object.fromEntries(KEYS.map((key) => [key, "declared"]));
  await install(
    scene,
    histories.map((_, index) => named(`n${index}`, declared)),
  );

  const expected = { equal: 0, explained: 0, found: 0, unchecked: 0 };
  for (const [index, { end, values }] of histories.entries()) {
    const object = named(`n${index}`);
    for (const [position, name] of values.entries()) {
      const { column, value, by } = FATES[name];
      if (by) await scene.patch(object, { data: { [KEYS[position]]: value } }, by);
      // The policy below ignores the key c.
      if (end === "stays") expected[by && KEYS[position] === "c" ? "explained" : column]++;
    }
    // Its API version, kind, name and namespace.
    if (end === "stays") expected.equal += 4;
    if (end === "deleted") await scene.delete(object);
    if (end === "opted out")
      await scene.patch(object, { metadata: { annotations: { "fieldwarden/ignore": "true" } } }, "kubectl-annotate");
  }
  const { values, coverage, findings } = await scene.scan(unaided({}, { ignored: [{ path: ".data.c" }] }));
  const count = (end) => histories.filter((each) => each.end === end).length;
  expect(values).toEqual(expected);
  expect([
    coverage.checked,
    coverage.skipped,
    findings.filter(({ rule }) => rule === "missing-object").length,
  ]).toMatchObject([count("stays"), [{ reason: "ignored", count: count("opted out") }], count("deleted")]);
});
