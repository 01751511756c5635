// What people are told, and what becomes of an undo.
import { describe, expect, test } from "vitest";
import { reportInput } from "../../../cli/fleet/render/report.ts";
import { DISCOVERING, helmClusters, untilFirstRepair } from "./releases.ts";
import {
  broken,
  cluster,
  DAY,
  fleet,
  HOUR,
  invariants,
  keyDropped,
  MINUTE,
  startAfresh,
  useSimulation,
  volumeDropped,
} from "./scene.ts";

useSimulation();

describe("events", () => {
  test.each(["remediate", "schedule"])("none is lost, after whichever write %s dies", async (victim) => {
    let kills = 0;
    for (let fatal = 1; kills === fatal - 1; fatal++) {
      startAfresh();
      await fleet.setPolicy(DISCOVERING);
      await helmClusters("prod", 2, { needsIt: true });
      const cluster = await untilFirstRepair();
      await fleet.pass(6 * MINUTE);
      let writes = 0;
      fleet.onCall(({ caller, isWrite }) =>
        caller === victim && isWrite && ++writes === fatal && ++kills ? "kill-after" : undefined,
      );
      for (const minutes of [6, 1, 1, 30, 30, 1]) {
        await fleet.wait(minutes * MINUTE);
        fleet.functions.schedule();
        await fleet.idle();
      }
      const told = ["halted", "regressed"].map((type) => fleet.events(type).some((event) => event.cluster === cluster));
      expect([told, invariants.debts()], `killed after write ${fatal}`).toEqual([[true, true], []]);
    }
    expect(kills).toBeGreaterThan(2);
  });

  test("they wait out an outage of the topic, and are then sent once", async () => {
    await fleet.setPolicy(DISCOVERING);
    await helmClusters("prod", 2, { needsIt: true });
    const mend = fleet.onCall(({ service }) => (service === "topic" ? "fail" : undefined));
    for (let run = 0; run < 20; run++) await fleet.tick(5 * MINUTE).catch(() => fleet.idle());
    mend();
    await fleet.pass(HOUR, 10 * MINUTE);
    expect(fleet.aws.events.map(({ type }) => type).sort()).toEqual(["halted", "regressed"]);
  });

  test("a rollout that waits for a canary is called stalled within hours, and only once", async () => {
    await fleet.setPolicy();
    const versions = keyDropped("a");
    (await cluster("canary", versions, { labels: { canary: "true" } })).cluster.isDown = true;
    await (await cluster("prod", versions)).leaveOrphans();
    await fleet.notify("shop", "2", "applied", ["canary", "prod"]);
    await fleet.pass(10 * MINUTE);
    expect(fleet.events("stalled")).toEqual([]);
    await fleet.pass(12 * HOUR, HOUR);
    const stalled = { rollout: "shop@2", message: expect.stringContaining("canary"), command: expect.any(String) };
    expect([fleet.events("stalled"), await fleet.needsPerson()]).toMatchObject([[stalled], true]);
  });
});

describe("the undo of a rollout", () => {
  async function repairedEverywhere() {
    await fleet.setPolicy();
    const scenes = [];
    for (const name of ["a", "b", "c"]) {
      scenes.push(await cluster(name, keyDropped("settings")));
      await scenes.at(-1).leaveOrphans();
    }
    await fleet.notify("shop", "2", "applied", ["a", "b", "c"]);
    await fleet.pass(HOUR);
    expect(scenes.map(({ journalStates }) => journalStates())).toEqual([["written"], ["written"], ["written"]]);
    return scenes;
  }
  const counts = async () => (await fleet.json("rollout", "show", "shop@2")).rollout.undo;

  test("is a job with counts, which the status shows until every cluster has answered", async () => {
    const [, { cluster: dark }, { deployer }] = await repairedEverywhere();
    dark.isDown = true;
    const [manifest] = keyDropped("settings")[2];
    deployer.delete(manifest);
    deployer.apply(manifest);
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    expect(await counts()).toEqual({ done: 1, pending: 1, refused: 1 });
    await fleet.pass(10 * MINUTE);
    expect(await fleet.run("status")).toContain("shop@2");
    expect(fleet.events("undo-refused")).toMatchObject([{ cluster: "c" }]);

    await fleet.pass(DAY, 3 * HOUR);
    expect(fleet.events("stalled")).not.toEqual([]);
    dark.isDown = false;
    await fleet.pass(2 * HOUR, 30 * MINUTE);
    expect([await counts(), invariants.debts()]).toEqual([{ done: 2, pending: 0, refused: 1 }, []]);
  });

  test("refuses a repair whose before-image is gone, and the check goes on", async () => {
    const [{ status }] = await repairedEverywhere();
    fleet.aws.bucket.objects.delete(`journal/a/${fleet.journal("a")[0].id}.json.gz`);
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    await fleet.pass(10 * MINUTE);
    expect(await counts()).toEqual({ done: 2, pending: 0, refused: 1 });
    expect([(await status()).undoRequested, fleet.functions.errors]).toEqual([false, []]);
    expect((await fleet.json("status", "a")).needs).toMatchObject([{ type: "undo-refused" }]);
    const { clusters } = await reportInput({ ...fleet.ports, stack: "Simulated" });
    expect(clusters.map(({ trouble }) => trouble)).toEqual([
      expect.stringContaining("not be undone"),
      undefined,
      undefined,
    ]);
  });

  test("is shown by the journal, which has each entry's diff and trigger across the fleet", async () => {
    await repairedEverywhere();
    await fleet.run("undo", "b", "--yes");

    const entries = (await fleet.run("journal", "--diff")).split("\n\n");

    expect(entries).toHaveLength(3);
    for (const entry of entries)
      expect(entry).toMatch(/Started by (a notification|the schedule).*- \.data\.dropped: "yes"/s);
    expect(entries.filter((entry) => entry.includes(": undone"))).toEqual([expect.stringContaining("(b, shop)")]);
  });

  test("leaves nothing listed as repaired, and lists the objects that are now ignored", async () => {
    await repairedEverywhere();
    await fleet.run("rollout", "undo", "shop@2", "--yes");
    await fleet.pass(10 * MINUTE);
    const { findings } = await fleet.json("findings", "--closed");
    expect(findings.filter(({ outcome }) => outcome === "repaired")).toEqual([]);
    expect(await fleet.run("status", "a")).toMatch(
      /ignore.*ConfigMap shop\/settings|ConfigMap shop\/settings.*ignore/is,
    );
  });
});

test("an undo that would mount a Secret which has gone is held, until the command that it prints is run", async () => {
  const { deployer, notify, orphans } = await broken(volumeDropped("web"));
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "cert" } };
  deployer.create(secret, "somebody");
  await notify();
  deployer.delete(secret);

  await fleet.run("undo", "eu-1", "--yes");
  const [{ message }] = (await fleet.json("status")).needs;
  expect([await orphans(), message]).toEqual([[], expect.stringContaining("--accept")]);

  await fleet.run(...message.split("fieldwarden fleet ")[1].split(" "), "--yes");
  await fleet.pass(HOUR, 10 * MINUTE);
  const { needs } = await fleet.json("status");
  expect([await orphans(), needs.filter(({ type }) => type === "undo-refused")]).toEqual([["web"], []]);
});

test.each([["clusters"], ["notify", "shop", "2", "--phase", "applied"]])(
  "a selector that matches nothing is an error for %s",
  async (...args) => {
    await cluster("eu-1", keyDropped("a"), { labels: { region: "eu" } });

    await expect(fleet.run(...args, "-l", "regoin=eu")).rejects.toThrow("no cluster has the labels regoin=eu");
  },
);
