import pMap from "p-map";
import { expect } from "vitest";
import { Actors } from "../../dev/actors.ts";
import { eventually, freePorts } from "../../dev/processes.ts";
import { settleEntry } from "../../shared/engine/undo.ts";
import { sample } from "../frozen/samples.ts";
import { gadget, gadgetDefinition, OPEN } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const SIZED = { type: "object", properties: { size: { type: "integer" } } };
const defined = (scene, schemas, spec) => gadgetDefinition(scene.group, schemas, spec);
const at = (scene, version, spec, metadata) => gadget(`${scene.group}/${version}`, spec, metadata);
const storedVersions = async (scene) => (await scene.get(defined(scene, {}))).status.storedVersions;

async function storeInOldVersion(scene, ...objects) {
  await scene.define(defined(scene, { v1alpha1: OPEN }));
  await pMap(objects, (object) => scene.apply(object), { concurrency: 4 });
}

test("objects in all namespaces are migrated in pages, by passes that each have to wrap up", async ({ scene }) => {
  const many = Array.from({ length: 105 }, (_, size) => at(scene, "v1alpha1", { size }, { name: `g${size}` }));
  await storeInOldVersion(scene, ...many);
  const elsewhere = await Actors.inNewNamespace(scene.access, `${scene.namespace}-other`);
  await elsewhere.create(at(scene, "v1alpha1", { size: 7 }), "someone");
  await scene.define(defined(scene, { v1alpha1: OPEN, v1: OPEN }));
  const next = defined(scene, { v1: OPEN });

  // The first passes begin too late, and take one step each. The rest are paused in the middle of a page.
  let [result, passes] = [undefined, 0];
  const written = [];
  do {
    expect(await storedVersions(scene)).toEqual(["v1alpha1", "v1"]);
    const pause = new AbortController();
    if (written.length === 0) pause.abort();
    let writes = 0;
    const beforeWrite = () => ++writes === 35 && pause.abort();
    const request = { upgradeTo: [next], wrapUp: pause.signal, cursor: result?.cursor, concurrency: 1, beforeWrite };
    result = await scene.pass(request);
    if (writes > 0) written.push(writes);
  } while (result.cursor && ++passes < 20);
  expect(passes).toBeGreaterThan(written.length);
  expect(written).toEqual([1, 35, 35, 35, 2]);
  expect(result.findings).toMatchObject([{ rule: "crd-version", outcome: "repaired", irreversible: true }]);
  // Each object once, and the definition's status and then its owners.
  expect(scene.calls.filter((call) => call === "write")).toHaveLength(106 + 2);

  await scene.define(next);
  expect((await elsewhere.get(at(scene, "v1"))).spec).toEqual({ size: 7 });
  expect((await scene.apply(at(scene, "v1", { size: -1 }, { name: "g104" }), { force: false })).spec).toEqual({
    size: -1,
  });
  expect((await scene.undo())[0].outcome).toBe("blocked");
});

test("a version that is replaced outright is bridged, but not while the upgrade is only planned", async ({ scene }) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { size: 1 }));
  const next = defined(scene, { v1: SIZED });
  expect(
    (await scene.expectUntouched(next, () => scene.fix({ upgradeTo: [next], upgradeIsOnlyPlanned: true }))).said,
  ).toEqual(["reported crd-version"]);
  expect((await scene.expectUntouched(next, () => scene.scan({ upgradeTo: [next] }))).said).toEqual([
    "planned crd-version",
  ]);
  expect((await scene.fix({ upgradeTo: [next] })).said).toEqual(["repaired crd-version"]);
  await scene.apply(next, { force: false });
  await eventually(() => scene.apply(at(scene, "v1", { size: 2 }), { force: false }));
});

test("a stored version that is being retired is reported with no manifest, and migrated once accepted", async ({
  scene,
}) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { size: 1 }));
  const both = defined(scene, { v1alpha1: OPEN, v1: OPEN });
  await scene.define(both);
  expect((await scene.scan({ objects: [both] })).said).toEqual([]);

  both.spec.versions[0].deprecated = true;
  await scene.define(both);
  for (const given of [{ objects: [both] }, { current: [both] }])
    expect((await scene.expectUntouched(both, () => scene.fix(given))).risks).toEqual(["unconfirmed-version"]);
  await scene.fix({ objects: [both], acceptAll: true });
  await scene.apply(defined(scene, { v1: OPEN }), { force: false });
});

const REFUSED = {
  "a field with no place": [{ size: 1, colour: "red" }, {}, /\.spec\.colour/],
  "a value of another type": [{ size: "large" }, {}, /\.spec\.size/],
  "an object that has opted out": [
    { size: 1 },
    { annotations: { "fieldwarden/ignore": "true" } },
    /fieldwarden\/ignore/,
  ],
  "a policy's exception for one object": [
    { size: 1 },
    {},
    /exception for Gadget.*frozen/,
    { exceptions: [{ object: "Gadget/shop", reason: "frozen" }] },
  ],
};
for (const [title, [spec, metadata, words, policy]] of Object.entries(REFUSED)) {
  test(`${title} stops a migration before any write`, async ({ scene }) => {
    await storeInOldVersion(
      scene,
      at(scene, "v1alpha1", spec, metadata),
      at(scene, "v1alpha1", { size: 1 }, { name: "fine" }),
    );
    await scene.define(defined(scene, { v1alpha1: OPEN, v1: SIZED }));
    const { findings, count } = await scene.fix({ upgradeTo: [defined(scene, { v1: SIZED })], policy });
    expect(findings).toMatchObject([
      { rule: "crd-version", outcome: "blocked", message: expect.stringMatching(words) },
    ]);
    expect([count("write"), await storedVersions(scene)]).toEqual([0, ["v1alpha1", "v1"]]);
  });
}

test("an open version that is no longer served is not migrated into a narrower one", async ({ scene }) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { disk: { size: 1, colour: "red" } }));
  const v1 = { ...OPEN, properties: { disk: SIZED } };
  const both = defined(scene, { v1alpha1: OPEN, v1 });
  both.spec.versions[0].served = false;
  await scene.apply(both);
  await eventually(() => scene.get(at(scene, "v1")));
  const { said, count } = await scene.fix({ upgradeTo: [defined(scene, { v1 })] });
  expect([said, count("write")]).toEqual([["blocked crd-version"], 0]);
});

test("a conversion that is failing stops a migration, and no patch wipes the owners", async ({ scene }) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { size: 1 }));
  const [closedPort] = await freePorts(1);
  const webhook = { conversionReviewVersions: ["v1"], clientConfig: { url: `https://127.0.0.1:${closedPort}` } };
  const conversion = { conversion: { strategy: "Webhook", webhook } };
  await scene.define(defined(scene, { v1alpha1: OPEN, v1: OPEN }, conversion));
  try {
    const { findings, count } = await scene.fix({ upgradeTo: [defined(scene, { v1: OPEN }, conversion)] });
    expect([findings.map(({ outcome }) => outcome), count("write")]).toEqual([["blocked"], 0]);
  } finally {
    // Other tests list every kind.
    await scene.apply(defined(scene, { v1alpha1: OPEN, v1: OPEN }, { conversion: { strategy: "None" } }));
  }
});

test("a long-lived client follows a replaced definition, relabels the owners and repairs the object", async ({
  scene,
}) => {
  await scene.define(defined(scene, { v1: OPEN }));
  expect((await scene.fix()).said).toEqual([]);
  await scene.delete(defined(scene, {}));
  await eventually(() => expect(scene.get(defined(scene, {}))).rejects.toThrow("404"));
  await scene.define(defined(scene, { v2beta1: OPEN, v2: OPEN }));
  await scene.upgradeOverStaleOwner(at(scene, "v2beta1", { size: 1, old: 1 }), at(scene, "v2beta1", { size: 1 }));
  await scene.define(defined(scene, { v2: OPEN }));

  const { said } = await scene.fix({ objects: [at(scene, "v2")], acceptAll: true });
  expect(said).toEqual(["repaired crd-version", "repaired orphaned-field", "repaired stale-owner"]);
  expect((await scene.apply(at(scene, "v2", { size: 2 }), { force: false })).spec).toEqual({ size: 2 });
});

test("relabelling owners loses no field that the preferred version lacks", async ({ scene }) => {
  await scene.define(defined(scene, { v1alpha1: OPEN, v2: SIZED, v1: OPEN }));
  const { spec } = await scene.apply(at(scene, "v1alpha1", { size: 1, colour: "red" }));
  await scene.define(defined(scene, { v2: SIZED, v1: OPEN }));
  expect((await scene.fix()).said).toEqual(["repaired crd-version"]);
  expect((await scene.get(at(scene, "v1"))).spec).toEqual(spec);
});

for (const stored of [["v1alpha1", "v1beta1"], ["v1beta1"]]) {
  test(`a rewrite loses no value of a stored version that stays, with ${stored} stored before`, async ({ scene }) => {
    const v1alpha1 = stored.length > 1 ? SIZED : OPEN;
    if (stored.length > 1) await scene.define(defined(scene, { v1alpha1 }));
    await scene.define(defined(scene, { v1alpha1, v1beta1: OPEN }));
    const { spec } = await scene.apply(
      at(scene, stored.length > 1 ? "v1beta1" : "v1alpha1", { size: 1, colour: "red" }),
    );
    await scene.define(defined(scene, { v1alpha1, v1beta1: OPEN, v1: SIZED }));
    const next = defined(scene, { v1beta1: OPEN, v1: SIZED });
    expect((await scene.fix({ upgradeTo: [next] })).said).toEqual(["blocked crd-version"]);
    if (stored.length === 1) {
      await scene.define(next);
      expect((await scene.fix({ objects: [at(scene, "v1")] })).said).toEqual(["blocked crd-version"]);
    }
    expect((await scene.get(at(scene, "v1beta1"))).spec).toEqual(spec);
  });
}

test("a default of the new version is shown beforehand, and left with no owner", async ({ scene }) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { size: 1 }));
  const v1 = { ...SIZED, properties: { ...SIZED.properties, mode: { type: "string", default: "a" } } };
  await scene.define(defined(scene, { v1alpha1: OPEN, v1 }));
  const upgradeTo = [defined(scene, { v1 })];
  const { changes, message } = (await scene.scan({ upgradeTo })).finding("crd-version");
  expect(changes.slice(1)).toEqual([{ path: ".spec.mode", after: '"a"', owners: [] }]);
  expect(message).toContain('in each Gadget that does not set them: .spec.mode = "a"');
  await scene.fix({ upgradeTo });
  expect((await scene.get(at(scene, "v1"))).spec).toEqual({ size: 1, mode: "a" });
  await scene.apply(at(scene, "v1", { size: 1, mode: "b" }), { force: false });
});

test("a plan alone starts no migration, and one that is killed counts as written", async ({ scene }) => {
  await storeInOldVersion(scene, at(scene, "v1alpha1", { size: 1 }), at(scene, "v1alpha1", {}, { name: "second" }));
  await scene.define(defined(scene, { v1alpha1: OPEN, v1: OPEN }));
  const upgradeTo = [defined(scene, { v1: OPEN })];
  const planned = await scene.pass({ upgradeTo, upgradeIsOnlyPlanned: true });
  expect(planned.findings).toMatchObject([{ outcome: "reported", reason: "awaits-upgrade" }]);
  expect(planned.count("write")).toBe(0);

  const beforeWrite = ({ name }) => name === "shop" && Promise.reject(new Error("killed"));
  await expect(scene.pass({ upgradeTo, beforeWrite, concurrency: 1 })).rejects.toThrow("killed");
  expect(await settleEntry(scene.client(), scene.entries[0])).toBe("written");

  // A bookmark that the release stored names the same walk today.
  const { bookmark, ...place } = JSON.parse(sample("cursors.json").find((cursor) => cursor.includes("rewrite")));
  const cursor = JSON.stringify({
    ...place,
    object: `/${upgradeTo[0].metadata.name}`,
    bookmark: { ...bookmark, page: undefined },
  });
  const resumed = await scene.pass({ upgradeTo, cursor });
  expect([resumed.said, resumed.count("full list")]).toEqual([["repaired crd-version"], 1]);
});

test("a definition that kapp has yet to upgrade is no missed change once it is migrated", async ({ scene }) => {
  const [running, next] = [{ v1alpha1: OPEN }, { v1: OPEN }].map((schemas) => defined(scene, schemas));
  await scene.create(running, "kapp");
  // As the bridge leaves it, without its wait.
  await scene.patch(running, { spec: defined(scene, { v1alpha1: OPEN, v1: OPEN }).spec }, "kapp", { type: "merge" });
  await eventually(() => scene.create(at(scene, "v1", { size: 1 }), "someone"));
  const { said } = await scene.fix({ current: [running], upgradeTo: [next], policy: { appliers: ["kapp"] } });
  expect(said).toEqual(["repaired crd-version"]);
});
