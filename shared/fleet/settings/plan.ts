// What a settings file would change. Planning only reads.

import { firstFew } from "../../basics/words.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Decision } from "../model/decision.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import type { Settings } from "../model/settings.ts";
import { type CauseView, causeViews } from "../operate/causes.ts";
import { type FleetFinding, findFindings } from "../operate/findings.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { type Change, differences } from "./changes.ts";
import { type ClusterSettings, type SettingsFile, settingsOf } from "./file.ts";

export interface Plan {
  policy: { next: FleetPolicy; changes: Change[] };
  clusters: { name: string; next: ClusterSettings; changes: Change[] }[];
  decisions: { cause: string; verdict: Decision["verdict"] }[];
  /** What the file says, or leaves out, to no effect. Each names the command that would do it. */
  notes: string[];
}

/** What a plan is made against. */
export interface Present {
  settings: Settings;
  clusters: Cluster[];
  findings: FleetFinding[];
  causes: CauseView[];
}

export async function readPresent(fleet: Fleet): Promise<Present> {
  const [settings, clusters, findings] = await Promise.all([
    readSettings(fleet.store),
    fleet.store.listClusters().all(),
    findFindings(fleet, { closed: true }),
  ]);
  return { settings, clusters, findings, causes: await causeViews(fleet, findings) };
}

export function planOf(file: SettingsFile, present: Present): Plan {
  const { policy: current, paused } = present.settings;
  const next = file.policy ?? current;
  const [clusters, decisions] = [planClusters(file, present), planDecisions(file, present)];
  const pause = paused ? ['The fleet is paused, and stays so until "fieldwarden fleet resume".'] : [];
  return {
    policy: { next, changes: differences(current, next) },
    clusters: clusters.changed,
    decisions: decisions.changed,
    notes: [...pause, ...clusters.notes, ...decisions.notes],
  };
}

export function countChanges({ policy, clusters, decisions }: Plan): number {
  return policy.changes.length + clusters.flatMap(({ changes }) => changes).length + decisions.length;
}

function planClusters(file: SettingsFile, { clusters }: Present): { changed: Plan["clusters"]; notes: string[] } {
  const wanted = new Map(Object.entries(file.clusters ?? {}));
  const changed = clusters.flatMap((cluster) => {
    const [current, entry] = [settingsOf(cluster), wanted.get(cluster.name)];
    const next = { labels: entry?.labels ?? current.labels, mode: entry?.mode ?? current.mode };
    const changes = differences(current, next);
    return changes.length > 0 ? { name: cluster.name, next, changes } : [];
  });
  const registered = new Set(clusters.map(({ name }) => name));
  const unknown = [...wanted.keys()].filter((name) => !registered.has(name));
  const leftOut = file.clusters ? [...registered].filter((name) => !wanted.has(name)).sort() : [];
  const notes = [
    unknown.length > 0 &&
      `Not registered, so the file's settings for them do not hold: ${firstFew(unknown, 10)}. See "fieldwarden fleet register".`,
    leftOut.length > 0 &&
      `Not in the file, and left as they are: ${firstFew(leftOut, 10)}. Only "fieldwarden fleet remove" removes a cluster.`,
  ];
  return {
    changed: changed.sort((a, b) => a.name.localeCompare(b.name)),
    notes: notes.filter((note) => note !== false),
  };
}

function planDecisions(
  file: SettingsFile,
  { settings: { decisions = {} }, causes, findings }: Present,
): { changed: Plan["decisions"]; notes: string[] } {
  const changed: Plan["decisions"] = [];
  const notes: string[] = [];
  for (const [named, { verdict }] of Object.entries(file.decisions ?? {})) {
    // The id of any of its changes names a cause, and which of them is shown may have changed since the file was written.
    const cause = findings.find(({ changeIds }) => changeIds.includes(named))?.cause ?? named;
    const standing = Object.entries(decisions).find(
      ([id, { changes = [] }]) => id === named || changes.some((change) => change.id === named),
    )?.[1].verdict;
    if (standing === verdict) continue;
    const view = causes.find(({ id }) => id === cause);
    const state = standing ?? view?.state;
    // An approval also ends a halt or waives a proof. Those came after the file was written, and take a person's word.
    if (verdict === "approved" && state !== undefined && state !== "needs-approval")
      notes.push(`Cause ${cause} stays ${state}. Only "fieldwarden fleet approve ${cause}" changes that.`);
    else if (view || standing) changed.push({ cause, verdict });
    else
      notes.push(`No cluster has cause ${cause}, so it cannot be ${verdict} yet. Apply the file again once one has.`);
  }
  return { changed, notes };
}
