// The stack and the API server that the suites of pipeline.test.ts share, and the services that the stack may reach.
import { afterAll } from "vitest";
import { type ControlPlane, startControlPlane } from "../../../dev/control-plane.ts";
import { startDynalite } from "../../../dev/dynalite.ts";
import { type Kubelet, startKubelet, WORKLOAD_CONTROLLERS } from "../../../dev/kubelet.ts";
import { createAuthority, serve } from "../../support/loopback.ts";
import { startRegistry } from "../../unit/registry/registry.ts";
import { startEks } from "../sources/eks.ts";
import { useFleet } from "./fleet.ts";

export const ROLE = "arn:aws:iam::123456789012:role/cluster-access";
export const MANIFEST_BUCKET = "module-releases";

/** It logs Secrets' bodies, which no real policy should: one test looks for where they end up. */
const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", users: ["system:apiserver"] },
    { level: "Metadata", resources: [{ group: "", resources: ["configmaps"] }] },
    { level: "RequestResponse", verbs: ["create", "update", "patch", "delete"] },
    { level: "Metadata" },
  ],
};

/** Signs the certificates of servers and of clients alike. */
export const authority = createAuthority();
export const tls = authority.issue("/CN=registry");
export const registry = await startRegistry({ tls, password: "hunter2" });
/** What `site` serves, by path. */
export const files = new Map();
export const site = await serve((request, response) => response.end(files.get(request.url)), tls);
const eks = await startEks("prod", () => fleet.stack);
const dynalite = await startDynalite();
afterAll(() => Promise.all([registry, site, eks, dynalite].map((server) => server.stop())));

export const fleet = useFleet({
  server: {
    auditPolicy: JSON.stringify(AUDIT_POLICY),
    flags: [`--client-ca-file=${authority.certFile}`, ...eks.flags],
  },
  processes: 2,
  visibilitySeconds: 0,
  dynamodbUrl: dynalite.url,
  clientCa: authority.cert,
  environment: { NODE_EXTRA_CA_CERTS: authority.certFile, AWS_ENDPOINT_URL_STS: eks.stsUrl },
  settings: {
    kubeconfigStore: "secrets-manager",
    assumableRoleArns: [ROLE],
    allowedHosts: [registry.host, registry.storage.host, site.host],
    manifestBuckets: [MANIFEST_BUCKET],
    registrySecretName: "registry",
  },
});

let second: Promise<{ plane: ControlPlane; kubelet: Kubelet }> | undefined;
afterAll(() => second?.then(({ plane, kubelet }) => kubelet.stop().finally(plane.stop)));

/** Another cluster, with the real controller manager and the kubelet's stand-in. It starts on first use. */
export function secondServer() {
  second ??= startControlPlane({ name: "second", controllers: WORKLOAD_CONTROLLERS }).then((plane) => ({
    plane,
    kubelet: startKubelet(plane),
  }));
  return second;
}
