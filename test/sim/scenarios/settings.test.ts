// Settings in a file, who decided what, and what runs where.
import { readFileSync } from "node:fs";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { openFindingsCounter } from "../../../shared/fleet/operate/open-findings.ts";
import { settingsFileJsonSchema } from "../../../shared/fleet/settings/file.ts";
import { addAppCluster } from "../world/helm-cluster.ts";
import { DISCOVERING, helmCluster, helmClusters, reached, theCause, untilFirstRepair } from "./releases.ts";
import { cluster, config, file, fleet, HOUR, keyDropped, MINUTE, startAfresh, useSimulation } from "./scene.ts";

useSimulation();

const exported = async () => load(await fleet.run("export"));
const statusOf = (...args) => fleet.finish(fleet.startCommand(...args));
const decisions = async (...args) => (await fleet.json("decisions", ...args)).decisions;

async function observed(count, options = {}) {
  await fleet.setPolicy({ ...DISCOVERING, mode: "observe" });
  await helmClusters("prod", count, options);
  await fleet.pass(6 * MINUTE);
}

describe("a settings file", () => {
  test("has the schema that editors are given", () => {
    const published = JSON.parse(readFileSync("fleet.schema.json", "utf8"));
    expect(published, "run node dev/write-policy-schema.ts").toEqual(settingsFileJsonSchema());
  });

  test("is planned without a write, forecasts exactly the clusters that are then repaired, and applies once", async () => {
    await observed(3);
    const { id } = await theCause();
    const settings = await exported();
    expect(await statusOf("plan", "-f", file(await fleet.run("export")))).toBe(0);
    settings.policy.mode = "enforce";
    settings.clusters["prod-1"] = { mode: "observe", labels: { audited: "true" } };
    const path = file(settings);

    const before = structuredClone(fleet.aws.table.items());
    const { forecast } = await fleet.json("plan", "-f", path);
    expect(forecast.allows).toContainEqual(expect.objectContaining({ id, clusters: ["prod-0", "prod-2"] }));
    expect([await statusOf("plan", "-f", path), fleet.aws.table.items()]).toEqual([1, before]);

    for (const reason of ["once", "twice"]) await fleet.run("apply", "-f", path, "--reason", reason);
    expect(await decisions()).toMatchObject([
      { action: "apply", reason: "once", details: expect.arrayContaining(['policy: ~ mode: "observe" -> "enforce"']) },
    ]);
    expect([await exported(), await statusOf("plan", "-f", path)]).toEqual([settings, 0]);
    await fleet.pass(3 * HOUR, 5 * MINUTE);
    expect(reached()).toEqual(["prod-0", "prod-2"]);
  });

  test("says what it stops, what an exception had hidden, and what it cannot foresee", async () => {
    const exceptions = [{ object: "ConfigMap/settings", reason: "not yet" }];
    await fleet.setPolicy({ ...DISCOVERING, exceptions });
    await helmCluster("prod");
    await fleet.run("pause");
    await fleet.pass(6 * MINUTE);
    const { policy } = await exported();
    const forecast = async (changes) =>
      (await fleet.json("plan", "-f", file({ policy: { ...policy, ...changes } }))).forecast;
    expect(await forecast({ exceptions: [], stale: ["old-*"] })).toMatchObject({
      allows: [],
      mayAllow: expect.arrayContaining([expect.objectContaining({ name: "settings", clusters: ["prod"] })]),
      unforeseen: ["stale"],
    });

    await fleet.setPolicy(DISCOVERING);
    await fleet.run("check", "prod");
    expect((await forecast({ mode: "observe" })).stops).toContainEqual(expect.objectContaining({ name: "settings" }));
  });

  test("lifts no denial and no pause, and removes no cluster, whatever it says", async () => {
    await observed(2);
    const { id } = await theCause();
    await fleet.run("deny", id);
    await fleet.run("pause");
    const before = await exported();
    for (const says of [{}, { clusters: { gone: null }, decisions: { [id]: { verdict: "approved" } } }]) {
      expect(await fleet.run("apply", "-f", file(says))).toContain("No changes.");
    }
    expect([await exported(), (await fleet.json("status")).paused]).toEqual([before, expect.any(Object)]);
    await expect(fleet.run("apply", "-f", file({ paused: false }))).rejects.toThrow('unknown key "paused"');
  });

  test("approves and denies, but its approval does not end a halt", async () => {
    await fleet.setPolicy(DISCOVERING);
    await helmClusters("prod", 3, { needsIt: true });
    await untilFirstRepair();
    await fleet.pass(HOUR);
    const { id } = await theCause();
    const saying = (verdict) => file({ decisions: { [id]: { verdict } } });
    expect(await fleet.run("apply", "-f", saying("approved"))).toContain(`Cause ${id} stays halted`);
    await fleet.pass(HOUR);
    expect(reached()).toHaveLength(1);
    await fleet.run("apply", "-f", saying("denied"));
    expect((await exported()).decisions[id].verdict).toBe("denied");
  });

  test("denies a cause by the id of any of its changes, and only once", async () => {
    await fleet.setPolicy({ mode: "observe" });
    const scene = await cluster("prod", { 1: [config("a", { b: "1", c: "2", d: "3" })], 2: [config("a", { d: "3" })] });
    await scene.leaveOrphans();
    await scene.notify();
    const { findings } = await fleet.json("findings");
    const { cause, changeIds } = findings.find(({ rule }) => rule === "orphaned-field");
    const path = file({ decisions: { [changeIds.find((id) => id !== cause)]: { verdict: "denied" } } });
    await fleet.run("apply", "-f", path);
    expect([(await exported()).decisions[cause].verdict, await statusOf("plan", "-f", path)]).toEqual(["denied", 0]);
  });

  test("brings its denials and its mode observe to a new stack, before any cluster is there", async () => {
    await observed(1);
    await fleet.run("deny", (await theCause()).id);
    await fleet.run("mode", "prod-0", "observe");
    await fleet.run("enforce");
    const path = file(await fleet.run("export"));

    startAfresh();
    await fleet.run("apply", "-f", path);
    expect([await statusOf("plan", "-f", path), (await exported()).clusters]).toEqual([
      0,
      { "prod-0": { mode: "observe" } },
    ]);
    const [observing] = await helmClusters("prod", 2);
    await fleet.pass(HOUR);
    expect([reached(), observing.cluster.writes, (await theCause()).state]).toEqual([[], [], "denied"]);
  });

  test("is refused whole if it denies a cause of which nothing is known", async () => {
    const path = file({ policy: { mode: "enforce" }, decisions: { "3f9a61c07b2e": { verdict: "denied" } } });
    await expect(fleet.run("apply", "-f", path)).rejects.toThrow("cannot be denied");
    expect((await exported()).policy.mode).toBe("observe");
  });

  test.each([
    ["lists their changes", (entry) => entry, false],
    ["has only their ids", ({ verdict }) => ({ verdict }), true],
  ])("that %s keeps a denial, where an approved change is of the same cause", async (_what, shape, hasTrace) => {
    await observed(0);
    for (const leftovers of [["LEDGER"], ["TRACE"]])
      await addAppCluster(fleet, `c${fleet.clusters.size}`, { leftovers });
    await fleet.tick();
    await fleet.run("deny", (await fleet.cause("LEDGER")).id);
    await fleet.run("approve", (await fleet.cause("TRACE")).id);
    const entries = Object.entries((await exported()).decisions).map(([id, entry]) => [id, shape(entry)]);

    startAfresh();
    await observed(0);
    const { has } = await addAppCluster(fleet, "c0", { leftovers: ["LEDGER", "TRACE"] });
    await fleet.tick();
    await fleet.run("apply", "-f", file({ decisions: Object.fromEntries(entries) }));
    await fleet.pass(HOUR);
    expect([has("LEDGER"), has("TRACE")]).toEqual([true, hasTrace]);
  });

  test.each([true, false])("that goes back to observe does as planned, if it lists an approval: %s", async (lists) => {
    await fleet.setPolicy(DISCOVERING);
    await helmClusters("prod", 3);
    await untilFirstRepair();
    const { id } = await theCause();
    await fleet.run("approve", id);
    const { policy, decisions } = await exported();
    const path = file({ policy: { ...policy, mode: "observe" }, decisions: lists ? decisions : {} });
    const { forecast } = await fleet.json("apply", "-f", path);
    await fleet.pass(HOUR);
    expect([forecast.stops.some((each) => each.id === id), reached().length]).toEqual([!lists, lists ? 3 : 1]);
  });

  test("may enforce a rule together with a cluster, and plan refuses what apply would", async () => {
    await observed(2);
    const policy = { ...(await exported()).policy, rules: { "orphaned-field": "enforce" } };
    expect(await statusOf("plan", "-f", file({ policy })).catch(() => 2)).toBe(2);
    await fleet.run("apply", "-f", file({ policy, clusters: { "prod-1": { mode: "enforce" } } }));
    await fleet.pass(HOUR);
    expect(reached()).toEqual(["prod-1"]);
  });

  test.each([
    ["clusters:\n  a: { mode: observe }\nclusters: {}", /line 3.*comes twice/],
    ['{"clusters": {"a": {"mode": "observe"}, "a": {}}}', /line 1.*comes twice/],
    ["decisions:\n  012345670123: { verdict: denied }", /line 2.*012345670123.*quotes/],
    ["clusters: { no: { mode: observe } }", /key no would be read as false/],
    ["decisions: { 3f9a: { verdict: denied } }", /decisions.3f9a: an id has 12 hex digits/],
  ])("that would lose an entry is refused: %j", async (text, message) => {
    await expect(fleet.run("plan", "-f", file(text))).rejects.toThrow(message);
  });

  test("with a label that YAML does not read as text is refused, with the place", async () => {
    const path = file("clusters:\n  prod: { labels: { ring: 1.10 } }");
    await expect(fleet.run("plan", "-f", path)).rejects.toThrow(/clusters.prod.labels.ring: .*quotes/);
  });
});

test("observe takes back the approvals of a fleet that observes already", async () => {
  await observed(3);
  await fleet.run("approve", (await theCause()).id);
  const first = await untilFirstRepair();
  await fleet.run("observe");
  await fleet.pass(HOUR);
  expect(reached()).toEqual([first]);
});

test("each decision is kept once, with its caller, reason and time, and a refused one is not", async () => {
  await observed(1);
  const { id } = await theCause();
  const [start, long] = [fleet.time(), "because ".repeat(50)];
  await fleet.run("hold", "--cluster", "prod-0", "--for", "2h", "--reason", long);
  await fleet.run("approve", id, "--reason", "seen on staging");
  await expect(fleet.run("deny", "000000000000", "--reason", "a typo")).rejects.toThrow("no cause");
  await fleet.run("undo", "prod-0", "--dry-run");
  await fleet.wait(HOUR);
  await fleet.run("enforce");

  const by = expect.stringMatching(/^arn:/);
  expect(await decisions()).toMatchObject([
    { action: "hold", subject: "prod-0", details: ["--cluster=prod-0", "--for=7200s"], reason: long, by },
    { action: "approve", subject: id, reason: "seen on staging", by },
    { action: "enforce", subject: "policy", details: ['~ mode: "observe" -> "enforce"'], reason: null },
  ]);
  expect((await decisions())[0].time >= start).toBe(true);
  expect(await decisions(id)).toMatchObject([{ action: "approve" }]);
  expect(await decisions("--since", fleet.time(-MINUTE))).toMatchObject([{ action: "enforce" }]);
});

test("versions lists discovered and published modules, and names the clusters that it knows nothing of", async () => {
  await observed(2);
  await (await cluster("prod-0", keyDropped("a"), { module: "billing" })).notify("2");
  await fleet.register("new");
  const shop = { name: "shop", versions: [{ version: "2", clusters: ["prod-0", "prod-1"] }] };
  expect(await fleet.json("versions")).toMatchObject({
    modules: [{ name: "billing", versions: [{ version: "2", clusters: ["prod-0"] }] }, shop],
    notChecked: ["new"],
  });
  expect((await fleet.json("versions", "s*", "2")).modules).toEqual([shop]);
  expect((await fleet.json("versions", "shop", "1")).modules).toEqual([]);
});

test("open findings are counted by outcome, whole although in several runs, and a denied one is not planned", async () => {
  await observed(3);
  const count = openFindingsCounter(fleet.ports);
  const planned = async () =>
    (await fleet.json("findings")).findings.filter(({ outcome }) => outcome === "planned").length;
  let pages = 0;
  await count({
    get aborted() {
      return ++pages > 4;
    },
  });
  expect(fleet.counted("FindingsPlanned")).toEqual([]);
  for (const _ of ["the rest", "too soon"]) await count({ aborted: false });
  expect([fleet.counted("FindingsPlanned"), fleet.counted("FindingsHeld")]).toEqual([[await planned()], [0]]);

  await fleet.run("deny", (await theCause()).id);
  await fleet.wait(HOUR);
  await count({ aborted: false });
  expect(fleet.counted("FindingsReported")).toEqual([0, 3]);
});
