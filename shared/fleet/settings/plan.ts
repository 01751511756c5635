// What a settings file would change. Planning only reads.

import { firstFew } from "../../basics/words.ts";
import type { Cluster } from "../model/cluster.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import type { Settings } from "../model/settings.ts";
import type { Spread } from "../model/spread.ts";
import { type CauseView, causeViews } from "../operate/causes.ts";
import { namesSetAside } from "../operate/clusters.ts";
import { findingsIn, type Occurrence, occurrences } from "../operate/findings.ts";
import { requireRulesToMatter } from "../operate/policy.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { type Change, differences } from "./changes.ts";
import { type ClusterSettings, type SettingsFile, settingsOf } from "./file.ts";
import { type PlannedDecisions, planDecisions } from "./plan-decisions.ts";

export interface Plan {
  policy: { next: FleetPolicy; changes: Change[] };
  clusters: { name: string; next: ClusterSettings; changes: Change[]; isRegistered: boolean }[];
  decisions: PlannedDecisions["changed"];
  /** What holds once it is applied. */
  after: Pick<PlannedDecisions, "decisions" | "keepsOnly"> & { clusters: Cluster[] };
  /** What the file says, or leaves out, to no effect. Each names the command that would do it. */
  notes: string[];
}

/** What a plan is made against. */
export interface Present {
  settings: Settings;
  clusters: Cluster[];
  setAside: string[];
  found: Occurrence[];
  causes: CauseView[];
  spreads: Spread[];
  published: string[];
}

export async function readPresent(fleet: Fleet): Promise<Present> {
  const { store } = fleet;
  const [settings, clusters, setAside, found, spreads, modules] = await Promise.all([
    readSettings(store),
    store.listClusters().all(),
    namesSetAside(fleet),
    occurrences(fleet, { closed: true }),
    store.listSpreads().all(),
    store.modules.get({}),
  ]);
  const causes = await causeViews(fleet, findingsIn(found));
  return { settings, clusters, setAside, found, causes, spreads, published: modules?.names ?? [] };
}

/** Throws if the file cannot be honoured, so that nothing of it is applied. */
export function planOf(file: SettingsFile, present: Present): Plan {
  const { policy: current, paused } = present.settings;
  const next = file.policy ?? current;
  const clusters = planClusters(file, present);
  const { changed, notes, ...after } = planDecisions(file, present);
  requireRulesToMatter(current, next, clusters.after);
  const pause = paused ? ['The fleet is paused, and stays so until "fieldwarden fleet resume".'] : [];
  return {
    policy: { next, changes: differences(current, next) },
    clusters: clusters.changed,
    decisions: changed,
    after: { ...after, clusters: clusters.after },
    notes: [...pause, ...clusters.notes, ...notes],
  };
}

export function countChanges({ policy, clusters, decisions }: Plan): number {
  return policy.changes.length + clusters.flatMap(({ changes }) => changes).length + decisions.length;
}

function planClusters(
  file: SettingsFile,
  { clusters, setAside }: Present,
): { changed: Plan["clusters"]; after: Cluster[]; notes: string[] } {
  const wanted = new Map(Object.entries(file.clusters ?? {}));
  const changed: Plan["clusters"] = [];
  const change = (name: string, current: ClusterSettings, next: ClusterSettings, isRegistered: boolean): void => {
    const changes = differences(current, next);
    if (changes.length > 0) changed.push({ name, next, changes, isRegistered });
  };
  const after = clusters.map((cluster) => {
    const [current, entry] = [settingsOf(cluster), wanted.get(cluster.name)];
    const next = { labels: entry?.labels ?? current.labels, mode: entry?.mode ?? current.mode };
    change(cluster.name, current, next, true);
    return { ...cluster, labels: next.labels, mode: next.mode === "inherit" ? undefined : next.mode };
  });
  const registered = new Set(clusters.map(({ name }) => name));
  const unknown = [...wanted.keys()].filter((name) => !registered.has(name));
  const settingsIf = (observes: boolean): ClusterSettings => ({ labels: {}, mode: observes ? "observe" : "inherit" });
  for (const name of unknown) {
    const mode = wanted.get(name)?.mode;
    if (mode) change(name, settingsIf(setAside.includes(name)), settingsIf(mode === "observe"), false);
  }
  const leftOut = file.clusters ? [...registered].filter((name) => !wanted.has(name)).sort() : [];
  const notes = [
    unknown.length > 0 &&
      `Not registered: ${firstFew(unknown, 10)}. Of their settings, only the mode observe is kept for then. Apply the file again after "fieldwarden fleet register".`,
    leftOut.length > 0 &&
      `Not in the file, and left as they are: ${firstFew(leftOut, 10)}. Only "fieldwarden fleet remove" removes a cluster.`,
  ];
  return {
    changed: changed.sort((a, b) => a.name.localeCompare(b.name)),
    after,
    notes: notes.filter((note) => note !== false),
  };
}
