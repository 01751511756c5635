// The output of `fleet connect`, used as it is printed, on a real API server.
// This stack has the default store for kubeconfigs, and that of pipeline.test.ts has Secrets Manager.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { Actors, APPLIER } from "../../dev/actors.ts";
import { rawRequest, runTool } from "../../dev/cluster-access.ts";
import { startControlPlane } from "../../dev/control-plane.ts";
import { eventually, freePorts, LOOPBACK, scratchFolder } from "../../dev/processes.ts";
import { openKubeconfigStore } from "../../shared/aws/kubeconfig-store.ts";
import { Secrets } from "../../shared/aws/secrets.ts";
import { kubeconfigSecretPrefix } from "../../shared/fleet/model/deployment.ts";
import { register } from "../../shared/fleet/operate/clusters.ts";
import { publish } from "../../shared/fleet/store/releases.ts";
import { checkStoredKubeconfig } from "../../shared/kube/credentials/stored-kubeconfig.ts";
import { kubeconfigText } from "../support/loopback.ts";
import { useFleet } from "./support/fleet.ts";
import { config, leaveOrphans, orphansIn, volumeDropped, widgetDefinition } from "./support/objects.ts";

const ACCOUNT = "system:serviceaccount:fieldwarden-system:fieldwarden";
const FIRST_TOKEN = "until-the-server-has-started";
const fleet = useFleet({});
const versions = volumeDropped("web");

async function doctor(...args) {
  const { status, stdout } = await fleet.stack.fleet(["doctor", ...args, "--output", "json"], {
    environment: { NODE_EXTRA_CA_CERTS: fleet.stack.webhook.certificateFile },
  });
  const { results } = JSON.parse(stdout);
  return {
    status,
    ...Object.fromEntries(results.map(({ subject, verdict, detail }) => [subject, `${verdict}: ${detail}`])),
  };
}

/** A cluster must be registered to have a token, and its API server needs the token to start. */
async function registerUnstarted(name) {
  const [port] = await freePorts(1);
  const kubeconfig = kubeconfigText({ server: `https://${LOOPBACK}:${port}` }, { token: FIRST_TOKEN });
  const credential = checkStoredKubeconfig(kubeconfig);
  return (await register(fleet.operator, { name, credential })).token;
}

async function startConnected(name, ...options) {
  const folder = scratchFolder("connect");
  const places = ["--folder", folder, "--server-folder", folder, "--webhook-ca", fleet.stack.webhook.certificateFile];
  await fleet.run("connect", name, ...places, ...options);
  const flags = readFileSync(join(folder, "kube-apiserver.flags"), "utf8").trim().split("\n");
  const server = await startControlPlane({ flags: [...flags, "--audit-webhook-batch-max-wait=1s"] });
  fleet.servers.push(server);
  const kubectl = (...args) => runTool(server, "kubectl", args);
  await kubectl("apply", "--server-side", "--field-manager", APPLIER, "--filename", join(folder, "rbac.yaml"));
  await kubectl("apply", "--filename", join(folder, "guard.yaml"));
  await fleet.run("register", name, "--kubeconfig", server.kubeconfigs.admin, "--service-account", "48h");
  const stored = await fleet.operator.kubeconfigs.get(name);
  const [kubeconfig, { token }] = [fleet.file(stored), JSON.parse(stored).users[0].user];
  return { server, kubectl, kubeconfig, asAccount: { ...server, tokens: { admin: token } } };
}

const loggedBy = ({ auditLog }) =>
  readFileSync(auditLog, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("for a module: the server's own events lead to a repair by an account that can do little else", async () => {
  await fleet.setPolicy();
  const both = widgetDefinition("example.com", "v1alpha1", "v1");
  const releases = {
    1: [...versions[1], both],
    2: [...versions[2], both],
    3: [...versions[2], widgetDefinition("example.com", "v1")],
  };
  for (const [version, objects] of Object.entries(releases)) {
    await publish(fleet.operator, { module: "shop", version, namespace: "shop" }, objects);
  }
  await registerUnstarted("eu-1");
  expect(await doctor("eu-1")).toMatchObject({
    status: 1,
    webhook: expect.stringMatching(/^ok/),
    contact: expect.stringMatching(/^failed: unreachable.*ECONNREFUSED/),
    audit: expect.stringMatching(/^warning: no event has been kept yet/),
  });

  const { server, kubectl, kubeconfig, asAccount } = await startConnected("eu-1", "--module", "shop");
  const actors = await Actors.inNewNamespace(server, "shop");
  await actors.apply(widgetDefinition("example.com", "v1alpha1"));
  await eventually(() =>
    actors.create({ apiVersion: "example.com/v1alpha1", kind: "Widget", metadata: { name: "a" } }, "user"),
  );
  await actors.apply(both);
  await fleet.notify("shop", "2", "applied", ["eu-1"]);
  await leaveOrphans(actors, versions);
  await eventually(async () => expect(await orphansIn(actors, versions)).toEqual([]), 60);

  await fleet.notify("shop", "3", "failing", ["eu-1"]);
  await eventually(async () => expect((await actors.get(both)).status.storedVersions).toEqual(["v1"]));
  await actors.apply(widgetDefinition("example.com", "v1"));
  await fleet.notify("shop", "3", "applied", ["eu-1"]);

  const refused = [
    ["GET", "/api/v1/secrets"],
    ["DELETE", actors.path(versions[2][0])],
    ["POST", actors.collection(versions[2][0])],
  ];
  for (const [method, path] of refused) expect((await rawRequest(asAccount, method, path)).status).toBe(403);
  const pod = { metadata: { name: "real" }, spec: { containers: [{ name: "main", image: "main" }] } };
  const createPod = async (query) =>
    (await rawRequest(asAccount, "POST", `/api/v1/namespaces/shop/pods${query}`, { body: pod })).status;
  expect([await createPod("?dryRun=All"), await createPod("")]).toEqual([201, 403]);
  const logged = loggedBy(server);
  expect(logged.filter(({ verb, level }) => ["get", "list", "watch"].includes(verb) || level !== "Metadata")).toEqual(
    [],
  );
  expect(logged.filter(({ verb }) => verb === "patch").map(({ user }) => user.username)).toContain(ACCOUNT);

  const { status, ...results } = await doctor("eu-1", "--kubeconfig", kubeconfig);
  expect([status, Object.values(results).filter((result) => !result.startsWith("ok"))]).toEqual([0, []]);

  const role = JSON.parse(await kubectl("get", "clusterrole", "fieldwarden", "--output=json"));
  const rules = role.rules.filter(({ resources }) => !resources?.includes("deployments"));
  await kubectl("patch", "clusterrole", "fieldwarden", "--type=merge", `--patch=${JSON.stringify({ rules })}`);
  await eventually(async () =>
    expect((await rawRequest(asAccount, "GET", actors.path(versions[2][0]))).status).toBe(403),
  );
  expect(await doctor("eu-1")).toMatchObject({
    status: 1,
    rights: expect.stringMatching(/^failed: .*deployments.*forbidden/),
  });
  const reviewed = await doctor("eu-1", "--kubeconfig", server.kubeconfigs.admin, "--wait", "0s");
  expect(reviewed.rights).toContain(
    `failed: for shop, ${ACCOUNT} may not get deployments.apps; list deployments.apps; patch`,
  );

  const again = await fleet.stack.fleet(["connect", "eu-1"]);
  expect([again.status, again.stderr]).toEqual([2, expect.stringContaining("already sends audit events")]);
  await fleet.servers.pop().stop();
});

test("in general, with bodies: any kind is repaired, and a burst of large events stays under Lambda's limit", async () => {
  await fleet.setPolicy({
    outsideModules: true,
    discovered: "enforce",
    evidence: ["ownership"],
    load: { requestsPerSecond: 500 },
  });
  await registerUnstarted("eu-2");
  const { server } = await startConnected("eu-2", "--bodies");
  const actors = await Actors.inNewNamespace(server, "any");
  await actors.create(config("confidential", { password: "hunter2" }), "operator");
  // Each event is just too small to be truncated, and together they are twice Lambda's limit.
  const annotations = { filler: '"'.repeat(14_000) };
  const large = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "large", annotations } };
  for (let count = 0; count < 110; count++) await actors.apply(large);
  await leaveOrphans(actors, versions);

  await eventually(async () => expect(await orphansIn(actors, versions)).toEqual([]), 60);
  await eventually(() => expect(fleet.stack.metricTotal("EventsReceived")).toBeGreaterThan(110));
  expect(readFileSync(server.auditLog, "utf8")).not.toContain("hunter2");
  expect(loggedBy(server).filter(({ objectRef }) => objectRef?.resource === "leases")).toEqual([]);
  await fleet.servers.pop().stop();
});

test("a token that is given is checked and kept", async () => {
  const token = await registerUnstarted("eu-3");
  const connect = (input) =>
    fleet.stack.fleet(["connect", "eu-3", "--only", "webhook", "--token-file", "-"], { input });
  expect(load((await connect(`${token}\n`)).stdout).users[0].user).toEqual({ token });
  expect((await connect("another")).stderr).toContain("standard input does not hold a current webhook token of eu-3");
  expect((await fleet.operator.store.clusters.get({ name: "eu-3" })).tokens).toHaveLength(1);
});

test("a sealed kubeconfig is not readable in the table, and does not open for another cluster", async () => {
  const { store, kubeconfigs } = fleet.operator;
  await registerUnstarted("sealed");
  const row = await store.table.get({ partition: "kubeconfig#sealed", sort: "kubeconfig" });
  const { ciphertext } = JSON.parse(row.body).doc;
  expect(row.body + Buffer.from(ciphertext, "base64")).not.toContain(FIRST_TOKEN);
  expect(await kubeconfigs.get("sealed")).toContain(FIRST_TOKEN);

  await store.table.put({ partition: "kubeconfig#thief", sort: "kubeconfig" }, row);
  await expect(kubeconfigs.get("thief")).rejects.toThrow("sealed for another cluster");
});

test("a stack that has clusters from an earlier version keeps them, and new ones, in Secrets Manager", async () => {
  const { store, output } = fleet.operator;
  const secrets = new Secrets(kubeconfigSecretPrefix("Fieldwarden"), fleet.stack.clientConfig);
  await store.table.delete({ partition: "settings#", sort: "kubeconfig-store" });
  await register(
    { ...fleet.operator, kubeconfigs: secrets },
    { name: "old", credential: { kubeconfig: "old's", server: "", kind: "token" } },
  );

  const upgraded = await openKubeconfigStore(output("kubeconfigStore"), store.table, fleet.stack.clientConfig);
  expect(await upgraded.get("old")).toBe("old's");
  await upgraded.put("new", "new's");
  expect([await secrets.get("old"), await secrets.get("new")]).toEqual(["old's", "new's"]);
  expect(await store.table.get({ partition: "kubeconfig#new", sort: "kubeconfig" })).toBeUndefined();
});
