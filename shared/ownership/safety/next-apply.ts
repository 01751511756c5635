// Condition 3: a change is judged by what the applier does next, which may be the running version, a rollback or the
// upgrade. Nobody has said which.

import { sameJson } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { timeOf } from "../../fields/entries.ts";
import { leavesOf, NO_FIELDS } from "../../fields/field-set.ts";
import { declaredAt, declares } from "../../fields/manifest.ts";
import type { ManagedFieldsEntry } from "../../fields/object.ts";
import { formatPath, nameOf, type Path, valueAt } from "../../fields/path.ts";
import { isKeyField } from "../../fields/tree.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isBareItem, losesEssential } from "../../kinds/makeshift.ts";
import { isAsDeclared } from "../../kinds/stored-values.ts";
import type { Risk } from "../finding.ts";
import { hasDeclaredValue, isApplied, isOnlyAttempted, type LiveObject, revertsEdits } from "../live-object.ts";
import { holdersWithin, ofClass } from "../owners.ts";
import { risksWithin } from "./impact.ts";
import type { Outlook } from "./outlook.ts";
import { isPaperwork } from "./refusal.ts";
import { type Change, isDefault, isOfOwners, type Trial } from "./trial.ts";

const ONLY_ATTEMPTED: Risk = {
  code: "unconfirmed-version",
  message:
    "Only a revision that has failed asks for this, and it may never be tried again. If it is still wanted, name it with --upgrade-to.",
};
const NOT_NAMED: Risk = {
  code: "unconfirmed-version",
  message:
    "It cannot be undone, and nobody has named the version that asks for it. Give that with --upgrade-to, or with -f if it is running.",
};
const HIDES_EDIT: Risk = {
  code: "hides-edit",
  message: "A value that was set by hand would stay, and nothing would show any more who set it.",
};

export function survivesNextApply(change: Change, trial: Trial): Risk[] {
  const { live } = trial;
  const { diagnosis, isDeferred } = change;
  const isIrreversible = isOfOwners(change) ? diagnosis?.irreversible : kindOf(live.object).isIrreversible?.(change);
  const isNamed = !isOnlyAttempted(live) && (live.desired.upgradeTo ?? live.desired.current) !== undefined;
  return [
    ...(isIrreversible && !isNamed ? [NOT_NAMED] : []),
    ...(diagnosis?.fatal && isOnlyAttempted(live) && losesValue(change, trial) ? [ONLY_ATTEMPTED] : []),
    ...(isOfOwners(change) && hidesEdit(change, trial) ? [HIDES_EDIT] : []),
    ...(isOfOwners(change) ? lostEdits(change, trial) : []),
    ...(isDeferred && !isDefault(trial, change.path)
      ? trial.outlooks().flatMap((outlook) => halfDone(change, live, outlook))
      : []),
  ];
}

/** Whether a value goes, now or later, that neither the running version nor the server would put back. */
function losesValue(change: Change, trial: Trial): boolean {
  const { live } = trial;
  const isExpendable = (path: Path): boolean =>
    isKeyField(path) ||
    isDefault(trial, path) ||
    isApplied(live, path) ||
    hasDeclaredValue(live, path) ||
    (revertsEdits(live.options) &&
      declares(live.current, path) &&
      ofClass(holdersWithin(live.owners, path), "stale").length === 0);
  if (isOfOwners(change)) return !leavesOf(change.diagnosis?.remedy?.release?.fields ?? NO_FIELDS).every(isExpendable);
  return change.isDeferred ? !isDefault(trial, change.path) : !isPaperwork(change, trial);
}

/** To clear the way for a version that sets the field is no hiding. */
function hidesEdit({ diagnosis }: Change, { live, after }: Trial): boolean {
  const release = diagnosis?.fatal || diagnosis?.rule === "helm-adoption" ? undefined : diagnosis?.remedy?.release;
  const manual = ofClass(live.owners, "manual").map(({ entry }) => entry);
  // A former installer that has written since the applier may be a person with the same tool.
  const mayBeEditor = (entry: ManagedFieldsEntry): boolean =>
    manual.includes(entry) || (live.applier !== undefined && timeOf(entry) > timeOf(...live.applier.entries));
  if (!release?.from.some(mayBeEditor)) return false;
  const manifest = live.current ?? live.upgradeTo;
  return leavesOf(release.fields).some(
    (path) =>
      declares(manifest, path) &&
      !isApplied(live, path) &&
      !isAsDeclared(valueAt(live.object, path), declaredAt(manifest, path), nameOf(path.at(-1))) &&
      sameJson(valueAt(after, path), valueAt(live.object, path)),
  );
}

/** An adoption lets Helm in, which then sets the chart's values over a person's. That takes the same consent as a revert. */
function lostEdits({ diagnosis }: Change, trial: Trial): Risk[] {
  const { live } = trial;
  if (diagnosis?.rule !== "helm-adoption" || diagnosis.silent || revertsEdits(live.options)) return [];
  const editors = ofClass(live.owners, "manual").filter(({ manager }) => !diagnosis.managers.includes(manager));
  const lost = editors
    .flatMap(({ fields }) => leavesOf(fields))
    .filter((path) => !isPaperwork({ path, diagnosis }, trial))
    .filter((path) =>
      trial.outlooks().some(({ repaired }) => !sameJson(valueAt(repaired, path), valueAt(live.object, path))),
    );
  const message = `Helm would then overwrite ${firstFew(lost.map(formatPath), 3)}, which a person has set. Put the value into the chart, or give it up with --revert-edits.`;
  return lost.length > 0 ? [{ code: "hides-edit", message }] : [];
}

/** A field that is handed over goes at any apply, also at one that brings nothing in its place. */
function halfDone(change: Change, live: LiveObject, { step, repaired }: Outlook): Risk[] {
  if (valueAt(repaired, change.path) !== undefined) return [];
  const isMaimed = isBareItem(repaired, change.path.slice(0, -1)) || losesEssential(live.object, repaired);
  const message = `After this repair, ${step} would remove the field and put nothing in its place.`;
  return [
    ...(isMaimed ? [{ code: "belongs-together" as const, message }] : []),
    ...risksWithin(change, live, repaired),
  ];
}
