// Argo CD's own controller, repository server and API server, beside a local control plane.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, textAt } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { type ControlPlane, startControlPlane } from "../control-plane.ts";
import { eventually, freePorts, LOOPBACK, startProcess } from "../processes.ts";
import { configure, defineDeployers, project } from "./resources.ts";

export interface ArgoCd {
  /** In the namespace of the Applications. */
  home: Actors;
  /** The environment of a user who is logged in. */
  env: NodeJS.ProcessEnv;
}

const own = (kind: string, name: string, content: JsonObject = {}): KubeObject => ({
  apiVersion: "v1",
  kind,
  metadata: { name, labels: { "app.kubernetes.io/part-of": "argocd" } },
  ...content,
});

/** No pod runs here, so a sync that waits for health would never end. */
const ALWAYS_HEALTHY = Object.fromEntries(
  ["apps_Deployment", "apps_StatefulSet", "apps_DaemonSet", "batch_Job", "Service", "PersistentVolumeClaim"]
    .concat("autoscaling_HorizontalPodAutoscaler", "policy_PodDisruptionBudget")
    .map((type) => [`resource.customizations.health.${type}`, 'return { status = "Healthy" }']),
);

/** Argo CD deletes in the foreground, which takes a garbage collector. */
export async function startPlaneForArgoCd(name?: string): Promise<ControlPlane> {
  const auditPolicy = JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [{ level: "None" }] });
  const plane = await startControlPlane({ name, auditPolicy, controllers: ["garbagecollector", "pvc-protection"] });
  await defineDeployers(plane);
  return plane;
}

/** The servers end with this process. */
export async function startArgoCd(access: ClusterAccess): Promise<ArgoCd> {
  const home = await Actors.inNewNamespace(access, "argocd");
  await home.apply(own("ConfigMap", "argocd-cm", { data: ALWAYS_HEALTHY }));
  await home.apply(own("ConfigMap", "argocd-rbac-cm"));
  await home.apply(
    own("Secret", "argocd-secret", { data: { "server.secretkey": randomBytes(24).toString("base64") } }),
  );
  await configure(home, project());

  const folder = join(access.folder, "argocd");
  mkdirSync(folder);
  const env = {
    ...{ PATH: process.env.PATH, HOME: folder, TMPDIR: folder, KUBECONFIG: access.kubeconfigs.deployer },
    // The destination https://kubernetes.default.svc then means the kubeconfig's cluster.
    ARGOCD_FAKE_IN_CLUSTER: "true",
    ARGOCD_GPG_ENABLED: "false",
    ARGOCD_SYNC_WAVE_DELAY: "0",
    ...{ ARGOCD_TLS_DATA_PATH: folder, ARGOCD_SSH_DATA_PATH: folder, ARGOCD_PLUGINSOCKFILEPATH: folder },
  };
  const [cache, repositories, api, unused] = await freePorts(4);
  const program = execFileSync("which", ["argocd"], { encoding: "utf8" }).trim();
  const start = (name: string, flags: string[]): void => {
    // The program is whichever server it is named after. Some of its writes bear that name too.
    symlinkSync(program, join(folder, name));
    const log = join(folder, `${name}.log`);
    startProcess(join(folder, name), [`--redis=${LOOPBACK}:${cache}`, "--loglevel=warn", ...flags], log, { env });
  };
  const listening = (port: number | undefined): string[] => [
    ...[`--address=${LOOPBACK}`, `--metrics-address=${LOOPBACK}`, `--port=${port}`],
  ];
  const client = [`--namespace=${home.namespace}`, `--repo-server=${LOOPBACK}:${repositories}`];
  const redis = ["--bind", LOOPBACK, "--port", String(cache), "--save", ""];
  startProcess("redis-server", redis, join(folder, "redis.log"), { cwd: folder });
  start("argocd-repo-server", listening(repositories));
  start("argocd-application-controller", [...client, `--commit-server=${LOOPBACK}:${unused}`]);
  start("argocd-server", [...client, ...listening(api), "--insecure", `--dex-server=http://${LOOPBACK}:${unused}`]);

  const server = `${LOOPBACK}:${api}`;
  const token = await eventually(() => logIn(home, server), 120);
  const login = { ARGOCD_SERVER: server, ARGOCD_AUTH_TOKEN: token, ARGOCD_OPTS: "--plaintext" };
  return { home, env: { PATH: process.env.PATH, HOME: folder, ...login } };
}

async function logIn(home: Actors, server: string): Promise<string> {
  const password = atob(textAt(await home.get(own("Secret", "argocd-initial-admin-secret")), "data", "password") ?? "");
  const answer = await fetch(`http://${server}/api/v1/session`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ username: "admin", password }),
  });
  if (!answer.ok) throw new Error(`Argo CD answers a login with ${answer.status}`);
  return (await answer.json()).token;
}
