// What only an upgrade as a whole shows. Helm runs after each verdict, and has to agree.
import { expect } from "vitest";
import { runPreflight } from "../../shared/engine/preflight/preflight.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { DEFAULT_POLICY } from "../../shared/ownership/policy/policy.ts";
import { install } from "../support/helm.ts";
import { configMap, gadget, gadgetDefinition, OPEN, plain, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const clientSide = { flags: ["--server-side=false"] };
const exposed = (name, spec) => plain("Service", { spec: { ports: [{ port: 80 }], ...spec } }, { name });
const onPort = (name, nodePort) => exposed(name, { type: "NodePort", ports: [{ port: 80, nodePort }] });

async function foretold(scene, objects, how = {}, options = undefined) {
  const api = scene.client();
  const result = await runPreflight({
    ...{ cluster: "test", api, dryRuns: dryRunsOn(api), policy: DEFAULT_POLICY, defaultNamespace: scene.namespace },
    helmRelease: { namespace: scene.namespace, name: "shop" },
    options,
    upgradeTo: JSON.parse(JSON.stringify(objects)),
  });
  const outcome = await install(scene, objects, how).then(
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

test("data is lost with a hook, a takeover, an operator's resource and a scale-down", async ({ scene }) => {
  await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
  const secret = (name, value, annotations) => plain("Secret", { data: { key: btoa(value) } }, { name, annotations });
  const hooks = ["rotated", "untouched"].map((name) =>
    secret(name, "first", { "helm.sh/hook": "pre-install,pre-upgrade" }),
  );
  const database = (replicas) =>
    workload({
      kind: "StatefulSet",
      spec: { replicas, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } },
    });
  const operated = gadget(`${scene.group}/v1`, {});
  await install(scene, [secret("taken", "theirs")], { release: "other" });
  await install(scene, [...hooks, database(3), operated], clientSide);
  await scene.patch(hooks[0], { data: { key: btoa("second") } }, "kubectl-client-side-apply");
  const {
    apiVersion,
    kind,
    metadata: { name, uid },
  } = await scene.get(operated);
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await scene.create(
    plain("PersistentVolumeClaim", { spec }, { ownerReferences: [{ apiVersion, kind, name, uid }] }),
    "operator",
  );

  const coming = [...hooks, database(1), secret("taken", "ours")];
  const { sideEffects } = await foretold(
    scene,
    coming,
    { flags: ["--take-ownership"] },
    { deployer: "helm", takesOwnership: true },
  );
  const losses = sideEffects.filter(({ losesData }) => losesData).map(({ object }) => `${object.kind}/${object.name}`);
  expect(losses).toEqual([`Gadget/${name}`, "Secret/rotated", "StatefulSet/shop", "Secret/taken"]);
});
