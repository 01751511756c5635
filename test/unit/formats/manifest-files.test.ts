import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readManifests } from "../../../cli/input/manifest-files.ts";
import { scratchFolder } from "../../../dev/processes.ts";
import { LIMITS } from "../../../shared/formats/limits.ts";

const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
const namesIn = async (...paths) => (await readManifests(paths)).map(({ metadata }) => metadata.name);

function folderOf(files) {
  const folder = scratchFolder("manifests");
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

test("a folder is read at every depth, in order, past the files that are not manifests", async () => {
  const folder = folderOf({
    "a.yaml": yaml("a"),
    "b/c/d.YML": yaml("d"),
    "b/kustomization.yaml": "resources: [c/d.YML]",
    "e.json": '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "e"}}',
    "flux/kustomization.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: f}",
    "Chart.yaml": "apiVersion: v2\nname: chart",
    "values.yaml": "kind: Deployment\nreplicas: 2",
    "empty.yaml": "# disabled",
    "README.md": "a: b: c",
    ".git/hidden.yaml": yaml("hidden"),
  });
  symlinkSync(folder, join(folder, "b", "loop"));
  expect(await namesIn(folder)).toEqual(["a", "d", "e", "f"]);
});

test("a file that is named is read whatever its extension", async () => {
  const folder = folderOf({ "a.txt": yaml("a"), b: yaml("b") });
  expect(await namesIn(join(folder, "b"), join(folder, "a.txt"))).toEqual(["b", "a"]);
});

test.each([
  [
    { "a.yaml": yaml("a"), "kustomization.yaml": "resources: [a.yaml]\nnamePrefix: x-" },
    /"namePrefix".*kubectl kustomize/,
  ],
  [{ "a.yaml": yaml("a"), "b.yaml": yaml("b").replace("kind", "Kind") }, /b\.yaml, line 1: the object has no kind/],
  [{ "values.yaml": "replicas: 2" }, /holds no Kubernetes object/],
])("a folder of %j is refused", async (files, message) => {
  await expect(namesIn(folderOf(files))).rejects.toThrow(message);
});

test("a missing file and a huge one are named", async () => {
  const folder = folderOf({ "huge.yaml": "" });
  truncateSync(join(folder, "huge.yaml"), LIMITS.manifestBytes + 1);
  await expect(namesIn(join(folder, "gone.yaml"))).rejects.toThrow(/cannot read .*gone\.yaml: no such file or folder$/);
  await expect(namesIn(folder)).rejects.toThrow("huge.yaml is larger than the limit");
});
