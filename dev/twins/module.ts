// The module that histories deploy. Each object is a base and some features, and each feature has a few options.
import type { Json, JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";

/** A list item is named by its key, as in `{ name: "app" }`. */
type Path = (string | JsonObject)[];

interface Feature {
  kind: Kind;
  paths: Path[];
  /** A value for each path. The option `hotfix` is a person's, and no version starts out with it. */
  options: Record<string, (Json | undefined)[]>;
}

export const APP = { app: "web" };
const POD: Path = ["spec", "template", "spec"];
const CONTAINER: Path = [...POD, "containers", { name: "app" }];
const NETWORKING = "networking.k8s.io/v1";

export const podsOf = (labels: JsonObject, container: JsonObject = {}): JsonObject => ({
  selector: { matchLabels: labels },
  template: { metadata: { labels }, spec: { containers: [{ name: "app", image: "web:0", ...container }] } },
});

const BASES = {
  Deployment: { apiVersion: "apps/v1", name: "web", spec: podsOf(APP) },
  ConfigMap: { apiVersion: "v1", name: "settings", data: { region: "eu" } },
  Secret: { apiVersion: "v1", name: "login", data: { user: btoa("shop") } },
  Service: { apiVersion: "v1", name: "web", spec: { selector: APP, ports: [{ name: "http", port: 80 }] } },
  ServiceAccount: { apiVersion: "v1", name: "web", automountServiceAccountToken: false },
  NetworkPolicy: {
    apiVersion: NETWORKING,
    name: "web",
    spec: { podSelector: { matchLabels: APP }, policyTypes: ["Ingress"] },
  },
  Namespace: { apiVersion: "v1", name: "jobs" },
};

export type Kind = keyof typeof BASES;

function one(kind: Kind, path: Path, options: Record<string, Json>): Feature {
  const entries = Object.entries(options).map(([name, value]) => [name, [value]]);
  return { kind, paths: [path], options: Object.fromEntries(entries) };
}

function plain(kind: Kind, path: Path, make: (word: string, number: number) => Json = (word) => word): Feature {
  return one(kind, path, { a: make("a", 1), b: make("b", 2), hotfix: make("hotfix", 3) });
}

function volume(name: string, sources: Record<string, JsonObject>): Feature {
  const paths = [
    [...POD, "volumes", { name }],
    [...CONTAINER, "volumeMounts", { mountPath: `/${name}` }],
  ];
  const entries = Object.entries(sources).map(([option, source]) => [option, [source, { name }]]);
  return { kind: "Deployment", paths, options: Object.fromEntries(entries) };
}

const variable = (name: string): Path => [...CONTAINER, "env", { name }];
const FROM_SECRET = { valueFrom: { secretKeyRef: { name: "database", key: "url" } } };
const POOL = ["metadata", "annotations", "pool.example/address-pool"];

export const FEATURES = {
  image: plain("Deployment", [...CONTAINER, "image"], (word) => `web:${word}`),
  level: one("Deployment", variable("LEVEL"), {
    a: { value: "a" },
    b: { value: "b" },
    fromSecret: FROM_SECRET,
    hotfix: { value: "hotfix" },
  }),
  mode: plain("Deployment", variable("MODE"), (value) => ({ value })),
  /** The module leaves it for each site to fill in. */
  url: one("Deployment", variable("URL"), { blank: {}, fromSecret: FROM_SECRET, hotfix: { value: "db.example" } }),
  probe: one("Deployment", [...CONTAINER, "livenessProbe"], {
    http: { httpGet: { path: "/health", port: 8080 } },
    tcp: { tcpSocket: { port: 8080 } },
    hotfix: { exec: { command: ["true"] } },
  }),
  metrics: plain("Deployment", [...CONTAINER, "ports", { containerPort: 9090 }], (name) => ({ name })),
  args: plain("Deployment", [...CONTAINER, "args"], (word) => [`--level=${word}`]),
  memory: plain("Deployment", [...CONTAINER, "resources"], (_, size) => ({ limits: { memory: `${size}Gi` } })),
  hardened: one("Deployment", [...CONTAINER, "securityContext"], {
    yes: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
    hotfix: { runAsUser: 0 },
  }),
  sidecar: plain("Deployment", [...POD, "containers", { name: "proxy" }], (word) => ({ image: `proxy:${word}` })),
  nodes: plain("Deployment", [...POD, "nodeSelector"], (word) => ({ os: "linux", [`pool-${word}`]: "yes" })),
  tier: one("Deployment", ["spec", "template", "metadata", "labels", "tier"], { front: "front", hotfix: "canary" }),
  team: plain("Deployment", ["metadata", "labels", "team"]),
  replicas: plain("Deployment", ["spec", "replicas"], (_, number) => 2 * number),
  strategy: one("Deployment", ["spec", "strategy"], {
    recreate: { type: "Recreate" },
    surge: { type: "RollingUpdate", rollingUpdate: { maxSurge: 2 } },
    hotfix: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0 } },
  }),
  certificate: volume("certificate", {
    secret: { secret: { secretName: "certificate" } },
    hotfix: { secret: { secretName: "database" } },
  }),
  data: volume("data", {
    claim: { persistentVolumeClaim: { claimName: "data" } },
    nfs: { nfs: { server: "files.example", path: "/uploads" } },
    hostPath: { hostPath: { path: "/var/shop" } },
    emptyDir: { emptyDir: { sizeLimit: "1Gi" } },
    hotfix: { nfs: { server: "rescue.example", path: "/restored" } },
  }),

  flag: plain("ConfigMap", ["data", "flag"]),
  legacy: plain("ConfigMap", ["data", "legacy"]),
  backup: plain("ConfigMap", ["metadata", "annotations", "backup.example/plan"]),

  password: one("Secret", ["data", "password"], {
    default: btoa("changeme"),
    /** As a chart makes it at install, and never again. */
    generated: btoa("the-only-copy"),
    hotfix: btoa("rotated"),
  }),
  token: plain("Secret", ["data", "token"], (word) => btoa(word)),
  purpose: plain("Secret", ["metadata", "labels", "purpose"]),

  admin: plain("Service", ["spec", "ports", { port: 81 }], (name) => ({ name })),
  selector: plain("Service", ["spec", "selector"], (word) => ({ ...APP, [`track-${word}`]: "yes" })),
  balancer: {
    kind: "Service",
    paths: [["spec", "type"], ["spec", "loadBalancerSourceRanges"], POOL],
    options: {
      public: ["LoadBalancer", undefined, undefined],
      private: ["LoadBalancer", ["10.1.0.0/16"], "private"],
      hotfix: ["LoadBalancer", ["10.3.0.0/16"], "office"],
    },
  },

  pullSecret: plain("ServiceAccount", ["imagePullSecrets"], (word) => [{ name: `registry-${word}` }]),
  cloudRole: plain("ServiceAccount", ["metadata", "annotations", "eks.amazonaws.com/role-arn"]),
  owner: plain("ServiceAccount", ["metadata", "labels", "owner"]),

  ingress: plain("NetworkPolicy", ["spec", "ingress"], (_, port) => [{ ports: [{ port, protocol: "TCP" }] }]),
  guarded: plain("NetworkPolicy", ["spec", "podSelector"], (word) => ({ matchLabels: { ...APP, zone: word } })),

  podSecurity: one("Namespace", ["metadata", "labels", "pod-security.kubernetes.io/enforce"], {
    restricted: "restricted",
    baseline: "baseline",
    hotfix: "privileged",
  }),
  budget: plain("Namespace", ["metadata", "labels", "budget"]),
} satisfies Record<string, Feature>;

export type FeatureName = keyof typeof FEATURES;

/** An option for some features. `none` takes a feature away. */
export type Settings = Partial<Record<FeatureName, string>>;

export const featuresIn = (settings: Settings): FeatureName[] => Object.keys(settings) as FeatureName[];

export const kindOf = (name: FeatureName): Kind => FEATURES[name].kind;

/** No more than it takes to name the object. */
export function stubOf(kind: Kind, namespace: string): KubeObject {
  const { apiVersion, name } = BASES[kind];
  return { apiVersion, kind, metadata: { name: kind === "Namespace" ? `${namespace}-${name}` : name } };
}

export function objectOf(kind: Kind, settings: Settings, namespace: string): KubeObject {
  const { name: _, ...base } = BASES[kind];
  return withSettings({ ...stubOf(kind, namespace), ...base }, settings);
}

export function withSettings(object: KubeObject, settings: Settings): KubeObject {
  const copy = JSON.parse(JSON.stringify(object));
  for (const name of featuresIn(settings).filter((each) => kindOf(each) === object.kind)) {
    const { paths, options }: Feature = FEATURES[name];
    const values = settings[name] === "none" ? [] : options[settings[name] ?? ""];
    if (!values) throw new Error(`the feature ${name} has no option ${settings[name]}`);
    for (const [index, path] of paths.entries()) put(copy, path, structuredClone(values[index]));
  }
  return copy;
}

/** Returns `node` with `value` at `path`, or with nothing there. */
function put(node: Json | undefined, [step, ...rest]: Path, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  if (node === undefined && value === undefined) return undefined;
  if (typeof step === "string") {
    const map = (node ?? {}) as JsonObject;
    const child = put(map[step], rest, value);
    if (child === undefined) delete map[step];
    else map[step] = child;
    return map;
  }
  const list = (node ?? []) as JsonObject[];
  const found = list.findIndex((item) => Object.entries(step).every(([key, wanted]) => item[key] === wanted));
  const item = put(list[found], rest, value) as JsonObject | undefined;
  list.splice(found < 0 ? list.length : found, 1, ...(item ? [{ ...step, ...item }] : []));
  return list;
}
