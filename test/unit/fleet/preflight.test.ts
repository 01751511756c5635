import { describe, expect, test } from "vitest";
import { exitStatusOf, outcomeOf } from "../../../cli/fleet/preflight/outcome.ts";
import { RENDERERS } from "../../../cli/fleet/preflight/render.ts";
import { ownValuesInSource } from "../../../shared/appliers/own-values.ts";
import { causesOf } from "../../../shared/fleet/preflight/causes.ts";
import { unknownAnswer } from "../../../shared/fleet/preflight/documents.ts";
import { differingKeys, flatValues, withDoubts } from "../../../shared/fleet/preflight/values.ts";

const passing = { verdict: "pass", releases: [], findings: [], sideEffects: [], unchecked: [] };

function failing(name, { rule = "upgrade-blocker", path = ".spec.selector" } = {}) {
  const object = { apiVersion: "apps/v1", kind: "Deployment", namespace: `shop-${name}`, name: "web" };
  const message = `${path} cannot be changed @everyone <b>`;
  const finding = {
    cluster: name,
    object,
    rule,
    outcome: "blocked",
    paths: [path],
    managers: [],
    fatal: true,
    message,
  };
  return { ...passing, name, verdict: "fail", findings: [finding] };
}

describe("a cluster's own values", () => {
  const own = { replicas: 3, ingress: { host: "eu.example.com", tls: true }, ingressClass: "nginx", zones: ["a"] };
  const differing = (values, ignoredValues = []) => differingKeys(own, { values: flatValues(values), ignoredValues });

  test("count unless the manifest was rendered with the same, or they are said to make no difference", () => {
    expect(differing({ ...own, more: 1 })).toEqual([]);
    expect(differing({ ...own, replicas: "3", zones: ["a", "b"] })).toEqual(["replicas", "zones"]);
    expect(differing({ replicas: 3 }, ["ingress", "zones"])).toEqual(["ingressClass"]);
  });

  test.each([
    ["Kustomization", { path: "./shop", interval: "5m" }, []],
    [
      "Kustomization",
      { postBuild: { substitute: { region: "eu" } }, patches: [{}] },
      ["patches", "postBuild.substitute.region"],
    ],
    ["Application", { source: { path: "shop", helm: { releaseName: "shop" } } }, []],
    [
      "Application",
      { sources: [{ helm: { valuesObject: { replicas: 2 }, valueFiles: ["eu.yaml"] } }] },
      ["replicas", "valueFiles"],
    ],
  ])("are found in a %s, case %#", (kind, spec, keys) => {
    expect(differingKeys(ownValuesInSource({ kind, spec }), { values: {}, ignoredValues: [] })).toEqual(keys);
  });

  test("put a pass and a failure in doubt, but not a stuck release", () => {
    const results = [passing, failing("a"), failing("a", { rule: "stuck-release" })];
    expect(results.map((result) => withDoubts(result, [{ message: "own values" }]).verdict)).toEqual([
      "unknown",
      "unknown",
      "fail",
    ]);
    expect(results.map((result) => withDoubts(result, []))).toEqual(results);
  });
});

describe("the answers of 1,000 clusters", () => {
  const many = (count, prefix, answerOf) => Array.from({ length: count }, (_, index) => answerOf(`${prefix}-${index}`));
  const answers = [
    failing("odd", { path: ".spec.template" }),
    ...many(300, "eu", failing),
    ...many(99, "lost", (name) => ({ name, ...unknownAnswer("It is too late.") })),
    ...many(600, "us", (name) => ({ name, ...passing })),
  ];
  const outcome = outcomeOf({ id: "1", module: "shop", answers }, { filename: ["shop.yaml"] });
  const count = (text, part) => text.split(part).length - 1;

  test("are grouped by cause, whatever the namespace, and the commonest comes first", () => {
    const { findings, unchecked } = causesOf(answers);
    expect([...findings, ...unchecked].map(({ clusters }) => clusters.length)).toEqual([300, 1, 99]);
  });

  test.each(["table", "markdown"])("show each cause once in a %s", (format) => {
    const text = RENDERERS[format](outcome);
    expect(
      [".spec.selector cannot", ".spec.template cannot", "It is too late."].map((part) => count(text, part)),
    ).toEqual([1, 1, 1]);
    expect(text).toContain("and 295 more");
    expect(text).toContain("the upgrade will fail");
    expect(text.length).toBeLessThan(3000);
  });

  test("are all in the JSON, and a cluster's text stays text in the page", async () => {
    expect(JSON.parse(RENDERERS.json(outcome)).clusters).toMatchObject(answers);
    const page = await RENDERERS.html(outcome, { stack: "Fieldwarden", now: () => "2027-01-01T00:00:00Z" });
    expect(page).toContain("Pre-flight of shop on 1,000 clusters");
    expect(page).not.toContain("@everyone <b>");
  });
});

describe("a loss of data", () => {
  const object = { apiVersion: "v1", kind: "PersistentVolumeClaim", name: "data" };
  const deleted = { type: "deleted", object, path: ".", message: "It is deleted." };
  const outcomeOn = (names, ...accept) => {
    const losing = names.map((name) => ({
      ...passing,
      name,
      sideEffects: [{ ...deleted, id: name, losesData: true }],
    }));
    const answers = [{ ...passing, name: "harmless", sideEffects: [{ ...deleted, id: "0" }] }, ...losing];
    return outcomeOf({ id: "1", module: "shop", answers }, { filename: [], accept });
  };

  test.each(["table", "markdown", "junit"])("passes, and fails the run until it is accepted (%s)", (format) => {
    const outcomes = [[], ["other"], ["1055"]].map((accept) => outcomeOn(["1055"], ...accept));
    expect(outcomes.map(({ verdict }) => verdict)).toEqual(Array(3).fill("pass"));
    expect(outcomes.map(exitStatusOf)).toEqual([1, 1, 0]);
    expect(outcomes.map((outcome) => /-accept=1055/.test(RENDERERS[format](outcome)))).toEqual([true, true, false]);
  });

  test("on many clusters has one id, which accepts it on no further cluster", () => {
    const [, id] = /--accept=(\w+)/.exec(RENDERERS.table(outcomeOn(["a", "b"])));
    const outcomes = [outcomeOn(["a", "b"], id), outcomeOn(["a", "b", "c"], id), outcomeOn(["a", "b"], "a")];
    expect(outcomes.map(exitStatusOf)).toEqual([0, 1, 1]);
  });
});
