// Stands between the product and the API server, to see its writes, and to let a deployer in at a chosen moment.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { ClusterAccess } from "../cluster-access.ts";
import { LOOPBACK } from "../processes.ts";

export const MOMENTS = ["before-dry-run", "before-write", "after-write"] as const;
export type Moment = (typeof MOMENTS)[number];

export interface Interruption {
  at: Moment;
  act(): Promise<unknown>;
}

export interface Relay {
  server: string;
  /** The path of each write that the server took. */
  writes: string[];
  /** Rejects if the interruption, or the relay itself, has failed. */
  close(): Promise<void>;
}

export async function startRelay(access: ClusterAccess, interruption?: Interruption): Promise<Relay> {
  const writes: string[] = [];
  const relayed: Promise<void>[] = [];
  let acting: Promise<unknown> | undefined;
  /** Once the deployer has begun, every request waits for it, so the outcome does not depend on a race. */
  const reach = (moment: Moment | false): Promise<unknown> | undefined => {
    if (moment === interruption?.at) acting ??= interruption.act();
    return acting;
  };

  async function relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = "", headers } = incoming;
    const body = await buffer(incoming);
    const isDryRun = url.includes("dryRun=");
    const isWrite = method !== "GET" && !isDryRun && !/^\/apis\/auth\w+\.k8s\.io\//.test(url);
    await reach(isWrite ? "before-write" : isDryRun && "before-dry-run");
    const outgoing = request(access.server + url, { method, headers, ca: access.certificate }).end(body);
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    const text = await buffer(answer);
    const { statusCode = 500 } = answer;
    if (isWrite && statusCode < 300) writes.push(url);
    await reach(isWrite && "after-write");
    response.writeHead(statusCode, answer.headers).end(text);
  }

  const key = readFileSync(join(access.folder, "apiserver.key"));
  const server = createServer({ key, cert: access.certificate }, (incoming, response) => {
    const relaying = relay(incoming, response);
    relayed.push(relaying);
    relaying.catch(() => response.destroy());
  });
  await once(server.listen(0, LOOPBACK), "listening");
  return {
    server: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    writes,
    async close() {
      await Promise.all(relayed).finally(() => server.close().closeAllConnections());
    },
  };
}
