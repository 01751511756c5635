// The one machine that spreads every change: one cluster first, and then wave by wave, in steps that grow.

import { distinct } from "../../basics/collections.ts";
import { counted, firstFew } from "../../basics/words.ts";
import { type FleetEvent, withEvent, withoutEvents } from "./events.ts";
import type { FleetPolicy } from "./fleet-policy.ts";
import type { Placed } from "./names.ts";
import { describeRegression, MAX_NAMED, type Regression, withRegression } from "./regression.ts";
import { GROWTH, INDEX_LAG_SECONDS, isPending, type Spread, type Turn, tolerated } from "./spread.ts";
import { type LogEffect, log, type Step, to } from "./step.ts";
import { after, HOUR, type Instant, MINUTE } from "./time.ts";
import { CANARY_WAVE } from "./waves.ts";

const ROLLOUTS_KEPT = 8;
const WITNESSES_A_STEP = 12;
/** The oldest are kept for good: they have had the change longest. */
const OLDEST_WITNESSES = 16;
const MAX_WITNESSES = 64;
/** If one of the first two steps' clusters regresses late, too few are as old to tell harm from chance. */
const PIONEERS = 1 + GROWTH;
/** The last step is sampled again too, this many soaks after it opened. */
const LAST_REVIEW_SOAKS = 4;
/** An outage that ends by itself within this many soaks, with the change still in place, was not its doing. */
const SOAKS_TO_RECOVER = 3;
/** A sample that was taken this recently is not asked for again. */
const FRESH_SECONDS = 2 * MINUTE;
/** For an answer that it can do without. */
const PATIENCE_SECONDS = 30 * MINUTE;
const WAKE_AGAIN_SECONDS = 10 * MINUTE;
/** Stands for the wave in a wait that is for another change. */
const RIVAL = -1;

/** What the scheduler has seen of the turns. Each part is read only if those before it let the spread go on. */
export interface Poll {
  /** The first cluster's turn, and why that cluster cannot answer. */
  first?: { turn: Turn | undefined; silence: string | undefined };
  /** How many clusters have had the change. */
  reached?: number;
  /** Those that are granted or soaking. */
  open?: Turn[];
  /** Those of the earliest wave that waits, as many as the next step takes. The likeliest to give proof come first. */
  ready?: Turn[];
  /** One that is held in a wave before theirs or, if none is ready, in any. */
  held?: Turn | undefined;
  /** Checks of earlier waves that may yet find the change. `isAwaited`: it cannot be done without. */
  unchecked?: (Placed & { wave: number; isAwaited: boolean; isOnItsWay: boolean; isFailing: boolean })[];
  /** A change like this one that is being tried elsewhere, or may be harmful. */
  rival?: string | undefined;
  /** Those of the witnesses that have had the change. Before a trial, also those on which changes like it were tried. */
  witnesses?: Turn[];
  /** That of the suspect's cluster. */
  suspect?: Turn | undefined;
}

interface Timing {
  now: Instant;
  policy: FleetPolicy["rollout"];
}

export type SpreadEvent =
  | { type: "approvalNeeded"; cluster: string; why: string; now: Instant }
  | { type: "wanted"; restartsPods: boolean; firstWave: number; rollouts: string[]; now: Instant }
  | ({ type: "claimed"; wave: number; now: Instant } & Placed)
  | ({ type: "begun"; now: Instant } & Placed)
  /** The cluster has not had the change after all. */
  | ({ type: "released" } & Placed)
  | ({ type: "passed"; wave: number; byPods: boolean; now: Instant } & Placed)
  | ({ type: "unproven"; why: string; isLost: boolean; now: Instant } & Placed)
  /** It was undone or rolled back. Whoever did that may have seen harm that the samples then missed. */
  | ({ type: "takenBack"; now: Instant } & Placed)
  | ({ type: "regressed"; regression: Regression; wave: number; isLate: boolean } & Timing)
  | ({ type: "polled"; poll: Poll } & Timing)
  | { type: "eventsSent"; events: FleetEvent[] }
  /** Ends a halt or a stop. */
  | { type: "resume"; now: Instant }
  /** Goes on without proof. */
  | { type: "waive"; now: Instant }
  /** An operator will not wait any longer for what holds it up. */
  | ({ type: "promote" } & Timing)
  | { type: "stop"; note: string };

export type SpreadEffect =
  | LogEffect
  | { type: "wake"; checks: Placed[] }
  /** Makes this cluster the first, unless a rival has come between. */
  | { type: "choose"; turn: Turn }
  | { type: "grant"; turns: Turn[]; step: number }
  | { type: "review"; checks: (Placed & { change?: string })[]; at: Instant };

type Next = Step<Spread, SpreadEffect>;
type EventOf<Type> = Extract<SpreadEvent, { type: Type }>;

export function step(spread: Spread, event: SpreadEvent): Next {
  const { state, first, unproven } = spread;
  switch (event.type) {
    case "approvalNeeded":
      return to(spread.approvalAsked ? spread : approvalAsked(spread, event));
    case "wanted":
      return to(wanted(spread, event));
    case "claimed": {
      const { cluster, module, wave, now: at } = event;
      if (state !== "running" || first || !spread.isStaged || spread.isProvenByPods) return to(spread);
      return to({ ...moving(spread), first: { cluster, module, at, hasBegun: false }, checkedBelow: wave });
    }
    case "begun":
      if (!first || first.hasBegun || !isFirst(spread, event)) return to(spread);
      return to({ ...spread, first: { ...first, at: event.now, hasBegun: true } });
    case "released":
      return to(isFirst(spread, event) ? { ...spread, first: undefined, unproven: undefined } : spread);
    case "passed": {
      const isProvenByPods = spread.isProvenByPods || event.byPods || undefined;
      const isAnswer = isFirst(spread, event) || (unproven?.cluster === event.cluster && event.byPods);
      return isAnswer
        ? proven({ ...spread, isProvenByPods }, event.wave, event.now)
        : to({ ...spread, isProvenByPods });
    }
    case "unproven":
      // The first cluster may have had no workload that the change reaches.
      return to(isFirst(spread, event) || !(spread.isProvenByPods || event.isLost) ? doubted(spread, event) : spread);
    case "takenBack": {
      if (!isFirst(spread, event) && !(spread.queuedAt && isPioneer(spread, event))) return to(spread);
      const { cluster, now: at } = event;
      const rest = isFirst(spread, event) ? { ...spread, first: undefined, unproven: undefined } : spread;
      return halted(rest, `it was taken back on ${cluster}, one of the first clusters to have it`, { cluster, at });
    }
    case "regressed":
      return regressed(spread, event);
    case "polled":
      return state === "running" && !unproven ? polled(spread, event) : to(spread);
    case "eventsSent":
      return to(withoutEvents(spread, event.events));
    case "resume": {
      const forgiven = { regressed: [], lapses: 0, regressions: undefined, suspect: undefined, reviewSince: undefined };
      return to(
        state === "running" ? spread : { ...moving(spread), ...forgiven, state: "running", queuedAt: event.now },
      );
    }
    case "waive":
      if (!unproven || state !== "running") return to(spread);
      // A cluster that was lost has not shown even that the change does no harm, so another has to.
      if (unproven.isLost) return to({ ...moving(spread), first: undefined, unproven: undefined, queuedAt: event.now });
      return proven({ ...spread, isProvenByPods: true }, spread.checkedBelow, event.now);
    case "promote":
      return to(promoted(spread, event));
    case "stop":
      return to({ ...spread, state: "stopped", note: state === "halted" ? spread.note : event.note, wait: undefined });
  }
}

/** A step lasts a soak at least. A few clusters that have gone silent in a large one hold it up for an hour only. */
export function isStepOver({ step: latest }: Spread, open: Turn[], { now, policy }: Timing): boolean {
  if (!latest || latest.isExcused) return true;
  const isOverdue = now >= after(latest.at, policy.soakSeconds + HOUR);
  return now >= earliestEnd(latest, policy) && open.length <= (isOverdue ? latest.size / 10 : 0);
}

export function earliestEnd({ at, size }: NonNullable<Spread["step"]>, { soakSeconds }: Timing["policy"]): Instant {
  return size > 0 ? after(at, soakSeconds) : at;
}

/** A cluster on which the change did no harm and proved nothing counts for less than one that passed. */
export function stepSize(had: { passed: number; unproven: number }): number {
  return Math.max(GROWTH, GROWTH * had.passed + had.unproven);
}

function polled(spread: Spread, event: EventOf<"polled">): Next {
  const { poll, now, policy } = event;
  const { open = [], ready = [], held, unchecked = [], rival, reached = spread.reached } = poll;
  if (poll.first) return firstPolled(spread, poll.first, event);

  const known: Spread = { ...spread, reached };
  const latest = spread.regressions?.at(-1);
  if (latest && spread.regressed.length > tolerated(reached, policy)) return haltedBy(known, latest);
  if (spread.suspect) return suspectPolled(known, spread.suspect, event);
  if (!isStepOver(spread, open, event)) {
    const [slowest] = open.toSorted((a, b) => a.cluster.localeCompare(b.cluster));
    if (!slowest) return to(known);
    const what = `it to soak on ${firstFew(open.map(({ cluster }) => cluster).sort(), 1)}`;
    return waiting(known, { ...slowest, what, wakes: open.filter(isPending) }, event);
  }

  const [next] = ready;
  const unreviewed = { ...known, reviewSince: undefined };
  if (!next && held) return to({ ...moving(unreviewed), note: `waiting for ${held.cluster}: ${held.note}` });
  if (!next) return resting(unreviewed, event);
  if (held) return waiting(unreviewed, { ...held, what: `${held.cluster}, of an earlier wave: ${held.note}` }, event);
  const missing = unchecked.find(({ isAwaited }) => isAwaited) ?? unchecked[0];
  if (missing && (missing.isAwaited || !hasWaitedOut(spread, missing.cluster, now))) {
    const wakes = unchecked.filter(({ isOnItsWay }) => !isOnItsWay);
    const what = `${missing.cluster} to ${missing.isFailing ? "get past its failed upgrade" : "be checked for it"}`;
    return waiting(unreviewed, { ...missing, what, wakes }, event, true);
  }

  const checked = { ...known, checkedBelow: Math.max(spread.checkedBelow, next.wave) };
  const trial = trialAmong(spread, ready);
  if (trial && rival) {
    const what = `cause ${rival}, which changes the same field and may be the same change`;
    // What is sampled now would be old by the time its turn comes.
    const reviewSince = now < (spread.reviewSince ?? now) ? spread.reviewSince : undefined;
    return waiting({ ...checked, reviewSince }, { cluster: trial.cluster, wave: RIVAL, what }, event);
  }
  const review = awaitingReview(checked, event);
  if (review || !trial) return review ?? opened(checked, ready, now);
  return to({ ...moving(checked), reviewSince: undefined }, { type: "choose", turn: trial });
}

/** Only a sample that finds the workloads well lets it go on. Silence halts it. */
function suspectPolled(spread: Spread, suspect: Regression, event: EventOf<"polled">): Next {
  const { poll, now, policy } = event;
  const { cluster, module } = suspect;
  const until = after(suspect.at, SOAKS_TO_RECOVER * policy.soakSeconds);
  const what = `${cluster} to recover by itself from a late regression`;
  if (now < until) return to({ ...moving(spread), note: `waiting for ${what}` });
  const { state, sampledAt = "" } = poll.suspect ?? {};
  if (state === "regressed" && sampledAt >= until) return to({ ...moving(spread), suspect: undefined });
  if (hasWaitedOut(spread, cluster, now, WAKE_AGAIN_SECONDS)) return haltedBy(spread, suspect);
  const next = waiting(spread, { cluster, wave: CANARY_WAVE, what }, event);
  return to(next.state, { type: "review", checks: [{ cluster, module }], at: now });
}

/** The one that is to have the change alone. Clusters where no workload reads it have shown nothing of those where one does. */
export function trialAmong({ step: latest, isProvenByPods }: Spread, ready: Turn[]): Turn | undefined {
  return ready.find(({ readers }) => !latest || (readers && !isProvenByPods));
}

function firstPolled(spread: Spread, { turn, silence }: NonNullable<Poll["first"]>, event: EventOf<"polled">): Next {
  const { first } = spread;
  if (!first) return to(spread);
  const { cluster, hasBegun } = first;
  if (hasBegun && (silence || !turn)) {
    return to(doubted(spread, { cluster, why: silence ?? "its record was removed", isLost: true, now: event.now }));
  }
  if (!turn || (!hasBegun && turn.state === "held")) return to({ ...moving(spread), first: undefined });
  const what = hasBegun ? `it to soak on ${cluster}, its first cluster` : `${cluster}, which is to have it first`;
  return waiting(spread, { ...turn, what, wakes: hasBegun ? [] : [first] }, event);
}

/** Nothing once the earlier steps have been sampled again. */
function awaitingReview(spread: Spread, event: EventOf<"polled">): Next | undefined {
  const { poll, now } = event;
  const { witnesses = [] } = poll;
  const { reviewSince = after(now, -FRESH_SECONDS) } = spread;
  if (now < reviewSince) return to({ ...moving(spread), note: "waiting two more soaks, after a late regression" });
  const unsampled = witnesses.filter(({ sampledAt = "" }) => sampledAt < reviewSince);
  const [silent] = unsampled;
  // If none answers, the change itself may be why.
  const isAwaited = unsampled.length === witnesses.length && !spread.step?.isExcused;
  if (!silent || (!isAwaited && now >= after(reviewSince, PATIENCE_SECONDS))) return undefined;
  const [wave, had] = silent.change === spread.id ? [silent.wave, "it"] : [RIVAL, `the like cause ${silent.change}`];
  const what = `${silent.cluster}, which has ${had} already, to be sampled again`;
  const { state } = waiting({ ...spread, reviewSince }, { ...silent, wave, what }, event);
  return to(state, { type: "review", checks: unsampled, at: now });
}

function opened(spread: Spread, ready: Turn[], now: Instant): Next {
  const { number = 0, wave = 0 } = spread.step ?? {};
  const next = { number: number + 1, wave: Math.max(ready[0]?.wave ?? 0, wave), size: ready.length, at: now };
  const added = ready
    .slice(0, spread.isStaged ? WITNESSES_A_STEP : 0)
    .map(({ cluster, module }) => ({ cluster, module }));
  const all = [...spread.witnesses.filter((each) => !added.some((other) => other.cluster === each.cluster)), ...added];
  const kept = all.toSpliced(OLDEST_WITNESSES, Math.max(0, all.length - MAX_WITNESSES));
  const note = `waiting for it to soak on ${counted(ready.length, "cluster")}`;
  return to<Spread, SpreadEffect>(
    { ...moving(spread), step: next, witnesses: kept, reviewSince: undefined, lapses: 0, note },
    log("info", "cause spreads", { causeId: spread.id, ...next }),
    { type: "grant", turns: ready, step: next.number },
  );
}

/** Notes that no cluster waits, but only after a while: the index may not show one that was just turned away. */
function resting(spread: Spread, { now, policy }: Timing): Next {
  const { queuedAt, witnesses, step: latest } = spread;
  if (queuedAt && now < after(queuedAt, MINUTE + 2 * INDEX_LAG_SECONDS)) return to(moving(spread));
  const at = latest && after(latest.at, LAST_REVIEW_SOAKS * policy.soakSeconds);
  const state = { ...moving(spread), queuedAt: undefined };
  return at && now < at ? to(state, { type: "review", checks: witnesses, at }) : to(state);
}

/** Changes the item once a minute at most, however many clusters want it. */
function wanted(spread: Spread, { restartsPods, firstWave, rollouts, now }: EventOf<"wanted">): Spread {
  const { queuedAt, isStaged } = spread;
  return {
    ...spread,
    restartsPods: spread.restartsPods || (isStaged && restartsPods),
    wanted: spread.wanted ?? { since: now, firstWave },
    ...(!spread.wanted && !isStaged && { step: { number: 0, wave: firstWave, size: 0, at: now } }),
    queuedAt: queuedAt && now < after(queuedAt, MINUTE) ? queuedAt : now,
    rollouts: distinct([...spread.rollouts, ...rollouts]).slice(-ROLLOUTS_KEPT),
  };
}

function proven(spread: Spread, wave: number, now: Instant): Next {
  const { first } = spread;
  const next = { ...(spread.state === "running" ? moving(spread) : spread), unproven: undefined, queuedAt: now };
  if (!first) return to(next);
  const { cluster, module, at } = first;
  const witnesses = [{ cluster, module }, ...spread.witnesses.filter((each) => each.cluster !== cluster)];
  // Its soak is over, so the step has no length of its own.
  const own = { number: (spread.step?.number ?? -1) + 1, wave, size: 0, at };
  return to({ ...next, first: undefined, step: own, witnesses, reached: spread.reached + 1 });
}

function doubted(spread: Spread, event: Pick<EventOf<"unproven">, "cluster" | "why" | "isLost" | "now">): Spread {
  const { cluster, why, isLost, now } = event;
  if (spread.unproven && spread.unproven.cluster !== cluster) return spread;
  const note = `on ${cluster}, ${why}`;
  const next = { ...spread, unproven: { cluster, note, isLost }, wait: undefined };
  if (spread.unproven || spread.state !== "running") return next;
  return told(next, "unproven", `is unproven, and goes no further: ${note}`, { cluster, at: now });
}

function regressed(spread: Spread, event: EventOf<"regressed">): Next {
  const { regression, wave, isLate, policy, now } = event;
  const { cluster } = regression;
  // After a halt, a large step's other regressions would only fight over the item.
  const isNews = spread.state === "running" || spread.regressed.length < MAX_NAMED;
  if (!isNews || (spread.regressed.includes(cluster) && !isFirst(spread, regression))) return to(spread);
  const next: Spread = {
    ...spread,
    regressed: distinct([...spread.regressed, cluster]),
    regressions: withRegression(spread.regressions, regression),
    witnesses: spread.witnesses.filter((each) => each.cluster !== cluster),
    lapses: spread.lapses + Number(isLate),
    unproven: spread.unproven?.cluster === cluster ? undefined : spread.unproven,
    // The scheduler counts the clusters that have it, and judges the share.
    queuedAt: now,
  };
  if (isFirst(spread, regression)) return haltedBy({ ...next, first: undefined }, regression);
  if (!isLate) return wave === CANARY_WAVE ? haltedBy(next, regression) : to(next);
  if (next.lapses > tolerated(next.witnesses.length + next.lapses, policy)) return haltedBy(next, regression);
  // These are watched for as long as the change spreads, so a halt for each of their outages would stop many sound ones.
  const isSuspect = wave === CANARY_WAVE || spread.witnesses[0]?.cluster === cluster;
  if (isSuspect && spread.suspect) return haltedBy(next, regression);
  // By then the next step's clusters are as old, and show it too if the change is to blame.
  const reviewSince = isPioneer(spread, regression) ? after(now, 2 * policy.soakSeconds) : spread.reviewSince;
  return to({ ...next, reviewSince, suspect: isSuspect ? regression : spread.suspect });
}

function haltedBy(spread: Spread, regression: Regression): Next {
  const others = spread.regressed.length > 1 ? `, as on ${counted(spread.regressed.length - 1, "other cluster")}` : "";
  return halted(spread, `on ${regression.cluster}, ${describeRegression(regression)}${others}`, regression);
}

function halted(spread: Spread, note: string, where: { cluster: string; at: Instant }): Next {
  if (spread.state !== "running") return to(spread);
  return to(
    told({ ...spread, state: "halted", note, wait: undefined }, "halted", `is halted: ${note}`, where),
    log("error", "cause halted", { causeId: spread.id, reason: note }),
  );
}

/** Cuts no soak short: clusters that have the change are given up only once they are overdue. */
function promoted(spread: Spread, { now, policy }: Timing): Spread {
  const { wait, first, step: latest } = spread;
  if (spread.state !== "running" || !wait) return spread;
  if (wait.wave === RIVAL) return { ...moving(spread), standsAlone: true };
  const isOverdue = now >= after(wait.since, 2 * policy.soakSeconds + PATIENCE_SECONDS);
  return {
    ...spread,
    skipsBelow: Math.max(spread.skipsBelow, wait.wave + 1),
    ...(isOverdue && first && { first: undefined }),
    ...(isOverdue && latest && { step: { ...latest, isExcused: true } }),
    queuedAt: now,
  };
}

function approvalAsked(spread: Spread, { cluster, why, now }: EventOf<"approvalNeeded">): Spread {
  return told({ ...spread, approvalAsked: true }, "needs-approval", `waits for approval. ${why}`, { cluster, at: now });
}

interface Wait {
  cluster: string;
  wave: number;
  /** Follows "waiting for". */
  what: string;
  /** They are woken again every few minutes, in case they have not heard. */
  wakes?: Placed[];
}

/** If it waits for the same cluster for `stallSeconds`, a person is told, once. */
function waiting(spread: Spread, { cluster, wave, what, wakes = [] }: Wait, timing: Timing, wakesAtOnce = false): Next {
  const { now, policy } = timing;
  const known = spread.wait?.for === cluster ? spread.wait : undefined;
  const wakesNow = known ? now >= after(known.wokenAt, WAKE_AGAIN_SECONDS) : wakesAtOnce;
  const since = known?.since ?? now;
  const stalled = now >= after(since, policy.stallSeconds);
  const wokenAt = known && !(wakesNow && wakes.length > 0) ? known.wokenAt : now;
  const next = { ...spread, note: `waiting for ${what}`, wait: { for: cluster, wave, since, wokenAt, stalled } };
  const state =
    stalled && !known?.stalled ? told(next, "stalled", `is still ${next.note}`, { cluster, at: now }) : next;
  return wakesNow && wakes.length > 0 ? to(state, { type: "wake", checks: wakes }) : to(state);
}

function hasWaitedOut({ wait }: Spread, cluster: string, now: Instant, seconds = PATIENCE_SECONDS): boolean {
  return wait?.for === cluster && now >= after(wait.since, seconds);
}

function told(spread: Spread, type: FleetEvent["type"], news: string, where: { cluster: string; at: Instant }): Spread {
  const { id, module, title, rollouts, regressions } = spread;
  const { cluster, at } = where;
  const message = `The repair of ${title} in ${module} ${news.replace(/\.?\s*$/, ".")}`;
  const command = `fieldwarden fleet ${type === "needs-approval" ? `approve ${id}` : `findings --cause ${id}`}`;
  const rollout = regressions?.at(-1)?.rollouts[0] ?? rollouts.at(-1);
  return withEvent(spread, { type, at, cause: id, cluster, module, rollout, message, command });
}

function isFirst({ first }: Spread, { cluster, module }: Placed): boolean {
  return first?.cluster === cluster && first.module === module;
}

function isPioneer({ witnesses }: Spread, { cluster }: Placed): boolean {
  return witnesses.slice(0, PIONEERS).some((each) => each.cluster === cluster);
}

function moving(spread: Spread): Spread {
  return { ...spread, note: undefined, wait: undefined };
}
