// The first step of a preview: which remedies the server takes, and what each of them really changes.

import { groupBy } from "../../basics/collections.ts";
import { nameOf, valueAt } from "../../fields/path.ts";
import { isUsualDefault } from "../../kinds/defaults.ts";
import type { Diagnosis } from "../../ownership/diagnosis.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { type Trial, trialOf, valueChanges } from "../../ownership/safety/trial.ts";
import { type Item, unplanned } from "../findings.ts";
import { bisect } from "./bisect.ts";
import { dryRunPlan, type Previewing } from "./dry-run-plan.ts";

export interface Feasible {
  /** What the server takes as one write, and the policy allows. */
  candidates: Item[];
  trial: Trial | undefined;
  others: Item[];
}

/** Withheld remedies are dry-run too: only that tells a leftover from a default. */
export async function findFeasible(previewing: Previewing, diagnoses: Diagnosis[]): Promise<Feasible> {
  const { accepted, result: trial, rejected } = await bisect(diagnoses, (some) => dryRunPlan(previewing, some));
  const others = [...rejected].map(
    ([diagnosis, { reason, why }]): Item =>
      // It would be bad advice to name a flag with which the repair is refused.
      diagnosis.withheld && (diagnosis.reason !== "needs-revert-edits" || reason !== "protected")
        ? unplanned(diagnosis)
        : {
            diagnosis,
            outcome: diagnosis.withheld ? "reported" : "blocked",
            effect: [],
            reason,
            note: `It stays because ${why}.`,
          },
  );
  if (!trial) return { candidates: [], trial, others };

  const changes = groupBy(trial.changes, ({ diagnosis }) => diagnosis);
  const candidates: Item[] = [];
  let isExact = true;
  for (const diagnosis of accepted) {
    const effect = valueChanges(changes.get(diagnosis) ?? []);
    const parts = (effect.length === 0 ? diagnosis.ifOnlyDefaults : diagnosis.ifReal) ?? [diagnosis];
    isExact &&= isPreviewedAs(diagnosis, parts);
    for (const part of parts) {
      if (part.withheld) others.push({ ...unplanned(part), effect });
      else candidates.push({ diagnosis: part, outcome: "planned", effect });
    }
  }
  if (candidates.every(({ diagnosis }) => diagnosis.silent)) return { candidates: [], trial: undefined, others };
  const remaining = candidates.map(({ diagnosis }) => diagnosis);
  if (isExact) {
    // The same patch now stands for other diagnoses, where a release of defaults has taken the place of a removal.
    const isSame = remaining.length === accepted.length && remaining.every((each) => accepted.includes(each));
    return { candidates, trial: isSame ? trial : trialOf(previewing.live, previewing.facts, remaining, trial), others };
  }
  const rest = await findFeasible(previewing, remaining);
  return { ...rest, others: [...rest.others, ...others] };
}

/** Whether the patch that previewed `diagnosis` does just what `parts` plan, and so can be sent as it is. */
function isPreviewedAs({ remedy, ifReal }: Diagnosis, parts: Diagnosis[]): boolean {
  if (ifReal || parts.length === 0 || parts.some(({ withheld }) => withheld)) return false;
  const released = parts.flatMap((part) => part.remedy?.release?.from ?? []);
  return (remedy?.release?.from ?? []).every((entry) => released.includes(entry));
}

/** Without the right to dry-run, the usual defaults are told from a table, and each remedy is shown as it is meant. */
export function withoutDryRun({ object }: LiveObject, diagnoses: Diagnosis[]): Item[] {
  return diagnoses.flatMap((diagnosis) => {
    const effect = (diagnosis.remedy?.edits ?? []).map(({ path, value }) => ({
      path,
      before: valueAt(object, path),
      after: value,
    }));
    const isDefault = effect.every(({ path, before }) => isUsualDefault(nameOf(path.at(-1)), before));
    const parts = (isDefault ? diagnosis.ifOnlyDefaults : diagnosis.ifReal) ?? [diagnosis];
    return parts.map((part): Item => {
      const shown = part === diagnosis ? valueChanges(effect) : [];
      const note = "It was not previewed, since a dry run needs the right to patch.";
      return part.withheld
        ? { ...unplanned(part), effect: shown }
        : { diagnosis: part, outcome: "blocked", effect: shown, reason: "no-rights", note };
    });
  });
}
