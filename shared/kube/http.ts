import { type IncomingHttpHeaders, request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { urlToHttpOptions } from "node:url";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { memoised } from "../basics/collections.ts";
import { dig, isJsonObject, type Json } from "../basics/json.ts";
import { ApiError, type Cause, ClusterUnreachableError } from "../cluster/kube-api.ts";
import type { Connection } from "./connection.ts";

/** Far above the largest page that we ask for, so that a broken server cannot fill the memory. */
const MAX_RESPONSE_BYTES = 400 * 2 ** 20;
const LOOPBACK_HOST = /^(localhost|127\.[\d.]+|\[::1\])$/;

export interface Request {
  method: string;
  path: string;
  body?: string | undefined;
  contentType?: string;
  accept?: string;
}

export interface Response {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface Deadline {
  timeoutMs: number;
  signal?: AbortSignal | undefined;
}

const endpointOf = memoised((server) => {
  const url = new URL(server);
  const { protocol, hostname, port } = urlToHttpOptions(url);
  return {
    origin: url.origin,
    address: { protocol, hostname, port },
    prefix: url.pathname.replace(/\/$/, ""),
    send: protocol === "http:" ? plainRequest : tlsRequest,
    isNearby: LOOPBACK_HOST.test(url.hostname),
  };
});

/** One request and its whole answer, whatever the status. */
export async function exchange(connection: Connection, request: Request, deadline: Deadline): Promise<Response> {
  const { origin, address, prefix, send, isNearby } = endpointOf(connection.server);
  const headers = {
    accept: request.accept ?? "application/json",
    "user-agent": "fieldwarden",
    ...(isNearby ? {} : { "accept-encoding": "gzip" }),
    ...(request.body === undefined ? {} : { "content-type": request.contentType ?? "application/json" }),
    ...(await connection.headers()),
  };
  // After the headers: a credential plugin may have brought a new certificate.
  const agent = await connection.agent();
  const options = {
    ...address,
    method: request.method,
    path: prefix + request.path,
    headers,
    agent,
    signal: deadline.signal,
  };

  let timer: NodeJS.Timeout | undefined;
  try {
    const { bytes, ...head } = await new Promise<Omit<Response, "text"> & { bytes: Buffer }>((resolve, reject) => {
      const outgoing = send(options);
      const giveUp = (error: Error): void => {
        reject(error);
        outgoing.destroy();
      };
      timer = setTimeout(() => {
        giveUp(new ClusterUnreachableError("timeout", `${origin} did not answer in ${deadline.timeoutMs} ms`));
      }, deadline.timeoutMs);
      outgoing.on("error", reject).on("response", (incoming) => {
        const chunks: Buffer[] = [];
        let size = 0;
        incoming.on("error", reject).on("data", (chunk: Buffer) => {
          chunks.push(chunk);
          size += chunk.length;
          if (size > MAX_RESPONSE_BYTES) giveUp(new Error(`its answer is larger than ${MAX_RESPONSE_BYTES} bytes`));
        });
        incoming.on("end", () => {
          resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, bytes: Buffer.concat(chunks) });
        });
      });
      outgoing.end(request.body);
    });
    const isGzip = head.headers["content-encoding"] === "gzip";
    const body = isGzip ? await promisify(gunzip)(bytes, { maxOutputLength: MAX_RESPONSE_BYTES }) : bytes;
    return { ...head, text: body.toString() };
  } catch (cause) {
    if (cause instanceof ClusterUnreachableError) throw cause;
    const { message, code } = cause as NodeJS.ErrnoException;
    const reason = deadline.signal?.aborted ? "timeout" : "network";
    throw new ClusterUnreachableError(reason, `cannot reach ${origin}: ${message || code}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

export function apiErrorOf({ status, text }: Response): ApiError {
  const body = statusOf(text);
  const listed = dig(body, "details", "causes");
  const causes = (Array.isArray(listed) ? listed : []).filter(isJsonObject).map(
    (cause): Cause => ({
      field: String(cause.field ?? ""),
      reason: String(cause.reason ?? ""),
      message: String(cause.message ?? ""),
    }),
  );
  const message = String(dig(body, "message") ?? `HTTP ${status} ${text.trim().slice(0, 200)}`);
  // A missing object is named in a Status. A missing route gets plain text, or a Status that names nothing.
  return new ApiError(status, message, { causes, missingRoute: status === 404 && !dig(body, "details", "name") });
}

function statusOf(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
