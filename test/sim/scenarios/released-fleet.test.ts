// Fleets that earlier releases stored in mid-rollout, as test/frozen has them. In both, shop@2 soaks on the canary and
// cart@2 is halted. In `fleet`, mail@2 is complete and search only observes. In `causes`, mail's repair is denied, and
// search's is approved and on hold.
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { fleetCommands } from "../../frozen/fleet-commands.ts";
import { sample as frozenSample, lostKeys } from "../../frozen/samples.ts";
import { needsRealServices } from "../../pipeline/support/frozen-commands.ts";
import { keyOf } from "../world/api-server.ts";
import { Deployer } from "../world/deployer.ts";
import { CHART } from "./releases.ts";
import { DAY, file, fleet, HOUR, invariants, MINUTE, startAfresh, useSimulation } from "./scene.ts";

useSimulation();

async function loadReleasedFleet({ folder = "fleet", isDelivering = true, edit = (text) => text } = {}): Promise<void> {
  const sample = (name) => JSON.parse(edit(JSON.stringify(frozenSample(name))));
  startAfresh({ start: sample(`${folder}/clock.json`).now });
  const { table, bucket, work, kubeconfigs, notifications } = fleet.aws;
  for (const queue of isDelivering ? [] : [work, notifications]) queue.onVisible = () => {};
  for (const { pk, sk, revision, body, spent, listKey, listSort, dueShard, dueAt } of sample(`${folder}/table.json`)) {
    const list = listKey && { key: listKey.S, sort: listSort.S };
    const due = dueShard && { shard: dueShard.S, at: new Date(Number(dueAt.N)).toISOString() };
    await table.put({ partition: pk.S, sort: sk.S }, { revision: revision?.S, body: body?.S ?? spent.N, list, due });
  }
  for (const [key, value] of Object.entries(sample(`${folder}/bucket.json`)))
    await bucket.put(key, gzipSync(JSON.stringify(value)));
  for (const [name, objects] of Object.entries({ ...sample(`${folder}/clusters.json`), "lost-1": [] })) {
    const cluster = fleet.addCluster(name);
    for (const object of objects) cluster.server.load(object);
    cluster.isDown = objects.length === 0;
    cluster.podsRun = ({ metadata, spec }) =>
      metadata.namespace !== "cart" || /"volumes"|LEDGER/.test(JSON.stringify(spec));
    cluster.reconcile();
    kubeconfigs.set(name, name);
  }
  for (const { at, proposal, images } of Object.values(sample(`${folder}/bucket.json`)).filter(({ images }) => images))
    invariants.noteEarlier({ cluster: fleet.clusters.get(proposal.cluster), at: new Date(at).getTime(), ...images });
  const queued = folder === "fleet" ? sample("fleet/queues.json")["Fieldwarden-work.fifo"] : [];
  for (const body of queued) work.send(body, JSON.parse(body).cluster);
}

const written = () =>
  [...fleet.clusters.values()].flatMap(({ name, writes }) => writes.map(({ after }) => `${name} ${keyOf(after)}`));

test("it finishes its rollout, and writes to nothing new until its policy says so", async () => {
  await loadReleasedFleet();
  const deployer = new Deployer(fleet.clusters.get("canary-1"), "blog");
  deployer.create(CHART[1][0]);
  for (const version of ["1", "2"]) deployer.helm(version, CHART[version]);

  await fleet.pass(5 * MINUTE, MINUTE);
  expect(written()).toEqual([]);
  await fleet.pass(2 * HOUR);
  await fleet.pass(DAY, 3 * HOUR);
  expect(written()).toEqual(["eu-1 Deployment shop/web", "us-1 Deployment shop/web"]);
  expect([(await fleet.rollout("shop@2")).state, (await fleet.rollout("cart@2")).state]).toEqual([
    "complete",
    "halted",
  ]);
  expect([fleet.functions.errors, fleet.aws.work.deadLetters]).toEqual([[], []]);

  // Its policy names one applier. With Helm named too, the release is seen, and its orphan still stays.
  const { policy } = await fleet.json("policy", "show");
  const withHelm = { ...policy, appliers: [...policy.appliers, "helm"] };
  await fleet.run("policy", "set", file(withHelm), "--at-once");
  await fleet.pass(HOUR, 10 * MINUTE);
  const orphan = { module: "blog", rule: "orphaned-field", outcome: "planned" };
  expect(await fleet.openFindings("canary-1")).toContainEqual(expect.objectContaining(orphan));

  await fleet.run("policy", "set", file({ ...withHelm, discovered: "enforce" }));
  await fleet.pass(HOUR, 10 * MINUTE);
  expect(deployer.get(CHART[2][0]).data).toEqual(CHART[2][0].data);
});

describe("with causes", () => {
  const [DENIED, HALTED] = ["a9026a220dfe", "fadd5ddbf7fd"];
  const writtenTo = (namespace) =>
    written()
      .filter((write) => write.includes(` ${namespace}/`))
      .map((write) => write.split(" ")[0]);
  const upgrade = async () => {
    await loadReleasedFleet({ folder: "causes" });
    await fleet.pass(5 * MINUTE, MINUTE);
  };

  test("its denial and its halt hold, also under the next version, and its soak and its approval go on", async () => {
    await upgrade();
    expect(written()).toEqual([]);
    await fleet.pass(HOUR);
    expect(written()).toEqual(["eu-1 Deployment shop/web", "us-1 Deployment shop/web"]);

    // A version has the same objects under another number.
    const [release] = await fleet.ports.store
      .releasesOf("cart")
      .then((all) => all.filter(({ version }) => version === "2"));
    await fleet.ports.store.releases.put({ ...release, version: "3" });
    await fleet.notify("cart", "3", "applied", ["canary", "eu-1", "us-1"]);
    await fleet.pass(4 * HOUR, 10 * MINUTE);
    await fleet.pass(DAY, 3 * HOUR);
    expect(["mail", "cart", "search"].map(writtenTo)).toEqual([[], [], ["canary", "eu-1", "us-1"]]);
    expect([(await fleet.cause("relay")).state, (await fleet.cause("LEDGER")).state]).toEqual(["denied", "halted"]);
    expect([await fleet.needsPerson(), fleet.functions.errors]).toEqual([true, []]);
  });

  test("its halt holds for a published module whose name ends in a number", async () => {
    await loadReleasedFleet({ folder: "causes", edit: (text) => text.replaceAll(/\bcart\b/g, "cart-1") });
    const idOfCause = async () => (await fleet.cause("LEDGER")).id;
    const before = await idOfCause();
    await fleet.pass(5 * MINUTE, MINUTE);
    await fleet.run("check", "eu-1");
    await fleet.pass(HOUR);
    expect([await idOfCause(), (await fleet.cause("LEDGER")).state]).toEqual([before, "halted"]);
  });

  test("harm in the soak that it left halts that repair", async () => {
    await upgrade();
    const canary = fleet.clusters.get("canary");
    canary.podsRun = () => false;
    canary.reconcile();
    await fleet.pass(HOUR);
    expect([writtenTo("shop"), (await fleet.cause("TRACE")).state]).toEqual([[], "halted"]);
  });

  test("the ids that it printed still name their repairs", async () => {
    await upgrade();
    expect(await fleet.run("findings", "--cause", DENIED)).toContain("relay");
    expect((await fleet.json("journal", "--cause", HALTED)).entries).toMatchObject([{ cluster: "canary" }]);

    await fleet.run("deny", HALTED, "--undo", "--yes");
    await fleet.run("approve", DENIED);
    await fleet.pass(HOUR);
    expect(JSON.stringify(fleet.clusters.get("canary").server.get("Deployment cart/web").spec)).toContain("LEDGER");
    expect(writtenTo("mail")).toEqual(["canary", "eu-1", "us-1"]);
  });
});

test("a repair that it made can be undone", async () => {
  await loadReleasedFleet();
  await fleet.run("rollout", "undo", "cart@2", "--yes");
  await fleet.pass(20 * MINUTE);
  expect(fleet.clusters.get("canary-1").server.get("Deployment cart/cart").spec.template.spec.volumes).toHaveLength(1);
});

test("the commands print every JSON key that the release printed", async () => {
  await loadReleasedFleet({ isDelivering: false });
  const frozen = frozenSample("printed/fleet.json");
  const commands = fleetCommands({
    kubeconfig: "unused",
    manifest: file({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "shop" } }),
    policy: file(frozen["policy show"].policy),
    report: file(""),
  });

  for (const [title, args] of Object.entries(commands)) {
    if (args[0] === "register")
      await fleet.register(args[1], { labels: { region: "us" }, identity: { uid: "new", ownUser: "fieldwarden" } });
    if (needsRealServices(args)) continue;
    const command = fleet.startCommand(...args, "--output=json");
    await fleet.finish(command);
    expect.soft(lostKeys(frozen[title], JSON.parse(command.output.stdout)), title).toEqual([]);
  }
});
