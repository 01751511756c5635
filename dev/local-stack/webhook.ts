import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { createServer, request as send } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import type { APIGatewayProxyStructuredResultV2 as Result } from "aws-lambda";
import { generate } from "selfsigned";
import { LOOPBACK } from "../processes.ts";
import { httpEventOf } from "./http-event.ts";
import type { LocalFunction } from "./local-function.ts";

const LAMBDA_PAYLOAD_BYTES = 6 * 2 ** 20;

export interface Route {
  /** As in `POST /audit`. */
  key: string;
  target: LocalFunction;
}

export interface Webhook {
  url: string;
  /** The PEM that clients must trust. */
  certificate: string;
  certificateFile: string;
  routes: Route[];
  stop(): void;
}

export interface WebhookPost {
  body: string | Uint8Array;
  headers?: Record<string, string>;
  /** A client certificate and its key, as PEM. */
  cert?: string;
  key?: string;
}

/** Does API Gateway's part, over HTTPS: an API server sends its token over nothing else. */
export async function startWebhook(folder: string, clientCa: string | undefined): Promise<Webhook> {
  const { cert, private: key } = await generate([{ name: "commonName", value: "fieldwarden local stack" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [
      { name: "basicConstraints", cA: true },
      { name: "subjectAltName", altNames: [{ type: 7, ip: LOOPBACK }] },
    ],
  });
  const certificateFile = join(folder, "webhook.crt");
  writeFileSync(certificateFile, cert);

  const routes: Route[] = [];
  const tls = { cert, key, ca: clientCa, requestCert: clientCa !== undefined, rejectUnauthorized: false };
  const server = createServer({ ...tls, keepAliveTimeout: 0 }, async (request, response) => {
    const result = await answer(request, routes).catch(() => refusal(500, "Internal Server Error"));
    const headers = Object.entries(result.headers ?? {}).map(([name, value]) => [name, String(value)]);
    response.writeHead(result.statusCode ?? 200, Object.fromEntries(headers)).end(result.body);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const url = `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  return { url, certificate: cert, certificateFile, routes, stop: () => server.close().closeAllConnections() };
}

async function answer(request: IncomingMessage, routes: Route[]): Promise<Result> {
  const body = await buffer(request);
  const socket = request.socket as TLSSocket;
  // A client with no certificate stands for one that uses the API's default endpoint.
  if (socket.getPeerX509Certificate() && !socket.authorized) return refusal(403, "Forbidden");
  const route = routes.find(({ key }) => key === `${request.method} ${request.url?.split("?")[0]}`);
  if (!route) return refusal(404, "Not Found");
  const event = httpEventOf(route.key, request, body);
  if (Buffer.byteLength(JSON.stringify(event)) > LAMBDA_PAYLOAD_BYTES) return refusal(413, "Request Entity Too Large");
  return (await route.target.invoke(event)) as Result;
}

function refusal(statusCode: number, message: string): Result {
  return { statusCode, headers: { "content-type": "application/json" }, body: JSON.stringify({ message }) };
}

export async function postTo(
  webhook: Webhook,
  path: string,
  { body, headers, cert, key }: WebhookPost,
): Promise<{ status: number; text: string }> {
  const allHeaders = { "content-type": "application/json", ...headers };
  const options = { method: "POST", path, headers: allHeaders, ca: webhook.certificate, cert, key };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    send(webhook.url, options, resolve).on("error", reject).end(body);
  });
  return { status: response.statusCode ?? 0, text: await text(response) };
}
