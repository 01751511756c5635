// Who wrote when. A field that the module has no use for may still be its holder's own, and only the order tells.

import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import { timeOf, usesApply } from "../../fields/entries.ts";
import { has, membersOf } from "../../fields/field-set.ts";
import type { KubeObject } from "../../fields/object.ts";
import { nameOf, type Path, samePath, valueAt } from "../../fields/path.ts";
import { isStringMap } from "../../fields/tree.ts";
import { isUsualDefault } from "../../kinds/defaults.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Risk } from "../finding.ts";
import { earlierValuesAt, hasWrittenSinceDrop, revisionsDeclaring } from "../leftovers/claims.ts";
import type { LiveObject } from "../live-object.ts";
import { isStaleName, type Owner, ofClass } from "../owners.ts";

/** Entries have their times in whole seconds. */
const SECOND = 1000;
const INSTALLATION_MS = 10 * SECOND;

/** An apply that changes no value gets no time. It cannot have installed the object, and may have come at any time since. */
export function asStillApplying({ applier, options }: LiveObject, holders: Owner[]): Risk | undefined {
  const timeless = holders
    .filter(({ manager }) => manager !== applier?.manager && !isStaleName(options.policy, manager))
    .find(({ entry }) => usesApply(entry) && timeOf(entry) === 0);
  const message = `${timeless?.manager} has applied values that were there already, and nothing shows that it has stopped. If it has, name it with --stale.`;
  return timeless && { code: "two-appliers", message };
}

/** For a field that an earlier version declared. */
export function asHoldersOwn(live: LiveObject, path: Path, holders: Owner[]): Risk | undefined {
  const revisions = revisionsDeclaring(live, path);
  const others = holders.filter(({ manager }) => manager !== live.applier?.manager);
  const [first] = revisions;

  // A revision that failed may never have reached the object.
  const failed = revisions.filter(({ hasFailed }) => hasFailed);
  if (others.length > 0 && others.length === holders.length && failed.length >= earlierValuesAt(live, path).length) {
    const message = "The only revision that declared this has failed, so somebody else has set it and may rely on it.";
    return { code: "never-declared", message };
  }
  if (hasWrittenSinceDrop(live, path, ofClass(holders, "stale"))) {
    const message =
      "Its owner has written to the object since the module dropped this, and may have put it back on purpose.";
    return { code: "changed-value", message };
  }
  const ranWithout = first !== undefined && first !== live.desired.record?.earlier?.[0];
  if (ranWithout && ofClass(others, "stale").some(({ entry }) => timeOf(entry) + SECOND <= first.startedAt)) {
    const message = "Its owner had set this before a revision took it up for a while, and may still rely on it.";
    return { code: "never-declared", message };
  }
  return undefined;
}

/** For a field of which only its owners tell: they are evidence if they installed the object, and not if they patched it. */
export function asHotfix(live: LiveObject, holders: Owner[]): Risk | undefined {
  const { object, applier, owners } = live;
  const createdAt = Date.parse(object.metadata.creationTimestamp ?? "");
  const appliedAt = timeOf(...(applier?.entries ?? []));
  const former = ofClass(owners, "stale", "unknown");

  const isCreator = (owner: Owner): boolean =>
    hasTracesOfCreation(object, owner) || (timeOf(owner.entry) <= createdAt && appliedAt !== createdAt);
  if (holders.some(({ fields }) => has(fields, LAST_APPLIED)) && !former.some(isCreator)) {
    const message = "Its owner did not create the object, but applied a file over it later, so this may be a hotfix.";
    return { code: "weak-evidence", message };
  }
  // An apply that has changed no value has no time, so a later writer than the installer may have come after it.
  const isEarly = ({ entry }: Owner): boolean => timeOf(entry) <= createdAt + INSTALLATION_MS;
  if (appliedAt === 0 && former.some(isEarly) && !holders.every(isEarly)) {
    const message = "The applier's entry has no time, so this may have been added after its last apply, as a hotfix.";
    return { code: "weak-evidence", message };
  }
  return undefined;
}

/** Whoever creates an object holds its top-level maps themselves, and the defaults that the server fills in. */
function hasTracesOfCreation(object: KubeObject, { fields: held }: Owner): boolean {
  const isTrace = (path: Path): boolean =>
    path.length === 1 ||
    (path.length === 2 && !isStringMap(path.slice(0, 1)) && isUsualDefault(nameOf(path[1]), valueAt(object, path)));
  const essentials = kindOf(object).essentials?.flat() ?? [];
  return membersOf(held).some(
    (path) => path[0] !== "f:metadata" && (isTrace(path) || essentials.some((each) => samePath(each, path))),
  );
}
