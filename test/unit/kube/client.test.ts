// The transport, against a scripted server. What a server makes of an object is tested on a real one.
import { once } from "node:events";
import { Agent, createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { pagesOf } from "../../../shared/cluster/pages.ts";
import { SECRETS } from "../../../shared/cluster/resources.ts";
import { KubeClient } from "../../../shared/kube/client.ts";

const ADDRESS = { resource: SECRETS, namespace: "a", name: "b" };
const WRITE = { manager: "fieldwarden", dryRun: false };
const json =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(JSON.stringify(body));
const reset = (response) => response.socket.destroy();

/** Answers requests with `script` in turn, or by path if it is an object. */
async function serve(script, { options, renew = async () => false } = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ url: request.url, port: request.socket.remotePort });
    (Array.isArray(script) ? script[Math.min(requests.length, script.length) - 1] : script[request.url])(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => [agent.destroy(), server.close(), server.closeAllConnections()]);
  const connection = {
    server: `http://127.0.0.1:${server.address().port}/k8s/`,
    agent: async () => agent,
    headers: async () => ({}),
    renew,
  };
  return { client: new KubeClient(connection, options), requests };
}

test("requests share a connection and the server's path prefix, and may be answered in gzip", async () => {
  const gzipped = (response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync('{"n":12345678901234567890}'));
  const { client, requests } = await serve([json({}), gzipped]);
  await client.get({ ...ADDRESS, name: "x:y?z#" });
  expect(await client.get(ADDRESS)).toEqual({ n: 12345678901234567890n });
  expect(requests[0]).toEqual({ url: "/k8s/api/v1/namespaces/a/secrets/x%3Ay%3Fz%23", port: requests[1].port });
});

test.each(["..", ".", "", "a/b", "%2e"])("the name %j never reaches a request", async (name) => {
  const { client, requests } = await serve([json({})]);
  await expect(client.get({ ...ADDRESS, name })).rejects.toThrow("not a valid name");
  await expect(client.get({ ...ADDRESS, namespace: name })).rejects.toThrow("not a valid name");
  expect(requests).toEqual([]);
});

test("a read waits out a Retry-After that is longer than its deadline, and a real write does not", async () => {
  const throttling = () =>
    serve([json({}, 429, { "retry-after": "1" }), json({ ok: true })], { options: { timeoutMs: 900 } });
  expect(await (await throttling()).client.get(ADDRESS)).toEqual({ ok: true });
  await expect((await throttling()).client.patch(ADDRESS, [], WRITE)).rejects.toMatchObject({ retryAfterSeconds: 1 });
});

test("429 is retried as Retry-After says, unless that is too long to wait", async () => {
  const patient = await serve([json({}, 429, { "retry-after": "0" }), json({ ok: true })]);
  expect(await patient.client.patch(ADDRESS, [], WRITE)).toEqual({ ok: true });
  const hurried = await serve([json({}, 429, { "retry-after": "32" })]);
  await expect(hurried.client.get(ADDRESS)).rejects.toMatchObject({ reason: "throttled" });
  expect(hurried.requests).toHaveLength(1);
});

test("after a reset or a 503, a read is repeated and a write is not", async () => {
  for (const trouble of [reset, json({}, 503, { "retry-after": "0" })]) {
    expect(await (await serve([trouble, json({ ok: true })])).client.get(ADDRESS)).toEqual({ ok: true });
    const { client, requests } = await serve([trouble, json({})]);
    await expect(client.patch(ADDRESS, [], WRITE)).rejects.toThrow();
    expect(requests).toHaveLength(1);
  }
});

test("a server that hangs, also midway through its answer, meets the deadline", async () => {
  for (const hang of [() => {}, (response) => response.write("{")]) {
    const { client } = await serve([hang], { options: { timeoutMs: 50 } });
    await expect(client.get(ADDRESS)).rejects.toMatchObject({ reason: "timeout" });
  }
});

test("401 is retried once, with a renewed credential", async () => {
  const { client, requests } = await serve([json({}, 401)], { renew: async () => true });
  await expect(client.get(ADDRESS)).rejects.toMatchObject({ reason: "unauthorized" });
  expect(requests).toHaveLength(2);
});

test("a list whose token has expired starts again", async () => {
  const page = (name, token) => json({ items: [{ metadata: { name } }], metadata: { continue: token } });
  const { client } = await serve([page("a", "old"), json({}, 410), page("a", "new"), page("b")]);
  const pages = await Array.fromAsync(pagesOf(client, SECRETS, {}));
  expect(pages.map(({ items }) => items[0].metadata.name)).toEqual(["a", "a", "b"]);
});

test("without aggregated discovery each group is asked, and a missing route refreshes the answer", async () => {
  const { client, requests } = await serve({
    "/k8s/api": json({ versions: ["v1"] }),
    "/k8s/apis": json({ groups: [{ versions: [{ groupVersion: "down.test/v1" }] }] }),
    "/k8s/api/v1": json({
      resources: [
        { name: "pods", kind: "Pod" },
        { name: "pods/log", kind: "Pod" },
      ],
    }),
    "/k8s/apis/down.test/v1": json({}, 503),
    "/k8s/api/v1/namespaces/a/secrets/b": (response) => response.writeHead(404).end("404 page not found"),
  });
  expect(await client.catalogue()).toMatchObject({ resources: [{ plural: "pods" }], unavailable: ["down.test/v1"] });
  await client.catalogue();
  expect(requests).toHaveLength(4);
  await expect(client.get(ADDRESS)).rejects.toMatchObject({ missingRoute: true });
  await client.catalogue();
  expect(requests).toHaveLength(9);
});
