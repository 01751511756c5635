import { mkdtemp, readdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { MIB } from "../../../shared/formats/limits.ts";
import type { Chart } from "../../../shared/render/request.ts";
import { readInput } from "../../input/read-input.ts";
import { runTool } from "../../input/run-tool.ts";

/** Lambda takes 6 MB in all. Helm's own record of a release, which holds its chart, ends at 1 MiB. */
const MAX_ARCHIVE_BYTES = 3 * MIB;

/** A chart as one archive. Packing runs none of its templates, and follows none of its schema's references. */
export async function packChart(path: string): Promise<Pick<Chart, "name" | "archive">> {
  const read = async (file: string): Promise<Pick<Chart, "name" | "archive">> => ({
    name: basename(file).replace(/\.(tgz|tar\.gz)$/i, ""),
    archive: (await readInput(file, MAX_ARCHIVE_BYTES)).toString("base64"),
  });
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return read(path);
  const folder = await mkdtemp(join(tmpdir(), "fieldwarden-chart-"));
  try {
    await runTool({
      tool: "helm",
      source: `the chart ${path}`,
      args: ["package", resolve(path), `--destination=${folder}`],
    });
    const [file = ""] = await readdir(folder);
    return await read(join(folder, file));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
