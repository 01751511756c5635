// Stores objects and applies JSON Patches. It sets no defaults, tracks no owners and merges nothing, so it only suits
// repairs that need none of those. The engine's tests and test/pipeline have real servers for the rest.
import { isDeepStrictEqual } from "node:util";
import type { Clock } from "./clock.ts";
import { applyJsonPatch } from "./json-patch.ts";
import { contains, fieldsOf } from "./owners.ts";
import { ApiError } from "./product.ts";

export const RESOURCES = [
  ["v1", "Namespace"],
  ["v1", "ConfigMap"],
  ["v1", "Secret"],
  ["v1", "Pod"],
  ["apps/v1", "Deployment"],
].map(([apiVersion, kind]) => {
  const verbs = ["get", "list", "patch"];
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: kind !== "Namespace", aliases: [], verbs };
});

export const keyOf = ({ kind, metadata: { namespace = "", name } }) => `${kind} ${namespace}/${name}`;
export const keyAt = ({ resource: { kind, namespaced }, namespace, name }) =>
  keyOf({ kind, metadata: { namespace: namespaced ? namespace : "", name } });

export class ApiServer {
  /** A test that expects no write must see that this is not the reason. */
  mergesRefused = 0;
  /** As JSON, so that each reader gets a copy. */
  readonly #objects = new Map<string, string>();
  readonly #history: { at: number; key: string; text: string | undefined }[] = [];
  readonly #name: string;
  readonly #clock: Clock;
  #revision = 0;

  constructor(name: string, clock: Clock) {
    this.#name = name;
    this.#clock = clock;
  }

  get(key: string) {
    const text = this.#objects.get(key);
    return text && JSON.parse(text);
  }

  asOf(time: number, key: string) {
    const text = this.#history.findLast((change) => change.key === key && change.at <= time)?.text;
    return text && JSON.parse(text);
  }

  all(kind: string, namespace?: string) {
    const prefix = `${kind} ${namespace ? `${namespace}/` : ""}`;
    const keys = [...this.#objects.keys()].filter((key) => key.startsWith(prefix));
    return keys.sort().map((key) => this.get(key));
  }

  /** Creates or replaces it. A write that changes nothing keeps the resourceVersion. */
  put(object) {
    const before = this.get(keyOf(object));
    const next = this.#stamped(object, before);
    if (isDeepStrictEqual(next, before)) return before;
    next.metadata.resourceVersion = String(++this.#revision);
    this.load(next);
    return next;
  }

  /** Stores it as it is, with its own UID and resourceVersion. */
  load(object): void {
    const [key, text] = [keyOf(object), JSON.stringify(object)];
    this.#revision = Math.max(this.#revision, Number(object.metadata.resourceVersion));
    this.#objects.set(key, text);
    this.#history.push({ at: this.#clock.now, key, text });
  }

  delete(key: string): void {
    this.#objects.delete(key);
    this.#history.push({ at: this.#clock.now, key, text: undefined });
  }

  list({ kind }, { namespace, labelSelector = "", metadataOnly, limit = 500, continueFrom = "" }) {
    const found = this.all(kind, namespace).filter(
      (object) => keyOf(object) > continueFrom && matches(object.metadata.labels ?? {}, labelSelector),
    );
    const page = found.slice(0, limit);
    return {
      items: metadataOnly ? page.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })) : page,
      continueFrom: found.length > limit ? keyOf(page.at(-1)) : undefined,
    };
  }

  /** What the object would be after the patch. */
  patched(key: string, patch) {
    const [before, object] = [this.#existing(key), this.get(key)];
    const guard = patch.find(({ path }) => path === "/metadata/resourceVersion");
    if (guard && guard.value !== before.metadata.resourceVersion) throw new ApiError(409, "the object has changed");
    applyJsonPatch(object, patch);
    return this.#stamped(object, before);
  }

  /** Answers only if the manager has applied this very manifest, since any other answer would take a merge. */
  dryRunApply(key: string, manifest, manager: string) {
    const live = this.#existing(key);
    const entry = live.metadata.managedFields?.find((each) => each.manager === manager && each.operation === "Apply");
    const { resourceVersion: _guard, ...metadata } = manifest.metadata;
    const isApplied =
      isDeepStrictEqual(entry?.fieldsV1, fieldsOf(manifest)) && contains(live, { ...manifest, metadata });
    if (isApplied) return live;
    this.mergesRefused++;
    throw new ApiError(501, "a simulated cluster does not merge");
  }

  #existing(key: string) {
    const object = this.get(key);
    if (!object) throw new ApiError(404, `${key} not found`);
    return object;
  }

  #stamped(object, before) {
    const { uid = `${this.#name}-${this.#revision}`, resourceVersion, generation = 0 } = before?.metadata ?? {};
    const isNewSpec = !isDeepStrictEqual(object.spec, before?.spec);
    const counted = object.spec && { generation: generation + Number(isNewSpec) };
    return { ...object, metadata: { ...object.metadata, uid, resourceVersion, ...counted } };
  }
}

export function matches(labels: Record<string, string>, selector: string): boolean {
  return (selector.match(/[^,(]+(\([^)]*\))?/g) ?? []).every((requirement) => {
    const [, not, key, operator, values] = /^\s*(!?)([\w./-]+)\s*(!=|==?|notin|in)?\s*\(?([^)]*)\)?$/.exec(requirement);
    const holds = operator ? values.split(/,\s*/).includes(labels[key]) : key in labels;
    return not || operator === "!=" || operator === "notin" ? !holds : holds;
  });
}
