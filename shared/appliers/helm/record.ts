// Helm keeps each revision of a release in a Secret or a ConfigMap. A record holds values and Secrets in clear, so no
// error here quotes any of it.

import { gunzipSync, gzipSync } from "node:zlib";
import { dig, isJsonObject, type JsonObject, parseJson, stringifyJson, textAt } from "../../basics/json.ts";
import type { KubeObject, ObjectRef } from "../../fields/object.ts";
import { fields } from "../../fields/path.ts";
import { UnreadableRecordError } from "../releases.ts";

export const RECORD_SELECTOR = "owner=helm";
/** Leaves out the bulk of a release's history. */
export const LIVE_RECORD_SELECTOR = "owner=helm,status notin (superseded,uninstalled)";
/** The default of `--history-max`. */
export const REVISIONS_KEPT = 10;
export const MAX_STORED_BYTES = 2 ** 20;
/** Unpacked. Real charts unpack to a few times what is stored. */
const MAX_RECORD_BYTES = 32 * 2 ** 20;

export const RECORD_DATA = fields("data", "release");
export const RECORD_STATUS = fields("metadata", "labels", "status");

/** What a record's metadata tells, without decoding it. */
export interface RecordHead {
  kind: string;
  /** Where it is stored, which need not be the release's own namespace. */
  namespace: string;
  name: string;
  release: string;
  revision: number;
  status: string;
}

export function headOf({
  apiVersion,
  kind,
  metadata: { name, namespace = "", labels },
}: KubeObject): RecordHead | undefined {
  if (labels?.owner !== "helm" || apiVersion !== "v1" || (kind !== "Secret" && kind !== "ConfigMap")) return undefined;
  const revision = Number(labels.version);
  if (!labels.name || !Number.isInteger(revision)) return undefined;
  return { kind, namespace, name, release: labels.name, revision, status: labels.status ?? "unknown" };
}

export const refOfRecord = ({ kind, namespace, name }: RecordHead): ObjectRef => ({
  apiVersion: "v1",
  kind,
  namespace,
  name,
});

export function decodeRecord(record: KubeObject): JsonObject {
  try {
    const stored = String(dig(record, "data", "release"));
    const bytes = Buffer.from(record.kind === "Secret" ? atob(stored) : stored, "base64");
    // Early versions of Helm 3 did not compress.
    const json = bytes[0] === 0x1f ? gunzipSync(bytes, { maxOutputLength: MAX_RECORD_BYTES }) : bytes;
    const release = parseJson(json.toString());
    if (isJsonObject(release)) return release;
  } catch (error) {
    if (error instanceof RangeError)
      throw new UnreadableRecordError(`it unpacks to more than ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
  }
  throw new UnreadableRecordError("it is damaged");
}

/** The value of `RECORD_DATA` that holds `release`. */
export function encodeRecord({ kind }: KubeObject, release: JsonObject): string {
  const stored = gzipSync(stringifyJson(release)).toString("base64");
  return kind === "Secret" ? btoa(stored) : stored;
}

/** The manifest, cut before each `---`. Joined again, the pieces are the same text. */
export const documentsIn = (release: JsonObject): string[] =>
  (textAt(release, "manifest") ?? "").split(/^(?=---\s*$)/m);
