// Helm installs a chart's `crds/` once, and no upgrade touches them. So they fall behind the chart.
import pMap from "p-map";
import { type JsonObject, textAt } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { DEFINITIONS } from "../../cluster/resources.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { isDefinition, offeredOnlyBy } from "../../kinds/custom-resource-definition.ts";
import type { ClusterView, Fault } from "../releases.ts";
import { bundledFilesIn, type LiveRelease, releaseAt } from "./history.ts";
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
  const bundled = await pMap(
    await bundledIn(await records.whole(deployed.head)),
    async ({ file, definition }) => {
      const live = await api.get({ resource: DEFINITIONS, name: definition.metadata.name });
      const [lacking, extra] = live ? [offeredOnlyBy(definition, live), offeredOnlyBy(live, definition)] : [[], []];
      return { file, definition, live, lacking, extra };
    },
    { concurrency: 4 },
  );
  // A definition that the first install left out was skipped on purpose.
  const [oldest] = bundled.some(({ live }) => !live) ? history.earlier : [];
  const atFirst =
    oldest && (await bundledIn(await records.whole(oldest))).map(({ definition }) => definition.metadata.name);

  return bundled.flatMap(({ file, definition, live, lacking, extra }): Fault[] => {
    const { name } = definition.metadata;
    // One that has more of its own than it lacks is most likely of a later version.
    if (live ? lacking.length === 0 || lacking.length < extra.length : (atFirst?.includes(name) ?? true)) return [];
    const state = live
      ? `lacks ${firstFew(lacking, 3)} of the chart's ${file}`
      : `is new in the chart's ${file}, and does not exist`;
    const lost = bundled.flatMap((each) => (each.file === file ? each.extra : []));
    const caution = ` To apply that file would remove ${firstFew(lost, 3)}, so first make sure that it is the later version, and check it with preflight -- kubectl apply.`;
    return [
      {
        rule: "missed-change",
        release: releaseAt(deployed),
        object: refOf({ ...definition, metadata: { name } }),
        paths: [live ? ".spec.versions" : "."],
        message: `This definition ${state}. Helm does not upgrade crds/.${lost.length > 0 ? caution : ""}`,
        wayOut: lost.length > 0 ? undefined : applyingFile(deployed, file),
      },
    ];
  });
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
