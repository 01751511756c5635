import { describe, expect, test } from "vitest";
import { DISCOVERING, helmCluster, reached } from "./releases.ts";
import {
  atCall,
  broken,
  cluster,
  DAY,
  fleet,
  HOUR,
  keyDropped,
  MINUTE,
  named,
  useSimulation,
  volumeDropped,
  web,
} from "./scene.ts";

useSimulation();

test("a pause holds back a notification, an event, a sweep and a replay alike, and the repair follows it", async () => {
  const { notify, orphans, obstacles } = await broken(keyDropped("a"));
  await fleet.run("pause", "--reason", "incident");
  await notify();
  await fleet.forwardAudit("eu-1");
  await fleet.tick(7 * HOUR);
  await fleet.run("replay", "--since", "8h", "--cluster", "eu-1");

  const heldBack = fleet.logged("pass ended").filter(({ setback }) => setback?.kind === "paused");
  expect(heldBack.map(({ trigger }) => trigger)).toEqual(["notification", "audit", "schedule", "replay"]);
  expect([await orphans(), await obstacles()]).toEqual([["a"], ["paused"]]);
  await fleet.run("resume");
  await fleet.tick(3 * MINUTE);
  expect(await orphans()).toEqual([]);
});

test("a pause takes effect in the middle of a pass, also on a write that the gate let through some seconds ago", async () => {
  const scene = await broken(keyDropped("a", "b", "c"), { load: { concurrency: 1 } });
  const isSecondImage = (call) => named("remediate bucket put journal/")(call) && scene.cluster.writes.length === 1;
  atCall(isSecondImage, () => {
    fleet.startCommand("pause");
    return { stall: 3.1 };
  });
  await scene.notify();
  expect([await scene.orphans(), await scene.obstacles()]).toEqual([["b", "c"], ["paused"]]);
  expect(scene.journalStates()).toEqual(["written", "abandoned"]);
});

test("observing by rule, by module and by cluster each hold the repair back", async () => {
  const rules = { "orphaned-field": "observe", "stale-owner": "observe" };
  const { notify, orphans, obstacles } = await broken(keyDropped("a"), { rules });
  await notify();
  expect(await fleet.openFindings("eu-1")).toContainEqual(expect.objectContaining({ rule: "orphaned-field" }));

  await fleet.setPolicy({ modules: { shop: "observe" } });
  await fleet.run("mode", "eu-1", "enforce");
  expect(await obstacles()).toEqual(["observe"]);

  await fleet.setPolicy();
  await fleet.run("mode", "eu-1", "observe");
  expect([await orphans(), await obstacles()]).toEqual([["a"], ["observe"]]);

  await fleet.run("mode", "eu-1", "inherit");
  expect(await orphans()).toEqual([]);
});

test("a window for restarts lets other repairs through, and the restart follows when it opens", async () => {
  const [start, end] = [2, 4].map((hours) => fleet.time(hours * HOUR).slice(11, 16));
  const [settings, workload] = [keyDropped("a"), volumeDropped("web")];
  const versions = { 1: [...settings[1], ...workload[1]], 2: [...settings[2], ...workload[2]] };
  const { notify, orphans, obstacles } = await broken(versions, { windows: [{ start, end, governs: "restarts" }] });
  await notify();
  expect([await orphans(), await obstacles()]).toEqual([["web"], ["window"]]);
  await fleet.tick(2 * HOUR + MINUTE);
  expect(await orphans()).toEqual([]);
});

test("holds on a cluster and on a module expire by themselves", async () => {
  const { notify, orphans, obstacles } = await broken(keyDropped("a"));
  await fleet.run("hold", "--cluster", "eu-1", "--for", "1h");
  await fleet.run("hold", "--module", "shop", "--for", "2h");
  await notify();
  await fleet.tick(HOUR + MINUTE);
  expect([await orphans(), await obstacles()]).toEqual([["a"], ["hold"]]);
  await fleet.tick(HOUR);
  expect(await orphans()).toEqual([]);
});

test.each([
  ["a hold on it", () => fleet.run("hold", "--module", "shop", "--for", "2d")],
  ["its mode", () => fleet.setPolicy({ ...DISCOVERING, modules: { shop: "observe" } })],
])("where a module's release has an object that its manifest lacks, %s covers that too", async (_what, close) => {
  await fleet.setPolicy(DISCOVERING);
  await close();
  await fleet.publish("shop", { 2: [web("web")] }, { applier: "helm" });
  const { cluster } = await helmCluster("eu-1");
  await fleet.notify("shop", "2", "applied", ["eu-1"]);

  await fleet.pass(DAY, 6 * HOUR);
  expect(cluster.writes).toEqual([]);

  await fleet.setPolicy(DISCOVERING);
  await fleet.pass(2 * DAY, 12 * HOUR);
  expect(reached()).toEqual(["eu-1"]);
});

describe("budgets", () => {
  test("the hour's budget is shared by all clusters, and what it held back follows in the next hour", async () => {
    await fleet.setPolicy({ budgets: { metadataPerHour: 3 } });
    const scenes = [];
    for (const name of ["first", "second"]) {
      scenes.push(await cluster(name, keyDropped("a", "b"), { module: name }));
      await scenes.at(-1).leaveOrphans();
      fleet.sendNotification(name, "2", "applied", [name]);
    }
    await fleet.idle();
    const [first, second] = scenes;
    expect([...(await first.orphans()), ...(await second.orphans())]).toHaveLength(1);
    expect([...(await first.obstacles()), ...(await second.obstacles())]).toEqual(["budget"]);

    await fleet.tick(HOUR + 6 * MINUTE);
    expect([...(await first.orphans()), ...(await second.orphans())]).toEqual([]);
  });

  test("restarts have a budget of their own", async () => {
    const { notify, orphans } = await broken(volumeDropped("web"), { budgets: { restartsPerHour: 0 } });
    await notify();
    expect(await orphans()).toEqual(["web"]);
    const [{ heldBack }] = await fleet.openFindings("eu-1");
    expect(heldBack).toBe("the fleet's budget of 0 restarting repairs an hour is spent");
  });
});

describe("restarts", () => {
  const versions = volumeDropped("a", "b", "c");

  /** The test plays the Deployments' controller. */
  async function withManualStatus(policy = {}) {
    const scene = await broken(versions, policy);
    scene.cluster.podsRun = undefined;
    const report = (name, isAvailable) => {
      const deployment = scene.deployer.get(versions[2].find(({ metadata }) => metadata.name === name));
      scene.cluster.reportPods(deployment, isAvailable);
    };
    return { ...scene, report };
  }

  test("one workload restarts at a time: the next waits until it has settled, or until its time is up", async () => {
    const { notify, orphans, obstacles, report } = await withManualStatus();
    await notify();
    await fleet.tick(3 * MINUTE);
    const waiting = await orphans();
    expect([waiting.length, await obstacles()]).toEqual([2, ["restart"]]);

    report(
      ["a", "b", "c"].find((name) => !waiting.includes(name)),
      true,
    );
    await fleet.tick(3 * MINUTE);
    expect(await orphans()).toHaveLength(1);
    await fleet.tick(16 * MINUTE);
    expect(await orphans()).toEqual([]);
  });

  test("an undo restarts one healthy workload at a time, and an ailing one at once, also while paused", async () => {
    const policy = { checks: { restartSeconds: 0 }, load: { concurrency: 1 } };
    const { notify, orphans, status, report } = await withManualStatus(policy);
    await notify();
    for (const name of ["a", "b", "c"]) report(name, name !== "a");
    await fleet.setPolicy();
    await fleet.run("pause");
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    await fleet.tick();
    expect(await orphans()).toEqual(["a", "c"]);
    await fleet.tick(3 * MINUTE);
    expect(await orphans()).toEqual(["a", "c"]);

    for (const name of ["a", "c"]) report(name, true);
    await fleet.tick(3 * MINUTE);
    expect(await orphans()).toEqual(["a", "b", "c"]);
    expect(await status()).toMatchObject({ undoRequested: false });
  });
});

test("the breaker stops a repair that an object keeps needing, until the repeats have aged", async () => {
  const { notify, leaveOrphans, orphans, obstacles } = await broken(keyDropped("a"), { breaker: { repairs: 2 } });
  const relapse = async () => {
    await leaveOrphans();
    await fleet.forwardAudit("eu-1");
  };
  await notify();
  await fleet.tick(12 * MINUTE);
  await relapse();
  expect(await orphans()).toEqual([]);

  await fleet.tick(12 * MINUTE);
  await relapse();
  await fleet.tick();
  expect([await orphans(), await obstacles()]).toEqual([["a"], ["breaker"]]);
  await fleet.tick(DAY);
  expect(await orphans()).toEqual([]);
});

describe("it fails closed", () => {
  test.each([
    ["its budget cannot be counted", "remediate table increment"],
    ["its rollout cannot be read", "remediate table get rollout#"],
  ])("when %s", async (_what, failing) => {
    const { orphans } = await broken(keyDropped("a"));
    const mend = fleet.onCall((call) => (named(failing)(call) ? "fail" : undefined));
    fleet.sendNotification("shop", "2", "applied", ["eu-1"]);
    await fleet.wait(4);
    expect([fleet.functions.errors.length, await orphans()]).toEqual([1, ["a"]]);
    mend();
    await fleet.idle();
    expect(await orphans()).toEqual([]);
  });

  test("when the credential leads to another cluster than the one that was pinned", async () => {
    const { notify, orphans, status } = await broken(keyDropped("a"));
    await fleet.ports.store.clusters.update({ name: "eu-1" }, (known) => ({ ...known, uid: "the-first-cluster" }));
    await notify();
    expect(await orphans()).toEqual(["a"]);
    expect((await status()).obstacles).toMatchObject([{ reason: expect.stringContaining("leads to another cluster") }]);
  });
});
