// The live object beside what a manifest would make of it.

import { dig, isJsonObject, type Json, listAt, sameJson } from "../basics/json.ts";
import { type Difference, diff, editToMatch } from "../fields/diff.ts";
import { applyEdits, type Edit } from "../fields/edit.ts";
import { timeOf, usesApply } from "../fields/entries.ts";
import { fromFieldsV1, isEmpty, within } from "../fields/field-set.ts";
import { asStored, declaredAt, declaredChild, declares, isSecretData, spellingsOf } from "../fields/manifest.ts";
import type { KubeObject } from "../fields/object.ts";
import { field, isItem, nameOf, type Path, type Step, startsWith, valueAt } from "../fields/path.ts";
import {
  childrenOf,
  descendantsOf,
  type FieldNode,
  fieldsOf,
  isAtomic,
  isStringMap,
  nodeAt,
  rootOf,
  shapeOf,
  stepsFor,
} from "../fields/tree.ts";
import { isDroppedZero } from "../kinds/defaults.ts";
import { isAsDeclared, isBlank, satisfies } from "../kinds/stored-values.ts";
import type { DryRunApply, Remedy } from "./diagnosis.ts";
import { isBookkeeping } from "./leftovers/claims.ts";
import { isApplied, isServerSide, type LiveObject } from "./live-object.ts";
import { holdersOf, type Owner } from "./owners.ts";

/** A declared field that the object lacks, or has with another value. */
export interface Drift extends Difference {
  holders: Owner[];
}

export function driftFrom(
  live: LiveObject,
  manifest: KubeObject | undefined,
  applied: DryRunApply | undefined,
): Drift[] {
  if (!applied?.result) return [];
  return diff(live.object, applied.result)
    .filter(({ path }) => declares(manifest, path) && !isBookkeeping(path) && live.guardOf(path) !== "ignored")
    .filter(({ path, after }) => after !== undefined || isLeaf(live, path))
    .map((change) => ({ ...change, holders: holdersOf(live.owners, change.path) }));
}

/** A declared list that goes because the applier's own additions to it go is no drift. */
function isLeaf(live: LiveObject, path: Path): boolean {
  const node = nodeAt(live.root, path);
  return node !== undefined && isAtomic(node);
}

/** Appliers rewrite these on their way in, so a difference from the raw manifest proves nothing. */
export function isRewrittenByAppliers(object: KubeObject, path: Path): boolean {
  const names = path.map(nameOf);
  return (
    isSecretData(object, path) ||
    names.some((name) => /^(image|env|labels|annotations|selector|imagePullSecrets)$/.test(name))
  );
}

/** Whether a guard forbids giving `path` its declared value. */
export const mustNotBeSet = (live: LiveObject, path: Path): boolean =>
  (live.guardOf(path) ?? "replicas") !== "replicas";

/** Sets `path` to the running version's value, with whatever stands in its way gone, and hands it to the applier. */
export function restoreDeclared(live: LiveObject, { result, blockers }: DryRunApply, path: Path): Remedy | undefined {
  const { object, applier, current } = live;
  if (!result || !applier) return undefined;
  const target = rootOf(result, shapeOf(object, result));
  const inTheWay = blockers.filter((blocker) => startsWith(path, blocker.path.slice(0, -1)));
  if (inTheWay.some((blocker) => blocker.kept)) return undefined;

  // Where the dry run was an apply, its entry is exactly what the applier's next apply will record.
  const applied = result.metadata.managedFields?.find((entry) => entry.manager === applier.manager && usesApply(entry));
  const recorded = within(fromFieldsV1(applied?.fieldsV1), ...spellingsOf(object, path));
  const node = nodeAt(target, path);
  const fields = isEmpty(recorded) && node ? fieldsOf(node, (each) => declares(current, each)) : recorded;
  // A dry run only pretends to allocate a node port or an address, so the real write must get its own.
  const allocated = (node ? descendantsOf(node) : []).filter(
    (each) => live.guardOf(each.path) && !declares(current, each.path),
  );
  return {
    edits: [
      ...inTheWay.map((blocker) => ({ path: blocker.path })),
      editToMatch(target, path),
      ...allocated.map((each) => ({ path: each.path })),
    ],
    grant: { to: applier.entry, fields },
  };
}

/**
 * The edits that would give the object what `manifest` declares, as far as can be told without the server. If there
 * are none, there is no need to ask it.
 */
export function unlanded(live: LiveObject, manifest: KubeObject): Edit[] {
  const last = lastCompared.get(live);
  const edits = last?.manifest === manifest ? last.edits : compare(live, manifest);
  lastCompared.set(live, { manifest, edits });
  return edits;
}

/** The engine, the rules and the ledger all ask for the same comparison. */
const lastCompared = new WeakMap<LiveObject, { manifest: KubeObject; edits: Edit[] }>();

function compare(live: LiveObject, manifest: KubeObject): Edit[] {
  const visit = (node: FieldNode, declared: Json): Edit[] => {
    const { path, value } = node;
    if (Array.isArray(declared) && Array.isArray(value) && !isAtomic(node)) return visitItems(node, declared);
    if (!isJsonObject(declared) || !isJsonObject(value) || (isAtomic(node) && !sameJson(value, {}))) {
      return hasLanded(live, node, declared) ? [] : [{ path, value: declared }];
    }
    return Object.entries(declared).flatMap(([name, part = null]) => {
      const child = nodeAt(live.root, [...path, field(name)]);
      if (part === null) return [];
      if (child) return visit(child, part);
      const isStored = isStringMap(path) || !(isBlank(part) || isDroppedZero(name, part));
      return isStored ? [{ path: [...path, field(name)], value: part }] : [];
    });
  };
  const visitItems = (list: FieldNode, declared: Json[]): Edit[] => {
    const items = childrenOf(list).map((node) => ({ node, part: declaredChild(declared, node.path.at(-1) as Step) }));
    const missing = declared.filter((item) => !items.some(({ part }) => part === item));
    return [
      ...items.flatMap(({ node, part }) => (part === undefined ? [] : visit(node, part))),
      ...missing.map((value) => ({ path: [...list.path, stepsFor(list.shape)(value)], value })),
    ];
  };
  return visit(live.root, asStored(manifest));
}

/** A patch between two good revisions says nothing of a value that a failed revision in between has changed. */
export function isLeftByFailure(live: LiveObject, path: Path): boolean {
  const [value, revisions] = [valueAt(live.object, path), live.desired.record?.earlier ?? []];
  return (
    !isServerSide(live) &&
    isApplied(live, path) &&
    revisions.some(({ hasFailed, manifest }) => hasFailed && sameJson(declaredAt(manifest, path), value))
  );
}

/** A patch finds list items by one field. If two shared it, the patch that drops one of them removes both. */
export function isLostToTwin(live: LiveObject, path: Path): boolean {
  const before = live.desired.record?.earlier?.at(-1)?.manifest;
  const list = isItem(path.at(-1)) ? path.slice(0, -1) : path;
  const keyOfItem = (item: Json): Json | undefined =>
    MERGE_KEYS.map((name) => dig(item, name)).find((key) => key !== undefined);
  const keys = listAt(declaredAt(before, list)).map(keyOfItem);
  const hadTwin = (item: Json): boolean =>
    keys.filter((key) => key !== undefined && key === keyOfItem(item)).length > 1;
  return !isServerSide(live) && [declaredAt(live.current, path) ?? null].flat().every(hadTwin);
}

const MERGE_KEYS = ["port", "containerPort", "mountPath", "name"];

/**
 * Whether a value that the applier holds may not be its own. Another program may write under its name, and a patch merges
 * into a map, such as a selector, that is owned whole. That takes a complete record to show, and a write after the
 * creation, at which admission may have rewritten it. Anything larger may have been filled in by the server.
 */
export function mayBeOverwritten({ object, applier, owners, source }: LiveObject, path: Path): boolean {
  const hasRecord =
    source === "record" && (applier?.record !== undefined || applier?.profile.record?.isComplete === true);
  const writtenAt = timeOf(...holdersOf(owners, path).map(({ entry }) => entry));
  const value = valueAt(object, path);
  const isSimple = (isJsonObject(value) ? Object.values(value) : [value]).every(
    (part) => part !== undefined && typeof part !== "object",
  );
  return hasRecord && isSimple && writtenAt > Date.parse(object.metadata.creationTimestamp ?? "");
}

function hasLanded(live: LiveObject, { path, value }: FieldNode, declared: Json): boolean {
  if (sameJson(value, declared)) return true;
  if (isLeftByFailure(live, path) && !satisfies(value, declared, nameOf(path.at(-1)))) return false;
  // Applying `stringData` is no hold on `data`.
  const isOnlyApplied =
    !isSecretData(live.object, path) && holdersOf(live.owners, path).every((owner) => owner.class === "applier");
  // Whoever changes a value takes it, so one that the applier holds is as it sent it, or as admission rewrote it.
  if (!isSecretData(live.object, path) && isApplied(live, path) && (live.source === "record" || isServerSide(live)))
    return (
      !mayBeOverwritten(live, path) || value === String(declared) || isAsDeclared(value, declared, nameOf(path.at(-1)))
    );
  // What the applier holds may have defaults that no table knows.
  const agrees = isOnlyApplied && isApplied(live, path) ? satisfies : isAsDeclared;
  return (isOnlyApplied || typeof value !== "object") && agrees(value, declared, nameOf(path.at(-1)));
}

/** Without the right to dry-run: the object with the declared values back in place of those that others have set. */
export function estimatedApply(live: LiveObject, manifest: KubeObject): DryRunApply {
  const isTaken = ({ path }: Edit): boolean => holdersOf(live.owners, path).some((owner) => owner.class !== "applier");
  return { result: applyEdits(live.object, unlanded(live, manifest).filter(isTaken)).edited, blockers: [], causes: [] };
}
