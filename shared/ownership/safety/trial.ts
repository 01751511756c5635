// What the judge gets to see: a write's dry run, change by change.

import { isHelmMark } from "../../appliers/helm/marks.ts";
import { distinct, groupBy } from "../../basics/collections.ts";
import { type Difference, diff, itemised } from "../../fields/diff.ts";
import { applyEdits } from "../../fields/edit.ts";
import { usesApply } from "../../fields/entries.ts";
import { type FieldSet, has, leavesOf, NO_FIELDS, setOf, touches } from "../../fields/field-set.ts";
import { declares } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { isItem, nameOf, type Path, samePath, valueAt } from "../../fields/path.ts";
import { isStringMap, shapeOf } from "../../fields/tree.ts";
import { isUsualDefault } from "../../kinds/defaults.ts";
import { isCustom } from "../../kinds/kinds.ts";
import type { Diagnosis, Facts } from "../diagnosis.ts";
import { isBookkeeping } from "../leftovers/claims.ts";
import type { LiveObject } from "../live-object.ts";
import { MANAGED_FIELDS, type Plan, withOwnersSettled } from "../write/plan.ts";
import { type Outlook, outlooksOf } from "./outlook.ts";

export interface Change extends Difference {
  /** The diagnosis whose remedy asks for it. With none, the server makes it unasked. */
  diagnosis?: Diagnosis | undefined;
  /** The write only hands the field to an applier, whose next apply removes it. */
  isDeferred?: boolean;
}

/** A plan, and what the server has made of it. */
export interface Answered {
  plan: Plan;
  after: KubeObject;
  warnings: string[];
}

export interface Trial extends Answered {
  live: LiveObject;
  /** Fields that hold the value which the server would give them anyway. */
  defaults: FieldSet;
  /** The object after the write, and after the applier has then removed what it was handed. */
  next: KubeObject;
  /** A change of owners alone counts as one of `MANAGED_FIELDS`. */
  changes: Change[];
  /** Worked out on demand: few writes need them. */
  outlooks(): Outlook[];
  /** It puts back what was there, so only the harm that has come to depend on the repair counts. */
  isUndo?: boolean;
}

export const isOfOwners = ({ path }: Change): boolean => samePath(path, MANAGED_FIELDS);

/** Whether the server would give the field this value anyway. */
export function isDefault({ live, defaults }: Trial, path: Path): boolean {
  if (isItem(path.at(-1)) || isStringMap(path.slice(0, -1))) return false;
  const value = valueAt(live.object, path);
  return has(defaults, path) || (!isCustom(live.object) && isUsualDefault(nameOf(path.at(-1)), value));
}

/** The changes of values that the write itself makes, and that a person would want to see. */
export function valueChanges(changes: readonly Change[]): Difference[] {
  return changes.filter((change) => !change.isDeferred && !isOfOwners(change) && !isBookkeeping(change.path));
}

const keyOf = (path: Path): string => path.join("\n");

export function trialOf(
  live: LiveObject,
  { defaults, coming }: Facts,
  diagnoses: readonly Diagnosis[],
  { plan, after, warnings }: Answered,
): Trial {
  const shape = shapeOf(live.object, after);
  const askersOf = indexByEdits(diagnoses);
  const made = diff(live.object, after, shape)
    .flatMap((difference) => itemised(difference, shape))
    .flatMap((difference): Change[] => {
      const askers = askersOf(difference.path);
      return askers.length > 0 ? askers.map((diagnosis) => ({ ...difference, diagnosis })) : [difference];
    });
  const deferred = diagnoses.flatMap((diagnosis) =>
    prunedLater(live, diagnosis).map((path) => ({
      path,
      before: valueAt(live.object, path),
      after: undefined,
      diagnosis,
      isDeferred: true,
    })),
  );
  const ofOwners = diagnoses.map((diagnosis) => ({
    path: MANAGED_FIELDS,
    before: undefined,
    after: undefined,
    diagnosis,
  }));
  const removals = deferred.map(({ path }) => ({ path }));
  const pruned = (applied: KubeObject): KubeObject => applyEdits(applied, removals).edited;
  let outlooks: Outlook[] | undefined;
  return {
    ...{ live, defaults, plan, after, warnings },
    next: deferred.length > 0 ? pruned(coming?.result ?? after) : after,
    changes: [...made, ...deferred, ...ofOwners],
    outlooks: () =>
      (outlooks ??= outlooksOf(live, diagnoses, {
        settled: withOwnersSettled(plan, after),
        pruned: pruned(after),
        upgraded: coming?.result && pruned(coming.result),
      })),
  };
}

/** Finds the diagnoses with an edit at, above or beneath a path. An object may have thousands of each. */
function indexByEdits(diagnoses: readonly Diagnosis[]): (path: Path) => Diagnosis[] {
  const prefixesOf = (path: Path): string[] => path.map((_, depth) => keyOf(path.slice(0, depth + 1)));
  const edits = diagnoses.flatMap((diagnosis) =>
    (diagnosis.remedy?.edits ?? []).map(({ path }) => ({ diagnosis, path })),
  );
  const at = groupBy(edits, ({ path }) => keyOf(path));
  const beneath = groupBy(
    edits.flatMap(({ diagnosis, path }) => prefixesOf(path).map((key) => ({ diagnosis, key }))),
    ({ key }) => key,
  );
  return (path) =>
    distinct(
      [...prefixesOf(path).flatMap((key) => at.get(key) ?? []), ...(beneath.get(keyOf(path)) ?? [])].map(
        ({ diagnosis }) => diagnosis,
      ),
    );
}

/** A server-side apply removes whatever its manager alone holds and does not declare. */
function prunedLater({ object, current, upgradeTo }: LiveObject, { remedy }: Diagnosis): Path[] {
  if (!remedy?.grant || !usesApply(remedy.grant.to)) return [];
  const isUndeclared = (path: Path): boolean =>
    !declares(upgradeTo, path) && !declares(current, path) && !isHelmMark(path);
  const outermost = leavesOf(remedy.grant.fields).flatMap((leaf) => {
    const depth = leaf.findIndex((_, index) => isUndeclared(leaf.slice(0, index + 1)));
    return depth < 0 ? [] : [leaf.slice(0, depth + 1)];
  });
  const shape = shapeOf(object);
  return leavesOf(setOf(outermost))
    .flatMap((path) => itemised({ path, before: valueAt(object, path), after: undefined }, shape))
    .filter(({ path, before }) => before !== undefined && touches(remedy.grant?.fields ?? NO_FIELDS, path))
    .map(({ path }) => path);
}
