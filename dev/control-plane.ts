import { generateKeyPairSync, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ClusterAccess, rawRequest } from "./cluster-access.ts";
import {
  eventually,
  freePorts,
  LOOPBACK,
  removeScratchFolder,
  scratchFolder,
  startProcess,
  stopProcess,
} from "./processes.ts";

const ADMINISTRATORS = ["admin", "fieldwarden", "deployer", "operator"];
/** Has no rights until a test grants some. */
const RESTRICTED_USER = "restricted";

const AUDIT_EVERYTHING = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", users: ["system:apiserver"] },
    { level: "Metadata", resources: [{ group: "", resources: ["secrets", "configmaps"] }] },
    { level: "RequestResponse", verbs: ["create", "update", "patch", "delete"] },
    { level: "Metadata" },
  ],
};

export interface ControlPlaneOptions {
  name?: string;
  /** The text of an audit policy. By default every request is logged, and writes with their bodies. */
  auditPolicy?: string;
  /** More kube-apiserver flags, which win over the defaults. */
  flags?: string[];
  /** Starts kube-controller-manager with these controllers. */
  controllers?: string[];
}

export interface ControlPlane extends ClusterAccess {
  stop(): Promise<void>;
}

/** Starts a throwaway etcd and kube-apiserver on loopback. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { name = "test", auditPolicy = JSON.stringify(AUDIT_EVERYTHING), flags = [], controllers } = options;
  const folder = scratchFolder(name);
  const log = join(folder, "servers.log");
  const save = (file: string, text: string | Buffer): string => {
    writeFileSync(join(folder, file), text, { mode: 0o600 });
    return join(folder, file);
  };
  const [port, etcdPort, peerPort] = await freePorts(3);
  const [etcd, peer] = [etcdPort, peerPort].map((each) => `http://${LOOPBACK}:${each}`);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signingKey = save("service-accounts.key", privateKey.export({ type: "sec1", format: "pem" }));
  const users = [...ADMINISTRATORS, RESTRICTED_USER];
  const tokens = Object.fromEntries(users.map((user) => [user, randomBytes(16).toString("hex")]));
  const accounts = users.map((user) => [
    tokens[user],
    user,
    user,
    user === RESTRICTED_USER ? "tenants" : "system:masters",
  ]);

  const children = [
    startProcess(
      "etcd",
      [
        `--data-dir=${join(folder, "etcd")}`,
        `--listen-client-urls=${etcd}`,
        `--advertise-client-urls=${etcd}`,
        `--listen-peer-urls=${peer}`,
        `--initial-advertise-peer-urls=${peer}`,
        `--initial-cluster=default=${peer}`,
      ],
      log,
    ),
    startProcess(
      "kube-apiserver",
      [
        `--etcd-servers=${etcd}`,
        `--bind-address=${LOOPBACK}`,
        `--advertise-address=${LOOPBACK}`,
        `--secure-port=${port}`,
        `--cert-dir=${folder}`,
        "--endpoint-reconciler-type=none",
        `--token-auth-file=${save("tokens.csv", accounts.join("\n"))}`,
        "--authorization-mode=RBAC",
        `--service-account-key-file=${signingKey}`,
        `--service-account-signing-key-file=${signingKey}`,
        "--service-account-issuer=https://localhost",
        "--service-cluster-ip-range=10.96.0.0/16",
        // Without these two, a module's webhooks and APIServices make the server dial Service IPs.
        "--enable-aggregator-routing=true",
        "--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        `--audit-policy-file=${save("audit-policy.yaml", auditPolicy)}`,
        `--audit-log-path=${join(folder, "audit.log")}`,
        "--audit-log-maxsize=10000",
        ...flags,
      ],
      log,
    ),
  ];
  const stop = async (): Promise<void> => {
    await Promise.all(children.map(stopProcess));
    removeScratchFolder(folder);
  };

  const server = `https://${LOOPBACK}:${port}`;
  const certificate = await eventually(async () => {
    const served = readFileSync(join(folder, "apiserver.crt"), "utf8");
    const { status } = await rawRequest({ server, certificate: served, tokens }, "GET", "/readyz");
    if (status !== 200) throw new Error(`/readyz answers ${status}`);
    return served;
  }, 120).catch(async (cause: unknown) => {
    const lastWords = readFileSync(log, "utf8").slice(-2000);
    await stop();
    throw new Error(`control plane ${name} did not start:\n${lastWords}`, { cause });
  });

  const kubeconfigFor = (user: string): string =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(certificate) } }],
      users: [{ name: `${name}-${user}`, user: { token: tokens[user] } }],
      contexts: [{ name, context: { cluster: name, user: `${name}-${user}` } }],
      "current-context": name,
    });
  const kubeconfigs = Object.fromEntries(users.map((user) => [user, save(`${user}.kubeconfig`, kubeconfigFor(user))]));

  if (controllers) {
    const managerFlags = [`--kubeconfig=${kubeconfigs.admin}`, "--leader-elect=false", "--secure-port=0"];
    children.push(startProcess("kube-controller-manager", [...managerFlags, `--controllers=${controllers}`], log));
  }
  return { name, folder, server, certificate, tokens, kubeconfigs, auditLog: join(folder, "audit.log"), stop };
}
