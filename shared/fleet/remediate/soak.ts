// The workloads' health is noted before each write, and sampled after it.

import pMap from "p-map";
import { distinct } from "../../basics/collections.ts";
import { sameJson } from "../../basics/json.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { describeRef, identityOf, type KubeObject, refOf } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import { healthOf, makesPods } from "../../kinds/readers.ts";
import { effectOf } from "../../ownership/write/effect.ts";
import { isAnnounced, nextSample } from "../model/check.ts";
import { MAX_NAMED, type Regression } from "../model/regression.ts";
import { afterSample, isWellAgain, readersOf, type Scene } from "../model/sample.ts";
import {
  type Baseline,
  baselineOf,
  hasFallen,
  isStagedSoak,
  isUnderWay,
  isWatching,
  lastPodsOf,
  lastPodsUnseen,
  newTried,
  type Soak,
  sampleSeconds,
  type Tried,
  type Watched,
  withBaselines,
} from "../model/soak.ts";
import { after, type Instant } from "../model/time.ts";
import { applyToCheck } from "../store/machines.ts";
import type { JournalRecord } from "../store/records.ts";
import { type CheckRun, type ConnectedContext, readObject, rolloutsOf } from "./context.ts";
import type { Candidate } from "./gate.ts";
import { imagesOf, recordsOf } from "./journal.ts";
import type { PassInputs } from "./pass-inputs.ts";
import { reportSoaks } from "./report-soaks.ts";
import { queryFor, Scenes, workloadsIn } from "./scenes.ts";

interface ComingWrite {
  id: string;
  live: KubeObject;
  repairs: Candidate["repairs"];
  scenes: Scenes;
  inputs: PassInputs;
}

export async function beginSoak(context: ConnectedContext, run: CheckRun, write: ComingWrite): Promise<void> {
  const { id, live, repairs, scenes, inputs } = write;
  const object = refOf(live);
  const changes = repairs.map(({ change, finding }) => newTried(change, finding));
  const { defaultNamespace } = inputs.request;
  const declared = inputs.declared
    .filter(makesPods)
    .map((each) => ({ ...refOf(each), namespace: each.metadata.namespace || defaultNamespace }));
  // The whole namespace is watched if the module was not announced, or if the repair is a known risk to others.
  const isWide = !isAnnounced(run.check) || repairs.some(({ finding }) => finding.risks?.length);
  const namespace = isWide ? (object.namespace ?? repairs[0]?.finding.release?.namespace) : undefined;
  const scene = await scenes.beforeWrite(live, changes, [...declared.map(queryFor), ...workloadsIn(namespace)]);
  const failure = [...scene.unread.values()].find((problem) => !problem.startsWith("no right"));
  // A role may be limited to some kinds. After any other failure, the write must not be made unwatched.
  if (failure) throw new ApiError(503, failure);

  const readers = changes.flatMap((change) => readersOf({ object, ...change }, scene));
  const isDeclared = new Set(declared.map(identityOf));
  const isNear = (each: KubeObject): boolean =>
    each === live || (isWide && each.metadata.namespace === namespace) || isDeclared.has(identityOf(refOf(each)));
  const baselines = (objects: KubeObject[]): Watched[] => objects.flatMap((each) => baselineOf(each) ?? []);
  // None of its own pods has the template yet that the write makes.
  const own = baselines(readers.filter((each) => each === live)).map((each) => ({ ...each, updated: 0 }));
  const near = baselines(scene.objects.filter(isNear)).filter(({ health }) => health > 0);
  const watched = withBaselines(own, [...baselines(readers.filter(makesPods)), ...near]);

  const { cluster, module } = run.check;
  const { soakSeconds } = run.policy.rollout;
  const at = context.now();
  const until = after(at, soakSeconds);
  const sampleAt = readers.length > 0 ? after(at, sampleSeconds(soakSeconds)) : until;
  const times = { at, until, sampleAt };
  const soak: Soak = {
    cluster,
    module,
    id,
    object,
    ...times,
    rollouts: rolloutsOf(run),
    changes,
    watched,
    lastPods: scene.unread.has("Pod") ? lastPodsUnseen(object, at) : lastPodsOf(scene.pods),
  };
  // The check first: a soak that it did not know of would never be sampled.
  const check = await applyToCheck(context, run.check, { type: "writeComing", soak });
  if (!check) throw new Error(`${cluster} was removed during the pass`);
  run.check = check;
  await context.store.soaks.put(soak);
}

/** Samples the soaks that are due, and those that a spread has asked about, and reports what has come of them. */
export async function sampleSoaks(context: ConnectedContext, run: CheckRun): Promise<void> {
  const { store, now } = context;
  const { cluster, module, reviews = {} } = run.check;
  const isDue = (time: Instant | undefined): boolean => time !== undefined && time <= now();
  if (!isDue(nextSample(run.check))) return;
  const reviewed = Object.keys(reviews).filter((change) => isDue(reviews[change]));
  const [soaks, records] = await Promise.all([store.soaksOf(cluster, module), recordsOf(context, run)]);
  const scenes = new Scenes(context.api);
  const touched = new Set(reviewed);
  for (const [index, soak] of soaks.entries()) {
    const isAsked = (isWatching(soak, now()) || soak.isLate) && soak.changes.some(({ id }) => reviewed.includes(id));
    if (!soak.isUnreported && !isAsked && !isDue(soak.sampleAt)) continue;
    for (const { id } of soak.changes) touched.add(id);
    if (soak.isUnreported) continue;
    const record = records.find((each) => each.soak === soak.id || each.id === soak.id);
    const next = await sampled(context, run, { soak: lessWatchedByOthers(soak, soaks), record, scenes });
    const isNews = next.changes.some(({ outcome }, position) => outcome !== soak.changes[position]?.outcome);
    soaks[index] = { ...next, isUnreported: isNews || undefined };
    await store.soaks.put(soaks[index]);
  }
  const left = await reportSoaks(context, run, soaks, touched);
  run.check = (await applyToCheck(context, run.check, { type: "sampled", soaks: left, reviewed })) ?? run.check;
}

/** For the start of a pass. A rollback that the next deploy reverses would leave nothing for the next sample to see. */
export async function noteRollbacks(context: ConnectedContext, run: CheckRun): Promise<void> {
  const { cluster, module, soak: underWay } = run.check;
  const soaks = underWay ? await context.store.soaksOf(cluster, module) : [];
  const open = soaks.filter((soak) => isUnderWay(soak) && isStagedSoak(soak) && !soak.wasTakenBack);
  const records = open.length > 0 ? await recordsOf(context, run) : [];
  for (const soak of open) {
    const record = records.find((each) => each.soak === soak.id && each.state === "written");
    // What cannot be read now is left to the samples.
    const live = record && (await readObject(context.api, soak.object).catch(() => undefined));
    if (live && (await fateOf(context, record, { objects: [live], pods: [], unread: new Map() })) === "taken-back")
      await context.store.soaks.put({ ...soak, wasTakenBack: true });
  }
}

/** Whether the workloads that once regressed are as healthy as they were before, or gone. */
export async function hasRecovered({ api }: ConnectedContext, { check, policy }: CheckRun): Promise<boolean> {
  const isWell = async (baseline: Baseline): Promise<boolean> => {
    try {
      const live = await readObject(api, baseline.object);
      const health = live && healthOf(live);
      return !health || (health.isObserved && !hasFallen(baseline, health));
    } catch (error) {
      if (error instanceof ApiError) return false;
      throw error;
    }
  };
  return (await pMap(check.harm?.before ?? [], isWell, { concurrency: policy.load.concurrency })).every(Boolean);
}

/** Health does not tell which write did a harm. It was one that changed values, if there was any. */
function lessWatchedByOthers(soak: Soak, all: Soak[]): Soak {
  if (isStagedSoak(soak)) return soak;
  const suspects = all.filter(
    (other) => isStagedSoak(other) && (isUnderWay(other) || (other.regression?.at ?? "") > soak.at),
  );
  const theirs = new Set(suspects.flatMap(({ watched }) => watched.map(({ object }) => identityOf(object))));
  return { ...soak, watched: soak.watched.filter(({ object }) => !theirs.has(identityOf(object))) };
}

async function sampled(
  context: ConnectedContext,
  run: CheckRun,
  { soak, record, scenes }: { soak: Soak; record: JournalRecord | undefined; scenes: Scenes },
): Promise<Soak> {
  const now = context.now();
  const ended = (from: Soak, outcome: Tried["outcome"], why?: string): Soak => {
    return { ...from, changes: from.changes.map((change) => ({ ...change, outcome, why })), sampleAt: undefined };
  };
  if (!record || record.state === "abandoned") return ended(soak, "void");
  if (!isUnderWay(soak) && !isWatching(soak, now) && !soak.isLate) return { ...soak, sampleAt: undefined };
  const scene = await scenes.of(soak);
  const { soak: next, lost } = afterSample(soak, scene, { now, soakSeconds: run.policy.rollout.soakSeconds });
  if (soak.regression) {
    const isCleared = isWellAgain(next, scene) && (await fateOf(context, record, scene)) === "stands";
    return { ...soak, recoveredAt: isCleared ? now : undefined };
  }
  const hasConcluded = next.changes.some(({ outcome }, index) => outcome !== soak.changes[index]?.outcome);
  if (lost.length === 0 && !hasConcluded && record.state === "written") return next;

  // Healthy workloads prove only the writes that still stand: owners who roll a failing release back make it look healthy.
  const isLate = soak.changes.every(({ outcome }) => outcome === "passed");
  const fate = soak.wasTakenBack ? "taken-back" : isStagedSoak(soak) ? await fateOf(context, record, scene) : "stands";
  if (lost.length > 0 && (fate === "stands" || !isLate)) {
    return { ...ended(next, "regressed"), regression: regressionOf(run, soak, record, lost, now), isLate };
  }
  if (fate === "stands") return next;
  if (fate === "taken-back") return ended(next, "taken-back");
  return isLate ? { ...soak, sampleAt: undefined } : ended(next, "lost", `${describeRef(soak.object)} ${fate}`);
}

type Fate = "stands" | "taken-back" | "was deleted during the soak" | "cannot be compared with its journal entry";

async function fateOf(context: ConnectedContext, record: JournalRecord, { objects, unread }: Scene): Promise<Fate> {
  const { object, uid, irreversible } = record.proposal;
  if (record.state === "undone" || record.state === "undoing") return "taken-back";
  // A migration's images do not show what it does, and nothing takes it back.
  if (irreversible) return "stands";
  const live = objects.find(({ metadata }) => metadata.uid === uid);
  if (!live && !unread.has(object.kind)) return "was deleted during the soak";
  const entry = await imagesOf(context, record);
  if (!live || typeof entry === "string") return "cannot be compared with its journal entry";
  const effect = effectOf(entry.images.before, entry.images.after);
  return effect.some(({ path, before }) => sameJson(valueAt(live, path), before)) ? "taken-back" : "stands";
}

function regressionOf(run: CheckRun, soak: Soak, record: JournalRecord, lost: Baseline[], at: Instant): Regression {
  const { cluster, module, object, changes } = soak;
  return {
    cluster,
    module,
    at,
    workloads: lost.slice(0, MAX_NAMED).map((each) => each.object),
    repairs: [
      {
        entry: record.id,
        object,
        rules: record.proposal.rules,
        causes: changes.slice(0, MAX_NAMED).map(({ id }) => id),
      },
    ],
    // A rollout that has taken over since the write would spread the same change.
    rollouts: distinct([...soak.rollouts, ...rolloutsOf(run)]),
  };
}
