import { describe, expect, test } from "vitest";
import { eventually } from "../../../dev/processes.ts";
import { fleet } from "../support/shared.ts";
import { missedChange, orphanedVolume } from "./modules.ts";
import { POLICY, Trial } from "./trial.ts";

const unreachable = async ({ name }) => (await fleet.operator.store.clusters.get({ name })).unreachable;

async function brokenTrial(fault = orphanedVolume, policy = {}) {
  const trial = await Trial.start(fault, policy);
  await trial.breakObject();
  return trial;
}

/** Has `act` decide the fate of the write with this number, counted from 1. */
function atWrite(trial, number, act) {
  let writes = 0;
  trial.proxy.onRequest = ({ isWrite }) => (isWrite && ++writes === number ? act() : undefined);
}

describe("a cluster that does not answer", () => {
  test.each([
    ["down", /cannot reach/, 15],
    ["hang", /did not answer/, 0.5],
  ])(
    "(%s) gets a backoff, makes no dead letter, and is repaired when it is back",
    async (fault, reason, timeoutSeconds) => {
      const trial = await brokenTrial(orphanedVolume, { load: { timeoutSeconds } });
      trial.proxy.onRequest = () => fault;
      await trial.notify();
      await fleet.stack.idle();
      expect(await unreachable(trial)).toMatchObject({ failures: 1, reason: expect.stringMatching(reason) });
      expect(await trial.deadLetters()).toEqual([]);

      const asked = trial.proxy.requests.length;
      await trial.post(await trial.events());
      await fleet.stack.idle();
      expect(trial.proxy.requests).toHaveLength(asked);

      await fleet.setPolicy(POLICY);
      trial.proxy.onRequest = undefined;
      await trial.expectOneRepair();
      expect(await unreachable(trial)).toBeUndefined();
    },
  );

  test("because it throttles is not called unreachable, and is asked again when it says", async () => {
    const trial = await brokenTrial();
    trial.proxy.onRequest = () => "overloaded";
    await trial.notify();
    await fleet.stack.idle();
    const { setback } = (await fleet.operator.store.checksOf(trial.name)).find((check) => check.setback);
    expect([await unreachable(trial), setback.kind]).toEqual([undefined, "throttled"]);
    expect(Date.parse(setback.retryAt) - fleet.stack.now()).toBeGreaterThan(200_000);

    trial.proxy.onRequest = undefined;
    await trial.expectOneRepair();
  });

  test("holds up no other", async () => {
    const [slow, other] = [await brokenTrial(), await brokenTrial(orphanedVolume, { load: { timeoutSeconds: 60 } })];
    // No pod runs here, so any other cluster would wait for the scheduler to look for a better first one.
    await fleet.run("label", other.name, "canary=true");
    await fleet.stack.idle();
    const stall = Promise.withResolvers();
    slow.proxy.onRequest = () => stall.promise;
    await slow.notify();
    await eventually(() => expect(slow.proxy.requests).not.toEqual([]));
    await other.notify();
    await eventually(async () => expect(await other.isBroken()).toBe(false), 50);
    expect(await unreachable(slow)).toBeUndefined();
    stall.resolve();
    await slow.expectOneRepair();
    await other.expectOneRepair();
  });
});

describe("a write", () => {
  test.each([
    ["is throttled", "throttle"],
    ["never arrives", "down"],
    ["gets a 500", "fail"],
    ["is made, but its answer is lost", "lose-answer"],
  ])("that %s", async (_what, fault) => {
    const trial = await brokenTrial();
    atWrite(trial, 1, () => fault);
    await trial.notify();
    await trial.expectOneRepair();
  });

  test.each(["down", "fail"])("that sets a value, after which the hand-over meets a fault (%s)", async (fault) => {
    const trial = await brokenTrial(missedChange);
    atWrite(trial, 2, () => fault);
    await trial.notify();
    await trial.expectOneRepair();
  });

  test("of an undo that gets a 500", async () => {
    const trial = await brokenTrial();
    const before = await trial.live();
    await trial.notify();
    await fleet.stack.idle();
    atWrite(trial, 2, () => "fail");
    await fleet.run("undo", trial.name, "--yes");
    await trial.expectUndone(before);
  });
});

describe("a person who acts between the dry run and the write", () => {
  const patch = ({ actors, fault }, body, manager) => actors.patch(fault.versions[2], body, manager).then(() => {});

  test("keeps their edit, and the repair is planned afresh", async () => {
    const trial = await brokenTrial();
    atWrite(trial, 1, () => patch(trial, { spec: { replicas: 7 } }, "kubectl-scale"));
    await trial.notify();
    await trial.expectOneRepair();
    expect((await trial.live()).spec.replicas).toBe(7);
    expect(await trial.journalStates()).toEqual(["abandoned", "written"]);
  });

  test("can still have the object left alone", async () => {
    const trial = await brokenTrial();
    atWrite(trial, 1, () =>
      patch(trial, { metadata: { annotations: { "fieldwarden/ignore": "true" } } }, "kubectl-annotate"),
    );
    await trial.notify();
    await trial.settle();
    expect(await trial.writes()).toEqual([]);
    expect(await trial.journalStates()).toEqual(["abandoned"]);
  });

  test("and deletes the object does not get it back", async () => {
    const trial = await brokenTrial();
    atWrite(trial, 1, () => trial.actors.delete(trial.fault.versions[2]).then(() => {}));
    await trial.notify();
    await trial.settle();
    await expect(trial.live()).rejects.toThrow("404");
    expect(await trial.journalStates()).toEqual(["abandoned"]);
  });
});

describe("a credential that is rotated", () => {
  test("in the middle of a repair is read again on the 401", async () => {
    const trial = await brokenTrial();
    atWrite(trial, 1, () => {
      trial.proxy.rotateToken();
      return fleet.operator.kubeconfigs.put(trial.name, trial.proxy.kubeconfig());
    });
    await trial.notify();
    await fleet.stack.idle();
    const statuses = trial.proxy.requests.filter(({ isWrite }) => isWrite).map(({ status }) => status);
    expect(statuses).toEqual([401, 200]);
    await trial.expectOneRepair();
  });

  test("before the new one is stored makes the cluster unreachable until then", async () => {
    const trial = await Trial.start(orphanedVolume);
    const events = await trial.breakUnnoticed();
    trial.proxy.rotateToken();
    await trial.post(events);
    await fleet.stack.idle();
    expect((await unreachable(trial)).reason).toContain("401");
    await trial.register();
    await fleet.stack.tick();
    await trial.expectOneRepair();
  });
});
