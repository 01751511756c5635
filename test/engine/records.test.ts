// With no flags: the applier and what it declares come from the cluster.
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { runTool } from "../../dev/cluster-access.ts";
import { decodeRecord, encodeRecord } from "../../shared/appliers/helm/record.ts";
import { discoverReleases } from "../../shared/engine/desired/discover.ts";
import { HELMS, install } from "../support/helm.ts";
import {
  configMap,
  gadget,
  gadgetDefinition,
  mainOf,
  names,
  OPEN,
  plain,
  toMain,
  variable,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const unaided = (more = {}, policy = {}) => ({ ...more, policy: { appliers: [], ...policy } });
const record = (revision, release = "shop") =>
  plain("Secret", {}, { name: `sh.helm.release.v1.${release}.v${revision}` });
const clientSide = HELMS["Helm 3"] ? { helm: HELMS["Helm 3"] } : { flags: ["--server-side=false"] };
const app = (env, more = {}) =>
  workload({ container: { env: env.map((name) => variable(name)), resources: { limits: { cpu: 0.5 } } }, ...more });

async function rewrite(scene, revision, change, labels = {}) {
  const stored = await scene.get(record(revision));
  const data = { release: encodeRecord(stored, change(decodeRecord(stored))) };
  await scene.patch(stored, { metadata: { labels }, data }, "Helm");
}

test("a healthy release costs no request for an object or an earlier revision, and edits go back to its values", async ({
  scene,
}) => {
  const chart = (tag) => [
    app(["MODE"], { pod: { hostNetwork: false } }),
    configMap({ tag }),
    plain("Secret", { stringData: { a: "1" } }),
  ];
  for (const tag of ["1", "2"]) await install(scene, chart(tag), clientSide);
  const clean = await scene.scan(unaided());
  expect([clean.said, clean.warnings, clean.coverage, clean.count("get"), clean.count("dry run")]).toEqual([
    [],
    [],
    { checked: 3, skipped: [] },
    0,
    0,
  ]);

  await scene.patch(workload(), toMain({ image: "debug", env: [{ name: "MODE", $patch: "delete" }] }), "kubectl-edit");
  const { findings } = await scene.expectUntouched(workload(), () =>
    scene.fix(
      unaided({ scope: { of: "release", release: { deployer: "helm", namespace: scene.namespace, name: "shop" } } }),
    ),
  );
  expect(findings).toMatchObject([
    {
      rule: "manual-edit",
      reason: "needs-revert-edits",
      editors: [{ manager: "kubectl-edit" }],
      release: { name: "shop", revision: "2" },
      changes: [{ before: '"debug"', after: '"images.test/shop:1"' }],
    },
    { rule: "missed-change", reason: "needs-revert-edits" },
  ]);
  await scene.fix(unaided({}, { revertEdits: true }));
  await scene.expectFresh(chart("2")[0]);
});

test("what only a failed revision added is an orphan once a later one is deployed, and not before", async ({
  scene,
}) => {
  const frozen = (a) => ({ ...configMap({ a }), immutable: true });
  await install(scene, [app(["A"]), frozen("1")], clientSide);
  await expect(install(scene, [app(["A", "HALF"]), frozen("2")], clientSide)).rejects.toThrow("immutable");
  const stuck = await scene.expectUntouched(workload(), () => scene.fix(unaided()));
  expect(stuck.findings).toMatchObject([
    { rule: "upgrade-blocker", outcome: "blocked", message: expect.stringContaining("revision 2 (failed)") },
  ]);
  expect(stuck.coverage.skipped).toMatchObject([{ reason: "upgrading", count: 1 }]);
  expect((await discoverReleases(scene.client())).releases).toContainEqual({
    deployer: "helm",
    namespace: scene.namespace,
    name: "shop",
    revision: "1",
    version: "0.1.0",
    upgrade: { state: "failed", version: "0.1.0" },
  });

  await install(scene, [app(["A"]), frozen("1")], clientSide);
  expect((await scene.fix(unaided())).findings).toMatchObject([
    { rule: "orphaned-field", outcome: "repaired", evidence: "manifest" },
  ]);
  expect(names(mainOf(await scene.get(workload())).env)).toEqual(["A"]);
});

test("a record that names a version which is gone, or is pending, is repaired only once accepted, and can be undone", async ({
  scene,
}) => {
  const chart = [
    { ...plain("PodDisruptionBudget", { spec: { minAvailable: 1 } }), apiVersion: "policy/v1" },
    plain("Secret", { stringData: { a: "hunter2" } }),
  ];
  await install(scene, chart);
  const gone = "---\n# Source: old.yaml\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}\n";
  await rewrite(scene, 1, (release) => ({
    ...release,
    manifest: release.manifest.replace("policy/v1", "policy/v1beta1") + gone,
  }));
  await expect(install(scene, chart)).rejects.toThrow("v1beta1");
  const held = await scene.expectUntouched(record(1), () => scene.fix(unaided()));
  expect([held.said, held.risks]).toEqual([["reported stuck-release"], ["rewrites-record"]]);
  expect(held.findings[0].changes).toMatchObject([{ before: "(secret)", after: "(secret)" }]);
  await scene.fix(unaided({ acceptAll: true }));
  await install(scene, chart);

  await rewrite(scene, 2, (release) => ({ ...release, info: { ...release.info, status: "pending-upgrade" } }), {
    status: "pending-upgrade",
  });
  expect((await scene.fix(unaided({ acceptAll: true }))).said).toEqual([]);
  const { data } = await scene.get(record(2));
  const later = unaided({ acceptAll: true, now: () => Date.now() + 31 * 60_000 });
  expect((await scene.fix(later)).said).toEqual(["repaired stuck-release"]);
  expect(await scene.undo(scene.entries.slice(-1))).toMatchObject([{ outcome: "repaired" }]);
  expect(await scene.get(record(2))).toMatchObject({ data, metadata: { labels: { status: "pending-upgrade" } } });
});

test("a damaged or oversized record is named and stops no other release, such as one that is kept in a ConfigMap", async ({
  scene,
}) => {
  for (const release of ["damaged", "huge", "shop"])
    await install(scene, [configMap({ a: "1" }, { name: release })], { release });
  const bomb = gzipSync(Buffer.alloc(33 * 2 ** 20)).toString("base64");
  for (const [release, text] of [
    ["damaged", "hunter2"],
    ["huge", bomb],
  ])
    await scene.patch(record(1, release), { data: { release: btoa(text) } }, "Helm");
  const {
    metadata: { name, labels },
    data,
  } = await scene.get(record(1));
  await scene.create(configMap({ release: atob(data.release) }, { name, labels }), "Helm");
  await scene.delete(record(1));
  await scene.patch(configMap(), { data: { a: "2" } }, "kubectl-edit");

  const { said, warnings, coverage } = await scene.scan(unaided());
  expect([said, coverage]).toMatchObject([
    ["reported manual-edit"],
    { checked: 1, skipped: [{ reason: "unreadable-record", count: 2 }] },
  ]);
  expect(warnings.toSorted()).toEqual([
    expect.stringMatching(/damaged\.v1.*it is damaged$/),
    expect.stringMatching(/huge\.v1.*32 MiB$/),
  ]);
});

test("while two releases list an object, every repair of it is held", async ({ scene }) => {
  await install(scene, [configMap({ a: "1" })], { release: "first" });
  await install(scene, [configMap({ a: "1" })], { flags: ["--take-ownership"] });
  await scene.patch(configMap(), { data: { b: "2" } }, "kubectl-edit");
  const { risks, finding } = await scene.expectUntouched(configMap(), () =>
    scene.fix(unaided({}, { revertEdits: true })),
  );
  expect([risks, finding("shared-object").message]).toEqual([["two-appliers"], expect.stringContaining("/first")]);
});

test("Argo CD keeps its last-applied when a stale owner goes, and kubectl's hotfix over it is not taken for its manifest", async ({
  scene,
}) => {
  const tracked = (data) =>
    scene.placed(
      configMap(data, { annotations: { "argocd.argoproj.io/tracking-id": `shop:/ConfigMap:${scene.namespace}/shop` } }),
    );
  const sync = (object) =>
    runTool(
      scene.access,
      "kubectl",
      ["apply", "--field-manager=argocd-controller", "--validate=false", "-f", "-"],
      JSON.stringify(object),
    );
  await scene.create(configMap({ a: "1", b: "1" }), "kubectl-create");
  await sync(tracked({ a: "1", b: "1" }));
  expect((await scene.fix(unaided())).findings).toMatchObject([
    { rule: "stale-owner", outcome: "repaired", release: { deployer: "argocd", name: "shop" } },
  ]);
  await sync(tracked({ a: "1" }));
  expect((await scene.get(configMap())).data).toEqual({ a: "1" });

  await scene.nextSecond();
  await scene.clientSideApply(tracked({ a: "2" }));
  const { data, metadata } = await scene.get(configMap());
  const { findings } = await scene.fix(unaided({}, { revertEdits: true }));
  expect(await scene.get(configMap())).toMatchObject({ data, metadata: { annotations: metadata.annotations } });
  expect(findings.map(({ rule, reason }) => [rule, reason])).toContainEqual(["manual-edit", "needs-manifest"]);
});

test("an owner under a version that lacks a field is relabelled, since it stops the applier", async ({ scene }) => {
  const schema = (more) => ({ type: "object", properties: { size: { type: "integer" }, ...more } });
  await scene.define(
    gadgetDefinition(scene.group, { v1beta1: schema(), v1: schema({ mode: { type: "string", default: "strict" } }) }),
  );
  const [old, fresh] = ["v1beta1", "v1"].map((version) => gadget(`${scene.group}/${version}`, { size: 1 }));
  await scene.apply(old);
  expect((await scene.fix()).said).toEqual([]);
  await expect(scene.apply(fresh)).rejects.toThrow("not declared in schema");
  expect((await scene.fix({ upgradeTo: [fresh] })).said).toEqual(["repaired crd-version"]);
  await scene.apply(fresh, { force: false });
});

test("a field that was put back after the revision that dropped it stays, however many revisions follow", async ({
  scene,
}) => {
  for (const data of [{ a: "1", edited: "1", applied: "1" }, { a: "1" }]) await install(scene, [configMap(data)]);
  await scene.nextSecond();
  await scene.patch(configMap(), { data: { edited: "1" } }, "kubectl-patch");
  await scene.patch(configMap(), { data: { applied: "1" } }, "kubectl-client-side-apply");
  await install(scene, [configMap({ a: "2" })]);
  const { findings } = await scene.fix(unaided());
  expect(findings.map(({ reason }) => reason).sort()).toEqual(["held", "needs-revert-edits"]);
  expect((await scene.get(configMap())).data).toEqual({ a: "2", edited: "1", applied: "1" });
});

test("a release that failed on a new object is not clean, and its value in a custom resource is a missed change", async ({
  scene,
}) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const sized = (size) => gadget(`${scene.group}/v1`, { size });
  const refused = { ...gadget(`${scene.group}/v1`, {}), metadata: { name: "Not_a_name" } };
  await install(scene, [configMap({ a: "1" }), sized(1)], clientSide);
  await expect(install(scene, [configMap({ a: "1" }), sized(1), refused], clientSide)).rejects.toThrow();
  expect((await scene.scan(unaided())).coverage.skipped).toMatchObject([{ reason: "upgrading", count: 1 }]);

  await expect(install(scene, [configMap({ a: "1" }), sized(9), refused], clientSide)).rejects.toThrow();
  await install(scene, [configMap({ a: "1" }), sized(1)], clientSide);
  await scene.delete(configMap());
  expect((await scene.fix(unaided())).risks).toEqual(["changed-value"]);
  const { said } = await scene.fix(unaided({ acceptAll: true }));
  expect([said, (await scene.get(sized(1))).spec]).toEqual([
    ["repaired missed-change", "reported missing-object"],
    { size: 1 },
  ]);
});

test("a field that was somebody's before a revision took it up stays after the rollback", async ({ scene }) => {
  await install(scene, [configMap({ a: "1" })]);
  await scene.patch(configMap(), { data: { edited: "1" } }, "kubectl-patch");
  await scene.patch(configMap(), { data: { applied: "1" } }, "kubectl-client-side-apply");
  await scene.nextSecond();
  for (const data of [{ a: "2", edited: "1", applied: "1" }, { a: "1" }]) await install(scene, [configMap(data)]);
  const { findings } = await scene.fix(unaided());
  expect(findings.map(({ reason }) => reason).sort()).toEqual(["held", "needs-revert-edits"]);
  expect((await scene.get(configMap())).data).toEqual({ a: "1", edited: "1", applied: "1" });
});
