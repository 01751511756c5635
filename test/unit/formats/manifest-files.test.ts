import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { readManifests } from "../../../cli/input/manifest-files.ts";
import { scratchFolder } from "../../../dev/processes.ts";
import { LIMITS } from "../../../shared/formats/limits.ts";

const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
const CHART = "{apiVersion: v2, name: shop, version: 1.0.0}";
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
  [{ "kustomization.yaml": "resources: [gone.yaml]" }, /^kubectl cannot render the kustomization in .*gone\.yaml/],
  [
    {
      "base/a.yaml": yaml("a"),
      "base/kustomization.yaml": "resources: [a.yaml]",
      "prod/kustomization.yaml": "resources: [../base]\nnamespace: prod",
    },
    /base and .*prod declare ConfigMap a differently; .* pass the one that is deployed/,
  ],
  [
    { "Chart.yaml": CHART, "templates/a.yaml": yaml("{{ .Release.Name }}") },
    /uses the name of its release.*--helm-release/,
  ],
  [
    { "Chart.yaml": CHART, "templates/a.yaml": '{{ required "set a level" .Values.level }}' },
    /^helm cannot render.*set a level/,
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

afterEach(() => vi.unstubAllEnvs());

test("a kustomization's folder is what kubectl builds from it", async () => {
  const folder = folderOf({
    "a.yaml": yaml("a"),
    "unlisted.yaml": yaml("unlisted"),
    "kustomization.yaml": "resources: [a.yaml]\nnamePrefix: x-",
  });
  expect(await namesIn(folder)).toEqual(["x-a"]);
});

test.each([
  ["kubectl", { "kustomization.yaml": "resources: []" }],
  ["helm", { "Chart.yaml": CHART, "templates/a.yaml": yaml("a") }],
])("a missing %s is named", async (tool, files) => {
  vi.stubEnv("PATH", folderOf({}));
  await expect(namesIn(folderOf(files))).rejects.toThrow(`is rendered with ${tool}, which is not on the PATH`);
});

test("a folder's backups, ciphertext and charts are left out, and each is reported", async () => {
  const folder = folderOf({
    "a.yaml": yaml("a"),
    "backup.yaml": yaml("a, uid: 7d1c"),
    "chart/Chart.yaml": CHART,
    "chart/templates/b.yaml": "{{ if .Values.b }}",
    "sealed.yaml": `${yaml("c")}data: {password: "ENC[AES256_GCM,data:abc=,type:str]"}`,
  });
  const warnings = [];
  const objects = await readManifests([folder], { onLeftOut: (message) => warnings.push(message) });
  expect(objects.map(({ metadata }) => metadata)).toEqual([{ name: "a" }]);
  expect(warnings).toEqual(
    [/backup.yaml.*saved from a cluster/, /chart is a chart/, /sealed.yaml.*SOPS/].map((each) =>
      expect.stringMatching(each),
    ),
  );
  await expect(namesIn(folder)).rejects.toThrow("saved from a cluster");
});

test("beside a manifest, a named file may hold only what is passed over, but may not be empty", async () => {
  const folder = folderOf({
    "a.yaml": yaml("a"),
    "kapp.yaml": "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config}",
    "backup.yaml": yaml("b, uid: 7d1c"),
    "empty.yaml": "",
  });
  const read = (...names) =>
    readManifests(
      names.map((name) => join(folder, `${name}.yaml`)),
      { onLeftOut() {} },
    );
  expect(await read("kapp", "a", "backup")).toHaveLength(1);
  await expect(read("kapp")).rejects.toThrow("kapp.yaml holds no Kubernetes object");
  await expect(read("a", "kapp", "empty")).rejects.toThrow("empty.yaml holds no Kubernetes object");
});

describe.each([
  ["Helm 4", process.env.PATH],
  ["Helm 3", [process.env.PREVIOUS_MAJORS_BIN, process.env.PATH].filter(Boolean).join(delimiter)],
])("a chart, with %s", (_, path) => {
  const facts = `${yaml("{{ .Release.Name }}")}data:
  release: "{{ .Release.Namespace }}"
  values: "{{ .Values.a }}"
  literal: '{{ "{{ .Values.kept }}" }}'`;
  const folder = folderOf({
    "shop/Chart.yaml": CHART,
    "shop/values.yaml": "{a: chart}",
    "shop/templates/facts.yaml": facts,
    "shop/templates/test.yaml": yaml("probe, annotations: {helm.sh/hook: test}"),
    "shop/templates/hook.yaml": yaml("migrate, annotations: {helm.sh/hook: pre-upgrade}"),
  });
  const chart = { release: { namespace: "prod", name: "web" } };

  test.each(["shop", "shop-1.0.0.tgz"])("%s is rendered for the release", async (name) => {
    vi.stubEnv("PATH", path);
    if (name !== "shop") execFileSync("helm", ["package", "shop"], { cwd: folder, stdio: "ignore" });
    const objects = await readManifests([join(folder, name)], { chart });
    expect(objects.map(({ metadata }) => metadata.name)).toEqual(["web", "migrate"]);
    expect(objects[0].data).toEqual({
      release: "prod",
      values: "chart",
      literal: "{{ .Values.kept }}",
    });
  });
});
