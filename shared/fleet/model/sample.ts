// What one look at a cluster's workloads says of a soak. No single look either passes a change to pods, or fails it.

import { controllerOf, describeRef, identityOf, type KubeObject, type ObjectRef, refOf } from "../../fields/object.ts";
import { type Health, podHealth } from "../../kinds/health.ts";
import {
  changesTemplate,
  healthOf,
  isLive,
  isPodOf,
  keysAmong,
  makesPods,
  readsKeys,
  restartsOf,
} from "../../kinds/readers.ts";
import {
  type Baseline,
  hasFallen,
  isNewPod,
  type Soak,
  sampleSeconds,
  type Tried,
  type Watched,
  withBaselines,
} from "./soak.ts";
import type { Turn } from "./spread.ts";
import { after, DAY, earliest, HOUR, type Instant, MINUTE } from "./time.ts";

const SAMPLES_TO_PROVE = 3;
/** Two samples in a row make this many strikes. A good one takes only one back, so a workload that flaps gets there too. */
const STRIKES_TO_REGRESS = 4;
const STRIKES_A_SAMPLE = 2;
/** So many restarts between two samples need no third. After a day they may have piled up by chance. */
const CRASH_LOOP = 3;
const LONGEST_GAP_SECONDS = HOUR;

/** What is around a written object. */
export interface Scene {
  /** The object itself and the workloads, as far as they exist. */
  objects: KubeObject[];
  /** Read only if a change may reach pods. */
  pods: KubeObject[];
  /** Why some of them could not be read, by kind. */
  unread: Map<string, string>;
}

type Written = Pick<Soak, "object"> & Pick<Tried, "paths" | "restartsPods">;

/** The objects whose health can prove a change. With none, it passes if it does no harm. */
export function readersOf({ object, paths, restartsPods }: Written, { objects, pods }: Scene): KubeObject[] {
  const keys = keysAmong(object, paths);
  if (keys.length === 0) {
    const own = objects.filter((each) => identityOf(refOf(each)) === identityOf(object) && healthOf(each));
    return restartsPods || changesTemplate(object, paths) ? own : [];
  }
  const reads = (each: KubeObject): boolean =>
    each.metadata.namespace === object.namespace && readsKeys(each, object, keys);
  const workloads = objects.filter((each) => makesPods(each) && reads(each));
  // Such pods are an operator's or nobody's. We cannot see their successors, so they can only withhold proof.
  const strays = pods.filter((pod) => isLive(pod) && reads(pod) && controllerOf(pod)?.kind !== "Job");
  return [...workloads, ...strays.filter((pod) => !workloads.some((each) => isPodOf(each, pod))).slice(0, 1)];
}

export function mayReachPods({ object, paths }: Omit<Written, "restartsPods">): boolean {
  return keysAmong(object, paths).length > 0 || changesTemplate(object, paths);
}

export function stateOfReaders(written: Written, scene: Scene): Turn["readers"] {
  const healths = readersOf(written, scene).map(healthOf);
  if (healths.length === 0) return undefined;
  return healths.some((health) => health && health.ready > 0 && !health.idle) ? "running" : "idle";
}

interface Look {
  watched: Watched;
  /** More of its pods have the new template than at the last look, and not all yet. */
  isRolling: boolean;
  /** It is meant to have no pods. */
  isOff?: boolean;
  /** Why it does not show the change to be sound, in words that follow its name. */
  lack: string | undefined;
}

interface Timing {
  now: Instant;
  soakSeconds: number;
}

export interface Sampled {
  soak: Soak;
  /** The workloads that have regressed. */
  lost: Baseline[];
}

export function afterSample(soak: Soak, scene: Scene, timing: Timing): Sampled {
  const { now, soakSeconds } = timing;
  const keyOf = (object: KubeObject): string => identityOf(refOf(object));
  const readers = soak.changes.map((change) => readersOf({ ...soak, ...change }, scene));
  const live = new Map([...scene.objects, ...readers.flat()].map((object) => [keyOf(object), object]));
  const newcomers = readers
    .flat()
    .flatMap((reader): Watched[] => (makesPods(reader) ? [{ object: refOf(reader), health: 0 }] : []));
  const looks = new Map<string, Look>();
  const gone: ObjectRef[] = [];
  for (const before of withBaselines(soak.watched, newcomers)) {
    const key = identityOf(before.object);
    const object = live.get(key);
    const isReader = object !== undefined && readers.flat().includes(object);
    looks.set(key, lookAt(before, { object, isReader, soak, scene }, timing));
    if (!object && !scene.unread.has(before.object.kind)) gone.push(before.object);
  }

  const watched = [...looks.values()].map((look) => look.watched);
  const ailing = watched.filter(({ isAiling }) => isAiling);
  const lost = ailing.filter(
    ({ strikes = 0, startingUntil = now }) =>
      strikes >= STRIKES_TO_REGRESS && now >= soak.until && now >= startingUntil,
  );
  const judge = (change: Tried, index: number): Tried => {
    const isOpen = change.outcome === "soaking" || change.outcome === "unproven";
    if (!isOpen || now < soak.until || ailing.length > 0) return change;
    // It may have been deleted because it was failing.
    if (gone[0] && change.isStaged && change.outcome === "soaking") {
      return { ...change, outcome: "lost", why: `${describeRef(gone[0])} was deleted during the soak` };
    }
    const own = (readers[index] ?? []).map((reader) => looks.get(keyOf(reader)) ?? unseen(reader));
    const [unread] = mayReachPods({ ...soak, ...change }) ? scene.unread.values() : [];
    return withProof(change, own, unread, timing);
  };
  const changes = soak.changes.map(judge);

  const isBusy = watched.some((each) => isShort(each, timing));
  const age = (Date.parse(now) - Date.parse(soak.at)) / 1000;
  const soon = after(now, sampleSeconds(soakSeconds));
  const waits = (outcome: Tried["outcome"]): boolean => changes.some((change) => change.outcome === outcome);
  const later = waits("unproven") ? after(now, Math.min(sampleSeconds(age), LONGEST_GAP_SECONDS)) : undefined;
  const sampleAt =
    now < soak.until
      ? earliest(soon, soak.until)
      : waits("soaking") || ailing.length > 0 || (later && isBusy)
        ? soon
        : later;
  return { soak: { ...soak, changes, watched, sampledAt: now, sampleAt }, lost };
}

/** For a soak that has just been sampled. A workload that was deleted or scaled to zero has not recovered. */
export function isWellAgain({ watched, regression }: Soak, { objects }: Scene): boolean {
  const runs = (ref: ObjectRef): boolean => {
    const live = objects.find((each) => identityOf(refOf(each)) === identityOf(ref));
    const health = live && healthOf(live);
    return Boolean(health?.isObserved && health.ready > 0 && health.outdated === 0);
  };
  return !watched.some(({ isAiling }) => isAiling) && (regression?.workloads ?? []).every(runs);
}

/** One reader's pods show nothing of another's. */
function withProof(change: Tried, readers: Look[], unread: string | undefined, timing: Timing): Tried {
  const { why: _earlier, ...rest } = change;
  const needed = readers.filter(({ watched, isOff }) => watched.streak || !isOff);
  const lacking = needed.filter(({ watched }) => !watched.streak || isShort(watched, timing));
  if (needed.length > 0 && lacking.length === 0) return { ...rest, outcome: "passed", byPods: true };
  const stuck = lacking.find(({ watched, isRolling }) => !watched.streak && !isRolling);
  if (lacking.length > 0 && !stuck) return change;
  const reader = stuck ?? readers[0];
  const why = reader ? `${describeRef(reader.watched.object)} ${reader.lack}` : unread;
  // A reader that has gone since does not make up for the proof that it never gave.
  if (!why) return change.outcome === "unproven" ? change : { ...rest, outcome: "passed" };
  return { ...rest, outcome: "unproven", why };
}

/** Its pods run the change, and have yet to do so for a whole soak. */
function isShort({ streak }: Watched, { now, soakSeconds }: Timing): boolean {
  return streak !== undefined && (streak.samples < SAMPLES_TO_PROVE || now < after(streak.since, soakSeconds));
}

function unseen(reader: KubeObject): Look {
  const lack = "reads it, and belongs to no workload whose new pods could be followed";
  return { watched: { object: refOf(reader), health: 0 }, isRolling: false, lack };
}

interface Sight {
  object: KubeObject | undefined;
  isReader: boolean;
  soak: Soak;
  scene: Scene;
}

function lookAt(before: Watched, sight: Sight, { now, soakSeconds }: Timing): Look {
  const { object, isReader, soak, scene } = sight;
  const health = object && healthOf(object);
  if (!object || !health?.isObserved) {
    const lack = "has a status that has not caught up with the change";
    return { watched: { ...before, streak: undefined, isAiling: undefined }, isRolling: false, lack };
  }
  const pods = isReader ? scene.pods.filter((pod) => isPodOf(object, pod) && isLive(pod) && isNewPod(soak, pod)) : [];
  const restarts = pods.reduce((sum, pod) => sum + restartsOf(pod), 0);
  const newRestarts = restarts - (before.restarts ?? 0);
  const isRolling = health.updated > (before.updated ?? 0) && health.outdated > 0;
  const isAiling = before.health > 0 && (newRestarts > 0 || (hasFallen(before, health) && !isRolling));
  const isCrashing = newRestarts >= CRASH_LOOP && now < after(soak.at, DAY);
  const added = isAiling ? (isCrashing ? STRIKES_TO_REGRESS : STRIKES_A_SAMPLE) : -1;
  // A workload that somebody has just changed gets the time to start that the written one got.
  const began = [soak.sampledAt ?? soak.at, after(now, -sampleSeconds(soakSeconds) - MINUTE)].sort()[1] ?? now;
  const { generation } = object.metadata;
  const isChanged = generation !== (before.generation ?? generation) && !before.strikes;
  const startingUntil = isChanged ? after(began, soakSeconds) : before.startingUntil;
  const strikes = Math.min(Math.max((before.strikes ?? 0) + added, 0), STRIKES_TO_REGRESS);

  const lack = isReader ? lackOfProof(object, health, pods, sight) : undefined;
  // Between two of its runs, a CronJob shows nothing either way.
  const isBetweenRuns = health.lastRun !== undefined && before.streak !== undefined;
  const isProving = isReader && !isAiling && newRestarts <= 0 && (!lack || isBetweenRuns);
  const { since = began, samples = 0 } = before.streak ?? {};
  const streak = isProving ? { since, samples: samples + 1 } : undefined;
  const watched = {
    ...before,
    generation,
    startingUntil,
    updated: health.updated,
    restarts,
    isAiling,
    strikes,
    streak,
  };
  const isOff = health.idle !== undefined && health.ready === 0;
  return { watched, isRolling, isOff, lack: lack ?? "has pods that restart" };
}

function lackOfProof(
  object: KubeObject,
  health: Health,
  pods: KubeObject[],
  { soak, scene }: Sight,
): string | undefined {
  const { lastRun, idle } = health;
  const hasRun = lastRun?.hasSucceeded && Date.parse(lastRun.at) > Date.parse(soak.at);
  if (lastRun) return hasRun ? undefined : (idle ?? "has not had a successful run since the change");
  if (health.ready === 0) return idle ?? "is down";
  const isOwn = identityOf(refOf(object)) === identityOf(soak.object);
  if (isOwn && !soak.changes.some(({ paths }) => changesTemplate(soak.object, paths))) return undefined;
  if (isOwn && (health.updated === 0 || health.outdated > 0)) return idle ?? "still has pods of its earlier template";
  if (scene.unread.has("Pod")) return `cannot be followed: ${scene.unread.get("Pod")}`;
  if (pods.length === 0) return "has started no pod since the change";
  return pods.some((pod) => podHealth(pod).ready > 0 && restartsOf(pod) === 0)
    ? undefined
    : "has no new pod that is ready and has never restarted";
}
