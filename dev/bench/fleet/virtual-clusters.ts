import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, request as send } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../../control-plane.ts";
import { LOOPBACK } from "../../processes.ts";
import { NAMESPACE } from "./sample-module.ts";

export interface VirtualClusters {
  plane: ControlPlane;
  url: string;
  /** How many it has passed on. */
  requests: number;
  /** Of their answers, uncompressed. */
  bytes: number;
  stop(): void;
}

/**
 * Makes one real API server into many clusters, each with objects of its own to repair. A bearer token `NAME.anything`
 * has the module's namespace renamed to NAME on the way in, and back on the way out. The server does all else.
 */
export async function startVirtualClusters(plane: ControlPlane): Promise<VirtualClusters> {
  async function relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, cluster = ""] = /^Bearer ([\w-]+)\./.exec(request.headers.authorization ?? "") ?? [];
    const { "content-length": _length, "accept-encoding": _encoding, ...kept } = request.headers;
    const headers = { ...kept, authorization: `Bearer ${plane.tokens.fieldwarden}` };
    const path = request.url?.replaceAll(NAMESPACE, cluster);
    const body = (await text(request)).replaceAll(NAMESPACE, cluster);
    clusters.requests++;
    const outgoing = send(plane.server, { method: request.method, path, headers, ca: plane.certificate }).end(body);
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    response.writeHead(answer.statusCode ?? 502, { "content-type": answer.headers["content-type"] });
    const said = await text(answer);
    clusters.bytes += said.length;
    response.end(said.replaceAll(`"${cluster}"`, `"${NAMESPACE}"`));
  }

  const key = readFileSync(join(plane.folder, "apiserver.key"));
  const server = createServer({ key, cert: plane.certificate }, (request, response) => {
    relay(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const clusters: VirtualClusters = {
    plane,
    url: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    requests: 0,
    bytes: 0,
    stop: () => server.close().closeAllConnections(),
  };
  return clusters;
}
