import { RULES } from "../../ownership/finding.ts";
import type { Cluster } from "../model/cluster.ts";
import { withoutApprovals } from "../model/decision.ts";
import { discoveredMode, type FleetPolicy } from "../model/fleet-policy.ts";
import { allowsMore, strictest } from "../model/policy-change.ts";
import type { Rollout } from "../model/rollout.ts";
import { type Settings, settingsSchema } from "../model/settings.ts";
import type { Fleet } from "../ports.ts";
import { ensureRollout, readSettings } from "../store/shared-state.ts";

export interface PolicySet {
  settings: Settings;
  /** That of what it newly allows. */
  rollout: Rollout | undefined;
}

export interface PolicyOptions {
  atOnce?: boolean | undefined;
  /** Takes back every approval but those of these changes. By default, going back to `observe` takes back all. */
  keepsOnly?: string[] | undefined;
  /** The clusters as they are about to be. By default, as they are. */
  clusters?: Cluster[];
}

/** It holds at once, and each repair that it allows spreads as any does. Unless `atOnce`, they have a rollout. */
export async function setPolicy(
  fleet: Fleet,
  change: (policy: FleetPolicy) => FleetPolicy,
  { atOnce = false, keepsOnly, clusters }: PolicyOptions = {},
): Promise<PolicySet> {
  const { store } = fleet;
  const stored = await store.settings.get({});
  // Settings that cannot be read can still be replaced.
  const current =
    settingsSchema.safeParse(stored ?? {}).data ??
    settingsSchema.parse({ paused: stored?.paused, revision: stored?.revision, decisions: stored?.decisions });
  const policy = change(current.policy);
  const listClusters = async (): Promise<Cluster[]> => clusters ?? store.listClusters().all();
  if (newlyEnforced(current.policy, policy)) requireRulesToMatter(current.policy, policy, await listClusters());
  const revision = current.revision + 1;

  const earlier = current.transition && (await store.rollouts.get({ id: current.transition.rollout }));
  const unfinished = earlier?.state === "complete" ? undefined : current.transition;
  const inForce = unfinished?.baseline ?? current.policy;
  const widens = allowsMore(inForce, policy) && writesAnywhere(policy, await listClusters());
  // A change that allows nothing beyond what is already rolling out stays part of that.
  const id = unfinished && !atOnce && !allowsMore(current.policy, policy) ? unfinished.rollout : `policy-${revision}`;
  const transition = widens ? { rollout: id, baseline: strictest(inForce, policy) } : undefined;

  const kept = keepsOnly ?? (goesBackToObserve(current.policy, policy) ? [] : undefined);
  // Only `readSettings` knows the changes of the first release's decisions.
  const { decisions: known } = kept?.length ? await readSettings(store) : current;
  const decisions = known && kept ? withoutApprovals(known, kept) : known;
  const settings: Settings = { ...current, policy, revision, transition, decisions };
  if (!(await store.settings.replace(stored, settings))) throw new Error("the settings changed meanwhile: try again");
  if (earlier && unfinished && transition?.rollout !== earlier.id) {
    await store.rollouts.update(earlier, (known) => ({ ...known, state: "complete", note: undefined }));
  }
  // Only now: if the settings were not stored, the next policy would get this id, and find its rollout complete.
  // With `atOnce`, it only remains to have every check run, for the repairs that the policy now allows.
  if (transition && atOnce)
    await store.rollouts.put({ id, of: "policy", state: "complete", startedAt: fleet.now(), waking: {} });
  return { settings, rollout: transition && !atOnce ? await ensureRollout(fleet, id, "policy") : undefined };
}

/** As `fleet enforce` leaves it. Discovery that is off stays off. */
export function enforcing(policy: FleetPolicy): FleetPolicy {
  return { ...policy, mode: "enforce", ...(discoveredMode(policy) !== "off" && { discovered: "enforce" }) };
}

/** A rule's mode can only hold repairs back. One that is newly set to `enforce` where nothing enforces is a mistake. */
export function requireRulesToMatter(current: FleetPolicy, next: FleetPolicy, clusters: Cluster[]): void {
  const rule = newlyEnforced(current, next);
  if (!rule || enforces(next) || writesAnywhere(next, clusters)) return;
  throw new Error(
    `rules.${rule}: enforce would repair nothing, because the mode is observe. To repair only that rule, set mode: enforce and the other rules to observe. To repair one cause, use fieldwarden fleet approve`,
  );
}

/** That is meant to stop the writes, so it takes back the approvals. */
export const goesBackToObserve = (current: FleetPolicy, next: FleetPolicy): boolean =>
  current.mode === "enforce" && next.mode === "observe";

const newlyEnforced = (current: FleetPolicy, next: FleetPolicy): string | undefined =>
  RULES.find((each) => next.rules[each] === "enforce" && current.rules[each] !== "enforce");

const enforces = ({ mode, modules }: FleetPolicy): boolean => [mode, ...Object.values(modules)].includes("enforce");

/** If it does not, a rollout would have nothing in it. */
const writesAnywhere = (policy: FleetPolicy, clusters: Cluster[]): boolean =>
  clusters.some(({ mode }) => enforces(policy) || mode === "enforce");
