import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as send } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { LOOPBACK } from "../../../dev/processes.ts";

/** Seconds. The client waits out the first, and gives up on the second. */
const RETRY_AFTER = { throttle: "1", overloaded: "300" };

/**
 * Stands between the fleet and a real API server, which gives every answer that is not a fault.
 * `proxy.onRequest` may take its time, and returns a fault or nothing:
 * "down", "hang", "fail", "throttle", "overloaded", or "lose-answer", where the request takes effect all the same.
 * `proxy.onWrite` runs just before a real write is passed on, and `proxy.onAnswer` before any answer is.
 */
export async function startApiProxy(plane) {
  const key = readFileSync(join(plane.folder, "apiserver.key"));
  let token = randomUUID();

  async function forward({ method, url, headers }, body) {
    // A token that has been rotated away goes through as it is, and gets the server's own 401.
    const known = headers.authorization === `Bearer ${token}`;
    const authorization = known ? `Bearer ${plane.tokens.fieldwarden}` : headers.authorization;
    const options = { method, path: url, headers: { ...headers, authorization }, ca: plane.certificate };
    const [answer] = await once(send(plane.server, options).end(body), "response");
    return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
  }

  async function relay(request, response) {
    const body = await buffer(request);
    const { pathname, searchParams } = new URL(request.url, plane.server);
    const isWrite = ["PATCH", "PUT"].includes(request.method) && !searchParams.has("dryRun");
    const seen = { method: request.method, path: pathname, isWrite, status: 0 };
    proxy.requests.push(seen);
    const fault = await proxy.onRequest?.(seen);
    if (fault === "hang") return;
    if (fault === "down") return response.destroy();
    if (fault === "fail") return response.writeHead(500).end("etcdserver: request timed out");
    if (fault in RETRY_AFTER) return response.writeHead(429, { "retry-after": RETRY_AFTER[fault] }).end("Try later");
    if (isWrite) await proxy.onWrite?.(seen);
    const answer = await forward(request, body);
    seen.status = answer.status;
    await proxy.onAnswer?.(seen);
    if (fault === "lose-answer") return response.destroy();
    response.writeHead(answer.status, answer.headers).end(answer.body);
  }

  const server = createServer({ key, cert: plane.certificate }, (request, response) => {
    relay(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, LOOPBACK), "listening");

  const proxy = {
    requests: [],
    rotateToken: () => {
      token = randomUUID();
    },
    kubeconfig: () => {
      const config = JSON.parse(readFileSync(plane.kubeconfigs.fieldwarden, "utf8"));
      config.clusters[0].cluster.server = `https://${LOOPBACK}:${server.address().port}`;
      config.users[0].user.token = token;
      return JSON.stringify(config);
    },
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}
