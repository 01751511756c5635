import * as z from "zod";
import { InputError, validated } from "../formats/input-error.ts";
import { parseUntrustedJson } from "../formats/json-text.ts";
import { LIMITS } from "../formats/limits.ts";
import { isAllowed } from "./allow-list.ts";
import { type BasicFor, contentOf, type DownloadOptions, download } from "./download.ts";

const REFERENCE = /^oci:\/\/([\w.:[\]-]+)\/([^@]{1,255})@(sha256:[a-f\d]{64})$/;
/** The distribution spec's grammar, which leaves no way to another path. */
const REPOSITORY_STEP = /^[a-z\d]+(?:(?:\.|__?|-+)[a-z\d]+)*$/;
const CHALLENGE_PARAMETER = /(\w+)=(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))/g;

const token = z
  .string()
  .regex(/^[!-~]*$/)
  .optional();
const tokenReplySchema = z.object({ token, access_token: token });

export interface BlobReference {
  host: string;
  repository: string;
  digest: string;
}

export function parseBlobReference(url: string): BlobReference {
  const [, host, repository, digest] = REFERENCE.exec(url) ?? [];
  const isValid = URL.canParse(`https://${host}`) && repository?.split("/").every((step) => REPOSITORY_STEP.test(step));
  if (host && repository && digest && isValid) return { host, repository, digest };
  throw new InputError("malformed", "expected oci://HOST/REPOSITORY@sha256:DIGEST, with the digest of the blob");
}

/** Asks without credentials first, and then as the registry's challenge says. */
export async function pullBlob(
  { host, repository, digest }: BlobReference,
  options: DownloadOptions,
  basicFor: BasicFor,
): Promise<Buffer> {
  const path = `/v2/${repository}/blobs/${digest}`;
  const [secure, plain] = [new URL(`https://${host}${path}`), new URL(`http://${host}${path}`)];
  const url = !isAllowed(secure, options.allowedHosts) && isAllowed(plain, options.allowedHosts) ? plain : secure;

  const reply = await download(url, options);
  // A challenge from where the registry redirected to is not the registry's.
  if (reply.status !== 401 || reply.url.origin !== url.origin) return contentOf(reply);

  const challenge = reply.headers["www-authenticate"] ?? "";
  if (!/^Bearer\s/i.test(challenge)) {
    const authorization = await basicFor(url.host);
    return contentOf(authorization ? await download(url, { ...options, authorization }) : reply);
  }
  const service = tokenServiceOf(challenge, repository);
  // The registry chooses the token service, so it gets only credentials that are filed under its own host.
  const authorization = await basicFor(service.host);
  const granted = await download(service, { ...options, authorization, limit: LIMITS.registryReplyBytes });
  return contentOf(await download(url, { ...options, authorization: `Bearer ${tokenOf(contentOf(granted))}` }));
}

function tokenServiceOf(challenge: string, repository: string): URL {
  const parameters = new Map<string | undefined, string | undefined>();
  for (const [, name, quoted, bare] of challenge.matchAll(CHALLENGE_PARAMETER)) {
    parameters.set(name?.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare);
  }
  const [realm = "", service] = [parameters.get("realm"), parameters.get("service")];
  if (!URL.canParse(realm)) throw new InputError("malformed", "the registry's challenge names no token service");
  const url = new URL(realm);
  if (service) url.searchParams.set("service", service);
  // Whatever scope the challenge suggests, this is all that is needed.
  url.searchParams.set("scope", `repository:${repository}:pull`);
  return url;
}

function tokenOf(reply: Buffer): string {
  const source = "the token service's reply";
  const granted = validated(tokenReplySchema, parseUntrustedJson(reply.toString(), source), source);
  const found = granted.token || granted.access_token;
  if (!found) throw new InputError("malformed", `${source} has no token`);
  return found;
}
