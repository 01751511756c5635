// Repairs with good evidence that would still break something.
import { expect } from "vitest";
import { Actors } from "../../dev/actors.ts";
import {
  configMap,
  mainOf,
  plain,
  pods,
  service,
  TLS_VOLUME,
  variable,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const inGroup = (apiVersion, kind, spec, name = "user") => ({ ...plain(kind, { spec }, { name }), apiVersion });
const user = (container, pod) => workload({ name: "user", container, pod });
const keyed = [configMap({ a: "1", old: "1" }), configMap({ a: "1" })];
const labelled = [
  workload({ spec: { template: { ...pods(), metadata: { labels: { app: "shop", tier: "front" } } } } }),
  workload(),
];
const ported = [workload({ container: { ports: [{ name: "admin", containerPort: 81 }] } }), workload()];
const exposed = [[{ name: "admin", port: 81 }], []].map((more) =>
  service({ ports: [{ name: "web", port: 80 }, ...more] }),
);
const tier = { matchExpressions: [{ key: "tier", operator: "In", values: ["front"] }] };
const backend = (port) =>
  inGroup("networking.k8s.io/v1", "Ingress", { defaultBackend: { service: { name: "shop", port } } });
const mounted = (mount, more) =>
  user(
    { volumeMounts: [{ name: "v", mountPath: "/v", ...mount }] },
    { volumes: [{ name: "v", configMap: { name: "shop", ...more } }] },
  );

const REFERRERS = {
  "a key that a variable requires": [
    keyed,
    user({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "shop", key: "old" } } }] }),
  ],
  "a key among a volume's items": [keyed, mounted({}, { items: [{ key: "old", path: "file" }] })],
  "a key that is mounted as one file": [keyed, mounted({ subPath: "old" })],
  "a key that a command expands": [
    keyed,
    user({ envFrom: [{ configMapRef: { name: "shop" } }], args: ["--x=$(old)"] }),
  ],
  "a key that a shell reads": [
    keyed,
    user({ envFrom: [{ configMapRef: { name: "shop" } }], command: ["sh", "-c", "x $old"] }),
  ],
  "a mounted key that a flag names": [
    keyed,
    user(
      { volumeMounts: [{ name: "v", mountPath: "/v" }], args: ["--config=/v/old"] },
      { volumes: [{ name: "v", configMap: { name: "shop" } }] },
    ),
  ],
  "any key of a Secret that is taken whole": [
    [{ a: "MQ==", old: "MQ==" }, { a: "MQ==" }].map((data) => plain("Secret", { data })),
    user({ envFrom: [{ secretRef: { name: "shop" } }] }),
  ],
  "a label that pods must be scheduled beside": [
    labelled,
    user(
      {},
      {
        affinity: {
          podAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: tier, topologyKey: "zone" }],
          },
        },
      },
    ),
  ],
  "a label that a budget selects": [
    labelled,
    inGroup("policy/v1", "PodDisruptionBudget", { selector: tier, minAvailable: 1 }),
  ],
  "a label that a NetworkPolicy admits": [
    labelled,
    inGroup("networking.k8s.io/v1", "NetworkPolicy", {
      podSelector: { matchLabels: { app: "db" } },
      ingress: [{ from: [{ podSelector: tier }] }],
    }),
  ],
  "a port that a Service names": [
    ported,
    inGroup("v1", "Service", { selector: { app: "shop" }, ports: [{ port: 1, targetPort: "admin" }] }),
  ],
  "a port that an Ingress names": [exposed, backend({ name: "admin" })],
  "a port that an Ingress numbers": [exposed, backend({ number: 81 })],
};
for (const [title, [[from, to], referrer]] of Object.entries(REFERRERS)) {
  test(`${title} is held for as long as that stays`, async ({ scene }) => {
    await scene.upgradeOverStaleOwner(from, to);
    await scene.create(referrer, "other-team");
    const evidence = { previous: [from], current: [to] };
    expect((await scene.fix(evidence)).finding("orphaned-field")).toMatchObject({
      reason: "held",
      risks: expect.arrayContaining([{ code: "in-use", message: expect.stringContaining(`${referrer.kind} user`) }]),
    });
    await scene.delete(referrer);
    const { said, risks } = await scene.fix(evidence);
    expect([said, risks]).toEqual(
      from.kind === "Secret" ? [["reported orphaned-field"], ["precious"]] : [["repaired orphaned-field"], []],
    );
  });
}

test("referrers outside the namespace count too", async ({ scene }) => {
  const elsewhere = await Actors.inNewNamespace(scene.access, `${scene.namespace}-other`);
  const admitting = (name, namespace) => {
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
    const spec = { podSelector: {}, ingress: [{ from: [{ podSelector: tier, namespaceSelector }] }] };
    return elsewhere.create(inGroup("networking.k8s.io/v1", "NetworkPolicy", spec, name), "other-team");
  };
  await admitting("near", scene.namespace);
  await admitting("far", "another");
  const target = { name: "shop", namespace: scene.namespace, port: 81 };
  const hook = {
    name: "a.b.test",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { service: target },
  };
  const body = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: scene.namespace },
    webhooks: [hook],
  };
  await scene.send("POST", `/apis/${body.apiVersion}/validatingwebhookconfigurations`, { body });
  for (const versions of [labelled, exposed]) await scene.upgradeOverStaleOwner(...versions);
  expect((await scene.fix()).findings.flatMap(({ risks = [] }) => risks.map(({ message }) => message))).toEqual([
    `ValidatingWebhookConfiguration ${scene.namespace} sends traffic to this port.`,
    "NetworkPolicy near selects pods by this label.",
  ]);
});

test("what the rest of a pod uses is held, and so is its claim", async ({ scene }) => {
  const shard = { name: "SHARD", valueFrom: { fieldRef: { fieldPath: "metadata.labels['tier']" } } };
  const command = ["sh", "-c", "rm -r /cache/$DIR"];
  const from = workload({
    container: { command, env: [shard, variable("DIR")], volumeMounts: [{ name: "db", mountPath: "/db" }] },
    pod: { volumes: [{ name: "db", persistentVolumeClaim: { claimName: "db" } }] },
  });
  from.spec.template.metadata.labels = { app: "shop", tier: "front" };
  await scene.upgradeOverStaleOwner(from, workload({ container: { command, env: [shard] } }));
  const { spec } = await scene.get(from);
  const { findings } = await scene.fix();
  expect((await scene.get(from)).spec).toEqual(spec);
  expect(findings.flatMap(({ risks = [] }) => risks.map(({ code }) => code)).sort()).toEqual([
    "in-use",
    "in-use",
    "precious",
    "precious",
    "weak-evidence",
    "weak-evidence",
  ]);
});

test("a blocker is not handed to an applier whose running version would then open a load balancer", async ({
  scene,
}) => {
  const typed = (type, more) => service({ type, ports: [{ port: 80 }], ...more });
  await scene.upgradeOverStaleOwner(
    typed("LoadBalancer", { loadBalancerSourceRanges: ["10.0.0.0/8"] }),
    typed("LoadBalancer"),
  );
  const { finding } = await scene.fix({ upgradeTo: [typed("ClusterIP")] });
  expect(finding("upgrade-blocker")).toMatchObject({ reason: "held", risks: [{ code: "belongs-together" }] });
  expect((await scene.apply(typed("LoadBalancer"))).spec.loadBalancerSourceRanges).toEqual(["10.0.0.0/8"]);
});

test("a key and the variable that required it go in one pass, and referrers are listed once", async ({ scene }) => {
  const reading = workload({
    container: { env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "shop", key: "old" } } }] },
  });
  await scene.upgradeOverStaleOwner(reading, workload());
  for (const name of ["shop", "other"])
    await scene.upgradeOverStaleOwner(...keyed.map((each) => ({ ...each, metadata: { name } })));
  const { said, count } = await scene.fix({
    objects: [configMap(), configMap({}, { name: "other" }), workload()],
    concurrency: 1,
  });
  expect([said.filter((each) => !each.startsWith("repaired")), (await scene.get(configMap())).data]).toEqual([
    [],
    { a: "1" },
  ]);
  expect(count("full list")).toBe(7);
});

test("a mount whose path a flag still names is held with its volume, and accepting an id makes just that repair", async ({
  scene,
}) => {
  const args = ["--cert=/tls/server.crt"];
  const from = workload({
    container: { ...mainOf(withTls()), args },
    pod: { volumes: [TLS_VOLUME], nodeSelector: { disk: "ssd" } },
  });
  await scene.upgradeOverStaleOwner(from, workload({ container: { args } }));
  const held = (await scene.fix()).findings.filter(({ reason }) => reason === "held");
  expect(held.map(({ risks }) => risks[0].code).sort()).toEqual(["belongs-together", "in-use", "weak-evidence"]);
  expect(mainOf(await scene.get(from)).env).toBeUndefined();

  const accepting = (code) => ({ accepts: ({ id }) => id === held.find(({ risks }) => risks[0].code === code).id });
  expect((await scene.expectUntouched(from, () => scene.fix(accepting("belongs-together")))).said).toContain(
    "blocked orphaned-field",
  );
  await scene.fix(accepting("weak-evidence"));
  expect((await scene.get(from)).spec.template.spec).toEqual(
    expect.not.objectContaining({ nodeSelector: expect.anything() }),
  );
  expect(mainOf(await scene.get(from)).volumeMounts).toHaveLength(1);
});

test("what the server says of the result holds a repair, unless it says so of the live object too", async ({
  scene,
}) => {
  const namespace = plain("Namespace", {}, { name: scene.namespace });
  const from = workload({
    container: {
      env: [variable("OLD")],
      securityContext: { allowPrivilegeEscalation: false },
      resources: { limits: { cpu: "1" } },
    },
  });
  await scene.upgradeOverStaleOwner(from, workload());
  await scene.patch(namespace, { metadata: { labels: { "pod-security.kubernetes.io/warn": "restricted" } } }, "admin");
  const quota = await scene.create(plain("ResourceQuota", { spec: { hard: { "limits.cpu": "9" } } }), "admin");
  await scene.patch(quota, { status: { hard: quota.spec.hard, used: { "limits.cpu": "0" } } }, "quotas", {
    subresource: "status",
  });
  await scene.create(plain("ServiceAccount", {}, { name: "default" }), "accounts");
  const { findings } = await scene.fix({ previous: [from], current: [workload()] });
  const verdictOn = (word) =>
    findings.find(({ paths, rule }) => rule === "orphaned-field" && paths.join().includes(word));
  expect(["OLD", "securityContext", "resources"].map((word) => verdictOn(word).risks?.[0].code)).toEqual([
    undefined,
    "server-warning",
    "pod-refused",
  ]);
});
