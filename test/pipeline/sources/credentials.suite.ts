import { describe, expect, test } from "vitest";
import { Actors } from "../../../dev/actors.ts";
import { runTool } from "../../../dev/cluster-access.ts";
import { HOUR } from "../../../shared/fleet/model/time.ts";
import { base64, kubeconfigText } from "../../support/loopback.ts";
import { authority, fleet, ROLE } from "../support/shared.ts";
import { isRepairedOnNotice } from "./scene.ts";

const place = () => ({
  server: fleet.servers[0].server,
  "certificate-authority-data": base64(fleet.servers[0].certificate),
});
const kubeconfigOf = (user) => kubeconfigText(place(), user);
const withToken = (user = "fieldwarden") => kubeconfigOf({ token: fleet.servers[0].tokens[user] });
const clusterNamed = (name) => fleet.operator.store.clusters.get({ name });
const eksEntry = (...args) => ({ exec: { command: "aws", args: ["eks", "get-token", "--cluster-name", ...args] } });

function certificateFor(name, days = 30) {
  const { cert, key } = authority.issue(`/CN=${name}/O=system:masters`, { days });
  return { "client-certificate-data": base64(cert), "client-key-data": base64(key) };
}

test.each([
  ["certificate", "holder", () => certificateFor("holder")],
  ["eks-token", "function", () => eksEntry("prod")],
  ["eks-role", "assumed-role", () => eksEntry("prod", "--role-arn", ROLE)],
])("a stored %s credential repairs, as %s", async (name, user, credential) => {
  await fleet.register(name, { kubeconfig: kubeconfigOf(credential()) });
  expect(await isRepairedOnNotice(fleet, name)).toBe(true);
  expect((await clusterNamed(name)).ownUser).toBe(user);
});

test("an EKS token for another cluster's name is not accepted", async () => {
  await fleet.register("staging", { kubeconfig: kubeconfigOf(eksEntry("staging")) });
  expect(await isRepairedOnNotice(fleet, "staging")).toBe(false);
  expect((await clusterNamed("staging")).unreachable.reason).toContain("401");
});

test("a secret that was rotated behind the fleet's back is picked up on 401", async () => {
  await fleet.register("rotated", { kubeconfig: kubeconfigOf({ token: "expired" }) });
  // The first read gets the old secret, which is replaced before the second.
  let reads = 0;
  const stop = fleet.stack.onCall(async ({ operation }) => {
    if (operation === "GetSecretValue" && ++reads === 2) await fleet.operator.kubeconfigs.put("rotated", withToken());
  });
  expect(await isRepairedOnNotice(fleet, "rotated")).toBe(true);
  stop();
  expect([reads, fleet.logged("cluster unreachable")]).toEqual([2, []]);
});

test("a kubeconfig that is more than data is refused by field, at registration and at load", async () => {
  const plugin = kubeconfigOf({ exec: { apiVersion: "client.authentication.k8s.io/v1", command: "login" } });
  const { status, stderr } = await fleet.stack.fleet(["register", "plugin", "--kubeconfig", fleet.file(plugin)]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("user.exec is refused")]);

  await fleet.register("plugin");
  await fleet.operator.kubeconfigs.put("plugin", plugin);
  expect(await isRepairedOnNotice(fleet, "plugin")).toBe(false);
  expect((await clusterNamed("plugin")).unreachable.reason).toContain("user.exec is refused");
});

test("a credential that leads to another cluster than the pinned one writes nothing", async () => {
  await fleet.register("pinned");
  await fleet.operator.store.clusters.update({ name: "pinned" }, (cluster) => ({ ...cluster, uid: "of-another" }));
  expect(await isRepairedOnNotice(fleet, "pinned")).toBe(false);
  expect((await clusterNamed("pinned")).unreachable.reason).toContain("leads to another cluster");
});

describe("import", () => {
  const secret = (name, labels, stringData) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, labels },
    stringData,
  });
  const outcomesOf = ({ clusters }) => Object.fromEntries(clusters.map(({ name, outcome }) => [name, outcome]));
  const importLive = (source) => fleet.json("import", source, "--kubeconfig", fleet.servers[0].kubeconfigs.admin);

  test("takes Kyma's Secrets from the control plane, refreshes what has been rotated, and refuses a second name", async () => {
    const actors = await Actors.inNewNamespace(fleet.servers[0], "kcp-system");
    const labelsOf = (name) => ({ "operator.kyma-project.io/kyma-name": name, "kyma-project.io/region": "eu" });
    const runtime = (name, config) => secret(`kubeconfig-${name}`, labelsOf(name), { config });
    await actors.apply(runtime("a1", withToken("deployer")));
    await actors.apply(secret("a1-webhook-tls", labelsOf("a1"), { "tls.crt": "other" }));
    expect(outcomesOf(await importLive("kyma"))).toEqual({ a1: "registered" });

    await actors.apply(runtime("a1", withToken()));
    await actors.apply(runtime("b2", withToken()));
    const { stdout } = await fleet.stack.fleet(["import", "kyma", "--kubeconfig", fleet.servers[0].kubeconfigs.admin]);
    expect(stdout).toMatch(/a1 +refreshed.*\nb2 +failed.*b2 is the cluster that is registered as a1/);
    const { labels, ownUser } = await clusterNamed("a1");
    expect([labels, ownUser]).toEqual([{ "kyma-project.io/region": "eu" }, "fieldwarden"]);
    expect(await isRepairedOnNotice(fleet, "a1")).toBe(true);
  });

  test("takes Cluster API's from every namespace, and Argo CD's from kubectl's output", async () => {
    const actors = await Actors.inNewNamespace(fleet.servers[0], "team");
    const owned = { "cluster.x-k8s.io/cluster-name": "edge" };
    await actors.apply(secret("edge-kubeconfig", owned, { value: kubeconfigOf(certificateFor("edge-admin")) }));
    await actors.apply(secret("edge-ca", owned, { "tls.key": "other" }));
    expect(outcomesOf(await importLive("cluster-api"))).toEqual({ edge: "registered" });
    await fleet.run("remove", "edge", "--yes");

    const argo = { "argocd.argoproj.io/secret-type": "cluster", env: "prod" };
    const { server, "certificate-authority-data": caData } = place();
    const config = JSON.stringify({ bearerToken: fleet.servers[0].tokens.fieldwarden, tlsClientConfig: { caData } });
    await actors.apply(secret("cluster-1", argo, { name: "shop prod", server, config }));
    await actors.apply(
      secret("own", argo, { name: "in-cluster", server: "https://kubernetes.default.svc", config: "{}" }),
    );
    const input = await runTool(fleet.servers[0], "kubectl", ["get", "secrets", "-n", "team", "-o", "yaml"]);
    const { stdout } = await fleet.stack.fleet(["import", "argocd", "-f", "-", "--dry-run"], { input });
    expect(stdout).toMatch(/shop-prod +acceptable +Secret team\/cluster-1\n\n1 acceptable/);
    expect(await clusterNamed("shop-prod")).toBeUndefined();
    await fleet.run("import", "argocd", "-f", fleet.file(input));
    expect(await clusterNamed("shop-prod")).toMatchObject({ labels: { env: "prod" }, ownUser: "fieldwarden" });
  });

  test("takes a kubeconfig's contexts, each failing alone, and status warns ahead of an expiry", async () => {
    const users = {
      "arn:aws:eks:eu-west-1:123456789012:cluster/prod": eksEntry("prod"),
      daily: certificateFor("daily", 1),
      files: { tokenFile: "token" },
      "twin/a": { token: "a" },
      "twin:a": { token: "a" },
    };
    const kubeconfig = fleet.file({
      clusters: [{ name: "all", cluster: place() }],
      users: Object.entries(users).map(([name, user]) => ({ name, user })),
      contexts: Object.keys(users).map((name) => ({ name, context: { cluster: "all", user: name } })),
    });
    const { status, stdout } = await fleet.stack.fleet(["import", "contexts", "--kubeconfig", kubeconfig, "--offline"]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^prod +registered.*\ndaily +registered.*\nfiles +failed.*user.tokenFile is refused/m);
    expect(stdout).toMatch(/twin-a +failed.*share the name[\s\S]*2 registered, 3 failed/);

    fleet.stack.advanceClock(22 * HOUR);
    expect(await fleet.run("status")).toMatch(/daily: The credential expires at/);
  });
});
