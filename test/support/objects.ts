// Small objects for histories to vary.
export const pods = (container = {}, pod = {}, annotations = undefined) => ({
  metadata: { labels: { app: "shop" }, annotations },
  spec: { containers: [{ name: "main", image: "images.test/shop:1", ...container }], ...pod },
});

export const workload = ({ kind = "Deployment", name = "shop", container, pod, spec, metadata } = {}) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name, ...metadata },
  spec: { selector: { matchLabels: { app: "shop" } }, template: pods(container, pod), ...spec },
});

export const TLS_VOLUME = { name: "tls", secret: { secretName: "shop-tls" } };

export const withTls = (options = {}) =>
  workload({
    container: { env: [variable("REGION"), variable("TLS_PATH")], volumeMounts: [{ name: "tls", mountPath: "/tls" }] },
    pod: { volumes: [TLS_VOLUME] },
    ...options,
  });

export const withoutTls = (options = {}) =>
  workload({ container: { image: "images.test/shop:2", env: [variable("REGION")] }, ...options });

export const variable = (name, value = "on") => ({ name, value });

export const plain = (kind, fields, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "shop", ...metadata },
  ...fields,
});

export const configMap = (data, metadata = {}) => plain("ConfigMap", { data }, metadata);

export const service = (spec) => plain("Service", { spec: { selector: { app: "shop" }, ...spec } });

export const OPEN = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** `schemas` has the schema of `spec` for each version. The last one is stored. */
export const gadgetDefinition = (group, schemas, spec = {}) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `gadgets.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind: "Gadget", plural: "gadgets" },
    versions: Object.keys(schemas).map((name, index, all) => ({
      name,
      served: true,
      storage: index === all.length - 1,
      schema: { openAPIV3Schema: { type: "object", properties: { spec: schemas[name] } } },
    })),
    ...spec,
  },
});

export const gadget = (apiVersion, spec, metadata = {}) => ({
  apiVersion,
  kind: "Gadget",
  metadata: { name: "shop", ...metadata },
  spec,
});

export const podOf = (object) => object.spec.template.spec;
export const mainOf = (object) => podOf(object).containers.find(({ name }) => name === "main");
export const names = (list = []) => list.map(({ name }) => name);

/** A strategic merge patch of the main container. */
export const toMain = (container, pod = {}) => ({
  spec: { template: { spec: { containers: [{ name: "main", ...container }], ...pod } } },
});
