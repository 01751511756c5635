import { load, loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { PARTS } from "../../../cli/fleet/connect/parts.ts";
import { rulesFor } from "../../../cli/fleet/connect/rights.ts";
import { auditEvent, gkeEntry } from "../formats/audit-events.ts";

const objects = [{ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } }];
const print = (part, inputs = {}) =>
  PARTS[part].content({
    cluster: "eu-1",
    rules: rulesFor({}),
    skippedUsers: [],
    webhookUrl: async () => "https://audit.example.com/audit",
    token: async () => "fw.eu-1.secret",
    ...inputs,
  });

describe("the role", () => {
  const allows = (needs, verb, resource) =>
    rulesFor(needs).some(
      ({ verbs, resources }) => verbs.includes(verb) && (resources.includes(resource) || resources.includes("*")),
    );

  test.each([
    ["list", "pods", { objects }, true],
    ["list", "httproutes", { objects }, true],
    ["list", "kustomizations", { objects }, true],
    ["get", "secrets", { objects }, true],
    ["patch", "services", { objects }, false],
    ["list", "secrets", { objects }, false],
    ["list", "configmaps", { objects, readsHelm: true }, true],
    ["list", "horizontalpodautoscalers", { objects }, true],
    ["create", "pods", {}, true],
    ["create", "pods", { objects }, true],
    ["create", "deployments", {}, false],
    ["create", "deployments", { objects, creates: true }, true],
    ["create", "secrets", { objects, creates: true }, false],
    ["delete", "pods", { creates: true, escalates: true }, false],
  ])("%s %s, case %#", (verb, resource, needs, expected) => {
    expect(allows(needs, verb, resource)).toBe(expected);
  });
});

test.each([
  ["a module", { rules: rulesFor({ objects }) }],
  ["bodies", { withBodies: true }],
  ["a skipped user", { skippedUsers: ["helm"] }],
])(
  "the audit policy's first rule that logs anything logs release records without their bodies, with %s",
  async (_, inputs) => {
    expect(load(await print("audit-policy", inputs)).rules.find(({ level }) => level !== "None")).toEqual({
      level: "Metadata",
      verbs: ["create", "update", "patch", "delete"],
      resources: [{ group: "", resources: ["secrets", "configmaps"] }],
    });
  },
);

test("GKE's filter passes edits and release records, and drops what intake would", async () => {
  const lines = (await print("gke-filter"))
    .split("\n")
    .map((line) => /^(NOT )?protoPayload\.(\w+)=~"(.+)"$/.exec(line));
  const passes = ([verb, apiGroup, resource, subresource, name = "web"]) => {
    const objectRef = { apiGroup, apiVersion: "v1", resource, subresource, namespace: "shop", name };
    const { protoPayload } = gkeEntry({ ...auditEvent(), verb, objectRef });
    return lines
      .filter(Boolean)
      .every(([, not, field, pattern]) => new RegExp(pattern).test(protoPayload[field]) === !not);
  };
  const wanted = [
    ["patch", "apps", "deployments"],
    ["update", "apps", "deployments", "scale"],
    ["create", "", "secrets"],
    ["patch", "", "services", undefined, "pods"],
  ];
  const noise = [
    ["update", "apps", "deployments", "status"],
    ["update", "coordination.k8s.io", "leases"],
    ["create", "", "pods", "binding"],
    ["update", "", "configmaps", undefined, "cluster-autoscaler-status"],
    ["get", "apps", "deployments"],
  ];
  expect([...wanted, ...noise].filter(passes)).toEqual(wanted);
});

test("an EKS pattern that CloudWatch would refuse is refused here", async () => {
  const users = (count) => ({
    skippedUsers: Array(count).fill("system:serviceaccount:flux-system:kustomize-controller"),
  });
  expect(print("eks-filter", users(1))).toContain("kustomize-controller");
  expect(() => print("eks-filter", users(9))).toThrow("skip fewer users");
});

test("Flux is told where to post, with which token, and about which namespaces", async () => {
  const [secret, provider, alert] = loadAll(await print("flux", { fluxNamespaces: ["apps", "infra"] }));
  expect(load(secret.stringData.headers)).toEqual({ Authorization: "Bearer fw.eu-1.secret" });
  expect(provider.spec).toEqual({
    type: "generic",
    address: "https://audit.example.com/deployed",
    secretRef: { name: secret.metadata.name },
  });
  expect(alert.spec.providerRef.name).toBe(provider.metadata.name);
  expect(alert.spec.eventSources.map(({ namespace, kind }) => `${namespace} ${kind}`)).toEqual([
    "apps Kustomization",
    "apps HelmRelease",
    "infra Kustomization",
    "infra HelmRelease",
  ]);
});

test("Argo CD's token is in its Secret, and its ConfigMap only refers to it", async () => {
  const [settings, secret] = [await print("argocd"), await print("argocd-secret")];
  const [[key, token]] = Object.entries(load(secret).stringData);
  expect(token).toBe("fw.eu-1.secret");
  expect(settings).not.toContain(token);
  expect(load(load(settings).data["service.webhook.fieldwarden"]).headers).toContainEqual({
    name: "Authorization",
    value: `Bearer $${key}`,
  });
});
