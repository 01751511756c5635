import { expect } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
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
  TLS_VOLUME,
  toMain,
  variable,
  withoutTls,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const CSA = "kubectl-client-side-apply";

test("a dropped volume, its mount and a variable go in one dry run and one write", async ({ scene }) => {
  await scene.clientSideApply(withTls());
  await scene.apply(withTls());
  const broken = await scene.apply(withoutTls());
  const result = await scene.fix();

  expect(result.said).toEqual(["repaired orphaned-field", "repaired stale-owner"]);
  expect([result.count("dry run"), result.count("write")]).toEqual([1, 1]);
  expect(result.finding("orphaned-field")).toMatchObject({
    restartsPods: true,
    managers: [CSA],
    evidence: "ownership",
  });
  expect(result.finding("orphaned-field").paths.toSorted()).toEqual([
    '.spec.template.spec.containers[name="main"].env[name="TLS_PATH"]',
    '.spec.template.spec.containers[name="main"].volumeMounts[mountPath="/tls"]',
    '.spec.template.spec.volumes[name="tls"]',
  ]);
  await scene.expectFresh(withoutTls());
  const { metadata } = await scene.get(broken);
  expect([metadata.generation, metadata.annotations]).toEqual([broken.metadata.generation + 1, undefined]);
  expect(await scene.managers(broken)).toEqual([APPLIER]);
  await scene.expectSettled(withoutTls());
});

test("a stale owner is released beforehand with no restart, and the upgrade comes out clean", async ({ scene }) => {
  const probed = withTls({ container: { readinessProbe: { httpGet: { port: 80 } } } });
  const before = await scene.upgradeOverStaleOwner(probed, probed);
  const { findings } = await scene.fix();
  expect(findings).toMatchObject([{ rule: "stale-owner", outcome: "repaired", restartsPods: false }]);
  expect((await scene.get(probed)).metadata.generation).toBe(before.metadata.generation);
  await scene.apply(withoutTls(), { force: false });
  await scene.expectFresh(withoutTls());
});

test("a value that gives way to a default leaves the default to nobody", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(
    workload({ spec: { revisionHistoryLimit: 2, strategy: { type: "Recreate" } } }),
    workload(),
  );
  const { finding } = await scene.fix({ acceptAll: true });
  expect(finding("orphaned-field").changes).toContainEqual(
    expect.objectContaining({ path: ".spec.revisionHistoryLimit", before: "2", after: "10" }),
  );
  await scene.expectFresh(workload());
  expect(await scene.managers(workload())).toEqual([APPLIER]);
});

const KINDS = {
  DaemonSet: [withTls({ kind: "DaemonSet" }), withoutTls({ kind: "DaemonSet" })],
  StatefulSet: [withTls({ kind: "StatefulSet" }), withoutTls({ kind: "StatefulSet" })],
  "ConfigMap with awkward keys": [
    configMap({ keep: "1", constructor: "2", "a.b": "3" }, { labels: { "x.y": "1" } }),
    configMap({ keep: "1" }),
  ],
  "sidecar and service account": [
    workload({
      pod: {
        serviceAccountName: "old",
        containers: [
          { name: "proxy", image: "p" },
          { name: "main", image: "m" },
        ],
      },
    }),
    workload({ container: { image: "m" } }),
  ],
  "one protocol of a port": [
    workload({ container: { ports: [{ containerPort: 53, protocol: "UDP" }, { containerPort: 53 }] } }),
    workload({ container: { ports: [{ containerPort: 53 }] } }),
  ],
  "name that Go escapes": [
    workload({ container: { volumeMounts: [{ name: "tls", mountPath: "/a&<b>é" }] }, pod: { volumes: [TLS_VOLUME] } }),
    workload(),
  ],
};

for (const [title, [from, to]] of Object.entries(KINDS)) {
  for (const evidence of ["ownership", "manifest"]) {
    test(`${title}: ends like a fresh install on ${evidence} evidence`, async ({ scene }) => {
      await scene.upgradeOverStaleOwner(from, to);
      const { said } = await scene.fix(
        evidence === "manifest"
          ? { previous: [from], current: [to], attended: false }
          : { acceptAll: title.includes("sidecar") },
      );
      expect(said).toEqual(["repaired orphaned-field", "repaired stale-owner"]);
      await scene.expectFresh(to, ({ spec, data, metadata }) => [spec, data, metadata.labels]);
      await scene.expectSettled(to);
    });
  }
}

test("a custom resource loses a keyed item, a set member and a struct with its default", async ({ scene }) => {
  const item = { type: "object", required: ["id"], properties: { id: { type: "string" } } };
  const properties = {
    routes: { type: "array", items: item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"] },
    zones: { type: "array", items: { type: "string" }, "x-kubernetes-list-type": "set" },
    tls: { type: "object", properties: { secret: { type: "string" }, mode: { type: "string", default: "strict" } } },
  };
  await scene.define(gadgetDefinition(scene.group, { v1: { type: "object", properties } }));
  const from = gadget(`${scene.group}/v1`, {
    routes: [{ id: "a" }, { id: "b" }],
    zones: ["x", "y"],
    tls: { secret: "s" },
  });
  const to = gadget(`${scene.group}/v1`, { routes: [{ id: "b" }], zones: ["y"] });
  await scene.upgradeOverStaleOwner(from, to);
  await scene.fix({ previous: [from], current: [to], attended: false });
  expect((await scene.get(to)).spec).toEqual(to.spec);
});

test("managers that are named as stale, and the applier's own Update entry", async ({ scene }) => {
  await scene.create(configMap({ a: "1", b: "1" }), APPLIER);
  await scene.apply(configMap({ a: "1", c: "1" }), { manager: "first-applier" });
  await scene.apply(configMap({ a: "2" }));
  await scene.fix();
  expect((await scene.get(configMap())).data).toEqual({ a: "2", c: "1" });
  await scene.fix({ policy: { stale: ["first-*"] }, acceptAll: true });
  expect((await scene.get(configMap())).data).toEqual({ a: "2" });
});

test("with a lost past, only what an earlier manifest declared goes", async ({ scene }) => {
  const container = { livenessProbe: { httpGet: { port: 80 } }, resources: { limits: { cpu: "1" } } };
  const from = workload({ container, metadata: { annotations: { old: "1" } } });
  await scene.create(from, "installer");
  await scene.patch(
    from,
    { ...toMain({ resources: { limits: { memory: "1Gi" } } }), metadata: { annotations: { foreign: "1" } } },
    "tuner",
  );
  await scene.patch(from, { metadata: { managedFields: [{}] } }, "kubectl-patch", { type: "merge" });
  await scene.apply(workload());
  expect((await scene.expectUntouched(from, () => scene.fix())).said).toEqual([]);

  await scene.fix({ previous: [from], current: [workload()] });
  const live = await scene.get(from);
  expect([mainOf(live).livenessProbe, mainOf(live).resources, live.metadata.annotations]).toEqual([
    undefined,
    { limits: { memory: "1Gi" } },
    { foreign: "1" },
  ]);
});

test("a Secret's data goes only on a manifest's evidence, and is never shown", async ({ scene }) => {
  const [from, to] = [{ old: "hunter2", kept: "swordfish" }, { kept: "swordfish" }].map((stringData) =>
    plain("Secret", { stringData }),
  );
  await scene.clientSideApply(from);
  await scene.apply(to);
  const first = await scene.fix();
  expect(first.finding("orphaned-field")).toMatchObject({ outcome: "reported", paths: [".data.old"] });
  const second = await scene.fix({ previous: [from], current: [to], acceptAll: true });
  expect(Object.keys((await scene.get(to)).data)).toEqual(["kept"]);
  expect(JSON.stringify([first.findings, second.findings, scene.entries.map(({ proposal }) => proposal)])).not.toMatch(
    /hunter2|aHVudGVy|swordfish|c3dvcmRm/,
  );
});

test("unattended, ownership alone is reported and its evidence is kept", async ({ scene }) => {
  const broken = await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const { said, finding } = await scene.fix({ attended: false });
  expect(said).toEqual(["repaired stale-owner", "reported orphaned-field"]);
  expect(finding("orphaned-field").paths).toHaveLength(3);
  expect((await scene.get(broken)).spec).toEqual(broken.spec);
  await scene.fix({ attended: false, policy: { evidence: ["ownership"] } });
  await scene.expectFresh(withoutTls());
});

test("what the server refuses is reported, and the rest is repaired", async ({ scene }) => {
  const from = withTls({ kind: "StatefulSet", spec: { podManagementPolicy: "Parallel" } });
  await scene.upgradeOverStaleOwner(from, withoutTls({ kind: "StatefulSet" }));
  const { findings } = await scene.fix();
  expect(findings.filter(({ outcome }) => outcome === "blocked")).toMatchObject([
    { paths: [".spec.podManagementPolicy"] },
  ]);
  await scene.expectFresh(withoutTls({ kind: "StatefulSet" }), podOf);
});

for (const kind of ["Deployment", "StatefulSet"]) {
  test(`${kind}: a volume and a variable that a controller's fields need stay`, async ({ scene }) => {
    await scene.upgradeOverStaleOwner(withTls({ kind }), withoutTls({ kind }));
    const needs = { volumeMounts: [{ name: "tls", mountPath: "/mesh" }], env: [variable("MESH", "$(TLS_PATH)/ca")] };
    await scene.patch(withTls({ kind }), toMain(needs), "mesh");
    const { said } = await scene.fix();
    const live = await scene.get(withTls({ kind }));
    expect([names(podOf(live).volumes), names(mainOf(live).env).sort()]).toEqual([
      ["tls"],
      ["MESH", "REGION", "TLS_PATH"],
    ]);
    expect(mainOf(live).volumeMounts).toEqual(needs.volumeMounts);
    expect(said).toContain("reported orphaned-field");
  });
}

test("a stale entry that is later than the applier's is a hotfix", async ({ scene }) => {
  await scene.apply(withoutTls());
  await scene.nextSecond();
  await scene.clientSideApply(withoutTls({ pod: { nodeSelector: { disk: "ssd" } } }));
  const { findings } = await scene.expectUntouched(withoutTls(), () => scene.fix());
  expect(findings).toMatchObject([
    { rule: "manual-edit", outcome: "reported", paths: [".spec.template.spec.nodeSelector"] },
  ]);
  await scene.fix({ policy: { revertEdits: true }, current: [withoutTls()] });
  await scene.expectFresh(withoutTls());
  expect(await scene.managers(withoutTls())).toEqual([APPLIER]);
});

test("an edited value is restored from the manifest, and never just emptied", async ({ scene }) => {
  await scene.apply(withoutTls());
  await scene.patch(
    withoutTls(),
    toMain({ image: "images.test/shop:debug", env: [variable("REGION", "off")] }),
    "kubectl-set",
  );
  await scene.expectUntouched(withoutTls(), () => scene.fix({ policy: { revertEdits: true } }));
  expect((await scene.expectUntouched(withoutTls(), () => scene.fix({ current: [withoutTls()] }))).said).toEqual([
    "reported manual-edit",
  ]);
  await scene.fix({ current: [withoutTls()], policy: { revertEdits: true } });
  await scene.expectFresh(withoutTls());
  await scene.expectSettled(withoutTls());
});

test("a port renumbered by hand is put back in one write", async ({ scene }) => {
  const declared = service({ ports: [{ name: "http", port: 80, targetPort: 8080 }] });
  await scene.apply(declared);
  await scene.patch(declared, [{ op: "replace", path: "/spec/ports/0/port", value: 81 }], "kubectl-edit", {
    type: "json",
  });
  await scene.expectUntouched(declared, () => scene.fix({ current: [declared] }));
  await scene.fix({ current: [declared], policy: { revertEdits: true } });
  await scene.expectFresh(declared, ({ spec }) => spec.ports);
  await scene.expectSettled(declared);
});

test("owners are read in the API version in which the applier wrote", async ({ scene }) => {
  await scene.define(gadgetDefinition(scene.group, { v1beta1: OPEN, v1: OPEN }));
  await scene.create(gadget(`${scene.group}/v1`, { a: 1, old: 1 }), CSA);
  await scene.apply(gadget(`${scene.group}/v1beta1`, { a: 2 }));
  const { finding } = await scene.fix({ acceptAll: true });
  expect(finding("orphaned-field").object.apiVersion).toBe(`${scene.group}/v1beta1`);
  expect((await scene.get(gadget(`${scene.group}/v1`))).spec).toEqual({ a: 2 });
});

test("a Secret's key that is named labels is withheld like any other", async ({ scene }) => {
  const secret = (more) => plain("Secret", { stringData: { kept: "1", ...more } });
  await scene.upgradeOverStaleOwner(secret({ labels: "hunter2" }), secret());
  expect((await scene.fix()).finding("orphaned-field").changes).toMatchObject([{ before: "(secret)" }]);
});

for (const applier of [APPLIER, "kapp"]) {
  test(`a NetworkPolicy that loses its egress rules does not come to deny all egress (${applier})`, async ({
    scene,
  }) => {
    const [from, to] = [{ egress: [{}] }, {}].map((spec) => ({
      ...plain("NetworkPolicy", { spec: { podSelector: {}, ingress: [{}], ...spec } }),
      apiVersion: "networking.k8s.io/v1",
    }));
    await (applier === "kapp" ? scene.create(from, applier) : scene.upgradeOverStaleOwner(from, to));
    const { said } = await scene.fix({
      previous: [from],
      current: [to],
      attended: false,
      policy: { appliers: [applier] },
    });
    await scene.expectFresh(to);
    expect(said.filter((each) => !each.startsWith("repaired"))).toEqual([]);
  });
}

for (const evidence of ["ownership", "manifest"]) {
  test(`what the manifest renders as null goes on ${evidence} evidence`, async ({ scene }) => {
    const probe = evidence === "manifest" ? { livenessProbe: { httpGet: { port: 80 } } } : {};
    const from = workload({ container: { ...mainOf(withTls()), ...probe }, pod: { volumes: [TLS_VOLUME] } });
    const to = workload({ container: { env: null, volumeMounts: null, livenessProbe: null }, pod: { volumes: null } });
    await scene.upgradeOverStaleOwner(from, to);
    const { said } = await scene.fix(evidence === "manifest" ? { previous: [from], current: [to] } : {});
    expect(said).toEqual(["repaired orphaned-field", "repaired stale-owner"]);
    await scene.expectFresh(to);
    const { metadata } = await scene.get(to);
    expect((await scene.apply(to, { force: false })).metadata.generation).toBe(metadata.generation);
  });
}
