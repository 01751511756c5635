import { InputError } from "../formats/input-error.ts";
import { LIMITS } from "../formats/limits.ts";
import { digestOf, unpackManifest } from "../formats/unpack.ts";
import { type BasicFor, contentOf, type DownloadOptions, download } from "./download.ts";
import { parseBlobReference, pullBlob } from "./oci.ts";

export interface ManifestReference {
  /** `https://…`, or `oci://host/repository@sha256:…` for a blob. */
  url: string;
  digest?: string | undefined;
}

export interface FetchOptions {
  allowedHosts: string[];
  /** Asked only once that host has demanded credentials. */
  credentialsFor?(host: string): Promise<{ username: string; password: string } | undefined>;
  signal?: AbortSignal | undefined;
}

export interface FetchedManifest {
  /** Unpacked. */
  bytes: Uint8Array;
  /** Of what was received. */
  digest: string;
}

/** Throws an InputError if trying again cannot help, and another Error if it may. Both name the reference. */
export async function fetchManifest(reference: ManifestReference, options: FetchOptions): Promise<FetchedManifest> {
  const deadline = AbortSignal.timeout(LIMITS.fetchSeconds * 1000);
  const signal = options.signal ? AbortSignal.any([deadline, options.signal]) : deadline;
  try {
    const blob = reference.url.startsWith("oci://") ? parseBlobReference(reference.url) : undefined;
    const limits = { allowedHosts: options.allowedHosts, signal, limit: LIMITS.moduleManifestBytes };
    const basicFor: BasicFor = async (host) => {
      const found = await options.credentialsFor?.(host);
      return found && `Basic ${Buffer.from(`${found.username}:${found.password}`).toString("base64")}`;
    };
    const received = await (blob ? pullBlob(blob, limits, basicFor) : getFile(reference.url, limits, basicFor));

    const digest = digestOf(received);
    const unmet = [blob?.digest, reference.digest].find((expected) => expected && expected !== digest);
    if (unmet) throw new InputError("refused", `wrong digest: expected ${unmet}, received ${digest}`);
    return { bytes: await unpackManifest(received, "it"), digest };
  } catch (cause) {
    const failure = `cannot fetch ${withoutSecrets(reference.url)}`;
    if (cause instanceof InputError) throw new InputError(cause.reason, `${failure}: ${cause.message}`);
    const reason = signal.aborted ? "it did not arrive in time" : (cause as Error).message;
    throw new Error(`${failure}: ${reason}`, { cause });
  }
}

async function getFile(address: string, options: DownloadOptions, basicFor: BasicFor): Promise<Buffer> {
  if (!URL.canParse(address)) throw new InputError("malformed", "expected an https:// or oci:// URL");
  const url = new URL(address);
  const reply = await download(url, options);
  const authorization = reply.status === 401 && reply.url.origin === url.origin && (await basicFor(url.host));
  return contentOf(authorization ? await download(url, { ...options, authorization }) : reply);
}

/** A presigned URL has its signature in the query. */
export function withoutSecrets(url: string): string {
  return url.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");
}
