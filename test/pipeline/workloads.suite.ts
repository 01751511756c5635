// Soaks and restarts, on a cluster whose statuses the real controller manager writes.
import { expect, test } from "vitest";
import { Actors } from "../../dev/actors.ts";
import { HOUR, MINUTE } from "../../shared/fleet/model/time.ts";
import { leaveOrphans, orphansIn, volumeDropped } from "./support/objects.ts";
import { fleet, secondServer } from "./support/shared.ts";

const versions = volumeDropped("a", "b");
const soon = (read) => expect.poll(read, { timeout: 60_000 });

test("a repair whose pods crash holds up the next restart, halts on the canary, and is undone during a pause", async () => {
  const { plane, kubelet } = await secondServer();
  await kubelet.crashWhen((pod) => !pod.spec.volumes);

  await fleet.setPolicy();
  await fleet.register("canary", { server: plane, labels: { canary: "true" } });
  await fleet.register("prod");
  const [[prod], canary] = await Promise.all([fleet.module("pods", versions), Actors.inNewNamespace(plane, "pods")]);
  await canary.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "cert" } }, "setup");
  for (const actors of [canary, prod]) await leaveOrphans(actors, versions);
  /** How many of the canary's Deployments have a pod that is not available, once the controller has seen them all. */
  const ailing = async () => {
    const live = await Promise.all(versions[2].map((each) => canary.get(each)));
    const isSeen = ({ metadata, status }) =>
      status.observedGeneration === metadata.generation && status.availableReplicas;
    return live.every(isSeen) && live.filter(({ status }) => status.unavailableReplicas).length;
  };
  await soon(ailing).toBe(0);

  await fleet.notify("pods", "2", "applied", ["canary", "prod"]);
  await soon(ailing).toBe(1);
  await fleet.tick(3 * MINUTE);
  expect(await orphansIn(canary, versions)).toHaveLength(1);
  expect(await fleet.obstacles("canary", "pods")).toEqual(["restart"]);

  for (const minutes of [3, 6]) await fleet.tick(minutes * MINUTE);
  await fleet.tick(HOUR);
  expect((await fleet.json("rollout", "show", "pods@2")).rollout.state).toBe("halted");
  expect(await orphansIn(prod, versions)).toEqual(["a", "b"]);
  expect(fleet.stack.metrics.findLast(({ name }) => name === "HaltedRollouts").value).toBe(1);
  expect(await fleet.run("report", "--file", "-")).toMatch(/Deployment pods\/[ab] lost health/);

  await fleet.run("pause");
  await fleet.run("rollout", "undo", "pods@2", "--yes");
  await fleet.tick();
  expect(await orphansIn(canary, versions)).toEqual(["a", "b"]);
  await soon(ailing).toBe(0);
  expect(await fleet.operator.store.journalOf("canary")).toMatchObject([{ state: "undone", rollouts: ["pods@2"] }]);
});
