import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { InputError } from "../../shared/formats/input-error.ts";
import { flagsOf } from "../terminal/shell.ts";
import { runTool } from "./run-tool.ts";

const ARCHIVE = /\.(?:tgz|tar\.gz)$/i;
/** Stands in for a release that is not named. If it shows in the result, the chart needs the real name. */
export const UNNAMED = "unnamed-release-7f3a";

export interface ChartOptions {
  release?: ReleaseName | undefined;
  /** Used if no release is named. */
  namespace?: string | undefined;
}

/** A chart's archive, or its folder. A Chart.yaml with nothing to render beside it does not make a folder a chart. */
export function isChart(path: string): boolean {
  const has = (name: string): boolean => existsSync(join(path, name));
  return ARCHIVE.test(path) || (has("Chart.yaml") && ["templates", "charts", "Chart.lock"].some(has));
}

/** What `helm template` prints with no cluster and the chart's own values: hooks, but no tests and no `crds/`. */
export async function renderChart(path: string, { release, namespace }: ChartOptions): Promise<Buffer> {
  // An absolute path and `--flag=value` keep Helm from taking users' text for a repository or a flag.
  const flags = flagsOf({ "name-template": release?.name ?? UNNAMED, namespace: release?.namespace ?? namespace });
  const args = ["template", resolve(path), "--skip-tests", ...flags];
  const rendered = await runTool({ tool: "helm", source: `the chart ${path}`, args });
  if (rendered.includes(UNNAMED)) throw needsName(path);
  return rendered;
}

export function needsName(path: string): InputError {
  const advice = "pass --helm-release NAMESPACE/NAME, or the output of helm template";
  return new InputError("refused", `the chart ${path} uses the name of its release; ${advice}`);
}
