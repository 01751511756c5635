// Runs `flux build kustomization`, which uses the controller's own libraries.

import { dirname } from "node:path";
import { type JsonObject, stringifyJson } from "../../../shared/basics/json.ts";
import { applyEdits } from "../../../shared/fields/edit.ts";
import type { KubeObject } from "../../../shared/fields/object.ts";
import { fields } from "../../../shared/fields/path.ts";
import { runTool } from "../../input/run-tool.ts";
import { scratchFile } from "../../input/scratch.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { objectsIn } from "../programs/rendered.ts";

const MARKS = ["name", "namespace"].map((key) => ({
  path: fields("metadata", "labels", `kustomize.toolkit.fluxcd.io/${key}`),
}));

/** Flux quotes the whole of a manifest that it cannot read, with what it has substituted. */
const wordsIn = (printed: string): string =>
  printed.replace(/^✗ /, "").replace(/map\[string\]interface \{\}\{.*|\{".*/s, "…");

export async function fluxBuild(name: string, flags: string[]): ReturnType<typeof objectsIn> {
  const args = ["build", "kustomization", ...flags, "--", name];
  return objectsIn(
    String(await runTool({ tool: "flux", args, source: "the Kustomization", wordsIn })),
    "what Flux has built",
  );
}

/** As a HelmRelease's post-renderer does. `spec` has patches, images or common metadata. */
export async function kustomized(objects: KubeObject[], spec: JsonObject): Promise<KubeObject[]> {
  const metadata = { name: "post-renderer", namespace: "default" };
  const file = scratchFile(
    stringifyJson({ apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization", metadata, spec }),
  );
  const path = dirname(scratchFile(objects.map(stringifyJson).join("\n---\n# object\n").replace(/^/, "# object\n")));
  const { upgradeTo } = await fluxBuild(
    metadata.name,
    flagsOf({ "dry-run": true, "kustomization-file": file, namespace: metadata.namespace, path }),
  );
  return upgradeTo.map((object) => applyEdits(object, MARKS).edited);
}
