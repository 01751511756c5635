// Condition 4: every check that a change depends on was made, and found no harm.

import type { Unseen } from "../../appliers/releases.ts";
import { firstFew } from "../../basics/words.ts";
import { overlaps } from "../../fields/path.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Risk } from "../finding.ts";
import { type Impact, impactRisks, referrerKindsOf } from "./impact.ts";
import { isPaperwork } from "./refusal.ts";
import { type Change, isOfOwners, type Trial } from "./trial.ts";

/** What the engine has read and asked for a trial. */
export interface Checks extends Impact {
  /** What the server says against the write as a whole. */
  admission: Risk[];
  /** Why it is not known whether the server would admit the workload's pods. */
  podUntried?: string | undefined;
}

const NOT_CHECKED = "Not checked: ";

export const notChecked = (text: string): Risk => ({ code: "not-checked", message: NOT_CHECKED + text });

export function passedEveryCheck(change: Change, trial: Trial, checks: Checks): Risk[] {
  const isOfValue = !isOfOwners(change) && !isPaperwork(change, trial);
  const { unseen = [], unreadableRecord } = trial.live.desired;
  const dependsOn = ({ holds }: Unseen): boolean =>
    holds === "any write" ? isOfOwners(change) : isOfValue && (holds === "values" || change.before !== undefined);
  const unchecked = [
    ...unseen.filter(dependsOn).map(({ message }) => message),
    ...(unreadableRecord && isOfOwners(change) ? [`What its release declares: ${unreadableRecord}.`] : []),
    ...(isOfValue ? unmadeChecks(change, trial, checks) : []),
  ];
  return [...unchecked.map(notChecked), ...(isOfValue ? impactRisks(change, trial, checks) : [])];
}

function unmadeChecks(change: Change, trial: Trial, { unlisted, unread, podUntried }: Checks): string[] {
  const problems = referrerKindsOf(change, trial).flatMap(({ kind }) => unlisted.get(kind) ?? []);
  const { podTemplate = [] } = kindOf(trial.live.object);
  return [
    ...(problems.length > 0 ? [`Whether another object needs it: ${firstFew(problems, 3)}.`] : []),
    ...(change.after === undefined ? [] : unread.map((problem) => `Whether what it refers to exists: ${problem}.`)),
    ...(podUntried && overlaps(change.path, podTemplate)
      ? [`Whether the server would admit its pods: ${podUntried}`]
      : []),
  ];
}

/** The checks that these risks say were not made. */
export const uncheckedIn = (risks: readonly Risk[]): string[] =>
  risks.flatMap(({ code, message }) => (code === "not-checked" ? [message.replace(NOT_CHECKED, "")] : []));
