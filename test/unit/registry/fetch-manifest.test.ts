import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { LIMITS, MIB } from "../../../shared/formats/limits.ts";
import { isAllowed, isHostPattern } from "../../../shared/registry/allow-list.ts";
import { fetchManifest } from "../../../shared/registry/fetch-manifest.ts";
import { base64, createAuthority, serve } from "../../support/loopback.ts";
import { sha256, startRegistry, tarOf } from "./registry.ts";

const MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const registry = await startRegistry({ password: "hunter2" });
const credentialsFor = async (host) =>
  host === registry.host ? { username: "robot", password: "hunter2" } : undefined;
const blobUrl = (digest, host = registry.host) => `oci://${host}/modules/keda@${digest}`;
const pull = (digest, options = {}) =>
  fetchManifest({ url: blobUrl(digest) }, { allowedHosts: registry.allowedHosts, credentialsFor, ...options });
const permanent = (text) => ({ name: "InputError", message: expect.stringContaining(text) });
const transient = (text) => ({ name: "Error", message: expect.stringContaining(text) });
afterAll(() => registry.stop());

async function host(handle, tls?) {
  const server = await serve(handle, tls);
  onTestFinished(() => server.stop());
  const get = (path = "/a.yaml", options = {}, digest?) =>
    fetchManifest({ url: server.url + path, digest }, { allowedHosts: [server.url], ...options });
  return { ...server, get };
}

describe("an OCI blob", async () => {
  const tar = await tarOf({ "module/._keda.yaml": "attributes", "module/keda.yaml": MANIFEST });

  test.each([
    ["plain", MANIFEST],
    ["gzip", gzipSync(MANIFEST)],
    ["tar", tar],
    ["gzipped tar", gzipSync(tar)],
  ])("%s, through a challenge and a redirect that carries no credential", async (_, content) => {
    const { bytes, digest } = await pull(registry.push(content));
    expect([Buffer.from(bytes).toString(), digest]).toEqual([MANIFEST, sha256(content)]);
    expect(registry.storage.requests.at(-1).headers).not.toHaveProperty("authorization");
  });

  test("that is missing fails for good, with the reference and the reason", async () => {
    const digest = sha256("never pushed");
    const message = `cannot fetch ${blobUrl(digest)}: it does not exist (${registry.host} answers 404 BLOB_UNKNOWN)`;
    await expect(pull(digest)).rejects.toMatchObject(permanent(message));
  });

  test.each([
    ["wrong digest", () => registry.push("tampered", sha256("original"))],
    ["once decompressed, is larger", () => registry.push(gzipSync(Buffer.alloc(LIMITS.moduleManifestBytes + 1)))],
    ["damaged tar", () => registry.push(tar.subarray(0, 1100))],
    ["archive of 2 files", async () => registry.push(await tarOf({ "a.yaml": MANIFEST, "b.yaml": MANIFEST }))],
  ])("is refused: %s", async (reason, push) => {
    await expect(pull(await push())).rejects.toMatchObject(permanent(reason));
  });

  test("needs the registry's password, and its storage host on the list", async () => {
    const digest = registry.push(MANIFEST);
    const asked = registry.storage.requests.length;
    await expect(pull(digest, { credentialsFor: undefined })).rejects.toMatchObject(permanent("access is denied"));
    const onlyRegistry = { allowedHosts: registry.allowedHosts.slice(0, 1) };
    await expect(pull(digest, onlyRegistry)).rejects.toMatchObject(permanent(`${registry.storage.url} is not among`));
    expect(registry.storage.requests).toHaveLength(asked);
  });

  test("a token service on another host must be allowed, and is not given the registry's password", async () => {
    const service = await host((_, response) => response.end('{"access_token": "granted"}'));
    const other = await host((request, response) => {
      if (request.headers.authorization === "Bearer granted") return response.end(MANIFEST);
      return response.writeHead(401, { "www-authenticate": `Bearer realm="${service.url}/token"` }).end();
    });
    const reference = { url: blobUrl(sha256(MANIFEST), other.host) };
    const ownOnly = async (name) => (name === other.host ? { username: "a", password: "b" } : undefined);
    await expect(fetchManifest(reference, { allowedHosts: [other.url] })).rejects.toThrow("is not among");
    await fetchManifest(reference, { allowedHosts: [other.url, service.url], credentialsFor: ownOnly });
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test("a registry may ask for the password itself", async () => {
    const basic = await host((request, response) => {
      if (request.headers.authorization === `Basic ${base64("a:b")}`) return response.end(MANIFEST);
      return response.writeHead(401, { "www-authenticate": 'Basic realm="registry"' }).end();
    });
    const options = { allowedHosts: [basic.url], credentialsFor: async () => ({ username: "a", password: "b" }) };
    expect((await fetchManifest({ url: blobUrl(sha256(MANIFEST), basic.host) }, options)).digest).toBe(
      sha256(MANIFEST),
    );
  });

  test.each(["/keda:1.0", `/../token@${sha256("")}`, `/keda?a=@${sha256("")}`])("%s is no reference", async (rest) => {
    const fetching = fetchManifest({ url: `oci://${registry.host}${rest}` }, registry);
    await expect(fetching).rejects.toMatchObject(permanent("expected oci://HOST/REPOSITORY@sha256:DIGEST"));
  });
});

describe("a URL", () => {
  test("is followed through a relative redirect, and checked against a digest", async () => {
    const { get } = await host((request, response) =>
      request.url === "/a.yaml" ? response.writeHead(302, { location: "v2.yaml" }).end() : response.end(MANIFEST),
    );
    expect((await get()).digest).toBe(sha256(MANIFEST));
    await expect(get("/a.yaml", {}, sha256("other"))).rejects.toMatchObject(permanent("wrong digest"));
  });

  test.each([
    ["a loop", (_, response) => response.writeHead(302, { location: "/a.yaml" }).end(), permanent("5 redirects")],
    [
      "a declared size",
      (_, response) => response.writeHead(200, { "content-length": 1e10 }).write("a"),
      permanent("64 MiB"),
    ],
    ["503", (_, response) => response.writeHead(503).end(), transient("answers 503")],
    ["429", (_, response) => response.writeHead(429).end(), transient("answers 429")],
    ["a reply cut short", (_, response) => response.write("a", () => response.destroy()), transient("aborted")],
  ])("fails on %s", async (_, handle, error) => {
    await expect((await host(handle)).get()).rejects.toMatchObject(error);
  });

  test("is cut off at the size limit", async () => {
    const chunk = Buffer.alloc(MIB);
    const { get } = await host((_, response) => {
      for (let sent = 0; sent <= LIMITS.moduleManifestBytes; sent += MIB) response.write(chunk);
    });
    await expect(get()).rejects.toMatchObject(permanent("larger than the limit of 64 MiB"));
  });

  test("that stalls ends with the caller's deadline, and its signature is not repeated", async () => {
    const deadline = new AbortController();
    const { get, url } = await host((_, response) => response.write("a", () => deadline.abort()));
    const fetching = get("/a.yaml?signature=hunter2", { signal: deadline.signal });
    await expect(fetching).rejects.toMatchObject(transient(`cannot fetch ${url}/a.yaml: it did not arrive in time`));
  });

  test("with a certificate that nobody vouches for is not read", async () => {
    const { get, requests } = await host((_, response) => response.end(MANIFEST), createAuthority().issue("/CN=a"));
    await expect(get()).rejects.toThrow(/certificate/);
    expect(requests).toEqual([]);
  });
});

test.each([
  ["example.com", "https://EXAMPLE.com:443/a", true],
  ["example.com", "http://example.com/a", false],
  ["example.com", "https://example.com:8443/a", false],
  ["example.com", "https://a.example.com/", false],
  ["example.com", "https://example.com.example.org/", false],
  ["example.com:8443", "https://example.com:8443/", true],
  ["*.example.com", "https://a.b.example.com/", true],
  ["*.example.com", "https://example.com/", false],
  ["*.example.com", "https://notexample.com/", false],
  ["http://example.com", "http://example.com/", true],
  ["*", "https://example.com/", false],
])("the allowed host %s admits %s: %s", (pattern, url, expected) => {
  expect(isAllowed(new URL(url), [pattern])).toBe(expected);
  expect(isHostPattern(pattern)).toBe(pattern !== "*");
});
