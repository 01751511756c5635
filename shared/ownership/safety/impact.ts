// What a change would break: in other objects, and in the rest of its own.

import { dig, type Json, listAt, sameJson } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { applyEdits } from "../../fields/edit.ts";
import { declaredAt } from "../../fields/manifest.ts";
import { controllerOf, type KubeObject } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import { type Dependency, isReference, matchesSelector, type Reference } from "../../kinds/dependencies.ts";
import type { GroupKind } from "../../kinds/kind.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { containersOf } from "../../kinds/pod-template.ts";
import { danglingName, downwardKey, unmountedPath } from "../../kinds/references.ts";
import type { Risk } from "../finding.ts";
import { isWanted, type LiveObject } from "../live-object.ts";
import type { Change, Trial } from "./trial.ts";

/** What the engine has read for a trial. */
export interface Impact {
  /** The dependencies of other objects that the write would upset. */
  upset: { referrer: KubeObject; dependency: Dependency }[];
  /** The references that the write adds, and that lead nowhere. */
  dangling: Reference[];
  /** Why a kind of referrer could not be listed, by kind. */
  unlisted: Map<string, string>;
  /** Why it is not known whether these new references lead anywhere. */
  unread: string[];
}

/** Only taking a value away can hurt a referrer. */
export function referrerKindsOf({ path, before }: Change, { live }: Trial): readonly GroupKind[] {
  return before === undefined ? [] : (kindOf(live.object).referrersOf?.(path) ?? []);
}

export function dependenciesOf(object: KubeObject): Dependency[] {
  const hasEnded =
    /^(Succeeded|Failed)$/.test(String(dig(object, "status", "phase"))) || dig(object, "status", "completionTime");
  return hasEnded || object.metadata.deletionTimestamp ? [] : (kindOf(object).dependencies?.(object) ?? []);
}

/** The references that `after` has and `before` has not. */
export function newReferences(before: KubeObject, after: KubeObject): Reference[] {
  const [old, fresh] = [before, after].map((object) =>
    dependenciesOf(object)
      .filter(isReference)
      .filter(({ isGuess }) => !isGuess),
  );
  return (fresh ?? []).filter((reference) => !old?.some((each) => isSame(each, reference)));
}

const isSame = (a: Reference, b: Reference): boolean =>
  a.kind === b.kind && a.namespace === b.namespace && a.name === b.name && a.key === b.key && sameJson(a.port, b.port);

export function isMetBy(dependency: Dependency, object: KubeObject): boolean {
  if (isReference(dependency)) {
    const { kind, name, key, port } = dependency;
    const isPort = (each: Json): boolean => dig(each, typeof port === "string" ? "name" : "port") === port;
    return (
      object.kind === kind &&
      object.metadata.name === name &&
      (key === undefined || (dig(object, "data", key) ?? dig(object, "binaryData", key)) !== undefined) &&
      (port === undefined || listAt(object, "spec", "ports").some(isPort))
    );
  }
  const { selects, selector, portName } = dependency;
  const { podTemplate, kind } = kindOf(object);
  const selected =
    selects === "pods" ? podTemplate && valueAt(object, podTemplate) : kind === "Namespace" ? object : undefined;
  const ports = containersOf(dig(selected, "spec")).flatMap((container) => listAt(container, "ports"));
  return (
    selected !== undefined &&
    matchesSelector(selector, dig(selected, "metadata", "labels")) &&
    (!portName || ports.some((each) => dig(each, "name") === portName))
  );
}

/** To be selected anew can hurt as much as to be dropped: a NetworkPolicy then isolates the pods. */
export function isUpset(dependency: Dependency, before: KubeObject, after: KubeObject): boolean {
  const [was, is] = [before, after].map((object) => isMetBy(dependency, object));
  if (was && isReference(dependency) && dependency.takesAllKeys)
    return Object.keys(before.data ?? {}).some((key) => dig(after, "data", key) === undefined);
  return was !== is && (was || (!isReference(dependency) && !dependency.portName));
}

export function impactRisks(change: Change, trial: Trial, { upset, dangling }: Impact): Risk[] {
  const { object } = trial.live;
  const { path } = change;
  const risks: Risk[] = [];
  if (upset.length + dangling.length > 0) {
    const alone = applyEdits(object, [{ path, value: change.after }]).edited;
    risks.push(...inUse(upset.filter(({ dependency }) => isUpset(dependency, object, alone))));
    const lost = newReferences(object, alone).filter((reference) => dangling.some((each) => isSame(each, reference)));
    risks.push(...lost.map(asDangling));
  }
  return change.isDeferred ? risks : [...risks, ...risksWithin(change, trial.live, trial.after)];
}

export function inUse(upset: Impact["upset"]): Risk[] {
  const names = namesOf(upset.map(({ referrer }) => referrer));
  return upset[0] ? [{ code: "in-use", message: `${names} ${needOf(upset[0].dependency)}.` }] : [];
}

export const asDangling = (reference: Reference): Risk => ({
  code: "dangling-reference",
  message: `The object would refer to ${describe(reference)}, which does not exist.`,
});

/** What the change breaks in the rest of its own object. */
export function risksWithin(change: Change, live: LiveObject, result: KubeObject): Risk[] {
  const { object } = live;
  const { path } = change;
  const name =
    change.after === undefined
      ? (danglingName(object, result, path) ?? unmountedPath(object, result, path) ?? downwardKey(result, path))
      : undefined;
  const risks: Risk[] = name
    ? [{ code: "in-use", message: `A field that stays refers to ${JSON.stringify(name)}.` }]
    : [];
  const manifest = live.upgradeTo ?? live.current;
  const message = kindOf(object).belongsTogether?.(change, {
    before: object,
    after: result,
    isWanted: (each) => isWanted(live, each),
    wantedAt: (each) =>
      manifest ? declaredAt(manifest, each) : isWanted(live, each) ? valueAt(object, each) : undefined,
  });
  return message ? [...risks, { code: "belongs-together", message }] : risks;
}

/** A workload's pods and Jobs add nothing to its own name. */
function namesOf(referrers: KubeObject[]): string {
  const own = referrers.filter((referrer) => !controllerOf(referrer));
  return firstFew(
    [...new Set((own.length > 0 ? own : referrers).map(({ kind, metadata }) => `${kind} ${metadata.name}`))],
    3,
  );
}

function needOf(dependency: Dependency): string {
  if (isReference(dependency) && dependency.takesAllKeys) return "takes all of its keys, and may need this one";
  if (isReference(dependency)) return dependency.key === undefined ? "sends traffic to this port" : "requires this key";
  if (dependency.portName) return `reaches the pods on the port named ${dependency.portName}`;
  return `selects ${dependency.selects} by this label`;
}

function describe({ kind, name, key, port }: Reference): string {
  return `${key === undefined ? "" : `key ${key} of `}${port === undefined ? "" : `port ${port} of `}${kind} ${name}`;
}
