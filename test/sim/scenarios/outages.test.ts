import { describe, expect, test } from "vitest";
import { fleet, named, useSimulation } from "./scene.ts";
import { startTrial } from "./trial.ts";

useSimulation();

/** Returns the end of the outage, which checks that some call met it. */
function outage(isAffected) {
  let met = 0;
  const remove = fleet.onCall((call) => (isAffected(call) && ++met ? "fail" : undefined));
  return () => {
    remove();
    expect(met).toBeGreaterThan(0);
  };
}

describe("an outage that outlasts every delivery of the work", () => {
  test.each([
    ["the kubeconfigs", "remediate secrets"],
    ["the bucket's manifests", "remediate bucket get"],
    ["the bucket's journal", "remediate bucket put"],
    ["the table", "remediate table"],
    ["the table's journal", "remediate table put state#eu-1 journal#"],
    ["the table's settings", "remediate table get settings#"],
    ["the table's budgets", "remediate table increment"],
    ["the work queue", "notify queue send"],
  ])("of %s writes nothing, and the repair follows it", async (_what, affected) => {
    const trial = await startTrial();
    await trial.leaveOrphans();
    const end = outage(named(affected));
    await trial.notify();
    end();
    expect(trial.cluster.writes).toEqual([]);
    await trial.expectOneRepair();
  });

  test("of the table, from the moment of the write, leaves an entry that is settled later", async () => {
    const trial = await startTrial();
    const events = await trial.breakUnnoticed();
    const end = outage(({ service }) => service === "table" && trial.cluster.writes.length > 0);
    await fleet.forwardAudit("eu-1", events);
    end();
    expect(trial.journalStates()).toEqual(["pending"]);
    expect(fleet.aws.work.deadLetters).toMatchObject([{ body: expect.stringContaining('"eu-1"') }]);
    await trial.expectOneRepair();
  });
});

test("a check that the scheduler could not queue stays due", async () => {
  const trial = await startTrial();
  await trial.breakUnnoticed();
  await fleet.ports.store.checks.update({ cluster: "eu-1", module: "shop" }, (check) => ({
    ...check,
    dueAt: fleet.time(),
    restsUntil: undefined,
  }));
  const end = outage(named("schedule queue"));
  await expect(fleet.tick(1)).rejects.toThrow();
  end();
  await fleet.tick();
  await trial.expectOneRepair();
});
