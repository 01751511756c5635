import { load } from "js-yaml";
import { expect } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
import { profileOf } from "../../shared/appliers/profiles.ts";
import { fields, formatPath } from "../../shared/fields/path.ts";
import { mainOf, plain, pods, service, toMain, variable, withoutTls, withTls, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

const KAPP = { appliers: ["kapp"] };
const nightly = (init) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name: "nightly" },
  spec: {
    schedule: "@daily",
    jobTemplate: {
      spec: { template: pods({}, { restartPolicy: "Never", initContainers: [{ name: "init", image: "i", ...init }] }) },
    },
  },
});

const MISSED = {
  "a zero, deep down": [nightly(), nightly({ securityContext: { runAsUser: 0 } })],
  "a false": [
    workload(),
    workload({ pod: { automountServiceAccountToken: false, securityContext: { runAsNonRoot: false } } }),
  ],
  "a variable in its place": [
    workload({ container: { env: [variable("A"), variable("C", "$(B)")] } }),
    workload({ container: { env: [variable("A"), variable("B"), variable("C", "$(B)")] } }),
  ],
  "a whole container": [
    workload(),
    workload({ pod: { initContainers: [{ name: "init", image: "i", ports: [{ containerPort: 1 }] }] } }),
  ],
  "the other protocol of a port": [[], [{ name: "udp", port: 53, protocol: "UDP" }]].map((more) =>
    service({ ports: [{ name: "tcp", port: 53 }, ...more] }),
  ),
  "a Secret's key": [{ a: "1" }, { a: "1", b: "2" }].map((stringData) => plain("Secret", { stringData })),
};
const content = ({ spec, data }) => spec?.ports ?? spec ?? data;

for (const [title, [landed, declared]] of Object.entries(MISSED)) {
  test(`${title} is set and handed to a server-side applier, once that is accepted`, async ({ scene }) => {
    await scene.apply(landed);
    expect((await scene.fix({ current: [declared] })).risks).toEqual(["unverified-manifest"]);
    expect((await scene.fix({ current: [declared], acceptAll: true })).said).toEqual(["repaired missed-change"]);
    await scene.expectFresh(declared, content);
    await scene.expectSettled(declared);
  });

  test(`${title} is set and handed to kapp, unattended too`, async ({ scene }) => {
    await scene.create(landed, "kapp");
    expect((await scene.fix({ current: [declared], policy: KAPP, attended: false })).said).toEqual([
      "repaired missed-change",
    ]);
    await scene.expectFresh(declared, content);
    expect(await scene.managers(declared)).toEqual(["kapp"]);
  });
}

test("an unowned default gives way, with what is coupled to it; unattended, only if the policy opts in", async ({
  scene,
}) => {
  const declared = workload({ spec: { revisionHistoryLimit: 0, strategy: { type: "Recreate" } } });
  await scene.apply(workload());
  const held = await scene.expectUntouched(declared, () => scene.fix({ current: [declared], attended: false }));
  expect(held.said).toEqual(["reported missed-change"]);
  await scene.fix({ current: [declared], attended: false, policy: { repairMissedChanges: true } });
  await scene.expectFresh(declared);
  await scene.expectSettled(declared);
});

test("other spellings and empty values are no change, under either kind of applier", async ({ scene }) => {
  const container = {
    env: [],
    args: [],
    resources: { limits: { cpu: 0.25, memory: "2048Mi" }, requests: {} },
    ports: [{ containerPort: 80 }],
  };
  const spelt = (name) =>
    workload({
      name,
      container,
      pod: { hostPID: false, nodeSelector: {}, tolerations: null },
      metadata: { annotations: {}, creationTimestamp: null },
    });
  await scene.apply(spelt("applied"));
  await scene.create(spelt("created"), "kapp");
  const { said, count } = await scene.fix({
    current: [spelt("applied"), spelt("created")],
    policy: { appliers: [APPLIER, "kapp"] },
  });
  expect([said, count("write")]).toEqual([[], 0]);
});

test("what the applier adds or rewrites stays, even in a selector", async ({ scene }) => {
  const labels = { app: "shop", platform: "yes" };
  const template = { ...pods({ image: "mirror.test/shop:1", env: [variable("PULL")] }), metadata: { labels } };
  await scene.apply(workload({ metadata: { labels }, spec: { selector: { matchLabels: labels }, template } }));
  const { said } = await scene.expectUntouched(workload(), () =>
    scene.fix({ current: [workload({ container: { env: [] } })], attended: false }),
  );
  expect(said).toEqual([]);
});

test("a value that kapp holds, or a protected one, is reported and not overwritten", async ({ scene }) => {
  await scene.create(workload(), "kapp");
  const declared = workload({ spec: { replicas: 0 }, pod: { terminationGracePeriodSeconds: 0 } });
  const { findings } = await scene.expectUntouched(declared, () => scene.fix({ current: [declared], policy: KAPP }));
  expect(findings.flatMap(({ paths }) => paths)).toEqual([
    ".spec.replicas",
    ".spec.template.spec.terminationGracePeriodSeconds",
  ]);
});

test("an object that is still on the earlier version is not upgraded piecemeal", async ({ scene }) => {
  await scene.upgradeOverStaleOwner(withTls(), withTls());
  const current = withoutTls({ pod: { hostname: "new" } });
  const { versionMismatches, said } = await scene.expectUntouched(current, () =>
    scene.fix({ previous: [withTls()], current: [current], attended: false }),
  );
  expect([versionMismatches.length, said]).toEqual([1, ["reported missed-change"]]);
});

test("a field that the manifest and a controller both set is left alone, with advice for each deployer", async ({
  scene,
}) => {
  const declared = workload({ name: "shop.v1", container: { resources: { limits: { "test.io/gpu": "1" } } } });
  await scene.apply(declared);
  await scene.patch(
    declared,
    toMain({ resources: { limits: { "test.io/gpu": "2" } }, env: [variable("PEACEFUL")] }),
    "tuner",
  );
  const { findings } = await scene.expectUntouched(declared, () =>
    scene.fix({ current: [declared], policy: { revertEdits: true } }),
  );
  expect(findings).toMatchObject([{ rule: "contested-field", outcome: "reported", managers: [APPLIER, "tuner"] }]);

  const live = await scene.get(declared);
  const contested = [
    ...fields("spec", "template", "spec", "containers"),
    'k:{"name":"main"}',
    ...fields("resources", "limits", "test.io/gpu"),
  ];
  expect(findings[0].paths).toEqual([formatPath(contested)]);
  const [kapp, argocd, flux] = ["kapp", "argocd-controller", "kustomize-controller"].map((manager) =>
    profileOf(manager).advise(live, [contested], "server-side"),
  );
  const identity = { kind: "Deployment", namespace: scene.namespace, name: "shop.v1" };
  expect(load(kapp).rebaseRules).toEqual([
    {
      path: ["spec", "template", "spec", "containers", { index: 0 }, "resources", "limits", "test.io/gpu"],
      type: "copy",
      sources: ["existing", "new"],
      resourceMatchers: [{ kindNamespaceNameMatcher: identity }],
    },
  ]);
  expect(load(argocd).spec.ignoreDifferences).toEqual([
    {
      group: "apps",
      ...identity,
      jqPathExpressions: [
        '.spec.template.spec.containers[]? | select(.name == "main") | .resources.limits."test.io/gpu"',
      ],
    },
  ]);
  expect(load(flux).spec.ignore).toEqual([
    {
      paths: ["/spec/template/spec/containers/0/resources/limits/test.io~1gpu"],
      target: { group: "apps", ...identity, name: "shop\\.v1" },
    },
  ]);
});

test("an autoscaler contests declared replicas, and an aggregator an empty list of rules", async ({ scene }) => {
  const declared = workload({ spec: { replicas: 2 } });
  await scene.apply(declared);
  await scene.patch(declared, { spec: { replicas: 5 } }, "autoscaler", { type: "merge", subresource: "scale" });
  const role = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: `a:${scene.namespace}` },
    rules: [],
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] },
  };
  await scene.apply(role);
  await scene.patch(role, { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] }, "aggregator");
  const { findings, count } = await scene.fix({ current: [declared, role] });
  expect(findings.map(({ rule, paths }) => [rule, ...paths])).toEqual([
    ["contested-field", ".spec.replicas"],
    ["contested-field", ".rules"],
  ]);
  expect(count("write")).toBe(0);
});

test("a field that the manifest omits is contested only under an applier that replaces objects, unless it keeps it", async ({
  scene,
}) => {
  const [replaced, applied] = ["replaced", "applied"].map((name) =>
    plain("ServiceAccount", {}, { name, labels: { a: "b" } }),
  );
  await scene.create(replaced, "kapp");
  await scene.apply(applied);
  for (const each of [replaced, applied])
    await scene.patch(
      each,
      { secrets: [{ name: "token" }], imagePullSecrets: [{ name: "pull" }], metadata: { annotations: { a: "b" } } },
      "tokens",
    );
  const { findings } = await scene.fix({ current: [replaced, applied], policy: { appliers: [APPLIER, "kapp"] } });
  expect(findings).toMatchObject([
    {
      rule: "contested-field",
      object: { name: "replaced" },
      paths: [".imagePullSecrets"],
      managers: ["kapp", "tokens"],
    },
  ]);
});

test("a value that a controller injects is no missed change", async ({ scene }) => {
  await scene.apply(withoutTls());
  await scene.patch(withoutTls(), toMain({ env: [variable("TRACE")] }), "tracer");
  const { said, count } = await scene.fix({ current: [withoutTls()] });
  expect([said, count("dry run"), mainOf(await scene.get(withoutTls())).env.length]).toEqual([[], 0, 2]);
});

test("kapp's labels in a selector hide no missed change or removal, and block no upgrade", async ({ scene }) => {
  const labelled = (object) => {
    const labels = { app: "shop", "kapp.k14s.io/app": "1" };
    return {
      ...object,
      spec: { selector: { matchLabels: labels }, template: { ...object.spec.template, metadata: { labels } } },
    };
  };
  await scene.create(labelled(withTls()), "kapp");
  const current = workload({ container: { env: [variable("REGION")] }, pod: { securityContext: { runAsUser: 0 } } });
  const { said } = await scene.fix({ previous: [withTls()], current: [current], upgradeTo: [current], policy: KAPP });
  expect(said).toEqual(["repaired missed-change", "repaired orphaned-field"]);
  await scene.expectFresh(labelled(current));
});

test("a port that a NodePort Service lacks gets a node port of the server's choosing", async ({ scene }) => {
  const exposing = (...ports) =>
    service({ type: "NodePort", ports: ports.map((port) => ({ name: `p${port}`, port })) });
  await scene.apply(exposing(80));
  expect((await scene.fix({ current: [exposing(80, 81)], acceptAll: true })).said).toEqual(["repaired missed-change"]);
  await scene.expectSettled(exposing(80, 81));
  expect(await scene.undo()).toMatchObject([{ outcome: "repaired" }]);
  expect((await scene.get(exposing())).spec.ports).toMatchObject([{ port: 80 }]);
});

test("an edit of a Secret that is applied as stringData is found and taken back", async ({ scene }) => {
  const secret = plain("Secret", { stringData: { a: "1" } });
  await scene.apply(secret);
  await scene.patch(secret, { stringData: { a: "2" } }, "kubectl-edit");
  expect((await scene.fix({ current: [secret] })).said).toEqual(["reported manual-edit"]);
  expect((await scene.fix({ current: [secret], policy: { revertEdits: true } })).risks).toEqual(["precious"]);
  await scene.fix({ current: [secret], policy: { revertEdits: true }, acceptAll: true });
  await scene.expectFresh(secret);
});

test("kapp's labels block no Job, and outlast the revert of an edit to a Service's selector", async ({ scene }) => {
  const labels = { app: "shop", "kapp.k14s.io/app": "1" };
  const job = (more) => ({
    ...plain("Job", { spec: { template: { ...pods({}, { restartPolicy: "Never" }), ...more } } }),
    apiVersion: "batch/v1",
  });
  const current = [job(), service({ ports: [{ port: 80 }] })];
  await scene.create(job({ metadata: { labels } }), "kapp");
  await scene.create(service({ ports: [{ port: 80 }], selector: labels }), "kapp");
  await scene.patch(service(), { spec: { selector: { track: "canary" } } }, "kubectl-edit");
  const { said } = await scene.fix({ current, upgradeTo: current, policy: { ...KAPP, revertEdits: true } });
  expect([said, (await scene.get(service())).spec.selector]).toEqual([["repaired manual-edit"], labels]);
});

test("kapp's labels in a StatefulSet's claim templates hide no missed change, and block no upgrade", async ({
  scene,
}) => {
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const set = (labels, pod) =>
    workload({
      kind: "StatefulSet",
      pod,
      spec: { volumeClaimTemplates: [{ metadata: { name: "data", labels }, spec: claim }] },
    });
  const [labels, pod] = [{ "kapp.k14s.io/app": "1" }, { securityContext: { runAsUser: 0 } }];
  await scene.create(set(labels), "kapp");
  const current = [set(undefined, pod)];
  expect((await scene.fix({ current, upgradeTo: current, policy: KAPP })).said).toEqual(["repaired missed-change"]);
  await scene.expectFresh(set(labels, pod));
});
