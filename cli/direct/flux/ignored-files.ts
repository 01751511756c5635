// The files of a checkout that never reach Flux's build, since its source controller leaves them out.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** Those of its defaults that could be taken for manifests. */
const ALWAYS = [
  ...[".sops.yaml", ".flux.yaml", ".goreleaser.yml", ".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml"],
  ...["appveyor.yml", ".drone.yml", "cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"],
];

/** Patterns for `flux build` in `folder`, which is `within` its repository. It reads no `.sourceignore` above that. */
export async function ignoredFiles(folder: string, within: string): Promise<string[]> {
  const steps = within.split("/").filter((step) => step && step !== ".");
  const inherited = steps.map(async (_, depth) => {
    const below = steps.slice(depth);
    const file = join(folder, ...below.map(() => ".."), ".sourceignore");
    const lines = existsSync(file) ? (await readFile(file, "utf8")).split("\n") : [];
    return lines.flatMap((line) => seenFrom(`${below.join("/")}/`, line.trim()));
  });
  return [...ALWAYS, ...(await Promise.all(inherited)).flat()];
}

/** A pattern with a slash before its end counts from the folder of its file. */
function seenFrom(prefix: string, line: string): string[] {
  const [, sign, pattern = ""] = /^(!?)([^#].*)$/.exec(line) ?? [];
  if (
    !pattern
      .replace(/^\*\*\//, "")
      .slice(0, -1)
      .includes("/")
  )
    return pattern ? [line] : [];
  const path = pattern.replace(/^\//, "");
  return path.startsWith(prefix) && path !== prefix ? [`${sign}/${path.slice(prefix.length)}`] : [];
}
