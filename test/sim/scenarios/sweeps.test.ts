import { describe, expect, test } from "vitest";
import { CHART, DISCOVERING, helmCluster } from "./releases.ts";
import { atCall, file, fleet, HOUR, keyDropped, MINUTE, named, recordCalls, running, useSimulation } from "./scene.ts";

useSimulation();
const SWEEP = 6 * HOUR;
const storedFindings = () => fleet.aws.table.documents("state#eu-1", "finding#");

describe("sweeps", () => {
  test("repair what no event told of, and then cost no dry run and no write of findings", async () => {
    const { leaveOrphans, orphans } = await running(keyDropped("a", "b"));
    await leaveOrphans();
    await fleet.tick(HOUR);
    expect(await orphans()).toEqual(["a", "b"]);
    await fleet.tick(SWEEP);
    expect(await orphans()).toEqual([]);

    await fleet.tick(SWEEP);
    fleet.functions.restart();
    const calls = recordCalls();
    await fleet.tick(SWEEP);
    const requests = calls.filter(({ target }) => target.startsWith("eu-1 ConfigMap"));
    // The objects are read to check the version on record.
    expect(new Set(requests.map(({ operation }) => operation))).toEqual(new Set(["get", "list"]));
    const written = calls.filter(named("remediate table put")).map(({ target }) => target);
    expect(written.filter((key) => !key.includes(" check#"))).toEqual([]);
  });

  test("write a finding once, and close it when someone else has resolved it", async () => {
    const versions = keyDropped("a");
    const { deployer, leaveOrphans } = await running(versions, { mode: "observe" });
    await leaveOrphans();
    await fleet.tick(SWEEP);
    const first = storedFindings();
    expect(first[0].open).not.toEqual([]);
    await fleet.tick(SWEEP);
    expect(storedFindings()).toEqual(first);

    deployer.delete(versions[2][0]);
    await fleet.tick(SWEEP);
    expect(await fleet.openFindings("eu-1")).toEqual([]);
  });

  test("save their place near the deadline, and go on from there", async () => {
    const scene = await running(keyDropped("a", "b", "c"), { load: { concurrency: 1 } });
    await scene.leaveOrphans();
    atCall(named("remediate bucket put journal/"), () => ({ stall: 4 * MINUTE }));
    await fleet.tick(SWEEP);
    expect(await scene.orphans()).toContain("c");
    expect(fleet.check("eu-1", "shop")).toHaveProperty("cursor");

    await fleet.tick();
    expect(await scene.orphans()).toEqual([]);
    expect(fleet.logged("pass ended").at(-1).examined).toBeLessThan(3);
    expect(scene.journalStates()).toEqual(["written", "written", "written"]);
  });

  test("back off from an unreachable cluster, call it overdue, and catch up when its credential is mended", async () => {
    const { leaveOrphans, orphans } = await running(keyDropped("a"));
    (await fleet.register("eu-1", { kubeconfig: "nowhere" })).isDown = true;
    await leaveOrphans();
    await fleet.forwardAudit("eu-1");
    await fleet.tick(MINUTE);
    expect(fleet.counted("ClustersUnreachable")).toEqual([1]);
    await fleet.tick(3 * SWEEP);
    expect(fleet.counted("OverdueChecks").at(-1)).toBe(2);
    expect(await fleet.run("status")).toMatch(/eu-1 is unreachable: .*refused/i);
    expect(fleet.aws.work.deadLetters).toEqual([]);

    await fleet.register("eu-1");
    await fleet.tick();
    expect(await orphans()).toEqual([]);
  });
});

describe("replay", () => {
  test("takes a time range, clusters and a module from the archive", async () => {
    const { leaveOrphans, orphans } = await running(keyDropped("a"), { mode: "observe" });
    await fleet.publish("other", keyDropped("z"));
    await leaveOrphans();
    await fleet.forwardAudit("eu-1");
    await fleet.setPolicy();
    const replay = async (...args) => {
      const { workItems } = await fleet.json("replay", "--since", "1h", "--cluster", "eu-1", ...args);
      return [workItems, await orphans()];
    };

    expect(await replay("--dry-run")).toEqual([1, ["a"]]);
    expect(await replay("--until", "30m")).toEqual([0, ["a"]]);
    expect(await replay("--module", "other")).toEqual([1, ["a"]]);
    expect(await replay("--module", "shop")).toEqual([1, []]);
  });

  test("takes a local audit log", async () => {
    const { cluster, leaveOrphans, orphans } = await running(keyDropped("a"));
    await leaveOrphans();
    const log = file(cluster.auditLog.map((event) => JSON.stringify(event)).join("\n"));
    await fleet.run("replay", "--audit-log", log, "--cluster", "eu-1", "--rate", "100");
    expect(await orphans()).toEqual([]);
  });
});

test("undo takes one repair or a whole cluster, waits for it to answer, refuses a new object, and outlasts a sweep", async () => {
  const versions = keyDropped("a", "b", "c");
  const { cluster, deployer, leaveOrphans, orphans, status } = await running(versions);
  await leaveOrphans();
  await fleet.forwardAudit("eu-1");
  const { id } = fleet.journal("eu-1").find(({ proposal }) => proposal.object.name === "b");
  await fleet.run("undo", "eu-1", "--entry", id, "--yes");
  expect(await orphans()).toEqual(["b"]);

  deployer.delete(versions[2][2]);
  deployer.apply(versions[2][2]);
  cluster.isDown = true;
  await fleet.run("undo", "eu-1", "--yes");
  expect(await status()).toMatchObject({ undoRequested: true });
  cluster.isDown = false;
  await fleet.tick(3 * MINUTE);
  await fleet.tick(SWEEP);
  expect(await orphans()).toEqual(["a", "b"]);
  expect(await fleet.run("journal", "eu-1")).toMatch(/ConfigMap shop\/c .* written; undo refused: .*created again/);
});

test.each([
  ["discovered", false],
  ["announced", true],
])("an object that a %s release lacks is shown until it is back, and nothing is written", async (_how, isAnnounced) => {
  await fleet.setPolicy(DISCOVERING);
  const { cluster, deployer } = await helmCluster("eu-1", { isAffected: false });
  if (isAnnounced) {
    await fleet.publish("shop", CHART, { applier: "helm" });
    await fleet.notify("shop", "2", "applied", ["eu-1"]);
  }
  const [settings] = CHART[2];
  deployer.apply(settings, { manager: "somebody" });
  deployer.delete(settings);
  await fleet.run("check", "eu-1");
  await fleet.forwardAudit("eu-1");
  const { causes } = await fleet.json("findings");
  expect(causes).toMatchObject([{ rule: "missing-object", name: "settings", outcomes: { reported: 1 } }]);
  await expect(fleet.run("approve", causes[0].id)).rejects.toThrow("has no repair");

  deployer.helm("2", CHART[2]);
  await fleet.run("check", "eu-1");
  expect([await fleet.openFindings("eu-1"), cluster.writes]).toEqual([[], []]);
});
