// Helm installs a chart's `crds/` once, and no upgrade touches them. So they fall behind the chart.
import { type JsonObject, textAt } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { DEFINITIONS } from "../../engine/resources.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { isDefinition, newerThan } from "../../kinds/custom-resource-definition.ts";
import type { ClusterView, Fault } from "../releases.ts";
import { bundledFilesIn, type LiveRelease, releaseAt } from "./history.ts";
import type { RecordHead } from "./record.ts";
import type { ReleaseRecords } from "./records.ts";
import { applyingFile } from "./ways-out.ts";

interface Bundled {
  file: string;
  definition: KubeObject;
}

export async function staleDefinitions(
  { history, deployed }: LiveRelease,
  records: ReleaseRecords,
  { api }: ClusterView,
): Promise<Fault[]> {
  if (!deployed?.bundlesDefinitions) return [];
  const faults: Fault[] = [];
  const [oldest] = history.earlier;
  for (const { file, definition } of await bundledIn(await records.whole(deployed.head))) {
    const { name } = definition.metadata;
    const live = await api.get({ resource: DEFINITIONS, name });
    // One that the first install left out was skipped on purpose.
    const isNew = async (head: RecordHead): Promise<boolean> =>
      (await bundledIn(await records.whole(head))).every((each) => each.definition.metadata.name !== name);
    const lacking = live ? newerThan(live, definition) : [];
    if (live ? lacking.length === 0 : !oldest || !(await isNew(oldest))) continue;
    const state = live
      ? `is older than the chart's ${file}: it lacks ${firstFew(lacking, 3)}`
      : `is new in the chart's ${file}, and does not exist`;
    faults.push({
      rule: "missed-change",
      release: releaseAt(deployed),
      object: refOf({ ...definition, metadata: { name } }),
      paths: [live ? ".spec.versions" : "."],
      message: `This definition ${state}. Helm does not upgrade crds/.`,
      wayOut: applyingFile(deployed, file),
    });
  }
  return faults;
}

async function bundledIn(record: JsonObject): Promise<Bundled[]> {
  const { parseReleaseManifest } = await import("../../formats/manifests.ts");
  return bundledFilesIn(record).flatMap((each) => {
    const file = textAt(each, "name") ?? "";
    const text = Buffer.from(textAt(each, "data") ?? "", "base64").toString();
    return parseReleaseManifest(text, file)
      .filter(isDefinition)
      .map((definition) => ({ file, definition }));
  });
}
