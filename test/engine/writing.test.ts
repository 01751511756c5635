import { expect } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
import { settleEntry } from "../../shared/engine/undo.ts";
import {
  configMap,
  mainOf,
  names,
  plain,
  toMain,
  variable,
  withoutTls,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const owners = ({ metadata }) => metadata.managedFields.filter(({ manager }) => manager !== "fieldwarden");
const once = (action) => {
  let isDone = false;
  return async () => {
    if (!isDone) await action();
    isDone = true;
  };
};

test("a controller that adopts the orphan between the dry run and the write keeps it", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const beforeWrite = once(() => scene.patch(withTls(), toMain({ env: [variable("TLS_PATH", "/mesh")] }), "mesh"));
  await scene.fix({ beforeWrite });
  expect(mainOf(await scene.get(withTls())).env).toContainEqual(variable("TLS_PATH", "/mesh"));
  expect([...scene.states.values()]).toEqual(["abandoned", "written"]);
});

test("an orphan that someone removes between the dry run and the write is a conflict, not a failure", async ({
  scene,
}) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const beforeWrite = once(() =>
    scene.patch(withTls(), toMain({ volumeMounts: null }, { volumes: null }), "kubectl-edit"),
  );
  expect((await scene.fix({ beforeWrite })).said).toEqual(["repaired orphaned-field", "repaired stale-owner"]);
  await scene.expectFresh(withoutTls());
});

test("an object that is deleted in mid-repair is not created again", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  expect((await scene.fix({ beforeWrite: once(() => scene.delete(withTls())) })).said).toEqual([]);
  await expect(scene.get(withTls())).rejects.toThrow("404");
});

test("nothing is written past a closed gate, a gate that throws or a journal that fails", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  const broken = () => Promise.reject(new Error("out of order"));
  await scene.expectUntouched(withTls(), async () => {
    expect((await scene.scan()).findings.map(({ outcome, heldBack }) => [outcome, heldBack])).toEqual(
      Array(2).fill(["planned", "scan"]),
    );
    await expect(scene.pass({ gate: broken })).rejects.toThrow("out of order");
    await expect(scene.pass({ journal: { begin: broken } })).rejects.toThrow("out of order");
  });
});

test("handing a value over outlasts a controller's write, and a crash before it is mended by the next pass", async ({
  scene,
}) => {
  const declared = workload({ pod: { hostname: "a" } });
  await scene.apply(workload());
  let writes = 0;
  const meddle = async () =>
    ++writes === 2 && scene.patch(declared, { status: { replicas: 1 } }, "deployments", { subresource: "status" });
  await scene.fix({ current: [declared], beforeWrite: meddle, acceptAll: true });
  await scene.expectSettled(declared);

  const later = workload({ pod: { hostname: "a", subdomain: "b" } });
  writes = 0;
  const crash = async () => ++writes === 2 && Promise.reject(new Error("killed"));
  await expect(scene.pass({ current: [later], beforeWrite: crash, acceptAll: true })).rejects.toThrow("killed");
  expect(await scene.managers(later)).toContain("fieldwarden");
  expect((await scene.fix()).said).toEqual(["repaired stale-owner"]);
  await scene.expectFresh(later);
});

test("a pending entry is settled from the live object, also after a later upgrade", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withoutTls());
  await expect(scene.pass({ beforeWrite: () => Promise.reject(new Error("killed")) })).rejects.toThrow("killed");
  await scene.patch(withTls(), { metadata: { labels: { seen: "1" } } }, "watcher");
  expect(await settleEntry(scene.client(), scene.entries[0])).toBe("abandoned");
  await scene.fix();
  await scene.apply(withTls());
  expect(await settleEntry(scene.client(), scene.entries[1])).toBe("written");
});

test("undo restores values, their order and their owners, keeps later changes, and is not undone", async ({
  scene,
}) => {
  const from = workload({
    container: { env: ["A", "OLD", "B"].map((name) => variable(name)) },
    spec: { minReadySeconds: 3, revisionHistoryLimit: 1 },
  });
  await scene.clientSideApply(from);
  await scene.apply(from);
  const broken = await scene.apply(workload({ container: { env: [variable("A"), variable("B")] } }));
  await scene.fix();
  await scene.patch(from, { metadata: { labels: { later: "1" } } }, "watcher");

  expect(await scene.undo()).toMatchObject([{ outcome: "repaired", restartsPods: true }]);
  const restored = await scene.get(from);
  expect([restored.spec, restored.metadata.labels]).toEqual([broken.spec, { later: "1" }]);
  expect(restored.metadata.annotations).toEqual({
    ...broken.metadata.annotations,
    "fieldwarden/keep": expect.stringContaining('env[name="OLD"]'),
  });
  expect(owners(restored).filter(({ manager }) => manager !== "watcher")).toEqual(owners(broken));
  await scene.expectUntouched(from, async () => [await scene.fix(), await scene.undo()]);
});

test("undo takes a value back from the applier that it was handed to", async ({ scene }) => {
  const before = await scene.apply(workload());
  await scene.fix({ current: [workload({ container: { env: [variable("A")] } })], acceptAll: true });
  expect(await scene.undo()).toHaveLength(1);
  const restored = await scene.get(before);
  expect([restored.spec, owners(restored)]).toEqual([before.spec, owners(before)]);
});

const SINCE = {
  "was recreated": async (scene) => [await scene.delete(withTls()), await scene.apply(withoutTls())],
  "was deleted": (scene) => scene.delete(withTls()).then(() => scene.create(withTls({ name: "other" }), "x")),
  "has the field with another value": (scene) =>
    scene.patch(withTls(), toMain({ env: [variable("TLS_PATH", "/new")] }), "kubectl-set"),
  "has lost the container": (scene) => scene.apply(workload({ container: { name: "renamed" } })),
};
for (const [title, change] of Object.entries(SINCE)) {
  test(`undo refuses an object that ${title}`, async ({ scene }) => {
    await scene.upgradeOverStaleOwner(withTls(), withoutTls());
    await scene.fix();
    await change(scene);
    const all = () => scene.send("GET", scene.collection(withTls())).then(({ items }) => items);
    const before = await all();
    expect(await scene.undo()).toMatchObject([{ outcome: "blocked" }]);
    expect(await all()).toEqual(before);
  });
}

test("a clean sweep lists metadata only, and with a manifest reads bodies only after a change", async ({ scene }) => {
  const current = [1, 2, 3, 4, 5].map((n) =>
    workload({ name: `w${n}`, container: { resources: { limits: { cpu: 0.5 } } } }),
  );
  for (const object of [...current, plain("Secret", { stringData: { a: "b" } })]) await scene.apply(object);
  const sweep = await scene.pass();
  expect([sweep.examined, new Set(scene.calls)]).toEqual([6, new Set(["list", "list of releases"])]);

  const { verified, count } = await scene.pass({ current });
  expect([count("dry run"), count("full list"), count("get")]).toEqual([0, 1, 0]);
  expect((await scene.pass({ current, verified })).count("full list")).toBe(0);
  await scene.patch(current[0], { metadata: { labels: { seen: "1" } } }, "watcher");
  const next = await scene.pass({ current, verified });
  expect([next.count("full list"), next.settled.length]).toEqual([1, 5]);
});

test("passes that wrap up reach every object once, over several pages", async ({ scene }) => {
  const all = Array.from({ length: 104 }, (_, n) => `c${n}`);
  const broken = ["c0", "c50", "c98", "c99"];
  await Promise.all(
    all.map((name) =>
      broken.includes(name)
        ? scene.upgradeOverStaleOwner(configMap({ a: "1" }, { name }), configMap({ b: "1" }, { name }))
        : scene.apply(configMap({}, { name })),
    ),
  );
  const found = [];
  let [cursor, examined] = [undefined, 0];
  do {
    const stop = new AbortController();
    const result = await scene.scan({ cursor, wrapUp: stop.signal, concurrency: 1, onFinding: () => stop.abort() });
    found.push(...result.findings.filter(({ rule }) => rule === "orphaned-field").map(({ object }) => object));
    examined += result.examined;
    ({ cursor } = result);
  } while (cursor);
  expect([names(found), examined]).toEqual([broken, 104]);
});

test("get and patch on one kind suffice, and kinds that are forbidden or down hold up nothing", async ({ scene }) => {
  const rbac = (kind, fields) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind,
    metadata: { name: "repair" },
    ...fields,
  });
  const allow = (...verbs) =>
    scene.apply(rbac("Role", { rules: [{ apiGroups: [""], resources: ["configmaps"], verbs }] }));
  await allow("get", "list");
  await scene.apply(
    rbac("RoleBinding", {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "repair" },
      subjects: [{ kind: "User", name: "restricted" }],
    }),
  );
  const down = { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: { name: `v1.${scene.group}` } };
  const spec = {
    group: scene.group,
    version: "v1",
    groupPriorityMinimum: 1,
    versionPriority: 1,
    insecureSkipTLSVerify: true,
    service: { namespace: scene.namespace, name: "absent" },
  };
  await scene.upgradeOverStaleOwner(configMap({ a: "1", old: "1" }), configMap({ a: "1" }));
  await scene.apply({ ...down, spec });
  try {
    const readOnly = await scene.pass({ user: "restricted" });
    expect(readOnly.finding("orphaned-field")).toMatchObject({
      outcome: "blocked",
      message: expect.stringContaining("right to patch"),
    });
    expect(readOnly.coverage.skipped).toMatchObject([{ reason: "not-listed" }]);
    expect(readOnly.failures).toEqual([]);

    await allow("get", "patch");
    const unattended = await scene.pass({ user: "restricted", objects: [configMap()], attended: false });
    expect([unattended.count("write"), unattended.failures.join()]).toEqual([0, expect.stringContaining("namespaces")]);
    // Nothing tells whether a pod needs the key, so not even a manifest is enough.
    expect((await scene.fix({ user: "restricted", objects: [configMap()] })).risks).toContain("not-checked");
    const { finding } = await scene.fix({
      user: "restricted",
      objects: [configMap()],
      previous: [configMap({ a: "1", old: "1" })],
    });
    expect(finding("orphaned-field")).toMatchObject({
      reason: "held",
      unchecked: [expect.stringContaining("no right to list deployments"), expect.stringContaining("its namespace")],
    });
    await scene.fix({ user: "restricted", objects: [configMap()], acceptAll: true });
    expect(await scene.managers(configMap())).toEqual([APPLIER]);
  } finally {
    await scene.delete(down);
  }
});
