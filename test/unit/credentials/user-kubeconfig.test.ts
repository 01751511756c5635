import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../dev/processes.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { checkStoredKubeconfig } from "../../../shared/kube/credentials/stored-kubeconfig.ts";
import { loadUserKubeconfig } from "../../../shared/kube/credentials/user-kubeconfig.ts";
import { base64, createAuthority, jwt, kubeconfigText, serveIdentity } from "../../support/loopback.ts";

const authority = createAuthority();
const client = authority.issue("/CN=alice");
const server = await serveIdentity(authority);
const named = await serveIdentity(authority, authority.issue("/CN=server", { names: "DNS:api.internal" }));
const cluster = { server: server.url, "certificate-authority-data": base64(authority.cert) };
let folder: string;

beforeEach(() => {
  folder = scratchFolder("kubeconfig");
  vi.stubEnv("HOME", folder);
  for (const name of ["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "POD_NAMESPACE"]) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => [server, named].forEach((each) => void each.stop()));

function save(path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content, { mode: 0o700 });
  return join(folder, path);
}

/** A plugin that notes each run, and prints the next of `statuses`. */
function plugin(...statuses) {
  const apiVersion = "client.authentication.k8s.io/v1";
  const cases = statuses.map((status, index) => {
    const pattern = index === statuses.length - 1 ? "*" : index + 1;
    return `${pattern}) printf %s '${JSON.stringify({ apiVersion, kind: "ExecCredential", status })}';;`;
  });
  const note = `printf '%s %s %s\\n' "$1" "$TENANT" "$KUBERNETES_EXEC_INFO" >> ${folder}/runs`;
  save(".kube/bin/login", `#!/bin/sh\n${note}\ncase $(grep -c . ${folder}/runs) in ${cases.join(" ")} esac\n`);
  const env = [{ name: "TENANT", value: "shop" }];
  return { apiVersion, command: "./bin/login", args: ["get"], env, interactiveMode: "Never", provideClusterInfo: true };
}

const runs = () => readFileSync(join(folder, "runs"), "utf8").trim().split("\n");
const connect = (config = loadUserKubeconfig()) => new KubeClient(config.connect(config.currentContext));
const whoAmI = (api = connect()) => api.send("GET", "/who");
const whoIsKubectl = async () => JSON.parse((await promisify(execFile)("kubectl", ["get", "--raw", "/who"])).stdout);

describe("a server sees the same caller as from kubectl", () => {
  const bearer = (token) => ({ authorization: [`Bearer ${token}`] });
  const inline = { "client-certificate-data": base64(client.cert), "client-key-data": base64(client.key) };
  const idToken = jwt({ exp: 4e9 });
  const oidc = { "id-token": idToken, "client-id": "a", "idp-issuer-url": server.url };
  const alice = { subject: "alice" };

  test.each([
    ["a token", () => ({ token: "abc" }), bearer("abc")],
    ["a token file, before a token", () => ({ token: "abc", tokenFile: "token" }), bearer("from-file")],
    ["a password", () => ({ username: "a", password: "b" }), { authorization: ["Basic YTpi"] }],
    ["an inline certificate", () => inline, alice],
    ["certificate files", () => ({ "client-certificate": "../tls/crt", "client-key": client.keyFile }), alice],
    ["a plugin's token", () => ({ exec: plugin({ token: "minted" }) }), bearer("minted")],
    [
      "a plugin's certificate",
      () => ({ exec: plugin({ clientCertificateData: client.cert, clientKeyData: client.key }) }),
      alice,
    ],
    ["a token, before a plugin", () => ({ token: "abc", exec: plugin({ token: "minted" }) }), bearer("abc")],
    ["an OIDC token", () => ({ "auth-provider": { name: "oidc", config: oidc } }), bearer(idToken)],
    [
      "impersonation",
      () => ({ token: "abc", as: "bob", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": { "x.io/y": ["z"] } }),
      { "impersonate-user": ["bob"], "impersonate-group": ["a", "b"], "impersonate-extra-x.io%2fy": ["z"] },
    ],
  ])("%s", async (_, user, expected) => {
    save(".kube/token", "from-file\n");
    save("tls/crt", client.cert);
    save("tls/ca", authority.cert);
    save(".kube/config", kubeconfigText({ server: server.url, "certificate-authority": "../tls/ca" }, user()));
    const seen = await whoAmI();
    expect(seen).toMatchObject(expected);
    expect(seen).toEqual(await whoIsKubectl());
  });

  test("a KUBECONFIG list, in which the first file to define a name wins", async () => {
    const first = save("a/config", "users: [{name: test, user: {tokenFile: token}}]\nclusters: null");
    save("a/token", "first");
    const second = save("b/config", kubeconfigText(cluster, inline));
    const third = save("c/config", kubeconfigText(cluster, { token: "third" }, "other"));
    vi.stubEnv("KUBECONFIG", [join(folder, "missing"), first, "", save("empty", ""), second, third].join(delimiter));
    expect(loadUserKubeconfig()).toMatchObject({ contexts: ["test", "other"], currentContext: "test" });
    expect([await whoAmI(), await whoIsKubectl()]).toEqual([bearer("first"), bearer("first")]);
    expect(loadUserKubeconfig(third).contexts).toEqual(["other"]);
  });
});

test("the server's certificate is verified, by tls-server-name if there is one", async () => {
  const reach = (settings) => whoAmI(connect(loadUserKubeconfig(save("config", kubeconfigText(settings, {})))));
  await expect(reach({ server: server.url })).rejects.toThrow(/certificate/);
  await expect(reach({ ...cluster, server: named.url })).rejects.toThrow(/does not match/);
  expect(await reach({ ...cluster, server: named.url, "tls-server-name": "api.internal" })).toEqual({});
  expect(await reach({ server: named.url, "insecure-skip-tls-verify": true })).toEqual({});
});

describe("a plugin", () => {
  test("runs once for many requests, and is told of the cluster", async () => {
    save(".kube/config", kubeconfigText(cluster, { exec: plugin({ token: "minted" }) }));
    const api = connect();
    await Promise.all([whoAmI(api), whoAmI(api), whoAmI(api)]);
    await whoIsKubectl();
    const [ours, kubectls, ...more] = runs().map((run) => JSON.parse(run.replace(/^get shop /, "")));
    expect(more).toEqual([]);
    expect(kubectls).toMatchObject(ours);
    expect(ours.spec.cluster.server).toBe(server.url);
  });

  test.each([
    ["is refused", { token: "revoked" }],
    ["has expired", { token: "old", expirationTimestamp: "2020-01-01T00:00:00Z" }],
  ])("runs again when its token %s", async (_, first) => {
    save(".kube/config", kubeconfigText(cluster, { exec: plugin(first, { token: "new" }) }));
    const api = connect();
    await whoAmI(api);
    expect(await whoAmI(api)).toEqual({ authorization: ["Bearer new"] });
    expect(runs()).toHaveLength(2);
  });

  test.each([
    [{ command: "no-such-login", installHint: "Get it\nfrom IT." }, "no-such-login is not installed: Get it from IT."],
    [{ command: "false" }, "the credential plugin false failed with exit status 1"],
    [{ command: "echo", args: ['{"status": {}}'] }, "status: expected a token, or a certificate and its key"],
    [{ interactiveMode: "Always" }, "needs a terminal"],
  ])("that fails says why: %j", async (change, message) => {
    save(".kube/config", kubeconfigText(cluster, { exec: { ...plugin({ token: "a" }), ...change } }));
    await expect(whoAmI()).rejects.toThrow(message);
  });
});

test("in a pod, the service account stands in for a missing kubeconfig", async () => {
  const account = dirname(save("account/token", "projected"));
  save("account/ca.crt", authority.cert);
  save("account/namespace", "shop");
  vi.stubEnv("KUBERNETES_SERVICE_HOST", new URL(server.url).hostname);
  vi.stubEnv("KUBERNETES_SERVICE_PORT", new URL(server.url).port);
  const config = loadUserKubeconfig(undefined, account);
  expect(config.namespaceOf(config.currentContext)).toBe("shop");
  expect(await whoAmI(connect(config))).toEqual({ authorization: ["Bearer projected"] });
});

test("a context that is extracted for storing does not take a local file's content with it", () => {
  save(".kube/config", kubeconfigText(cluster, { tokenFile: save("private", "hunter2") }));
  const extracted = loadUserKubeconfig().extract("test");
  expect(extracted).not.toContain("hunter2");
  expect(() => checkStoredKubeconfig(extracted)).toThrow("user.tokenFile is refused");
});

test("what is missing is said in one line", async () => {
  expect(() => loadUserKubeconfig()).toThrow(
    /^no kubeconfig at .*\.kube\/config; set KUBECONFIG or pass --kubeconfig$/,
  );
  expect(() => loadUserKubeconfig(join(folder, "gone"))).toThrow(/^cannot read the kubeconfig .*gone: no such file/);
  expect(() => loadUserKubeconfig(save("pod", "kind: Pod"))).toThrow("this is not a kubeconfig");
  save(".kube/config", kubeconfigText(cluster, { tokenFile: "gone" }));
  expect(() => loadUserKubeconfig().connect("prod")).toThrow('the kubeconfig has no context "prod"');
  await expect(whoAmI()).rejects.toThrow(/cannot read the kubeconfig's tokenFile .*gone/);
});
