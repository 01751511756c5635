// A change goes no further than pods have proven it, whatever its objects are called on each cluster.
import { describe, expect, test } from "vitest";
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
