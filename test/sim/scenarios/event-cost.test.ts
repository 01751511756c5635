// An event reads what it names, however large the cluster or the module is.
import { describe, expect, test } from "vitest";
import { Deployer } from "../world/deployer.ts";
import { DISCOVERING } from "./releases.ts";
import { config, fleet, HOUR, keyDropped, MINUTE, recordCalls, running, useSimulation } from "./scene.ts";

useSimulation();

/** The calls that the cluster's new events cause. */
async function callsOfEvents(cluster, act) {
  cluster.auditLog.length = 0;
  act();
  const calls = recordCalls();
  await fleet.forwardAudit(cluster.name);
  return calls.map(({ service, operation, target }) => `${service} ${operation} ${target}`).join("\n");
}

test("a Helm upgrade updates the inventory, and reads no other release", async () => {
  await fleet.setPolicy(DISCOVERING);
  const cluster = await fleet.register("eu-1");
  const [shop, other] = ["shop", "other"].map((name) => new Deployer(cluster, name));
  for (const each of [shop, other]) each.helm("1", [config("settings", { version: "1" })]);
  await fleet.pass(HOUR, 30 * MINUTE);

  const calls = await callsOfEvents(cluster, () => shop.helm("2", [config("settings", { version: "2" })]));

  expect(calls).toContain("get eu-1 Secret shop/sh.helm.release.v1.shop.v2");
  expect(calls).not.toContain("other");
  expect((await fleet.json("versions")).modules).toMatchObject([
    { name: "other", versions: [{ version: "1" }] },
    { name: "shop", versions: [{ version: "2" }] },
  ]);
});

describe("in a published module", () => {
  const versions = keyDropped("named", "other");
  async function checked(policy = {}) {
    const scene = await running(versions, policy);
    for (const object of versions[2]) scene.deployer.apply(object);
    return scene;
  }
  const orphanIn = (deployer) => () => deployer.upgradeOverStaleOwner(versions[1][0], versions[2][0]);

  test("an object that shows its own version is repaired without a look at the others", async () => {
    const { cluster, deployer } = await checked();
    const calls = await callsOfEvents(cluster, orphanIn(deployer));
    expect(deployer.get(versions[2][0]).data).toEqual({ kept: "yes" });
    expect(calls).not.toContain("ConfigMap shop/other");
  });

  test("edits are reverted only on the word of the whole module", async () => {
    const { cluster, deployer } = await checked({ revertEdits: true });
    expect(await callsOfEvents(cluster, orphanIn(deployer))).toContain("ConfigMap shop/other");
  });

  test("nothing is written while another object is known to fit no version", async () => {
    const { cluster, deployer, notify } = await checked();
    deployer.apply(config("other", { kept: "of an unknown version" }));
    await notify();
    await fleet.pass(10 * MINUTE);
    await callsOfEvents(cluster, orphanIn(deployer));
    expect(cluster.writes).toEqual([]);
  });
});
