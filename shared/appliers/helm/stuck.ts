// The two states in which Helm refuses any upgrade of a release, and the change to its record that ends each.
import { isJsonObject, stringifyJson } from "../../basics/json.ts";
import type { Edit } from "../../fields/edit.ts";
import type { KubeObject } from "../../fields/object.ts";
import { isPending, type Revision } from "./history.ts";
import { decodeRecord, documentsIn, encodeRecord, RECORD_DATA, RECORD_STATUS } from "./record.ts";

const PENDING_MINUTES = 30;

/** Helm takes a pending revision for an upgrade that is still running, however old it is. */
export function isAbandoned({ head, startedAt }: Revision, now: number): boolean {
  return isPending(head) && now - Date.parse(startedAt ?? "") > PENDING_MINUTES * 60_000;
}

/** What Helm itself would have recorded, had it lived to see the failure. */
export function markedAsFailed(record: KubeObject): Edit[] {
  const release = decodeRecord(record);
  const info = {
    ...(isJsonObject(release.info) ? release.info : {}),
    status: "failed",
    description: "Marked as failed by fieldwarden",
  };
  return [
    { path: RECORD_STATUS, value: "failed" },
    { path: RECORD_DATA, value: encodeRecord(record, { ...release, info }) },
  ];
}

export interface GoneVersion {
  apiVersion: string;
  kind: string;
  /** None if the kind itself is gone. */
  successor: string | undefined;
}

/** Moves an object to a served version, or drops it if it has none. */
export function inServedVersion(object: KubeObject, gone: GoneVersion[]): KubeObject | undefined {
  const found = gone.find(({ apiVersion, kind }) => object.apiVersion === apiVersion && object.kind === kind);
  if (!found) return object;
  return found.successor ? { ...object, apiVersion: found.successor } : undefined;
}

/** The edit that puts each object of the manifest through `change`. A document whose objects stay keeps its text. */
export async function withObjects(
  record: KubeObject,
  change: (object: KubeObject) => KubeObject | undefined,
): Promise<Edit[]> {
  const { parseReleaseManifest } = await import("../../formats/manifests.ts");
  const release = decodeRecord(record);
  const documents = documentsIn(release).map((text) => {
    const objects = parseReleaseManifest(text, record.metadata.name);
    if (objects.every((object) => change(object) === object)) return text;
    const source = /^# Source: .*\n/m.exec(text)?.[0] ?? "";
    return objects
      .flatMap((object) => change(object) ?? [])
      .map((object) => `---\n${source}${stringifyJson(object)}\n`)
      .join("");
  });
  return [{ path: RECORD_DATA, value: encodeRecord(record, { ...release, manifest: documents.join("") }) }];
}
