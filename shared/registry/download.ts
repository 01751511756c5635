import { get as getHttp, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { InputError, tooLarge } from "../formats/input-error.ts";
import { LIMITS } from "../formats/limits.ts";
import { requireAllowed } from "./allow-list.ts";

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The Authorization header for a host's own credentials, if it has any. */
export type BasicFor = (host: string) => Promise<string | undefined>;

export interface DownloadOptions {
  allowedHosts: string[];
  signal: AbortSignal;
  limit: number;
  /** Sent only to the origin of the first URL. */
  authorization?: string | undefined;
}

export interface Reply {
  /** Who answered, after any redirects. */
  url: URL;
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** A GET that checks each hop against the allow-list before it dials. */
export async function download(first: URL, options: DownloadOptions): Promise<Reply> {
  let url = first;
  for (let redirects = 0; redirects <= LIMITS.fetchRedirects; redirects++) {
    requireAllowed(url, options.allowedHosts);
    const response = await get(url, url.origin === first.origin ? options.authorization : undefined, options.signal);
    const { statusCode: status = 0, headers } = response;
    if (!REDIRECTS.has(status)) {
      const body = status === 200 ? await readBody(response, options.limit) : await readExplanation(response);
      return { url, status, headers, body };
    }
    response.destroy();
    if (!headers.location || !URL.canParse(headers.location, url.href)) {
      throw new InputError("malformed", `${url.host} redirects to no valid URL`);
    }
    url = new URL(headers.location, url);
  }
  throw new InputError("refused", `there are more than ${LIMITS.fetchRedirects} redirects`);
}

function get(url: URL, authorization: string | undefined, signal: AbortSignal): Promise<IncomingMessage> {
  const headers = { "user-agent": "fieldwarden", ...(authorization && { authorization }) };
  // Downloads are rare, and a socket kept through a function's freeze is dead when it wakes.
  const options = { headers, signal, agent: false };
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? getHttps : getHttp)(url, options, resolve).on("error", reject);
  });
}

async function readBody(response: IncomingMessage, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    if (Number(response.headers["content-length"]) > limit) throw tooLarge("the reply", limit);
    for await (const chunk of response) {
      size += chunk.length;
      if (size > limit) throw tooLarge("the reply", limit);
      chunks.push(chunk);
    }
  } finally {
    response.destroy();
  }
  return Buffer.concat(chunks);
}

/** The status of a refusal stands even if its body cannot be read. */
function readExplanation(response: IncomingMessage): Promise<Buffer> {
  return readBody(response, LIMITS.registryReplyBytes).catch(() => Buffer.alloc(0));
}

/** The body of a success. A failure is an InputError, unless the server may do better later. */
export function contentOf({ url, status, body }: Reply): Buffer {
  if (status === 200) return body;
  const registryCode = /"code"\s*:\s*"([A-Z_]{1,32})"/.exec(body.toString())?.[1];
  const answer = `${url.host} answers ${[status, registryCode].filter(Boolean).join(" ")}`;
  if (status >= 500 || status === 408 || status === 429) throw new Error(answer);
  if (status === 404 || status === 410) throw new InputError("refused", `it does not exist (${answer})`);
  if (status === 401 || status === 403) throw new InputError("refused", `access is denied (${answer})`);
  throw new InputError("refused", answer);
}
