import { expect, test } from "vitest";
import { Deployer } from "../world/deployer.ts";
import { fleet, keyDropped, MINUTE, orphansIn, recordCalls, useSimulation } from "./scene.ts";
import { SWEEP, startTrial } from "./trial.ts";

useSimulation();

test("events that come several times, at once and again later", async () => {
  const trial = await startTrial();
  const events = await trial.breakUnnoticed();
  const posts = [events, events, [...events, ...events]].map((batch) => fleet.startPost("eu-1", batch));
  await fleet.idle();
  expect(posts.map(({ ending }) => ending.result.malformed)).toEqual([0, 0, 0]);
  expect(trial.isBroken()).toBe(false);
  await fleet.forwardAudit("eu-1", events);
  await trial.expectOneRepair();
});

test("events that come newest first", async () => {
  const trial = await startTrial();
  const events = await trial.breakUnnoticed();
  expect(events).toHaveLength(3);
  for (const event of events.toReversed()) {
    await fleet.forwardAudit("eu-1", [event]);
    expect(trial.isBroken()).toBe(false);
  }
  await trial.expectOneRepair();
});

test("no event at all", async () => {
  const trial = await startTrial();
  await trial.breakUnnoticed();
  await fleet.tick();
  expect(trial.isBroken()).toBe(true);
  await fleet.tick(SWEEP);
  await trial.expectOneRepair();
});

test("a notification that comes twice, and then an older one", async () => {
  const trial = await startTrial();
  const earlier = fleet.time(-MINUTE);
  await trial.leaveOrphans();
  fleet.aws.notifications.faults.push("double");
  await trial.notify();
  await trial.notify("1", "applied", { at: earlier });
  await trial.expectOneRepair();
});

test("the events of a repair cause no further work", async () => {
  const trial = await startTrial();
  await fleet.forwardAudit("eu-1", await trial.breakUnnoticed());
  await trial.expectOneRepair();
  expect(trial.cluster.auditLog).toMatchObject([{ user: { username: "fieldwarden" } }]);
  const calls = recordCalls();
  await fleet.forwardAudit("eu-1");
  expect(new Set(calls.map(({ caller, operation }) => `${caller} ${operation}`))).toEqual(
    new Set(["audit-webhook get"]),
  );
});

test("1,000 events about one object make one work item", async () => {
  const trial = await startTrial();
  const upgrade = (await trial.breakUnnoticed()).at(-1);
  await fleet.forwardAudit("eu-1", Array(1000).fill(upgrade));
  expect(fleet.logged("hints received")).toMatchObject([{ objects: ["apps/deployments/shop/web"] }]);
  expect(trial.isBroken()).toBe(false);
});

test("an object outside modules is repaired only if the policy accepts ownership as evidence", async () => {
  const versions = keyDropped("loose");
  // The key that both managers hold is what shows that the applier declares the whole object.
  await fleet.setPolicy({ outsideModules: true, discovered: "enforce", rules: { "stale-owner": "observe" } });
  const deployer = new Deployer(await fleet.register("eu-1"), "loose");
  deployer.upgradeOverStaleOwner(versions[1][0], versions[2][0]);
  await fleet.forwardAudit("eu-1");
  expect(await orphansIn(deployer, versions)).toEqual(["loose"]);
  expect(await fleet.openFindings("eu-1")).toContainEqual(expect.objectContaining({ rule: "orphaned-field" }));

  await fleet.setPolicy({ outsideModules: true, discovered: "enforce", evidence: ["ownership"] });
  await fleet.tick();
  expect(await orphansIn(deployer, versions)).toEqual([]);
  expect(await fleet.openFindings("eu-1")).toEqual([]);
});
