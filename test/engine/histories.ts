// Random histories of one object. An object is a set of features, so that what it should end as can be computed
// without knowing how the server merges.
import * as fc from "fast-check";
import { configMap, gadget, service, variable, workload } from "../support/objects.ts";

const label = (key) => (object, value) =>
  Object.assign(object.metadata, { labels: { ...object.metadata.labels, [key]: `v${value}` } });
const push = (parent, list, item) => Object.assign(parent, { [list]: [...(parent[list] ?? []), item] });
const pod = (object) => object.spec.template.spec;
const main = (object) => pod(object).containers.find(({ name }) => name === "main");
const env = (name) => (object, value) => push(main(object), "env", variable(name, `v${value}`));
const limit = (name) => (object, value) =>
  Object.assign(main(object), { resources: { limits: { ...main(object).resources?.limits, [name]: String(value) } } });
const volume = (name) => (object, value) => {
  push(pod(object), "volumes", { name, configMap: { name: `v${value}` } });
  push(main(object), "volumeMounts", { name, mountPath: `/${name}` });
};
const key = (name) => (object, value) => Object.assign(object.data, { [name]: `v${value}` });
const port = (number) => (object, value) =>
  push(object.spec, "ports", { name: `p${number}`, port: number, targetPort: 8000 + value });
const route = (id) => (object, value) => push(object.spec, "routes", { id, weight: value });
const setting = (name) => (object, value) =>
  Object.assign(object.spec, { settings: { ...object.spec.settings, [name]: value } });

const workloadOf = (kind) => ({
  base: () => workload({ kind }),
  module: {
    a: env("A"),
    b: env("B"),
    volume: volume("data"),
    label: label("tier"),
    cpu: limit("cpu"),
    probe: (object, value) => Object.assign(main(object), { readinessProbe: { httpGet: { port: 8000 + value } } }),
    sidecar: (object, value) => push(pod(object), "containers", { name: "sidecar", image: `sidecar:${value}` }),
    account: (object, value) => Object.assign(pod(object), { serviceAccountName: `v${value}` }),
    grace: (object, value) => Object.assign(pod(object), { terminationGracePeriodSeconds: value }),
    tolerations: (object, value) =>
      Object.assign(pod(object), { tolerations: [{ key: `v${value}`, operator: "Exists" }] }),
  },
  manual: { debug: env("DEBUG"), scratch: volume("scratch"), memory: limit("memory"), note: label("note") },
  controller: { trace: env("TRACE"), mesh: volume("mesh"), seen: label("seen"), storage: limit("ephemeral-storage") },
  hasReplicas: kind !== "DaemonSet",
});

export const KINDS = {
  Deployment: workloadOf("Deployment"),
  DaemonSet: workloadOf("DaemonSet"),
  ConfigMap: {
    base: () => configMap({ always: "1" }),
    module: { a: key("a"), b: key("b.conf"), c: key("c"), label: label("tier") },
    manual: { debug: key("debug"), note: label("note") },
    controller: { token: key("token"), seen: label("seen") },
  },
  Service: {
    base: () => service({ ports: [{ name: "always", port: 80 }] }),
    module: {
      a: port(81),
      b: port(82),
      label: label("tier"),
      affinity: (object) => Object.assign(object.spec, { sessionAffinity: "ClientIP" }),
    },
    manual: { debug: port(90), note: label("note") },
    controller: { metrics: port(91), seen: label("seen") },
  },
  Gadget: {
    base: (group) => gadget(`${group}/v1`, { always: 1 }),
    module: { a: route("a"), b: route("b"), c: setting("c"), d: setting("d"), label: label("tier") },
    manual: { debug: route("debug"), note: setting("note") },
    controller: { health: route("health"), seen: setting("seen") },
  },
};

export const GADGET_SCHEMA = {
  type: "object",
  properties: {
    always: { type: "integer" },
    settings: { type: "object", additionalProperties: { type: "integer" } },
    routes: {
      type: "array",
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["id"],
      items: {
        type: "object",
        required: ["id"],
        properties: { id: { type: "string" }, weight: { type: "integer" }, mode: { type: "string", default: "on" } },
      },
    },
  },
};

export function withFeatures(object, features, chosen) {
  for (const [name, value] of Object.entries(chosen)) features[name](object, value);
  return object;
}

export function historiesOf(kind) {
  const version = fc.record(
    Object.fromEntries(Object.keys(kind.module).map((name) => [name, fc.integer({ min: 1, max: 2 })])),
    { requiredKeys: [] },
  );
  const by = (role, managers) =>
    fc.record({
      role: fc.constant(role),
      manager: fc.constantFrom(...managers),
      feature: fc.constantFrom(...Object.keys(kind[role])),
    });
  const step = fc.oneof(
    fc.record({ role: fc.constant("applier"), version }),
    by("manual", ["kubectl-edit", "kubectl-patch", "k9s"]),
    by("controller", ["injector", "tuner"]),
  );
  return fc.record({
    installer: fc.constantFrom("kubectl-client-side-apply", "kubectl-create", "retired-applier", "module-applier"),
    installed: version,
    hasProtected: fc.boolean(),
    steps: fc.array(step, { maxLength: 5 }),
    running: version,
    afterwards: fc.array(fc.oneof(by("manual", ["kubectl-edit"]), by("controller", ["injector"])), { maxLength: 2 }),
    withManifests: fc.boolean(),
  });
}
