import type { Diagnosis, Facts, Rule, Withheld } from "../diagnosis.ts";
import { unaccounted } from "../ledger.ts";
import { isOnlyAttempted, type LiveObject } from "../live-object.ts";
import { modeOf } from "../policy/policy.ts";
import { contestedField } from "./contested-field.ts";
import { crdVersion } from "./crd-version.ts";
import { helmAdoption } from "./helm-adoption.ts";
import { givenUpEdits, manualEdit } from "./manual-edit.ts";
import { missedChange, versionMismatch } from "./missed-change.ts";
import { orphanedField } from "./orphaned-field.ts";
import { recordEdit } from "./record-edit.ts";
import { sharedObject } from "./shared-object.ts";
import { staleOwner } from "./stale-owner.ts";
import { upgradeBlocker } from "./upgrade-blocker.ts";

/** These hold for any object. The first that finds something has the object to itself for that write. */
const FIRST_RULES: readonly Rule[] = [crdVersion, recordEdit, versionMismatch, helmAdoption];

/** These hold for an object that an applier has applied. Their remedies are made in one write. */
const APPLIED_RULES: readonly Rule[] = [
  orphanedField,
  staleOwner,
  manualEdit,
  upgradeBlocker,
  missedChange,
  contestedField,
];

const unfinishedUpgrade: Rule = (live, facts) => {
  const { record } = live.desired;
  const news = isOnlyAttempted(live) ? `This is in the way of revision ${record?.newest}. ` : "";
  return upgradeBlocker(live, facts).map((diagnosis) => ({ ...diagnosis, message: news + diagnosis.message }));
};

export function diagnose(live: LiveObject, facts: Facts): Diagnosis[] {
  const first = FIRST_RULES.map((rule) => rule(live, facts)).find((found) => found.length > 0);
  // Until a failed upgrade goes through, the object is neither version, so only what stops the upgrade is looked for.
  // An applier that has lost every field has no entry left, and only the audit stream knows of it.
  const others = live.isUpgrading ? [unfinishedUpgrade, givenUpEdits] : live.applier ? APPLIED_RULES : [contestedField];
  const byRules = first ?? others.flatMap((rule) => rule(live, facts));
  const found = [...byRules, ...(first ? [] : [...unaccounted(live, facts, byRules), ...sharedObject(live, facts)])];
  return withholding(found, ({ rule }) => {
    const mode = modeOf(live.options.policy, rule);
    return mode === "enforce"
      ? undefined
      : { reason: "policy", withheld: `The policy only observes ${rule}.`, silent: mode === "off" };
  });
}

/** Keeps the remedies that `why` objects to from being made. A silent one says nothing either. */
export function withholding(
  diagnoses: Diagnosis[],
  why: (diagnosis: Diagnosis) => (Withheld & Pick<Diagnosis, "silent" | "exception">) | undefined,
): Diagnosis[] {
  return diagnoses.flatMap((diagnosis) => {
    const objection = why(diagnosis);
    const ifOnlyDefaults = diagnosis.ifOnlyDefaults && withholding(diagnosis.ifOnlyDefaults, why);
    if (!objection) return [{ ...diagnosis, ifOnlyDefaults }];
    if (diagnosis.ifReal || (objection.silent && !ifOnlyDefaults?.length)) return [];
    const own =
      diagnosis.withheld || !diagnosis.remedy ? { reason: diagnosis.reason, withheld: diagnosis.withheld } : {};
    return [{ ...diagnosis, ...objection, ...own, ifOnlyDefaults, silent: diagnosis.silent || objection.silent }];
  });
}
