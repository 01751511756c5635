// What counts as evidence that a field may go.
import { expect } from "vitest";
import {
  configMap,
  gadget,
  gadgetDefinition,
  mainOf,
  OPEN,
  TLS_VOLUME,
  toMain,
  variable,
  withoutTls,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const keyed = [configMap({ a: "1", old: "1" }), configMap({ a: "1" })];

test("evidence is for a value, and for each part of a struct", async ({ scene }) => {
  const sized = (limits, mode) =>
    workload({ container: { resources: { limits }, env: [variable("MODE", mode), variable("OLD")] } });
  await scene.upgradeOverStaleOwner(sized({ cpu: "500m", memory: "1Gi" }, "hotfix"), workload());
  const { risks } = await scene.fix({ previous: [sized({ cpu: 0.5 }, "on")], current: [workload()] });
  expect([risks, mainOf(await scene.get(workload()))]).toMatchObject([
    ["changed-value", "never-declared"],
    { resources: { limits: { memory: "1Gi" } }, env: [variable("MODE", "hotfix")] },
  ]);
});

test("a dropped field that a person has put back since is an edit", async ({ scene }) => {
  for (const version of keyed) await scene.apply(version);
  await scene.nextSecond();
  await scene.patch(configMap(), keyed[0], "kubectl-edit");
  const { said } = await scene.expectUntouched(configMap(), () =>
    scene.fix({ previous: [keyed[0]], current: [keyed[1]] }),
  );
  expect(said).toEqual(["reported manual-edit"]);
});

test("a field that another module declares is no orphan, and files that one object contradicts are evidence for none", async ({
  scene,
}) => {
  await scene.upgradeOverStaleOwner(...keyed);
  await scene.apply(withTls());
  const versions = { previous: [keyed[0], withTls()], current: [keyed[1], withoutTls()] };
  const { coverage, versionMismatches } = await scene.expectUntouched(configMap(), () => scene.fix(versions));
  expect([coverage.skipped, versionMismatches]).toMatchObject([
    [{ reason: "version-mismatch", count: 1 }],
    [{ kind: "Deployment" }],
  ]);

  const manifests = { previous: [keyed[0]], current: [keyed[1]], others: [configMap({ old: "1" })] };
  await scene.fix({ manifests, scope: { of: "manifests" } });
  expect((await scene.get(configMap())).data).toEqual(keyed[0].data);
});

test("a custom resource keeps the replicas that its scale subresource names, and its other changes may restart pods", async ({
  scene,
}) => {
  const definition = gadgetDefinition(scene.group, { v1: OPEN });
  definition.spec.versions[0].subresources = {
    scale: { specReplicasPath: ".spec.instances", statusReplicasPath: ".status.instances" },
  };
  await scene.define(definition);
  const [from, to] = [{ a: 1, old: 1, instances: 3 }, { a: 1 }].map((spec) => gadget(`${scene.group}/v1`, spec));
  await scene.upgradeOverStaleOwner(from, to);
  const { finding } = await scene.fix({ previous: [from], current: [to], acceptAll: true });
  expect([finding("orphaned-field").restartsPods, (await scene.get(to)).spec]).toEqual([true, { a: 1, instances: 3 }]);
});

test("a default keeps no dropped item alive, whoever holds it", async ({ scene }) => {
  await scene.create(withTls(), "restore-tool");
  await scene.apply(withTls());
  await scene.apply(withoutTls());
  const evidence = { previous: [withTls()], current: [withoutTls()] };
  const { findings } = await scene.expectUntouched(withTls(), () => scene.fix(evidence));
  expect(findings).toContainEqual(
    expect.objectContaining({ reason: "needs-revert-edits", message: expect.stringContaining("--stale restore-tool") }),
  );

  const from = workload({
    name: "probed",
    container: { ports: [{ containerPort: 80 }] },
    pod: { volumes: [TLS_VOLUME] },
  });
  await scene.upgradeOverStaleOwner(from, workload({ name: "probed" }));
  for (const defaultMode of [256, 420])
    await scene.patch(from, toMain({}, { volumes: [{ name: "tls", secret: { defaultMode } }] }), "tuner");
  await scene.fix({ objects: [from] });
  await scene.expectFresh(workload({ name: "probed" }));
});

test("12,000 orphans on one object go in one write", async ({ scene }) => {
  const many = Object.fromEntries(Array.from({ length: 12_000 }, (_, index) => [`k${index}`, ""]));
  await scene.upgradeOverStaleOwner(configMap({ a: "1", ...many }), configMap({ a: "1" }));
  expect([(await scene.fix({ objects: [configMap()] })).count("write"), (await scene.get(configMap())).data]).toEqual([
    1,
    { a: "1" },
  ]);
  expect(await scene.undo()).toMatchObject([{ outcome: "repaired" }]);
});
