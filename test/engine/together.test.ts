// What only an upgrade as a whole shows. Helm runs after each verdict, and has to agree.
import { expect } from "vitest";
import { runPreflight } from "../../shared/engine/preflight/preflight.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { DEFAULT_POLICY } from "../../shared/ownership/policy/policy.ts";
import { install } from "../support/helm.ts";
import { configMap, plain, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const clientSide = { flags: ["--server-side=false"] };
const exposed = (name, spec) => plain("Service", { spec: { ports: [{ port: 80 }], ...spec } }, { name });
const onPort = (name, nodePort) => exposed(name, { type: "NodePort", ports: [{ port: 80, nodePort }] });

async function foretold(scene, objects, options = {}) {
  const api = scene.client();
  const result = await runPreflight({
    ...{ cluster: "test", api, dryRuns: dryRunsOn(api), policy: DEFAULT_POLICY, defaultNamespace: scene.namespace },
    helmRelease: { namespace: scene.namespace, name: "shop" },
    upgradeTo: JSON.parse(JSON.stringify(objects)),
  });
  const outcome = await install(scene, objects, options).then(
    () => "pass",
    () => "fail",
  );
  expect(result.verdict).toBe(outcome);
  return result;
}

test("a node port is free for a later Service once an earlier one has let it go, and not before", async ({ scene }) => {
  // The server hands out the lowest ports last.
  await install(scene, [onPort("a", 30021), onPort("b", 30022)]);
  expect((await foretold(scene, [onPort("a", 30023), onPort("b", 30021)])).verdict).toBe("pass");
  expect((await foretold(scene, [onPort("a", 30021), onPort("b", 30024)])).verdict).toBe("fail");
});

test("two new Services cannot have one node port, nor can one have another's address", async ({ scene }) => {
  await install(scene, [exposed("old")]);
  const { clusterIP } = (await scene.get(exposed("old"))).spec;
  const coming = [exposed("new", { clusterIP }), onPort("x", 30031), onPort("y", 30031)];
  expect((await foretold(scene, coming)).findings.map(({ object }) => object.name)).toEqual(["new", "y"]);
});

test("new objects that each fit a quota, and together do not", async ({ scene }) => {
  await install(scene, [workload()]);
  const hard = { "count/configmaps": "2" };
  const quota = await scene.create(plain("ResourceQuota", { spec: { hard } }), "setup");
  // No controller runs here to count.
  await scene.patch(quota, { status: { hard, used: { "count/configmaps": "0" } } }, "setup", { subresource: "status" });
  const maps = ["a", "b", "c"].map((name) => configMap({}, { name }));
  expect((await foretold(scene, [...maps, workload()])).findings).toMatchObject([{ object: { name: "c" } }]);
});

test("to delete what another release lists loses data, and to delete one's own ConfigMap does not", async ({
  scene,
}) => {
  const [shared, own] = ["shared", "own"].map((name) => configMap({}, { name }));
  await install(scene, [workload(), shared, own]);
  await install(scene, [shared], { release: "other", flags: ["--take-ownership"] });
  const { sideEffects } = await foretold(scene, [workload()]);
  expect(sideEffects.map(({ object, losesData }) => [object.name, losesData])).toEqual([
    ["shared", true],
    ["own", undefined],
  ]);
});

test("a UDP port that a client-side patch takes for its TCP twin is said to be lost", async ({ scene }) => {
  const [tcp, udp] = ["TCP", "UDP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  const web = { name: "web", port: 80 };
  await install(scene, [exposed("dns", { ports: [web, udp, tcp] })], clientSide);
  const { sideEffects } = await foretold(scene, [exposed("dns", { ports: [web, udp] })], clientSide);
  const stored = (await scene.get(exposed("dns"))).spec.ports?.map(({ protocol }) => protocol) ?? [];
  expect([stored.includes("UDP"), sideEffects]).toMatchObject([false, [{ type: "not-applied" }]]);
});
