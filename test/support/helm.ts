import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runTool } from "../../dev/cluster-access.ts";

const { PREVIOUS_MAJORS_BIN } = process.env;
export const HELMS = {
  "Helm 4": "helm",
  ...(PREVIOUS_MAJORS_BIN ? { "Helm 3": join(PREVIOUS_MAJORS_BIN, "helm") } : {}),
};

export function install(
  scene,
  objects,
  { helm = "helm", release = "shop", namespace = scene.namespace, flags = [], crds = [] } = {},
) {
  const chart = join(scene.access.folder, `${scene.namespace}-${release}`);
  mkdirSync(join(chart, "templates"), { recursive: true });
  writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 0.1.0\n");
  writeFileSync(
    join(chart, "templates/objects.yaml"),
    objects.map((each) => JSON.stringify(each, null, 2)).join("\n---\n"),
  );
  mkdirSync(join(chart, "crds"), { recursive: true });
  for (const [index, each] of crds.entries()) writeFileSync(join(chart, `crds/${index}.yaml`), JSON.stringify(each));
  return runTool(scene.access, helm, [
    "upgrade",
    "--install",
    release,
    chart,
    "--namespace",
    namespace,
    "--disable-openapi-validation",
    ...flags,
  ]);
}
