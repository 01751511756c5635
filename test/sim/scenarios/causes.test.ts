// A repair is tried on one cluster that needs it, and spreads from there.
import { describe, expect, test } from "vitest";
import { reportInput } from "../../../cli/fleet/render/report.ts";
import { Deployer } from "../world/deployer.ts";
import {
  CHART,
  DISCOVERING,
  helmCluster,
  helmClusters,
  reached,
  SOAK,
  theCause,
  untilFirstRepair,
} from "./releases.ts";
import {
  broken,
  cluster,
  config,
  DAY,
  file,
  fleet,
  HOUR,
  keyDropped,
  MINUTE,
  POLICY,
  useSimulation,
  volumeDropped,
  web,
} from "./scene.ts";

useSimulation();
const CANARY = { canary: "true" };
const discovering = (rollout = {}) => fleet.setPolicy({ ...DISCOVERING, rollout: { waves: [], ...rollout } });

describe("in a fleet of 30 whose canaries have nothing to repair", () => {
  async function thirty(options = {}) {
    await discovering();
    await helmClusters("canary", 6, { isAffected: false, labels: CANARY });
    return helmClusters("prod", 24, options);
  }

  test("a harmful repair reaches one cluster, and a person is told which", async () => {
    await thirty({ needsIt: true });
    const first = await untilFirstRepair();
    await fleet.pass(HOUR, 5 * MINUTE);
    await fleet.pass(DAY, 6 * HOUR);
    expect([reached(), await fleet.needsPerson()]).toEqual([[first], true]);
    const { id } = await theCause();
    const command = expect.stringContaining("fieldwarden fleet");
    expect(fleet.events("halted")).toContainEqual(expect.objectContaining({ cause: id, cluster: first, command }));
  });

  test("a sound one reaches all, in steps that grow a few times each", async () => {
    await thirty();
    await fleet.pass(90 * MINUTE, MINUTE);
    expect([reached().length, await fleet.needsPerson()]).toEqual([24, false]);
    const times = reached().map((name) => fleet.clusters.get(name).writes[0].at);
    for (const time of times) {
      const soaked = times.filter((other) => other <= time - (SOAK - 5) * 1000).length;
      expect(times.filter((other) => other <= time).length).toBeLessThanOrEqual(Math.max(1, 5 * soaked));
    }
  });
});

test("the first cluster is the earliest by wave, also if another was ready sooner", async () => {
  await discovering({ waves: [{ name: "early", selector: { ring: "early" } }] });
  await helmClusters("prod", 4);
  await helmCluster("staging", { labels: { ring: "early" } });
  await helmCluster("canary", { isAffected: false, labels: CANARY });
  expect(await untilFirstRepair()).toBe("staging");
});

describe("the first cluster proves nothing", () => {
  test.each([
    ["if it is removed in mid-soak", ({ name }) => fleet.run("remove", name, "--yes")],
    ["while it does not answer", ({ cluster }) => Object.assign(cluster, { isDown: true })],
    ["if it is relabelled in mid-soak", ({ name }) => fleet.run("label", name, "canary-")],
  ])("%s", async (_when, interfere) => {
    await discovering();
    const canary = await helmCluster("canary", { needsIt: true, labels: CANARY });
    await helmClusters("prod", 6, { needsIt: true });
    await untilFirstRepair();
    await fleet.tick(2 * MINUTE);
    await interfere(canary);
    await fleet.pass(HOUR, 4 * MINUTE);
    await fleet.pass(5 * HOUR, HOUR);
    // Another cluster may take its place, but only one.
    expect(reached().length).toBeLessThanOrEqual(2);
    expect(await fleet.needsPerson()).toBe(true);
  });
});

describe("a repair that is taken back on its first cluster before it has soaked", () => {
  test.each([
    ["by an operator's undo", ({ name }) => fleet.run("undo", name, "--yes")],
    ["by a rollback of the release", ({ deployer }) => deployer.helm("1", CHART[1])],
  ])("%s goes no further until a person approves it", async (_how, takeBack) => {
    await discovering();
    const canary = await helmCluster("canary", { needsIt: true, labels: CANARY });
    await helmClusters("prod", 2);
    await untilFirstRepair();
    await fleet.tick(2 * MINUTE);

    await takeBack(canary);
    await fleet.pass(HOUR, 10 * MINUTE);
    await fleet.pass(DAY, 6 * HOUR);
    const { id } = await theCause();
    expect([reached(), await fleet.needsPerson()]).toEqual([["canary"], true]);
    expect(fleet.events("halted")).toMatchObject([{ cause: id, message: expect.stringContaining("taken back") }]);

    await fleet.run("approve", id);
    await fleet.pass(HOUR);
    expect([reached().length, await fleet.needsPerson()]).toEqual([3, false]);
  });

  test("rings for nobody if the operator has denied it", async () => {
    await discovering();
    await helmClusters("prod", 2);
    await untilFirstRepair();

    await fleet.run("deny", (await theCause()).id, "--undo", "--yes");
    await fleet.pass(HOUR, 10 * MINUTE);

    expect([fleet.aws.events, fleet.counted("HaltedRollouts").at(-1)]).toEqual([[], 0]);
  });
});

describe("onRegression: undo", () => {
  async function regressing() {
    await discovering({ onRegression: "undo" });
    const clusters = await helmClusters("prod", 3, { needsIt: true });
    const first = await untilFirstRepair();
    return clusters.find(({ name }) => name === first);
  }

  test("takes the repair back, and it goes no further", async () => {
    const { name, hasKey } = await regressing();
    await fleet.pass(20 * MINUTE);
    expect(hasKey()).toBe(true);
    await fleet.pass(DAY, 2 * HOUR);
    expect([reached(), hasKey(), await fleet.needsPerson()]).toEqual([[name], true, true]);
  });

  test("on the only cluster that needs it, the event's command still says what to decide", async () => {
    await discovering({ onRegression: "undo" });
    await helmCluster("only", { needsIt: true });
    await fleet.pass(HOUR);

    const [{ command, cause }] = fleet.events("halted");
    expect(await fleet.run(...command.split(" ").slice(2))).toContain(`fieldwarden fleet deny ${cause}`);
    const { causes } = await reportInput({ ...fleet.ports, stack: "Simulated" });
    expect(causes).toMatchObject([{ id: cause, state: "halted" }]);
    await fleet.run("deny", cause);
    expect(await fleet.needsPerson()).toBe(false);
  });

  test("waits for the end of a pause", async () => {
    const { hasKey } = await regressing();
    await fleet.run("pause");
    await fleet.pass(HOUR);
    expect(hasKey()).toBe(false);
    await fleet.run("resume");
    await fleet.pass(10 * MINUTE);
    expect(hasKey()).toBe(true);
  });
});

describe("approve and deny", () => {
  /** Another team's Deployment reads the orphaned key. */
  function addReader({ deployer }) {
    const reader = web("billing");
    const valueFrom = { configMapKeyRef: { name: "settings", key: "dropped" } };
    reader.spec.template.spec.containers[0].env = [{ name: "URL", valueFrom }];
    deployer.create(reader, "billing-operator");
  }

  test("a held cause waits for a person, is then tried on one cluster, and reaches all", async () => {
    await discovering();
    (await helmClusters("prod", 3)).forEach(addReader);
    await fleet.pass(2 * HOUR, 10 * MINUTE);
    const { id } = await theCause();
    expect([reached(), await fleet.needsPerson()]).toEqual([[], true]);
    expect(fleet.events("needs-approval")).toMatchObject([
      { cause: id, command: expect.stringContaining(`approve ${id}`) },
    ]);

    await fleet.run("approve", id);
    const first = await untilFirstRepair();
    await fleet.pass(HOUR);
    // The approval has not waived the proof, and no pod has started since the key went.
    expect([reached(), (await theCause()).state]).toEqual([[first], "unproven"]);

    fleet.clusters.get(first).replacePods();
    await fleet.pass(2 * HOUR);
    expect([reached().length, await fleet.needsPerson()]).toEqual([3, false]);
  });

  test("approving a cause does not approve the same repair where it has a risk", async () => {
    await fleet.setPolicy({ ...DISCOVERING, discovered: "observe" });
    await helmCluster("plain");
    await fleet.tick();
    await fleet.run("approve", (await theCause()).id);
    addReader(await helmCluster("risky"));
    await fleet.pass(2 * HOUR, 5 * MINUTE);
    expect(reached()).toEqual(["plain"]);
  });

  test("an approved cause still obeys the pause and a hold", async () => {
    await fleet.setPolicy({ ...DISCOVERING, mode: "observe" });
    await helmClusters("prod", 2);
    await fleet.tick();
    await fleet.run("pause");
    await fleet.run("hold", "--cluster", "prod-1", "--for", "1d");
    await fleet.run("approve", (await theCause()).id);
    await fleet.pass(HOUR, 5 * MINUTE);
    expect(reached()).toEqual([]);
    await fleet.run("resume");
    await fleet.pass(2 * HOUR, 5 * MINUTE);
    expect(reached()).toEqual(["prod-0"]);
  });

  test("a cause with more fields than a finding can list is denied under the id that is shown", async () => {
    const keys = Object.fromEntries(Array.from({ length: 500 }, (_, key) => [`${"long-".repeat(8)}${key}`, "yes"]));
    const versions = { 1: [config("big", { kept: "yes", ...keys })], 2: [config("big", { kept: "yes" })] };
    const { notify, deployer } = await broken(versions, { mode: "observe" });
    await notify();
    const { id } = (await fleet.json("findings")).causes.find(({ rule }) => rule === "orphaned-field");

    await fleet.run("deny", id);
    await fleet.run("enforce", "--at-once");
    await fleet.pass(10 * MINUTE, 5 * MINUTE);

    expect(deployer.get(versions[2][0]).data).toEqual(versions[1][0].data);
  });

  test("a cause whose evidence the policy does not accept cannot be approved, since nothing would follow", async () => {
    await fleet.setPolicy({ outsideModules: true });
    const {
      1: [older],
      2: [newer],
    } = keyDropped("loose");
    new Deployer(await fleet.register("eu-1"), "loose").upgradeOverStaleOwner(older, newer);
    await fleet.tick();

    await expect(fleet.run("approve", (await theCause()).id)).rejects.toThrow("has no repair to approve");
  });

  test("a denial still holds when the release is announced as a module of another name", async () => {
    await fleet.setPolicy({ ...DISCOVERING, discovered: "observe" });
    await helmCluster("eu-1");
    await fleet.tick();
    await fleet.run("deny", (await theCause()).id);

    await fleet.publish("store", CHART, { namespace: "shop", applier: "helm" });
    await fleet.notify("store", "2", "applied", ["eu-1"]);
    expect(reached()).toEqual([]);

    await fleet.run("approve", (await theCause()).id);
    expect(await untilFirstRepair()).toBe("eu-1");
  });

  test("a denied cause goes no further, also under the release's next version", async () => {
    await discovering();
    const clusters = await helmClusters("prod", 5);
    const first = await untilFirstRepair();
    await fleet.run("deny", (await theCause()).id);
    await fleet.pass(HOUR, 5 * MINUTE);
    for (const { deployer } of clusters) deployer.helm("3", CHART[2]);
    await fleet.pass(DAY, 2 * HOUR);
    expect([reached(), await fleet.needsPerson()]).toEqual([[first], false]);
  });
});

test("outside modules, a regression halts its cause too", async () => {
  await fleet.setPolicy({ outsideModules: true, discovered: "enforce", evidence: ["ownership"] });
  const {
    1: [mounting],
    2: [plain],
  } = volumeDropped("web");
  for (const name of ["a", "b", "c", "d"]) {
    const cluster = await fleet.register(name);
    cluster.podsRun = ({ spec }) => Boolean(spec.template.spec.volumes);
    new Deployer(cluster, "loose").upgradeOverStaleOwner(mounting, plain);
  }
  await fleet.pass(2 * HOUR, 4 * MINUTE);
  await fleet.pass(DAY, 6 * HOUR);
  expect([...fleet.clusters.values()].filter(({ writes }) => writes.length > 0)).toHaveLength(1);
  expect(await fleet.needsPerson()).toBe(true);
});

test("a regression that is tolerated stops nothing, and shows in the status and in an event", async () => {
  await discovering({ toleratedRegressions: 1 });
  await helmCluster("canary", { labels: CANARY });
  await helmCluster("fragile", { needsIt: true });
  await helmClusters("prod", 6);
  await fleet.pass(90 * MINUTE);
  expect(reached()).toHaveLength(8);
  expect(fleet.events("regressed")).toMatchObject([{ cluster: "fragile" }]);
  expect(await fleet.run("status")).toMatch(/fragile.*shop\/web|shop\/web.*fragile/);
});

test("a halt holds the harmed cluster's other repairs too, until a person has decided", async () => {
  const [workload, settings] = [volumeDropped("web"), keyDropped("settings")];
  await fleet.setPolicy();
  const scene = await cluster("eu-1", { 1: [...workload[1], ...settings[1]], 2: [...workload[2], ...settings[2]] });
  scene.cluster.podsRun = ({ spec }) => Boolean(spec.template.spec.volumes);
  scene.deployer.upgradeOverStaleOwner(workload[1][0], workload[2][0]);
  await scene.notify();
  await fleet.pass(20 * MINUTE);
  scene.deployer.upgradeOverStaleOwner(settings[1][0], settings[2][0]);
  await fleet.pass(HOUR, 10 * MINUTE);
  expect([await scene.orphans(), await scene.obstacles()]).toEqual([["settings"], ["harmful"]]);

  await fleet.run("deny", fleet.events("halted")[0].cause);
  await fleet.pass(2 * HOUR, 10 * MINUTE);
  expect(await scene.orphans()).toEqual([]);
});

test("a rule that enforces in a fleet that observes is refused, since it would do nothing", async () => {
  await cluster("eu-1", keyDropped("a"));
  const policy = { ...POLICY, mode: "observe", rules: { "orphaned-field": "enforce" } };
  await expect(fleet.run("policy", "set", file(policy))).rejects.toThrow("orphaned-field");
});

test("a policy that turns discovery to enforce goes to the canaries first", async () => {
  await fleet.setPolicy({ ...DISCOVERING, discovered: "observe" });
  await helmCluster("canary", { needsIt: true, labels: CANARY });
  await helmClusters("prod", 3, { needsIt: true });
  await fleet.tick();
  const { rollout } = await fleet.json("policy", "set", file({ ...POLICY, ...DISCOVERING }));
  await fleet.pass(2 * HOUR);
  expect([reached(), (await fleet.rollout(rollout)).state]).toEqual([["canary"], "halted"]);
});
