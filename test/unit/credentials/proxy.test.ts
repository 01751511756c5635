import { connect } from "node:net";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { LOOPBACK } from "../../../dev/processes.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { proxyFromEnvironment } from "../../../shared/kube/credentials/proxy.ts";
import { connectStored } from "../../../shared/kube/credentials/stored-connection.ts";
import { base64, createAuthority, kubeconfigText, serve, serveIdentity } from "../../support/loopback.ts";

const authority = createAuthority();
const client = authority.issue("/CN=alice");
const server = await serveIdentity(authority, authority.issue("/CN=server", { names: "DNS:api.internal" }));
const port = Number(new URL(server.url).port);
const user = { "client-certificate-data": base64(client.cert), "client-key-data": base64(client.key) };
afterAll(() => server.stop());

function tunnel(socket, to = port) {
  const upstream = connect(to, LOOPBACK).on("error", () => socket.destroy());
  socket.on("error", () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
}

async function twoRequests(settings) {
  const cluster = { server: server.url, "tls-server-name": "api.internal", ...settings };
  const text = kubeconfigText({ ...cluster, "certificate-authority-data": base64(authority.cert) }, user);
  const connection = await connectStored({ load: async () => text, mintEksToken: vi.fn() });
  onTestFinished(() => connection.close());
  const api = new KubeClient(connection);
  return [await api.send("GET", "/who"), await api.send("GET", "/who")];
}

test("an HTTP proxy carries one kept-alive tunnel, with the cluster's TLS settings inside it", async () => {
  const proxy = await serve(() => {});
  onTestFinished(() => proxy.stop());
  const tunnels = [];
  proxy.server.on("connect", (request, socket) => {
    tunnels.push([request.url, request.headers["proxy-authorization"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tunnel(socket);
  });
  expect(await twoRequests({ "proxy-url": `http://a:b@${proxy.host}` })).toEqual(Array(2).fill({ subject: "alice" }));
  expect(tunnels).toEqual([[server.host, "Basic YTpi"]]);
});

test("through a proxy, a server at an IP address needs a certificate for that address", async () => {
  const proxy = await serve(() => {});
  proxy.server.on("connect", (request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tunnel(socket, Number(request.url.split(":")[1]));
  });
  const right = await serveIdentity(authority);
  const wrong = await serveIdentity(authority, authority.issue("/CN=server", { names: "DNS:localhost" }));
  onTestFinished(() => [proxy, right, wrong].forEach((each) => void each.stop()));
  const reach = ({ url }) => twoRequests({ server: url, "tls-server-name": "", "proxy-url": proxy.url });
  expect(await reach(right)).toEqual(Array(2).fill({ subject: "alice" }));
  await expect(reach(wrong)).rejects.toThrow("does not match");
});

test("a SOCKS proxy does too", async () => {
  const proxy = await serve(() => {});
  onTestFinished(() => proxy.stop());
  const ports = [];
  proxy.server.removeAllListeners("connection").on("connection", (socket) => {
    socket.once("data", () => {
      socket.write(Buffer.from([5, 0]));
      socket.once("data", (request) => {
        ports.push(request.readUInt16BE(request.length - 2));
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        tunnel(socket);
      });
    });
  });
  expect(await twoRequests({ "proxy-url": `socks5://${proxy.host}` })).toEqual(Array(2).fill({ subject: "alice" }));
  expect(ports).toEqual([port]);
});

test.each([
  ["https://api.example.com", "", true],
  ["https://localhost:6443", "", false],
  ["https://127.0.0.1:6443", "", false],
  ["https://[::1]:6443", "", false],
  ["https://api.example.com", "*", false],
  ["https://api.example.com", "other.com, Example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://api.example.com", "*.example.com", false],
  ["https://notexample.com", "example.com", true],
  ["https://api.example.com:6443", "example.com:6443", false],
  ["https://api.example.com", "example.com:6443", true],
  ["https://192.0.2.7", "2001:db8::/32,192.0.2.0/24", false],
  ["https://192.0.2.7", "192.0.2.8,198.51.100.0/24,bad/range", true],
  ["https://[2001:db8::1]", "2001:db8::/32", false],
  ["http://api.example.com", "", false],
])("%s with NO_PROXY=%s goes through HTTPS_PROXY: %s", (url, exceptions, isProxied) => {
  const proxy = proxyFromEnvironment(new URL(url), { https_proxy: "proxy:3128", NO_PROXY: exceptions });
  expect(proxy).toBe(isProxied ? "http://proxy:3128" : undefined);
});
