// What the function that runs Helm is handed, and what it gives back. It can learn nothing else of a cluster.
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import type { ReleaseName } from "../appliers/release.ts";
import { type Json, type JsonObject, parseJson, stringifyJson } from "../basics/json.ts";
import type { Resource } from "../cluster/kube-api.ts";
import type { KubeObject } from "../fields/object.ts";
import { LIMITS } from "../formats/limits.ts";

/** What becomes of a release's own values, as Helm's flags say it. */
export const VALUE_FLAGS = ["--reset-then-reuse-values", "--reuse-values", "--reset-values"] as const;

export const chartSchema = z.object({
  name: z.string(),
  /** As `helm package` makes it, in base64. */
  archive: z.string(),
  /** The text of each `--values` file. */
  valueFiles: z.array(z.string()),
  valueFlag: z.enum(VALUE_FLAGS),
  skipsSchema: z.boolean(),
});
export type Chart = z.output<typeof chartSchema>;

const lookupSchema = z.object({
  apiVersion: z.string(),
  plural: z.string(),
  namespace: z.string().optional(),
  /** Missing for a list. */
  name: z.string().optional(),
});
/** Something that Helm asked the cluster for. */
export type Lookup = z.output<typeof lookupSchema>;

export interface RenderRequest {
  chart: Chart;
  release: ReleaseName;
  /** The server's `/version`. */
  version: Json;
  resources: Resource[];
  /** As much of the release's record as Helm needs to upgrade it. Without one, the chart is installed. */
  record?: JsonObject | undefined;
  /** What a `lookup` finds. Anything else does not exist. */
  objects: KubeObject[];
}

export const renderingSchema = z.object({
  /** With the hooks. Missing if Helm refused. */
  manifest: z.string().optional(),
  /** The chart's `crds/`, if a first install needs them. */
  definitions: z.string().optional(),
  /** What Helm said. It may quote values. */
  refusal: z.string().optional(),
  /** What it asked for, and was told does not exist. */
  missed: z.array(lookupSchema),
  /** Why the real Helm might do otherwise. */
  doubts: z.array(z.string()),
});
export type Rendering = z.output<typeof renderingSchema>;

export type ChartRenderer = (request: RenderRequest) => Promise<Rendering>;

/** Helm could not be run to its end, which says nothing of the upgrade. */
export class RendererError extends Error {
  override readonly name = "RendererError";
}

/** Lambda carries 6 MB each way, so both travel compressed. */
export function packed(message: RenderRequest | Rendering): string {
  return gzipSync(stringifyJson(message)).toString("base64");
}

export function unpacked(text: string): unknown {
  return parseJson(gunzipSync(Buffer.from(text, "base64"), { maxOutputLength: LIMITS.manifestBytes }).toString());
}
