// A change goes no further than pods have proven it, whatever its objects are called on each cluster.
import { describe, expect, test } from "vitest";
import { ApiError } from "../../../shared/cluster/kube-api.ts";
import { addAppCluster } from "../world/helm-cluster.ts";
import { DISCOVERING, helmCluster, reached, SOAK, theCause } from "./releases.ts";
import { DAY, fleet, HOUR, MINUTE, useSimulation, web } from "./scene.ts";

useSimulation();
const CANARY = { canary: "true" };

async function apps(count: number, optionsOf = (_index: number) => ({})) {
  await fleet.setPolicy({ ...DISCOVERING });
  const all = [];
  for (let index = 0; index < count; index++) all.push(await addAppCluster(fleet, `c${index}`, optionsOf(index)));
  return { all, without: (variable = "LEDGER") => all.filter(({ has }) => !has(variable)).map(({ name }) => name) };
}

test.each([
  ["releases are named after their clusters", () => ({})],
  ["their names have nothing in common", (index) => ({ release: ["acme", "globex", "initech", "hooli"][index] })],
  ["each has one more leftover of its own", (index) => ({ leftovers: ["LEDGER", `ONLY_${"ABCD"[index]}`] })],
])("harm reaches one cluster, though %s", async (_what, optionsOf) => {
  const { without } = await apps(4, (index) => ({ harmsAfter: 0, ...optionsOf(index) }));
  await fleet.pass(HOUR);
  await fleet.pass(DAY, 6 * HOUR);
  expect([without().length, await fleet.needsPerson()]).toEqual([1, true]);
});

test("harm that takes three soaks halts the change when the earlier steps are sampled again", async () => {
  const { without } = await apps(24, () => ({ harmsAfter: 3 * SOAK }));
  await fleet.pass(90 * MINUTE, 2 * MINUTE);
  expect((await fleet.cause("LEDGER")).state).toBe("halted");
  expect(without().length).toBeLessThanOrEqual(1 + 3 + 12);
});

const unrelated = (index: number) => `${"abcdefghijkl"[index]}zcorp`;

test("under unrelated names, the earlier trials are sampled again before the next, so slow harm stops", async () => {
  const { without } = await apps(12, (index) => ({ release: unrelated(index), harmsAfter: 5 * SOAK }));
  await fleet.pass(4 * HOUR, 3 * MINUTE);
  expect([without().length <= 6, await fleet.needsPerson()]).toEqual([true, true]);
});

test("under unrelated names, changes whose stalled wait an operator ends still take turns", async () => {
  const { without } = await apps(3, (index) => ({ release: unrelated(index), harmsAfter: 0 }));
  await fleet.pass(5 * HOUR, 10 * MINUTE);
  for (const { type, cause } of (await fleet.json("status")).needs)
    if (type === "stalled") await fleet.run("approve", cause);
  await fleet.pass(6 * MINUTE, MINUTE);
  expect(without()).toHaveLength(2);
});

test("under unrelated names, a sound change reaches all", async () => {
  const { without } = await apps(4, (index) => ({ release: unrelated(index) }));
  await fleet.pass(2 * HOUR, 5 * MINUTE);
  expect([without().length, await fleet.needsPerson()]).toEqual([4, false]);
});

test.each([
  ["lasts halts the change", () => {}, false],
  ["ends by itself only delays the change", (canary) => canary.setTrouble("down", false), true],
  [
    "ends with an undo halts the change",
    (canary) => fleet.run("undo", canary.name, "--yes").then(() => canary.setTrouble("down", false)),
    false,
  ],
])("a late regression on the canary that %s", async (_what, next, goesOn) => {
  const { all, without } = await apps(20, (index) => ({ labels: index === 0 ? CANARY : {} }));
  await fleet.pass(18 * MINUTE, MINUTE);
  all[0].setTrouble("down");
  await fleet.pass(20 * MINUTE, MINUTE);
  await next(all[0]);
  await fleet.pass(90 * MINUTE, 2 * MINUTE);
  expect([fleet.events("halted").length === 0, without().length > 4]).toEqual([goesOn, goesOn]);
});

test("a denial of a change of owners holds under other names", async () => {
  await fleet.run("pause");
  await apps(3, (index) => ({ release: unrelated(index), leftovers: [] }));
  await fleet.tick();
  await fleet.run("deny", (await fleet.json("findings")).causes[0].id);
  await fleet.run("resume");
  await fleet.pass(HOUR);
  expect([...fleet.clusters.values()].flatMap(({ writes }) => writes)).toEqual([]);
});

describe("a key that workloads read", () => {
  async function readBy(...workloads: string[]) {
    await fleet.setPolicy(DISCOVERING);
    const first = await helmCluster("first", { labels: CANARY });
    for (const { deployer } of [first, await helmCluster("second")]) {
      for (const reader of workloads.map((name) => web(name))) {
        reader.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: "settings" } }];
        deployer.create(reader, "operator");
      }
    }
    return first.cluster;
  }

  test("is proven only once each of them has started a pod", async () => {
    const cluster = await readBy("billing", "mail");
    await fleet.pass(30 * MINUTE);
    for (const [name, expected] of [
      ["mail", ["first"]],
      ["billing", ["first", "second"]],
    ]) {
      cluster.server.delete(`Pod shop/${name}-pod`);
      cluster.reconcile();
      await fleet.pass(2 * HOUR, 5 * MINUTE);
      expect(reached()).toEqual(expected);
    }
  });

  test("is not proven by old pods that could not be listed at the write", async () => {
    await readBy("billing");
    let isForbidden = true;
    for (const { server } of fleet.clusters.values()) {
      const list = server.list.bind(server);
      server.list = (resource, options) => {
        if (isForbidden && resource.kind === "Pod") throw new ApiError(403, "pods is forbidden");
        return list(resource, options);
      };
    }
    await fleet.pass(10 * MINUTE);
    await fleet.run("approve", (await theCause()).id);
    await fleet.pass(HOUR, 4 * MINUTE);
    isForbidden = false;
    await fleet.pass(3 * HOUR, 10 * MINUTE);
    expect(fleet.aws.table.documents("state#first", "change#").map(({ state }) => state)).toContain("unproven");
  });
});

test("a denial holds under other names, and beside another leftover, which is repaired", async () => {
  const { all, without } = await apps(1);
  await fleet.run("pause");
  await fleet.tick();
  await fleet.run("deny", (await fleet.cause("LEDGER")).id);
  await fleet.run("resume");
  all.push(await addAppCluster(fleet, "more", { leftovers: ["LEDGER", "TRACE"] }));
  all.push(await addAppCluster(fleet, "other", { release: "acme" }));
  await fleet.pass(HOUR);
  expect([without(), all[1].has("TRACE")]).toEqual([[], false]);
  expect((await fleet.json("status")).needs).toMatchObject([{ type: "needs-approval", module: "acme" }]);
});

describe("a workload that does not run", () => {
  test("is not the first if another of its wave runs", async () => {
    const { without } = await apps(3, (index) => ({ harmsAfter: 0, spec: { replicas: Number(index === 2) } }));
    await fleet.pass(HOUR);
    expect(without()).toEqual(["c2"]);
  });

  test("lets the change go on in whole steps once an operator does without proof", async () => {
    const { all, without } = await apps(3, (index) => ({ labels: index === 0 ? CANARY : {} }));
    all[0].setTrouble("down");
    await fleet.pass(30 * MINUTE);
    await fleet.run("approve", (await fleet.cause("LEDGER")).id);
    await fleet.pass(8 * MINUTE, MINUTE);
    expect(without()).toHaveLength(3);
  });

  test("leaves the change unproven on the canary, until its pods have run it", async () => {
    const { all, without } = await apps(3, (index) => ({ labels: index === 0 ? CANARY : {} }));
    all[0].setTrouble("down");
    await fleet.pass(2 * HOUR, 10 * MINUTE);
    expect([without(), await fleet.needsPerson()]).toEqual([["c0"], true]);
    expect(fleet.events("unproven")).toMatchObject([{ cluster: "c0", message: expect.stringContaining("is down") }]);

    all[0].setTrouble("down", false);
    await fleet.pass(2 * HOUR, 5 * MINUTE);
    expect([without().length, await fleet.needsPerson()]).toEqual([3, false]);
  });
});

test("a key that passed where nothing reads it is tried on one cluster where pods do", async () => {
  await fleet.setPolicy(DISCOVERING);
  await helmCluster("canary", { labels: CANARY });
  for (const name of ["a", "b", "c"]) {
    const reader = web("billing");
    reader.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: "settings" } }];
    (await helmCluster(name)).deployer.create(reader, "billing-operator");
  }
  await fleet.pass(2 * HOUR, 4 * MINUTE);
  const { state, note } = await theCause();
  expect([reached(), state, note]).toEqual([["canary", "a"], "unproven", expect.stringContaining("started no pod")]);
});

test("an undo on one of the first clusters halts a change that is still spreading", async () => {
  const { without } = await apps(6);
  await fleet.pass(16 * MINUTE, MINUTE);
  const [first] = [...fleet.clusters.values()]
    .filter(({ writes }) => writes.length > 0)
    .sort((a, b) => a.writes[0].at - b.writes[0].at);
  await fleet.run("undo", first.name, "--yes");
  await fleet.pass(HOUR);
  expect([without().length, (await fleet.cause("LEDGER")).state]).toEqual([3, "halted"]);
});

test("undo --all takes back a time's writes, also on a cluster that has another name now, and stops their spread", async () => {
  const { all, without } = await apps(6);
  await fleet.pass(16 * MINUTE, MINUTE);
  const [renamed] = without();
  await fleet.run("remove", renamed, "--yes");
  await fleet.register("renamed", { kubeconfig: renamed });
  await fleet.tick();

  expect(await fleet.run("undo", "--all", "--since", "1h", "--yes")).toContain("4 repairs on 4 clusters");
  await fleet.pass(2 * HOUR, 10 * MINUTE);
  expect(all.filter(({ has }) => has("LEDGER"))).toHaveLength(6);
});

test("an undo goes ahead of a backlog", async () => {
  const { all } = await apps(1);
  await fleet.pass(15 * MINUTE);
  const passes = fleet.logged("pass ended").length;
  all[0].deployer.create(web("other"), "somebody");
  const events = all[0].cluster.auditLog.splice(0);
  const { work } = fleet.aws;
  const { onVisible } = work;
  work.onVisible = () => {};
  for (let batch = 0; batch < 20; batch++) await fleet.finish(fleet.startPost("c0", events));
  await fleet.finish(fleet.startCommand("undo", "c0", "--yes"));
  work.onVisible = onVisible;
  work.onVisible();
  await fleet.idle();
  expect(fleet.logged("work put off: an undo goes first")).toHaveLength(20);
  expect([all[0].has("LEDGER"), fleet.logged("pass ended").length - passes < 3]).toEqual([true, true]);
});

test("a second name for a cluster is refused, also if only its first check can tell", async () => {
  const { without } = await apps(1);
  await fleet.run("mode", "c0", "observe");
  await fleet.register("twin", { kubeconfig: "c0" });
  await fleet.pass(HOUR, 10 * MINUTE);
  const { needs } = await fleet.json("status");
  expect([without(), needs]).toMatchObject([[], [{ message: expect.stringContaining("registered as c0") }]]);
});
