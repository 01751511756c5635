// What an object's own status says of it. `Kind.health` picks one of these.
import { dig, type Json, listAt, textAt } from "../basics/json.ts";
import type { KubeObject } from "../fields/object.ts";

/** The counts are of pods. An object that has none counts as one. */
export interface Health {
  /** Its controller has seen its present generation, so the rest is not of the past. */
  isObserved: boolean;
  wanted: number;
  ready: number;
  /** Those that have its present template, and those that still have an earlier one. */
  updated: number;
  outdated: number;
  /** Why a new template would start no pod, in words that follow its name. */
  idle?: string | undefined;
  /** For a kind whose pods end and are cleaned up: when its last run began, and whether that has succeeded. */
  lastRun?: { at: string; hasSucceeded: boolean };
}

const count = (object: KubeObject, field: string): number => Number(dig(object, "status", field) ?? 0);

function isObserved(object: KubeObject): boolean {
  const observed = dig(object, "status", "observedGeneration");
  return typeof observed !== "number" || observed >= (object.metadata.generation ?? 0);
}

const isTrue = (object: KubeObject, type: string): boolean =>
  listAt(object, "status", "conditions").some((each) => dig(each, "type") === type && dig(each, "status") === "True");

/** For the kinds that have `spec.replicas`. */
export function replicasHealth(workload: KubeObject): Health {
  const wanted = Number(dig(workload, "spec", "replicas") ?? 1);
  const isPaused = dig(workload, "spec", "paused") === true;
  return {
    isObserved: isObserved(workload),
    wanted,
    // A rollout that is stuck on a new pod keeps all the old ones available.
    ready: Math.max(0, Math.min(count(workload, "availableReplicas"), wanted - count(workload, "unavailableReplicas"))),
    updated: count(workload, "updatedReplicas"),
    outdated: count(workload, "replicas") - count(workload, "updatedReplicas"),
    idle: wanted === 0 ? "is scaled to zero" : isPaused ? "is paused" : waitsForDeletion(workload),
  };
}

export function daemonSetHealth(daemonSet: KubeObject): Health {
  const wanted = count(daemonSet, "desiredNumberScheduled");
  return {
    isObserved: isObserved(daemonSet),
    wanted,
    ready: Math.max(0, Math.min(count(daemonSet, "numberAvailable"), wanted - count(daemonSet, "numberUnavailable"))),
    updated: count(daemonSet, "updatedNumberScheduled"),
    outdated: count(daemonSet, "currentNumberScheduled") - count(daemonSet, "updatedNumberScheduled"),
    idle: wanted === 0 ? "runs on no node" : waitsForDeletion(daemonSet),
  };
}

function waitsForDeletion(workload: KubeObject): string | undefined {
  const isOnDelete = textAt(workload, "spec", "updateStrategy", "type") === "OnDelete";
  return isOnDelete ? "replaces a pod only when it is deleted" : undefined;
}

const one = (isReady: boolean, idle?: string): Health => ({
  isObserved: true,
  wanted: 1,
  ready: Number(isReady),
  updated: 1,
  outdated: 0,
  idle,
});

const suspended = (object: KubeObject): string | undefined =>
  dig(object, "spec", "suspend") === true ? "is suspended" : undefined;

export const jobHealth = (job: KubeObject): Health => one(!isTrue(job, "Failed"), suspended(job));

/** It is well unless its last run has ended without success. */
export function cronJobHealth(cronJob: KubeObject): Health {
  const [scheduled = "", succeeded = ""] = ["lastScheduleTime", "lastSuccessfulTime"].map((field) =>
    textAt(cronJob, "status", field),
  );
  const isRunning = listAt(cronJob, "status", "active").length > 0;
  const lastRun = { at: scheduled, hasSucceeded: succeeded >= scheduled && !isRunning };
  return { ...one(lastRun.hasSucceeded || isRunning, suspended(cronJob)), lastRun };
}

export const podHealth = (pod: KubeObject): Health =>
  one(isTrue(pod, "Ready") || textAt(pod, "status", "phase") === "Succeeded");

/** For a kind that has no entry of its own. Nothing if no condition tells of its health. */
export function conditionHealth(object: KubeObject): Health | undefined {
  const tellsOfHealth = (condition: Json): boolean =>
    ["Ready", "Available", "Established"].some((type) => dig(condition, "type") === type);
  const relevant = listAt(object, "status", "conditions").filter(tellsOfHealth);
  if (relevant.length === 0) return undefined;
  return { ...one(relevant.every((condition) => dig(condition, "status") === "True")), isObserved: isObserved(object) };
}
