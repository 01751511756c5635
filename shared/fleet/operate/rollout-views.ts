// A rollout as people see it: the checks that it concerns, and the changes that spread under it. Nothing here writes.

import pMap from "p-map";
import { distinct, groupBy } from "../../basics/collections.ts";
import { type Check, rolloutOf } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Placed } from "../model/names.ts";
import { describeRegression, type Regression, withRegression } from "../model/regression.ts";
import { MEMBER_STATE_BY_KIND, MEMBER_STATES, type MemberState } from "../model/requeue.ts";
import { isStopped, needsScheduler, type Rollout } from "../model/rollout.ts";
import type { Settings } from "../model/settings.ts";
import type { Spread } from "../model/spread.ts";
import { CANARY_WAVE, lastWave, waveName, waveNames, waveOf } from "../model/waves.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { type UndoJob, undoJob } from "./undo.ts";

/** A cluster with several modules in a rollout is counted under the first of these that any of them has. */
const BY_CONCERN: MemberState[] = ["regressed", "unreachable", "stuck", "soaking", "waiting", "observed", "passed"];

export interface Member extends Placed {
  wave: string;
  state: MemberState;
  note: string | undefined;
  /** A write of its is soaking, or has done harm. */
  written: boolean;
}

export interface RolloutView extends Pick<Rollout, "id" | "of" | "state" | "note" | "startedAt"> {
  wave: string;
  /** One of its changes has waited for one cluster for longer than `rollout.stallSeconds`. */
  stalled: boolean;
  regressed: string[];
  /** The repairs and workloads behind the last few of `regressed`. */
  regressions: Regression[];
  /** Some of its repairs have yet to be undone. */
  undoing: boolean;
  undo: Pick<UndoJob, "done" | "pending" | "refused"> | undefined;
  /** How many clusters of each wave are in each state. */
  waves: ({ name: string } & Record<MemberState, number>)[];
}

/** What the views of all rollouts are made from. */
export interface Overview {
  settings: Settings;
  clusters: Cluster[];
  checks: Check[];
  /** The active ones. */
  spreads: Spread[];
}

export async function overviewOf({ store }: Fleet): Promise<Overview> {
  const [settings, clusters, checks, spreads] = await Promise.all([
    readSettings(store),
    store.listClusters().all(),
    store.listChecks().all(),
    store.listSpreads("active").all(),
  ]);
  return { settings, clusters, checks, spreads };
}

/** Newest first. Beyond `limit`, only those under which something still happens. */
export async function rolloutViews(fleet: Fleet, limit = 50, known?: Overview): Promise<RolloutView[]> {
  const [rollouts, overview] = await Promise.all([fleet.store.allRollouts(), known ?? overviewOf(fleet)]);
  const inUse = new Set([
    ...overview.spreads.flatMap(rolloutsNamedBy),
    ...overview.checks.flatMap(({ soak }) => soak?.rollouts ?? []),
  ]);
  const shown = rollouts
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt))
    .filter((rollout, index) => index < limit || needsScheduler(rollout) || inUse.has(rollout.id));
  return pMap(shown, (rollout) => rolloutView(fleet, rollout, overview), { concurrency: 2 });
}

export async function rolloutView(fleet: Fleet, rollout: Rollout, overview: Overview): Promise<RolloutView> {
  const { id, of, startedAt } = rollout;
  const members = membersOf(rollout, overview);
  const spreads = spreadsUnder(id, overview);
  // A change that was stopped is no longer listed, but a cluster that it harmed remembers that until it recovers.
  const harms = overview.checks.flatMap(({ harm }) => harm?.regressions ?? []);
  const regressions = [rollout, ...spreads]
    .flatMap((each) => each.regressions ?? [])
    .concat(harms.filter(({ rollouts }) => rollouts.includes(id)))
    .reduce<Regression[]>(withRegression, []);
  const { done = 0, pending = 0, refused = 0 } = rollout.state === "aborted" ? await undoJob(fleet, id) : {};
  const awaited = members.find(({ state }) => state === "waiting" || state === "soaking");
  return {
    id,
    of,
    ...stateOf(rollout, spreads, awaited),
    startedAt,
    regressed: distinct([rollout, ...spreads].flatMap(({ regressed = [] }) => regressed)),
    regressions,
    stalled: spreads.some(({ wait }) => wait?.stalled),
    undoing: pending > 0,
    undo: done + pending + refused > 0 ? { done, pending, refused } : undefined,
    wave:
      (members.find(({ written }) => written) ?? awaited ?? members.at(-1))?.wave ??
      waveName(overview.settings.policy.rollout, CANARY_WAVE),
    waves: countsByWave(overview.settings, members),
  };
}

export function spreadsUnder(id: string, { spreads }: Pick<Overview, "spreads">): Spread[] {
  return spreads.filter((spread) => rolloutsNamedBy(spread).includes(id));
}

/** By wave. A cluster that has gone on to another version is no longer among them. */
export function membersOf({ id }: Rollout, overview: Overview): Member[] {
  const { settings, clusters, checks } = overview;
  const { rollout: plan } = settings.policy;
  const waves = new Map(clusters.map((cluster) => [cluster.name, waveOf(plan.waves, cluster)]));
  const unproven = new Map(spreadsUnder(id, overview).map((each) => [each.unproven?.cluster, each.unproven?.note]));
  const isMember = (check: Check): boolean =>
    id === settings.transition?.rollout
      ? check.dueAt !== undefined
      : rolloutOf(check) === id || check.soak?.rollouts.includes(id) === true;
  const waveAt = ({ cluster }: Placed): number => waves.get(cluster) ?? lastWave(plan.waves);
  return checks
    .filter(isMember)
    .sort((a, b) => waveAt(a) - waveAt(b) || a.cluster.localeCompare(b.cluster))
    .map((check) => {
      const { cluster, module } = check;
      const [state, note] = standingOf(check, id, unproven.get(cluster));
      return {
        cluster,
        module,
        wave: waveName(plan, waveAt(check)),
        state,
        note,
        written: state === "soaking" || state === "regressed",
      };
    });
}

function standingOf(check: Check, rollout: string, unproven: string | undefined): [MemberState, (string | undefined)?] {
  const { harm, soak, setback: requeue, cursor, ran, wakes } = check;
  const regression = harm?.regressions.findLast(({ rollouts }) => rollouts.includes(rollout));
  if (soak) return ["soaking", requeue?.kind === "unreachable" ? requeue.reason : undefined];
  if (regression) return ["regressed", describeRegression(regression)];
  if (unproven) return ["stuck", `its repair is unproven: ${unproven}`];
  if (requeue) return [MEMBER_STATE_BY_KIND[requeue.kind], requeue.reason];
  return [cursor || ran?.wakes !== wakes ? "waiting" : "passed"];
}

function stateOf(rollout: Rollout, spreads: Spread[], awaited: Member | undefined): Pick<Rollout, "state" | "note"> {
  if (isStopped(rollout)) return { state: rollout.state, note: rollout.note };
  const halted = spreads.find(({ state }) => state === "halted");
  if (halted) return { state: "halted", note: `cause ${halted.id}: ${halted.note}` };
  const unproven = spreads.find((each) => each.unproven);
  if (unproven) return { state: "running", note: `cause ${unproven.id} is unproven: ${unproven.unproven?.note}` };
  if (!awaited) return { state: "complete", note: undefined };
  const { wave, cluster, state, note } = awaited;
  return { state: "running", note: `waiting for wave ${wave}, where ${cluster} is ${state}${note ? `: ${note}` : ""}` };
}

function rolloutsNamedBy({ rollouts, regressions = [] }: Spread): string[] {
  return [...rollouts, ...regressions.flatMap((regression) => regression.rollouts)];
}

function countsByWave({ policy }: Settings, members: Member[]): RolloutView["waves"] {
  const worst = [...groupBy(members, ({ cluster }) => cluster).values()].map((own) =>
    own.reduce((a, b) => (BY_CONCERN.indexOf(b.state) < BY_CONCERN.indexOf(a.state) ? b : a)),
  );
  return waveNames(policy.rollout.waves).map((name) => {
    const counts = MEMBER_STATES.map((state) => [
      state,
      worst.filter((each) => each.wave === name && each.state === state).length,
    ]);
    return { name, ...Object.fromEntries(counts) };
  });
}
