import { applyEdits } from "./edit.ts";
import { isJsonObject } from "./json.ts";
import { declares } from "./manifest.ts";
import type { KubeObject } from "./object.ts";
import { field, fields, valueAt } from "./path.ts";
import { isApplied, type Subject } from "./subject.ts";

const SELECTOR = fields("spec", "selector");
const MATCH_LABELS = [...SELECTOR, field("matchLabels")];
const POD_LABELS = fields("spec", "template", "metadata", "labels");
const ALWAYS_ADDED = /^kapp\.k14s\.io\//;

/** kapp and kustomize add labels to a workload's selector, which is immutable, so the raw manifest would be refused. */
export function withApplierLabels(subject: Subject, manifest: KubeObject): KubeObject {
  const { object, current } = subject;
  const live = valueAt(object, MATCH_LABELS);
  if (!isJsonObject(live) || !isApplied(subject, SELECTOR) || !declares(manifest, MATCH_LABELS)) return manifest;
  const edits = Object.entries(live)
    .filter(([key]) => (current ? !declares(current, [...MATCH_LABELS, field(key)]) : ALWAYS_ADDED.test(key)))
    .flatMap(([key, value]) => [MATCH_LABELS, POD_LABELS].map((map) => ({ path: [...map, field(key)], value })))
    .filter(({ path }) => !declares(manifest, path) && valueAt(object, path) !== undefined);
  return applyEdits(manifest, edits).edited;
}
