import { expect, test } from "vitest";
import { profileOf } from "../../../shared/appliers/profiles.ts";
import { recognise } from "../../../shared/appliers/recognise.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const DATA = { "f:data": { "f:a": {} } };
const holding = (annotation) => ({ ...DATA, "f:metadata": { "f:annotations": { [`f:${annotation}`]: {} } } });
const entry =
  (operation) =>
  (manager, day, fieldsV1 = DATA) => ({
    manager,
    operation,
    apiVersion: "v1",
    fieldsV1,
    time: day ? `2026-01-0${day}T00:00:00Z` : undefined,
  });
const [apply, update] = [entry("Apply"), entry("Update")];
const object = (managedFields, annotations = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "shop", namespace: "prod", managedFields, annotations },
  data: { a: "1" },
});
const recorded = (name = "shop") => ({
  [LAST_APPLIED]: JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { a: "1" } }),
});
const tracking = (name) => ({ "argocd.argoproj.io/tracking-id": `app:/ConfigMap:prod/${name}` });
const kubectl = update("kubectl-client-side-apply", 1, holding(LAST_APPLIED));
const record = (isServerSide) => ({ record: { release: { deployer: "helm", name: "shop" }, isServerSide } });

function found(live, clues) {
  const { applier, rivals, former } = recognise(live, { named: [], stale: [], ...clues });
  const others = (label, claims) => claims.map(({ profile }) => `, ${label} ${profile.deployer}`).join("");
  return (
    applier && `${applier.profile.deployer} ${applier.method}${others("rival", rivals)}${others("former", former)}`
  );
}

test.each([
  ["last-applied", object([kubectl], recorded()), {}, "kubectl three-way"],
  ["last-applied that another object's copy is", object([kubectl], recorded("other")), {}, undefined],
  ["last-applied under an unknown server-side applier", object([kubectl, apply("acme", 2)], recorded()), {}, undefined],
  [
    "last-applied beside an applier of a part",
    object([kubectl, apply("Terraform", 2)], recorded()),
    {},
    "kubectl three-way",
  ],
  ["last-applied beside Flux", object([kubectl, apply("kustomize-controller", 2)], recorded()), {}, "flux server-side"],
  ["kubectl's Apply entry", object([apply("kubectl", 1)]), {}, "kubectl server-side"],
  ["Pulumi's suffix", object([apply("pulumi-kubernetes-1f3a", 1)]), {}, "pulumi server-side"],
  ["a tracking id", object([update("argocd-application-controller", 1)], tracking("shop")), {}, "argocd three-way"],
  [
    "an apply with no time, which lacks a field of last-applied",
    object([apply("argocd-controller", 0, {}), update("argocd-controller", 1, holding(LAST_APPLIED))], recorded()),
    {},
    "argocd server-side",
  ],
  ["a copied tracking id", object([update("argocd-controller", 1)], tracking("other")), {}, undefined],
  [
    "Argo CD back on client-side apply",
    object([apply("argocd-controller", 1), update("argocd-controller", 2)], tracking("shop")),
    {},
    "argocd three-way",
  ],
  [
    "kapp's identity",
    object([update("kapp", 1)], { "kapp.k14s.io/identity": "v1;prod//ConfigMap/shop;v1" }),
    {},
    "kapp replace",
  ],
  [
    "kapp's identity of a parent",
    object([update("kapp", 1)], { "kapp.k14s.io/identity": "v1;prod/apps/Deployment/shop;apps/v1" }),
    {},
    undefined,
  ],
  ["Helm's Apply entry with no record", object([apply("helm", 1)]), {}, undefined],
  ["Helm's Apply entry with a client-side record", object([apply("helm", 1)]), record(false), "helm three-way"],
  [
    "a record that may not be read",
    object([kubectl, update("helm", 2)], recorded()),
    { mayHaveRecord: true },
    undefined,
  ],
  [
    "Helm after Argo CD",
    object([update("argocd-controller", 1), apply("helm", 2)], tracking("shop")),
    record(true),
    "helm server-side, former argocd",
  ],
  [
    "Flux after a release that is still deployed",
    object([update("helm", 1), apply("kustomize-controller", 2)]),
    record(false),
    "flux server-side, rival helm",
  ],
  [
    "one Apply entry after another",
    object([apply("kustomize-controller", 1), apply("argocd-controller", 2)]),
    {},
    "argocd server-side, former flux",
  ],
  [
    "two Apply entries in no order",
    object([apply("kustomize-controller", 1), apply("argocd-controller")]),
    {},
    "flux server-side, rival argocd",
  ],
  [
    "a named manager beside Flux",
    object([apply("kustomize-controller", 2), apply("acme", 1)]),
    { named: ["acme"] },
    "unknown server-side",
  ],
])("%s", (_title, live, clues, expected) => {
  expect(found(live, clues)).toBe(expected);
});

const sidecar = { name: "proxy", image: "p" };
const containers = {
  "f:containers": { 'k:{"name":"main"}': { ".": {}, "f:image": {} }, 'k:{"name":"proxy"}': { ".": {}, "f:image": {} } },
};
const deployment = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: {
    name: "web",
    namespace: "prod",
    managedFields: [apply("mesh", 1, { "f:spec": { "f:replicas": {}, ...containers } })],
  },
  spec: { replicas: 8, containers: [{ name: "main", image: "m" }, sidecar] },
};
const REPLICAS = ["f:spec", "f:replicas"];
const imageOf = (name) => ["f:spec", "f:containers", `k:{"name":"${name}"}`, "f:image"];

test.each([
  [
    "kustomize-controller",
    {
      ignore: [
        { paths: ["/spec/containers/1/image"], target: { kind: "Deploy.*" } },
        { paths: ["/spec/replicas"], target: { name: "api" } },
      ],
    },
    [imageOf("proxy")],
  ],
  ["helm-controller", { driftDetection: { ignore: [{ paths: ["/spec/replicas"] }] } }, [REPLICAS]],
  [
    "argocd-controller",
    {
      ignoreDifferences: [
        { group: "apps", kind: "*", jqPathExpressions: ['.spec.containers[]? | select(.name == "proxy") | .image'] },
      ],
    },
    [imageOf("proxy")],
  ],
  [
    "argocd-controller",
    {
      ignoreDifferences: [
        { group: "*", kind: "*", managedFieldsManagers: ["mesh"] },
        { kind: "Deployment", jsonPointers: ["/spec"] },
      ],
    },
    [REPLICAS, imageOf("main"), imageOf("proxy")],
  ],
])("%s is told to ignore fields by %j", (manager, spec, paths) => {
  expect(profileOf(manager).source.ignoredIn({ source: { metadata: {}, spec } }, deployment)).toEqual(paths);
});

test.each([
  [
    { lastAppliedRevision: "a", lastAttemptedRevision: "a" },
    "ReconciliationSucceeded",
    { version: "a", upgrade: undefined },
  ],
  [
    { lastAppliedRevision: "a", lastAttemptedRevision: "b" },
    "ReconciliationFailed",
    { version: "a", upgrade: { state: "failed", version: "b" } },
  ],
  [{ lastAppliedRevision: "a", lastAttemptedRevision: "b" }, "HealthCheckFailed", { version: "b", upgrade: undefined }],
])("a Kustomization with %j and %s", (revisions, reason, release) => {
  const source = {
    metadata: { name: "apps", namespace: "flux" },
    status: { ...revisions, conditions: [{ type: "Ready", reason }] },
  };
  expect(profileOf("kustomize-controller").source.releasesIn(source)).toMatchObject([release]);
});

test("advice never freezes a list for one item's sake, nor has client-side Helm drop a field", () => {
  const item = [imageOf("proxy").slice(0, -1)];
  for (const manager of ["kapp", "kustomize-controller"])
    expect(profileOf(manager).advise(deployment, item, "replace")).not.toMatch(/^[^#]*containers/m);
  expect(profileOf("helm").advise(deployment, [REPLICAS], "three-way")).toContain(
    '{{ dig "spec" "replicas" 8 (lookup "apps/v1" "Deployment" "prod" "web")',
  );
});
