// What a settings file would approve, deny and take back. Each entry is first turned into changes, since causes form
// differently in each fleet.

import { type Covered, type Decision, type Decisions, withDecision, withoutApprovals } from "../model/decision.ts";
import { coveredBy, knownToBeOthers, lacksRepair } from "../operate/decide.ts";
import { type Occurrence, ofCause } from "../operate/findings.ts";
import { goesBackToObserve } from "../operate/policy.ts";
import type { SettingsFile } from "./file.ts";
import type { Present } from "./plan.ts";

export interface PlannedDecisions {
  changed: { cause: string; verdict: Decision["verdict"] | "withdrawn"; changes: Covered[] }[];
  /** As they will be. */
  decisions: Decisions;
  /** The approved changes that outlast a return to `observe`. Missing if there is no such return. */
  keepsOnly: string[] | undefined;
  notes: string[];
}

export function planDecisions(file: SettingsFile, present: Present): PlannedDecisions {
  const { settings, found, causes, published } = present;
  const policy = file.policy ?? settings.policy;
  const changed: PlannedDecisions["changed"] = [];
  const notes: string[] = [];
  let decisions = settings.decisions ?? {};
  const verdictOn = (id: string): Decision["verdict"] | undefined => decisionOn(decisions, id)?.verdict;
  const foundOf = (changes: Covered[]): Occurrence[] =>
    found.filter(({ change }) => changes.some(({ id }) => id === change.id));
  const decide = (verdict: Decision["verdict"], changes: Covered[]): void => {
    const [cause = ""] = changes.map(({ id }) => id).sort();
    const spares = knownToBeOthers(foundOf(changes), found, published);
    decisions = withDecision(decisions, cause, { verdict, module: "", rule: "", at: "", changes, spares });
    changed.push({ cause, verdict, changes });
  };
  const entries = (wanted: Decision["verdict"]): [string, Covered[]][] =>
    Object.entries(file.decisions ?? {})
      .filter(([, { verdict }]) => verdict === wanted)
      .map(([id, { changes }]) => [id, changes ?? changesOf(id, present)]);

  // Denials come first, so that they win over the file's own approvals too.
  for (const [id, changes] of entries("denied")) {
    if (changes.length === 0 && decisions[id]?.verdict !== "denied") {
      throw new Error(
        `cause ${id} cannot be denied: no cluster has it, and the file does not list its changes. Copy the entry from "fieldwarden fleet export" of a fleet that has denied it, or take it out`,
      );
    }
    if (changes.some((change) => verdictOn(change.id) !== "denied")) decide("denied", changes);
  }

  const approvals = entries("approved");
  const listed = approvals.flatMap(([, changes]) => changes.map(({ id }) => id));
  const keepsOnly = goesBackToObserve(settings.policy, policy) ? listed : undefined;
  for (const [cause, { verdict, changes = [] }] of Object.entries(decisions)) {
    if (!keepsOnly || verdict !== "approved") continue;
    const lost = changes.filter(({ id }) => !keepsOnly.includes(id));
    if (lost.length > 0 || changes.length === 0) changed.push({ cause, verdict: "withdrawn", changes: lost });
    else notes.push(`Cause ${cause} is still repaired, since the file approves it. Take the entry out to stop that.`);
  }
  if (keepsOnly) decisions = withoutApprovals(decisions, keepsOnly);

  const states = new Map(causes.map(({ id, state }) => [id, state]));
  for (const [id, changes] of approvals) {
    const open = changes.filter((change) => verdictOn(change.id) !== "approved");
    if (changes.length > 0 && open.length === 0) continue;
    const own = foundOf(open);
    // What has been denied, halted or set going since the file was written takes a person's word.
    const [state] = [
      ...open.map((change) => verdictOn(change.id)),
      ...own.map(({ cause }) => states.get(cause)),
    ].filter((each) => each !== undefined && each !== "needs-approval");
    if (state) notes.push(`Cause ${id} stays ${state}. Only "fieldwarden fleet approve ${id}" changes that.`);
    else if (own.length === 0)
      notes.push(`No cluster has cause ${id}, so it cannot be approved yet. Apply the file again once one has.`);
    else if (lacksRepair(own, policy)) notes.push(`Cause ${id} has no repair to approve.`);
    else decide("approved", coveredBy(own.map(({ change }) => change)));
  }
  return { changed, decisions, keepsOnly, notes };
}

function decisionOn(decisions: Decisions, id: string): Decision | undefined {
  return Object.values(decisions).find(({ changes }) => changes?.some((change) => change.id === id));
}

/** The id of any of its changes names a cause. Once that is decided, it stands for what was decided with it. */
function changesOf(id: string, { settings: { decisions = {} }, found, spreads }: Present): Covered[] {
  const decided = decisionOn(decisions, id) ?? decisions[id];
  if (decided?.changes) return decided.changes;
  const changes = ofCause(found, [id]).map(({ change }) => change);
  return coveredBy(changes.length > 0 ? changes : spreads.filter((spread) => spread.id === id));
}
