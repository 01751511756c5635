import { dig, isJsonObject, type Json } from "../../basics/json.ts";
import type { KubeObject } from "../../fields/object.ts";
import { field, fields, keyStep, type Path, samePath } from "../../fields/path.ts";
import { matchesAny, type PathPattern, parsePattern } from "../../fields/path-pattern.ts";
import { type FieldNode, isAtomic } from "../../fields/tree.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { FieldSelector, Policy } from "./policy.ts";

/** Never removed or overwritten on any kind, whoever owns them. `shared/kinds` has more, and a policy can add to them. */
export const PROTECTED_FIELDS: readonly FieldSelector[] = [
  ".status",
  ".metadata.finalizers",
  ".metadata.ownerReferences",
  ".**.metadata.annotations.*restartedAt",
  ".**.metadata.annotations.*restarted-at",
  ".**.metadata.annotations.reloader.stakater.com/last-reloaded-from",
  ".metadata.annotations.deployment.kubernetes.io/revision",
  ".**.caBundle",
  ".metadata.annotations.pv.kubernetes.io/*",
  ".metadata.annotations.volume.kubernetes.io/*",
  ".metadata.annotations.volume.beta.kubernetes.io/*",
].map((path) => ({ path }));

export const REPLICAS = fields("spec", "replicas");

/**
 * No guarded field is removed as a leftover.
 * - `ignored` is not reported either, and `protected` is never overwritten.
 * - `allocated` goes with what it belongs to, as a node port goes with its port.
 * - `replicas` may be set back to what is declared.
 */
export type Guard = "ignored" | "protected" | "allocated" | "replicas";

type GuardAt = (path: Path) => Guard | undefined;

/** Objects of one kind have mostly the same paths, and matching them is much of the cost of a diagnosis. */
const guardsByKind = new WeakMap<Policy, Map<string, GuardAt>>();
const MAX_PATHS_REMEMBERED = 10_000;

export function guardsFor(object: KubeObject, policy: Policy): GuardAt {
  const { protected: always = [], protectedIf, allocated = [] } = kindOf(object);
  const ofKind = [...always, ...(protectedIf && protectedIf.onlyWith in object ? protectedIf.paths : [])];
  const known = guardsByKind.get(policy) ?? new Map<string, GuardAt>();
  const key = [object.kind, ...ofKind, ...allocated].join();
  const guardAt = known.get(key) ?? compileGuards(object.kind, ofKind, allocated, policy);
  guardsByKind.set(policy, known.set(key, guardAt));
  return guardAt;
}

function compileGuards(kind: string, ofKind: string[], allocated: readonly string[], policy: Policy): GuardAt {
  const holds = ({ kinds }: FieldSelector): boolean =>
    kinds?.some((each) => each.toLowerCase() === kind.toLowerCase()) ?? true;
  const patterns = (selectors: readonly FieldSelector[]): PathPattern[] =>
    selectors.filter(holds).flatMap(({ path }) => parsePattern(path) ?? []);
  const ignored = patterns(policy.ignored);
  const guarded = patterns([...PROTECTED_FIELDS, ...ofKind.map((path) => ({ path })), ...policy.protected]);
  const handedOut = allocated.flatMap((path) => parsePattern(path) ?? []);
  const match: GuardAt = (path) => {
    if (matchesAny(ignored, path)) return "ignored";
    if (matchesAny(guarded, path)) return "protected";
    if (matchesAny(handedOut, path)) return "allocated";
    return samePath(path, REPLICAS) ? "replicas" : undefined;
  };
  const answers = new Map<string, Guard | undefined>();
  return (path) => {
    const key = path.join("\n");
    if (answers.size >= MAX_PATHS_REMEMBERED) answers.clear();
    if (!answers.has(key)) answers.set(key, match(path));
    return answers.get(key);
  };
}

/** A value that can only change whole is as guarded as anything in it. */
export function guardInside(node: FieldNode | undefined, guardAt: GuardAt): Guard | undefined {
  const search = (path: Path, value: Json | undefined): Guard | undefined => {
    const parts = Array.isArray(value)
      ? value.map((item, index) => [dig(item, "name") ? keyStep(item, ["name"]) : `i:${index}`, item] as const)
      : Object.entries(isJsonObject(value) ? value : {}).map(([name, each]) => [field(name), each] as const);
    for (const [step, part] of parts) {
      const guard = guardAt([...path, step]) ?? search([...path, step], part);
      if (guard) return guard;
    }
    return undefined;
  };
  return node && typeof node.value === "object" && isAtomic(node) ? search(node.path, node.value) : undefined;
}
