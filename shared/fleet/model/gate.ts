// Whether a change may be written to a cluster now. `remediate/gate.ts` reads the facts, and spends what a write takes.

import type { RuleName } from "../../ownership/finding.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import type { Change } from "./change.ts";
import type { Cluster } from "./cluster.ts";
import { rulingOn } from "./decision.ts";
import { discoveredMode, type FleetPolicy, modeFor, moduleMode } from "./fleet-policy.ts";
import { NO_MODULE } from "./names.ts";
import { MEMBER_STATE_BY_KIND, type Requeue } from "./requeue.ts";
import { isStopped, type Rollout } from "./rollout.ts";
import { holdOn, policyInForce, type Settings } from "./settings.ts";
import { hasTurn, type Spread, type Turn } from "./spread.ts";
import { after, earliest, type Instant } from "./time.ts";
import { isCanary, waveOf } from "./waves.ts";
import { nextOpening } from "./windows.ts";

/** A write that comes later than this after its admission has to ask again. */
export const ANSWER_LASTS_MS = 3000;

export interface GateRollouts {
  /** The one that `settings.transition` names. */
  policyRollout: Rollout | undefined;
  /** That of the module's version on this cluster. */
  moduleRollout: Rollout | undefined;
  /** See `outgoingRolloutOf`. */
  outgoingRollout?: Rollout | undefined;
}

export interface GateFacts extends GateRollouts {
  now: Instant;
  settings: Settings;
  cluster: Cluster;
  module: string;
  /** The module that is named after the object's release. Its holds and its `observe` count too. */
  releaseModule?: string | undefined;
  /** A notification has announced the module on this cluster. The policy's `discovered` governs all else. */
  isAnnounced: boolean;
  restartsPods: boolean;
  rule?: RuleName | undefined;
  /** A person has approved this very repair. */
  isApproved?: boolean | undefined;
}

type Condition = (facts: GateFacts, policy: FleetPolicy) => Requeue | undefined;

/** Who only observes, in words that begin a sentence. Nothing if the repair is to be written. */
export function whoObserves(
  facts: Omit<GateFacts, "now" | "settings" | keyof GateRollouts | "restartsPods">,
  policy: FleetPolicy,
): string | undefined {
  const { cluster, module, releaseModule = module, isAnnounced, rule, isApproved } = facts;
  // An approval is for the whole fleet, and must not reach a cluster that somebody has set aside.
  if (cluster.mode === "observe") return "this cluster";
  if (isApproved) return undefined;
  if ([module, releaseModule].some((each) => moduleMode(policy, each) === "observe")) return "this module";
  if (rule && modeOf(policy, rule) !== "enforce") return `the rule ${rule}`;
  if (modeFor(policy, module, cluster.mode) === "observe") return "the fleet";
  return isAnnounced || discoveredMode(policy) === "enforce" ? undefined : "the policy for discovered releases";
}

const paused: Condition = ({ settings, now }, { checks }) =>
  settings.paused && {
    kind: "paused",
    reason: `the fleet is paused: ${settings.paused.reason}`,
    retryAt: after(now, checks.retrySeconds),
  };

const observing: Condition = (facts, policy) => {
  const who = whoObserves(facts, policy);
  if (!who) return undefined;
  return { kind: "observe", reason: `${who} only observes`, retryAt: after(facts.now, policy.checks.sweepSeconds) };
};

const onHold: Condition = ({ settings, cluster, module, releaseModule = module, isAnnounced, now }, { checks }) => {
  const holds = [...cluster.holds, ...settings.holds];
  // A hold on what is outside modules covers every object that no announced module declares.
  const modules = [module, releaseModule, ...(isAnnounced ? [] : [NO_MODULE])];
  const hold = modules.map((each) => holdOn(holds, each, now)).find(Boolean);
  if (!hold) return undefined;
  // Looks again sooner, since it may be released early.
  const retryAt = earliest(hold.until, after(now, checks.maxBackoffSeconds));
  return { kind: "hold", reason: `on hold until ${hold.until}: ${hold.reason}`, retryAt };
};

/** A pass ahead of an upgrade also makes the running version's repairs, so that version's abort must stop it too. */
const inStoppedRollout: Condition = ({ moduleRollout, outgoingRollout, now }, { checks }) => {
  const { id, state } = [moduleRollout, outgoingRollout].find(isStopped) ?? {};
  // A resume wakes the clusters, so the retry is only a safety net.
  const retryAt = after(now, checks.maxBackoffSeconds);
  return state === "halted" || state === "aborted"
    ? { kind: state, reason: `rollout ${id} is ${state}`, retryAt }
    : undefined;
};

const outsideTheWindow: Condition = ({ cluster, restartsPods, now }, { windows, checks }) => {
  const opening = nextOpening(windows, { labels: cluster.labels, restartsPods }, now);
  if (!opening) return undefined;
  // Looks again sooner, since the windows may be changed and so may the clocks.
  const retryAt = earliest(opening, after(now, checks.maxBackoffSeconds));
  return { kind: "window", reason: `the next maintenance window opens at ${opening}`, retryAt };
};

const CONDITIONS = [paused, observing, onHold, inStoppedRollout, outsideTheWindow];

/** The kinds that `obstacles` can tell at any time. The others show only when a repair is tried. */
export const KNOWN_IN_ADVANCE: Requeue["kind"][] = ["paused", "observe", "hold", "halted", "aborted", "window"];

/** Every reason for which no change of this sort may be written to the cluster now. */
export function obstacles(facts: GateFacts): Requeue[] {
  const policy = policyInForce(facts.settings, facts.policyRollout);
  return CONDITIONS.flatMap((condition) => condition(facts, policy) ?? []);
}

/** Why the change is not wanted at all, as opposed to not now. */
export function refusal(change: Change, facts: GateFacts): Requeue | undefined {
  const policy = policyInForce(facts.settings, facts.policyRollout);
  const { verdict, cause } = rulingOn(facts.settings.decisions, change, facts.rule) ?? {};
  const retryAt = after(facts.now, policy.checks.sweepSeconds);
  if (verdict === "denied") return { kind: "denied", reason: `cause ${cause} is denied`, retryAt };
  const observed = observing({ ...facts, isApproved: verdict === "approved" }, policy);
  if (observed || verdict !== "doubted") return observed;
  return { kind: "denied", reason: `it may be the denied cause ${cause} under other names`, retryAt };
}

/** Why the change may not be written now, whatever its turn. */
export function closure(change: Change, facts: GateFacts): Requeue | undefined {
  const isApproved = rulingOn(facts.settings.decisions, change)?.verdict === "approved";
  return refusal(change, facts) ?? obstacles({ ...facts, isApproved })[0];
}

/** Where the cluster stands in the spread of a change. */
export interface Standing {
  spread: Spread | undefined;
  turn: Turn | undefined;
}

/** Nothing if the change may be written now. `ridesAlong`: it only changes owners, in a write that has its turn. */
export function admit(
  change: Change,
  facts: GateFacts,
  { spread, turn }: Standing,
  ridesAlong = false,
): Requeue | undefined {
  const { settings, cluster, module, now } = facts;
  const closed = closure(change, facts);
  if (closed) return closed;

  // A spread wakes the clusters whose turn has come, so these retries are only a safety net.
  const { checks, rollout } = settings.policy;
  const here = { cluster: cluster.name, module, wave: waveOf(rollout.waves, cluster) };
  if (spread && (spread.state !== "running" || (spread.unproven && spread.unproven.cluster !== cluster.name))) {
    const [state, note] =
      spread.state === "running" ? ["unproven", spread.unproven?.note] : [spread.state, spread.note];
    return {
      kind: "harmful",
      reason: `cause ${change.id} is ${state}: ${note}`,
      retryAt: after(now, checks.sweepSeconds),
    };
  }
  if (ridesAlong || (spread && hasTurn(spread, turn, here))) return undefined;
  const reason = `cause ${change.id} is tried on ${spread?.step ? "other clusters" : "one cluster"} first`;
  return { kind: "turn", reason, retryAt: after(now, checks.maxBackoffSeconds) };
}

/** Whether later waves must wait for a cluster that has met this obstacle. Only a canary's own trouble holds them up. */
export function holdsUpLaterWaves({ kind }: Requeue, { cluster, settings, module, now }: GateFacts): boolean {
  const state = MEMBER_STATE_BY_KIND[kind];
  if (state === "observed" || kind === "halted" || kind === "aborted") return false;
  return (
    state === "waiting" || isCanary(cluster) || (kind === "hold" && holdOn(settings.holds, module, now) !== undefined)
  );
}
