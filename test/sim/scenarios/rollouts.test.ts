import { describe, expect, test } from "vitest";
import { atCall, cluster, file, fleet, HOUR, MINUTE, named, POLICY, useSimulation, volumeDropped } from "./scene.ts";

useSimulation();
const versions = volumeDropped("web");
const [deployment] = versions[2];
const SOAK = 12 * MINUTE;
const CANARY = { canary: "true" };

/** Two clusters with the same fault. */
async function faultyFleet({ policy = {}, canaryLabels = CANARY } = {}) {
  await fleet.setPolicy(policy);
  const canary = await cluster("canary", versions, { labels: canaryLabels });
  const prod = await cluster("prod", versions);
  for (const each of [canary, prod]) await each.leaveOrphans();
  return { canary, prod };
}

const notify = (clusters = ["canary", "prod"], version = "2", phase = "applied") =>
  fleet.notify("shop", version, phase, clusters);
const publishSameAsThree = () => fleet.publish("shop", { 3: versions[2] });

function repaired(): string[] {
  const isRepaired = ({ server }) => server.all("Deployment").some(({ spec }) => !spec.template.spec.volumes);
  return [...fleet.clusters.values()].filter(isRepaired).map(({ name }) => name);
}

function crash({ cluster }): void {
  cluster.podsRun = () => false;
  cluster.reconcile();
}

async function registerUnreachable(name, labels = {}): Promise<void> {
  (await fleet.register(name, { labels })).isDown = true;
}

/** Long enough for a soak to end, and for the next step to open. */
const endSoak = () => fleet.pass(SOAK + 3 * MINUTE, MINUTE);

test("canaries go first, the rest follow after the soak, and an unreachable cluster is accounted for", async () => {
  const { prod } = await faultyFleet();
  await registerUnreachable("dark");
  await notify(["prod", "dark", "canary"]);
  await fleet.tick(5 * MINUTE);
  expect(repaired()).toEqual(["canary"]);
  expect(await fleet.run("status")).toContain("waiting for wave canary, where canary is soaking");
  expect(await prod.obstacles()).toEqual(["turn"]);

  await endSoak();
  expect(repaired()).toEqual(["canary", "prod"]);
  await endSoak();
  const { rollout } = await fleet.json("rollout", "show", "shop@2");
  expect(rollout).toMatchObject({ state: "complete", waves: [{ passed: 1 }, { passed: 1, unreachable: 1 }] });
});

describe("a repair that harms the canary", () => {
  async function halted() {
    const scene = await faultyFleet();
    await notify();
    crash(scene.canary);
    await endSoak();
    expect(await fleet.rollout("shop@2")).toMatchObject({
      state: "halted",
      note: expect.stringContaining("on canary"),
    });
    return scene;
  }

  test("never reaches the second wave, raises the alarm, and can be undone while the fleet is paused", async () => {
    const { canary, prod } = await halted();
    await fleet.forwardAudit("prod");
    await fleet.tick(7 * HOUR);
    expect([repaired(), await prod.obstacles()]).toEqual([["canary"], ["harmful"]]);
    expect(fleet.counted("HaltedRollouts").at(-1)).toBe(1);

    await fleet.run("pause");
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    await fleet.tick();
    expect(repaired()).toEqual([]);
    const managers = canary.deployer.get(deployment).metadata.managedFields.map(({ manager }) => manager);
    expect(managers).toContain("kubectl-client-side-apply");
    expect(fleet.journal("canary")).toMatchObject([{ state: "undone", rollouts: ["shop@2"] }]);
    expect(fleet.counted("HaltedRollouts").at(-1)).toBe(0);
  });

  test("stays out when the next version is planned, which the canary passes with nothing left to repair", async () => {
    const { prod } = await halted();
    await publishSameAsThree();
    await notify(["canary", "prod"], "3", "planned");
    await fleet.tick(2 * MINUTE);
    expect([repaired(), await prod.obstacles()]).toEqual([["canary"], ["harmful"]]);
  });

  test("stays out when the next version is applied after an undo, until an operator resumes that one", async () => {
    await halted();
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    await fleet.tick();
    await publishSameAsThree();
    await notify(["canary", "prod"], "3");
    await endSoak();
    expect([(await fleet.cause("volumes")).state, repaired()]).toEqual(["stopped", []]);

    await fleet.run("rollout", "resume", "shop@3");
    await fleet.pass(5 * MINUTE, MINUTE);
    expect(repaired()).toEqual(["prod"]);
  });

  test("stays out after an abort, and goes on when an operator resumes", async () => {
    const { prod } = await halted();
    await fleet.run("rollout", "abort", "shop@2");
    await fleet.tick(2 * HOUR);
    expect([repaired(), await prod.obstacles()]).toEqual([["canary"], ["aborted"]]);

    await fleet.run("rollout", "resume", "shop@2");
    await fleet.pass(5 * MINUTE, MINUTE);
    expect(repaired()).toEqual(["canary", "prod"]);
  });
});

test("a rollback on the canary halts the change, though the next deploy comes before the next sample", async () => {
  const { canary } = await faultyFleet();
  await notify();
  for (const version of ["1", "2"]) {
    canary.deployer.apply(versions[version][0]);
    await canary.notify(version);
  }
  await endSoak();
  expect(fleet.events("halted")[0].message).toContain("taken back");
});

test("a rollout that takes over during a soak waits for it, and shares its verdict", async () => {
  const { canary } = await faultyFleet();
  await notify();
  await publishSameAsThree();
  await notify(["canary", "prod"], "3");
  await fleet.tick(2 * MINUTE);
  expect(repaired()).toEqual(["canary"]);

  crash(canary);
  await endSoak();
  expect([(await fleet.rollout("shop@3")).state, repaired()]).toEqual(["halted", ["canary"]]);
});

test("a canary opens no wave while its applier is failing, since the upgrade brings repairs of its own", async () => {
  const { canary } = await faultyFleet();
  canary.deployer.delete(deployment);
  await canary.notify("2", "failing");
  await notify(["prod"]);
  await endSoak();
  expect([repaired(), (await fleet.cause("volumes")).note]).toEqual([[], expect.stringContaining("failed upgrade")]);

  await canary.leaveOrphans();
  await canary.notify();
  expect(repaired()).toEqual(["canary"]);
});

test("a canary's check does not answer for a notification that came while it ran", async () => {
  const { canary } = await faultyFleet();
  canary.deployer.delete(deployment);
  await notify(["prod"]);
  atCall(named("remediate table put state#canary verified#shop"), () => {
    canary.deployer.upgradeOverStaleOwner(versions[1][0], deployment);
    fleet.sendNotification("shop", "2", "applied", ["canary"]);
    // Only the check's due time is left to tell of it.
    fleet.aws.work.faults.push("lose");
    return { stall: 2 };
  });
  await canary.notify("2", "failing");
  await fleet.tick(2 * MINUTE);
  expect(repaired()).toEqual(["canary"]);
});

describe("a silent canary holds the others up", () => {
  test("when its workload's status never catches up, until an operator does without proof", async () => {
    const { canary } = await faultyFleet();
    canary.cluster.podsRun = undefined;
    await notify();
    await endSoak();
    await fleet.tick(HOUR);
    const { id, note } = await fleet.cause("volumes");
    expect([repaired(), note]).toEqual([["canary"], expect.stringContaining("has not caught up")]);

    await fleet.run("approve", id);
    await fleet.pass(5 * MINUTE, MINUTE);
    expect(repaired()).toEqual(["canary", "prod"]);
  });

  test.each([
    ["it is relabelled", "label dark canary-"],
    ["an operator promotes", "rollout promote shop@2"],
  ])("when it is unreachable, until %s", async (_what, command) => {
    await faultyFleet();
    await registerUnreachable("dark", CANARY);
    await notify(["canary", "dark", "prod"]);
    await endSoak();
    await fleet.pass(HOUR, 10 * MINUTE);
    expect([repaired(), (await fleet.cause("volumes")).note]).toEqual([["canary"], expect.stringContaining("dark")]);

    await fleet.run(...command.split(" "));
    await fleet.pass(5 * MINUTE, MINUTE);
    expect(repaired()).toEqual(["canary", "prod"]);
  });
});

test("a hold on every cluster does not let the waves open behind it", async () => {
  const waves = [{ name: "early", selector: { ring: "early" } }];
  await faultyFleet({ policy: { rollout: { waves } }, canaryLabels: { ring: "early" } });
  await notify(["prod"]);
  await fleet.run("hold", "--module", "shop", "--for", "30m");
  await notify(["canary"]);
  await fleet.tick(2 * MINUTE);
  await fleet.tick(HOUR);
  expect(repaired()).toEqual(["canary"]);
});

describe("a policy that allows more", () => {
  const enforce = async () => fleet.rollout((await fleet.json("enforce")).rollout);

  /** While the rules only observe, the version's own rollout has nothing to spread. */
  async function onTrial() {
    const scene = await faultyFleet({ policy: { rules: { "orphaned-field": "observe", "stale-owner": "observe" } } });
    await notify();
    const { rollout: id } = await fleet.json("policy", "set", file(POLICY));
    await fleet.tick();
    expect(repaired()).toEqual(["canary"]);
    return { ...scene, id };
  }

  test("goes through the waves", async () => {
    const { id } = await onTrial();
    await endSoak();
    expect(repaired()).toEqual(["canary", "prod"]);
    await endSoak();
    expect((await fleet.rollout(id)).state).toBe("complete");
  });

  test("is not taken for complete after an earlier --at-once that failed", async () => {
    await faultyFleet({ policy: { mode: "observe" } });
    atCall(named("operator table query list#clusters"), () => {
      fleet.startCommand("hold", "--module", "other", "--for", "1h");
      return { stall: 1 };
    });
    await expect(fleet.run("enforce", "--at-once")).rejects.toThrow("try again");
    expect(await enforce()).toMatchObject({ state: "running" });
  });

  test("is not held up for ever by a module whose rollout was aborted", async () => {
    await faultyFleet({ policy: { mode: "observe" }, canaryLabels: {} });
    await notify();
    await fleet.run("rollout", "abort", "shop@2");
    const { id } = await enforce();
    await fleet.tick();
    await fleet.tick(2 * MINUTE);
    expect((await fleet.rollout(id)).state).toBe("complete");
  });

  test("halts on a regression, stays halted if it is set again, and its undo brings back the earlier policy", async () => {
    const { canary, id } = await onTrial();
    crash(canary);
    await endSoak();
    expect([(await fleet.rollout(id)).state, repaired()]).toEqual(["halted", ["canary"]]);

    const tighter = { ...POLICY, budgets: { restartsPerHour: 1 } };
    const { rollout: same } = await fleet.json("policy", "set", file(tighter));
    expect(await fleet.rollout(same)).toMatchObject({ id, state: "halted" });

    await fleet.run("rollout", "undo", id, "--yes");
    await fleet.tick();
    expect(repaired()).toEqual([]);
    expect((await fleet.json("policy", "show")).policy.rules["orphaned-field"]).toBe("observe");
  });
});

describe.each(["undo --yes", "abort"])("after rollout %s, a change that was spreading", (words) => {
  const [step, ...flags] = words.split(" ");
  const left = step === "abort" ? ["canary"] : [];

  test("stays out of the next version", async () => {
    await faultyFleet();
    await notify();
    await fleet.run("rollout", step, "shop@2", ...flags);
    await fleet.pass(30 * MINUTE);
    await publishSameAsThree();
    await notify(["canary", "prod"], "3");
    await fleet.pass(HOUR);
    expect([repaired(), (await fleet.cause("volumes")).state]).toEqual([left, "stopped"]);
  });

  test("stays out when the same policy is set again, until that rollout is resumed", async () => {
    await faultyFleet({ policy: { mode: "observe" } });
    await notify();
    const { rollout } = await fleet.json("enforce");
    await fleet.pass(4 * MINUTE, MINUTE);
    await fleet.run("rollout", step, rollout, ...flags);
    await fleet.pass(30 * MINUTE);
    const again = await fleet.json("enforce");
    await fleet.pass(HOUR);
    expect(repaired()).toEqual(left);

    await fleet.run("rollout", "resume", again.rollout);
    await fleet.pass(HOUR);
    expect(repaired()).toEqual([...left, "prod"]);
  });
});
