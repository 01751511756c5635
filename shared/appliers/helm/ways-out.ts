// Commands that apply one part of a release's record, and nothing else. They are pinned to its revision.

import type { JsonObject } from "../../basics/json.ts";
import { identityOf, type ObjectRef, refOf } from "../../fields/object.ts";
import type { WayOut } from "../release.ts";
import type { Revision } from "./history.ts";
import { HELM_MANAGER } from "./marks.ts";
import { documentsIn } from "./record.ts";

function printing({ name, head }: Revision, template: string): string[] {
  const place = ["--namespace", head.namespace, "--revision", String(head.revision)];
  return ["helm", "get", "all", name, ...place, "--template", template];
}

/** Nothing if the object shares its document with others. */
export async function recreation(
  revision: Revision,
  record: JsonObject,
  object: ObjectRef,
): Promise<WayOut | undefined> {
  const { parseReleaseManifest } = await import("../../formats/manifests.ts");
  const documents = documentsIn(record);
  const index = documents.findLastIndex((text) => {
    const [only, another] = parseReleaseManifest(text, revision.head.name);
    const place = object.namespace && (only?.metadata.namespace ?? revision.namespace);
    return only && !another && identityOf({ ...refOf(only), namespace: place }) === identityOf(object);
  });
  if (index < 0) return undefined;
  const [start, end] = [index, index + 1].map((count) => Buffer.byteLength(documents.slice(0, count).join("")));
  const method = revision.isServerSide ? ["apply", "--server-side"] : ["create"];
  const place = object.namespace ? ["--namespace", object.namespace] : [];
  return {
    purpose: `Creates it as revision ${revision.head.revision} declares it.`,
    commands: [
      printing(revision, `{{slice .Release.Manifest ${start} ${end}}}`),
      ["kubectl", ...method, "--field-manager", HELM_MANAGER, ...place, "-f", "-"],
    ],
    isPipeline: true,
  };
}

export function applyingFile(revision: Revision, file: string): WayOut {
  const template = `{{range .Release.Chart.Files}}{{if eq .Name ${JSON.stringify(file)}}}{{printf "%s" .Data}}{{end}}{{end}}`;
  return {
    purpose: `Applies the chart's ${file} over what the cluster has.`,
    commands: [
      printing(revision, template),
      ["kubectl", "apply", "--server-side", "--force-conflicts", "--field-manager", HELM_MANAGER, "-f", "-"],
    ],
    isPipeline: true,
  };
}
