// What a write did, or its dry run would do, held against its plan.

import { isHelmMark } from "../../appliers/helm/marks.ts";
import { sameJson } from "../../basics/json.ts";
import { type Difference, diff } from "../../fields/diff.ts";
import { entryKey, usesApply } from "../../fields/entries.ts";
import { difference, fromFieldsV1, intersection, isEmpty, leavesOf, touches } from "../../fields/field-set.ts";
import { contains } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { formatPath, overlaps, type Path, samePath, valueAt } from "../../fields/path.ts";
import { isBookkeeping } from "../leftovers/claims.ts";
import { holdsOnlyShell, type LiveObject } from "../live-object.ts";
import { OWN_MANAGER } from "../owners.ts";
import { type Plan, withOwnersSettled } from "./plan.ts";

export function effectOf(before: KubeObject, after: KubeObject): Difference[] {
  return diff(before, after).filter(({ path }) => !isBookkeeping(path));
}

function isPlanned({ edits }: Plan, { path }: Difference): boolean {
  return edits.some((edit) => overlaps(path, edit.path));
}

/** Why the owners that the server would record rule a plan out, if they do. */
export function faultInOwners(live: LiveObject, plan: Plan, after: KubeObject): string | undefined {
  const taken = takenFromApplier(live, withOwnersSettled(plan, after));
  return taken ? `it would take ${formatPath(taken)} from the applier` : ownersIgnored(plan, after);
}

/** Whatever the rules made of the owners, the server says who lost what. */
function takenFromApplier(live: LiveObject, after: KubeObject): Path | undefined {
  const { applier } = live;
  if (!applier || !usesApply(applier.entry)) return undefined;
  const entry = after.metadata.managedFields?.find((each) => entryKey(each) === entryKey(applier.entry));
  if (!entry || sameJson(entry.fieldsV1, applier.entry.fieldsV1)) return undefined;
  const kept = fromFieldsV1(entry.fieldsV1);
  return leavesOf(difference(applier.fields, kept)).find(
    (path) => !isHelmMark(path) && !touches(kept, path) && !holdsOnlyShell(live, path),
  );
}

/** The server answers 200 to managedFields that it cannot read, and keeps or wipes the old ones. */
export function ownersIgnored({ remedies, requested }: Plan, after: KubeObject): string | undefined {
  const entries = (after.metadata.managedFields ?? []).filter((entry) => entry.manager !== OWN_MANAGER);
  const asked = new Set((requested.metadata.managedFields ?? []).map(entryKey));
  const isWiped = entries.length === 0 && remedies.every(({ grant }) => !grant) && asked.size > 0;
  const isKept = entries.some(
    (entry) =>
      !asked.has(entryKey(entry)) ||
      remedies.some(
        ({ release }) =>
          release?.from.some((each) => entryKey(each) === entryKey(entry)) &&
          !isEmpty(intersection(fromFieldsV1(entry.fieldsV1), release.fields)),
      ),
  );
  return isWiped || isKept ? "the server does not record the owners as it is asked to" : undefined;
}

/** Where a write departed from its preview. Values outside the plan, such as a timestamp or an allocated port, may vary. */
export function departures(plan: Plan, previewed: readonly Difference[], written: readonly Difference[]): Difference[] {
  const agree = (a: Difference, b: Difference): boolean => {
    if (!samePath(a.path, b.path)) return false;
    const asked = valueAt(plan.requested, a.path);
    const bothHaveIt = asked !== undefined && contains(a.after, asked) && contains(b.after, asked);
    return sameJson(a.after, b.after) || bothHaveIt || !isPlanned(plan, a);
  };
  const lacking = (changes: readonly Difference[], others: readonly Difference[]): Difference[] =>
    changes.filter((change) => !others.some((other) => agree(change, other)));
  return [...lacking(written, previewed), ...lacking(previewed, written)];
}
