// What no person can accept. It needs no knowledge of other objects.

import { isHelmMark } from "../../appliers/helm/marks.ts";
import { headOf } from "../../appliers/helm/record.ts";
import { recordPathOf } from "../../appliers/recorded-manifest.ts";
import { textsIn } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import { has } from "../../fields/field-set.ts";
import { isSecretData } from "../../fields/manifest.ts";
import { formatPath, type Path, samePath } from "../../fields/path.ts";
import { descendantsOf, nodeAt } from "../../fields/tree.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Reason } from "../finding.ts";
import { isBookkeeping } from "../leftovers/claims.ts";
import { isServerSide } from "../live-object.ts";
import { holdersOf, namesOf, ofClass } from "../owners.ts";
import { type Change, isOfOwners, type Trial } from "./trial.ts";

export interface Refusal {
  reason: Reason;
  why: string;
}

export function refusalOf(trial: Trial): Refusal | undefined {
  for (const change of trial.changes) {
    // A remedy that is only tried is never written. What takes its place is dry-run again.
    const isExempt = change.diagnosis?.ifReal || isOfOwners(change) || isPaperwork(change, trial);
    const refusal = isExempt ? undefined : (unfilledPlaceholder(change, trial) ?? forbidden(change, trial));
    if (refusal) return refusal;
  }
  return undefined;
}

/** Whether the change is to a deployer's marks or records, and not to anything that a manifest declares. */
export function isPaperwork({ path, diagnosis }: Pick<Change, "path" | "diagnosis">, trial: Trial): boolean {
  return isBookkeeping(path) || isRecord(path, trial) || (diagnosis?.rule === "helm-adoption" && isHelmMark(path));
}

export function isRecord(path: Path, { live }: Trial): boolean {
  const annotation = live.applier && !isServerSide(live) ? recordPathOf(live.applier.profile) : undefined;
  return headOf(live.object) !== undefined || (annotation !== undefined && samePath(path, annotation));
}

function unfilledPlaceholder({ path, after, diagnosis }: Change, { live }: Trial): Refusal | undefined {
  const placeholder = diagnosis && live.source !== "record" ? live.applier?.profile.placeholder : undefined;
  const texts = isSecretData(live.object, path) ? textsIn(after).map(atob) : textsIn(after);
  if (!placeholder || !texts.some((text) => placeholder.test(text))) return undefined;
  const why = `the files have a placeholder there, which ${live.applier?.profile.title} fills in. Give the manifest as it is applied`;
  return { reason: "needs-manifest", why };
}

function forbidden(change: Change, { live, defaults }: Trial): Refusal | undefined {
  const { path, before, after, diagnosis } = change;
  if (diagnosis?.evidence === "blocker") {
    if (live.options.upgradeIsOnlyPlanned && kindOf(live.object).isIrreversible?.(change))
      return { reason: "awaits-upgrade", why: "it cannot be undone, and the upgrade is only planned" };
    // The search for blockers has its own guard, with one exception: whatever lies in a dropped parent goes with it.
    return diagnosis.paths.some((each) => live.guardOf(each))
      ? { reason: "protected", why: "it is protected" }
      : undefined;
  }
  if (before === undefined && !diagnosis) return undefined;

  const node = nodeAt(live.root, path);
  const verb = diagnosis ? "it would change" : "it would also change";
  for (const part of [path, ...(node ? descendantsOf(node) : []).map((each) => each.path)]) {
    const guard = live.guardOf(part);
    const goesAlong = guard === "allocated" && after === undefined && (part !== path || !diagnosis);
    const isSetBack = guard === "replicas" && diagnosis && after !== undefined;
    if (guard && !goesAlong && !isSetBack)
      return {
        reason: "protected",
        why: `${verb} ${formatPath(part)}, which is ${guard === "ignored" ? guard : "protected"}`,
      };
    const holders = holdersOf(live.owners, part).filter(({ manager }) => !diagnosis?.overrules?.includes(manager));
    const others = diagnosis ? ofClass(holders, "controller") : ofClass(holders, "applier", "controller", "manual");
    if (others.length > 0 && !has(defaults, part))
      return { reason: "other-owner", why: `${verb} ${formatPath(part)}, which ${listed(namesOf(others))} holds` };
  }
  return undefined;
}
