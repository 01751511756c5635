import { existsSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { afterAll, describe, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../dev/processes.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { connectStored } from "../../../shared/kube/credentials/stored-connection.ts";
import { checkStoredKubeconfig } from "../../../shared/kube/credentials/stored-kubeconfig.ts";
import { base64, createAuthority, jwt, kubeconfigText, serveIdentity } from "../../support/loopback.ts";

const DAY_MS = 86_400_000;
const ROLE = "arn:aws:iam::123456789012:role/fieldwarden";
const authority = createAuthority();
const server = await serveIdentity(authority);
const cluster = { server: server.url, "certificate-authority-data": base64(authority.cert) };
const asUser = ({ cert, key }) => ({ "client-certificate-data": base64(cert), "client-key-data": base64(key) });
const [alice, bob] = ["alice", "bob"].map((name) => authority.issue(`/CN=${name}`, { days: 1 }));
const exec = (line, env?) => ({ exec: { command: line.split(" ")[0], args: line.split(" ").slice(1), env } });
const check = (user, settings = {}) => checkStoredKubeconfig(kubeconfigText({ ...cluster, ...settings }, user));
afterAll(() => server.stop());

describe("refusals name the field, at registration and at load", () => {
  const marker = join(scratchFolder("plugin"), "ran");
  const token = { token: "hunter2" };

  test.each([
    ["user.exec", {}, exec(`touch ${marker}`)],
    ["user.exec.args", {}, exec("aws s3 ls")],
    ["user.exec.args", {}, exec("aws eks get-token --cluster-name a --endpoint-url x")],
    ["user.exec.args: region", {}, exec("aws eks get-token --cluster-name a --region example.com/")],
    [
      "user.exec.env",
      {},
      exec("aws eks get-token --cluster-name a", [{ name: "AWS_SECRET_ACCESS_KEY", value: "hunter2" }]),
    ],
    [
      "user.auth-provider",
      {},
      { "auth-provider": { name: "gcp", config: { "cmd-path": "touch", "cmd-args": marker } } },
    ],
    ["user.tokenFile", {}, { tokenFile: alice.keyFile }],
    ["user.token-file", {}, { ...token, "token-file": alice.keyFile }],
    ["user.client-certificate", {}, { "client-certificate": alice.certFile }],
    ["user.client-key", {}, { "client-key": alice.keyFile }],
    ["user.client-key-data", {}, asUser({ cert: alice.cert, key: bob.key })],
    ["user.username", {}, { username: "a", password: "hunter2" }],
    ["user.as", {}, { ...token, as: "admin" }],
    ["user.token", {}, { token: "hunter2\r\nimpersonate-user: admin" }],
    ["user", {}, {}],
    ["cluster.certificate-authority", { "certificate-authority": authority.certFile }, token],
    ["cluster.certificate-authority-data", { "certificate-authority-data": "DATA+OMITTED" }, token],
    ["cluster.insecure-skip-tls-verify", { "insecure-skip-tls-verify": true }, token],
    ["cluster.server", { server: `http://${server.host}` }, token],
    ["cluster.server", { server: `https://a:hunter2@${server.host}` }, token],
    ["cluster.proxy-url", { "proxy-url": "file:///proxy" }, token],
  ])("%s (%#)", async (field, settings, user) => {
    const text = kubeconfigText({ ...cluster, ...settings }, user);
    const naming = new RegExp(`^the kubeconfig: ${field}( is refused)?: (?!.*hunter2)`);
    expect(() => checkStoredKubeconfig(text)).toThrow(naming);
    await expect(connectStored({ load: async () => text, mintEksToken: vi.fn() })).rejects.toThrow(naming);
    expect(existsSync(marker)).toBe(false);
  });
});

test("only the chosen context is checked and kept", () => {
  const config = JSON.parse(kubeconfigText({ ...cluster, extensions: [{ name: "tool" }] }, { token: "kept" }));
  config.users.push({ name: "other", user: { token: "dropped", tokenFile: "token" } });
  config.contexts.push({ name: "other", context: { cluster: "test", user: "other" } });
  const text = JSON.stringify({ ...config, "current-context": "" });
  expect(checkStoredKubeconfig(text, "test").kubeconfig).toMatch(/^(?!.*(dropped|tool)).*kept/);
  expect(() => checkStoredKubeconfig(text)).toThrow("has 2 contexts and no current-context");
});

test("the expiry is read from a JWT or a certificate", () => {
  expect(check({ token: "opaque" }).expiresAt).toBeUndefined();
  expect(check({ token: jwt({ exp: 2e9 }) }).expiresAt).toBe("2033-05-18T03:33:20.000Z");
  const { expiresAt } = check({ ...asUser(alice), token: jwt({ exp: 4e9 }) });
  expect((Date.parse(expiresAt) - Date.now()) / DAY_MS).toBeCloseTo(1, 1);
});

test.each([
  [exec("aws --region eu-west-1 eks get-token --cluster-name prod --output json"), { region: "eu-west-1" }],
  [exec(`/usr/bin/aws eks get-token --cluster-name=prod --role ${ROLE} --profile work`), { roleArn: ROLE }],
  [exec(`aws-iam-authenticator token -i prod -r ${ROLE}`), { roleArn: ROLE }],
  [
    exec("aws-iam-authenticator token -i prod", [{ name: "AWS_REGION", value: "cn-north-1" }]),
    { region: "cn-north-1" },
  ],
])("an EKS entry is read, not run: %j", (user, identity) => {
  const { kind, eks } = check(user, { server: "https://ABC.gr7.us-east-2.eks.amazonaws.com" });
  expect([kind, eks]).toEqual(["eks", { cluster: "prod", region: "us-east-2", ...identity }]);
});

describe("a connection", () => {
  async function connect(texts, mintEksToken = vi.fn(), confirm?) {
    const load = vi.fn(async () => (texts.length > 1 ? texts.shift() : texts[0]));
    const connection = await connectStored({ load, mintEksToken, confirm });
    const api = new KubeClient(connection);
    return { load, connection, whoAmI: () => api.send("GET", "/who") };
  }
  const revoked = kubeconfigText(cluster, { token: "revoked" });

  test("picks up a rotated secret on 401, for all the requests under way", async () => {
    const rotatedAsYaml = dump(JSON.parse(kubeconfigText(cluster, asUser(bob))));
    const { whoAmI, connection } = await connect([revoked, rotatedAsYaml]);
    expect(await Promise.all([whoAmI(), whoAmI(), whoAmI()])).toEqual(Array(3).fill({ subject: "bob" }));
    expect(connection.expiresAt()).toBe(check(asUser(bob)).expiresAt);
  });

  test.each([
    ["is unchanged", revoked],
    ["names another server", kubeconfigText({ ...cluster, server: `${server.url}/other` }, { token: "new" })],
  ])("gives up if the secret %s", async (_, second) => {
    const { whoAmI, load } = await connect([revoked, second]);
    await expect(whoAmI()).rejects.toMatchObject({ reason: "unauthorized" });
    expect(load).toHaveBeenCalledTimes(2);
  });

  test("does not go on with a rotated secret that leads to another cluster", async () => {
    const confirm = async (rotated) => {
      throw new Error(`another cluster for ${(await new KubeClient(rotated).send("GET", "/identity")).subject}`);
    };
    const { whoAmI } = await connect([revoked, kubeconfigText(cluster, asUser(bob))], vi.fn(), confirm);
    await expect(whoAmI()).rejects.toThrow("another cluster for bob");
    expect(server.requests.at(-1).url).toBe("/identity");
  });

  test("mints an EKS token again only when it has run out", async () => {
    const mint = vi.fn().mockResolvedValueOnce({ token: "old", expiresAt: new Date(0) });
    mint.mockResolvedValue({ token: "new", expiresAt: new Date(Date.now() + DAY_MS) });
    const { whoAmI } = await connect([kubeconfigText(cluster, exec("aws eks get-token --cluster-name prod"))], mint);
    await whoAmI();
    expect([await whoAmI(), await whoAmI()]).toEqual(Array(2).fill({ authorization: ["Bearer new"] }));
    expect(mint.mock.calls).toEqual(Array(2).fill([{ cluster: "prod" }]));
  });
});
