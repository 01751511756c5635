import { isJsonObject } from "../basics/json.ts";
import { applyEdits, type Edit } from "./edit.ts";
import { declares } from "./manifest.ts";
import type { KubeObject } from "./object.ts";
import { replacesWholeObjects } from "./owners.ts";
import { field, fields, valueAt } from "./path.ts";
import { isApplied, type Subject } from "./subject.ts";

const SELECTOR = fields("spec", "selector");
const MATCH_LABELS = [...SELECTOR, field("matchLabels")];
const POD_LABELS = fields("spec", "template", "metadata", "labels");
const ALWAYS_ADDED = /^kapp\.k14s\.io\//;

/** kapp and kustomize add labels to a workload's selector, which is immutable, so the raw manifest would be refused. */
export function withApplierLabels(subject: Subject, manifest: KubeObject): KubeObject {
  return applyEdits(manifest, [...selectorLabels(subject, manifest), ...kappLabels(subject, manifest)]).edited;
}

/** kapp also labels a Job's immutable template, and a Service's selector. */
function kappLabels({ object, applier }: Subject, manifest: KubeObject): Edit[] {
  if (!applier || !replacesWholeObjects(applier)) return [];
  return [SELECTOR, POD_LABELS].flatMap((map) => {
    const live = valueAt(object, map);
    if (!isJsonObject(live) || !declares(manifest, map.slice(0, 2))) return [];
    return Object.entries(live)
      .map(([key, value]) => ({ key, path: [...map, field(key)], value }))
      .filter(({ key, path }) => ALWAYS_ADDED.test(key) && !declares(manifest, path));
  });
}

function selectorLabels(subject: Subject, manifest: KubeObject): Edit[] {
  const { object, current } = subject;
  const live = valueAt(object, MATCH_LABELS);
  if (!isJsonObject(live) || !isApplied(subject, SELECTOR) || !declares(manifest, MATCH_LABELS)) return [];
  return Object.entries(live)
    .filter(([key]) => (current ? !declares(current, [...MATCH_LABELS, field(key)]) : ALWAYS_ADDED.test(key)))
    .flatMap(([key, value]) => [MATCH_LABELS, POD_LABELS].map((map) => ({ path: [...map, field(key)], value })))
    .filter(({ path }) => !declares(manifest, path) && valueAt(object, path) !== undefined);
}
