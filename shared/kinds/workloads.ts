import { dig, listAt, sameJson } from "../basics/json.ts";
import { counted } from "../basics/words.ts";
import type { Difference } from "../fields/diff.ts";
import type { KubeObject } from "../fields/object.ts";
import { fields, nameOf, valueAt } from "../fields/path.ts";
import { cronJobHealth, daemonSetHealth, jobHealth, podHealth, replicasHealth } from "./health.ts";
import type { Kind } from "./kind.ts";
import { isInVolume, makingPods } from "./pod-template.ts";
import { amountOf } from "./stored-values.ts";
import { dataVolumesIn } from "./volumes.ts";

const TEMPLATE = fields("spec", "template");
const CONTAINERS = fields("spec", "template", "spec", "containers");

/** A change restarts pods unless it is to one of these fields of the spec. */
const unless =
  (...harmless: string[]) =>
  ({ path }: Difference): boolean =>
    !harmless.includes(nameOf(path[1]));

function workload(group: string, kind: string, ...harmless: string[]): Kind {
  return {
    group,
    kind,
    ...makingPods(TEMPLATE),
    health: replicasHealth,
    essentials: [[fields("spec", "selector")], [CONTAINERS]],
    restartsPods: unless("revisionHistoryLimit", "minReadySeconds", ...harmless),
  };
}

const job: Kind = {
  group: "batch",
  kind: "Job",
  runsToCompletion: true,
  ...makingPods(TEMPLATE),
  health: jobHealth,
  essentials: [[CONTAINERS]],
  restartsPods: unless("template", "ttlSecondsAfterFinished"),
  // A Job that has been let go has run, and its scheduling can no longer be changed.
  isIrreversible: ({ path, before }) => path[1] === "f:suspend" && before === true,
  isFilledInOnCreation: (object, path) =>
    path[0] === "f:metadata" &&
    path[1] === "f:labels" &&
    sameJson(valueAt(object, [...TEMPLATE, ...path]), valueAt(object, path)),
};

const cronJob: Kind = {
  group: "batch",
  kind: "CronJob",
  ...makingPods(fields("spec", "jobTemplate", "spec", "template")),
  health: cronJobHealth,
  essentials: [[fields("spec", "schedule")], [fields("spec", "jobTemplate")]],
  restartsPods: unless("jobTemplate", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"),
};

const pod: Kind = {
  group: "",
  kind: "Pod",
  usageOf: podUsage,
  runsToCompletion: true,
  ...makingPods([]),
  health: podHealth,
  essentials: [[fields("spec", "containers")]],
  restartsPods: () => true,
  // The server lets a scheduling gate go, and never lets it come back.
  isIrreversible: ({ path }) => path[1] === "f:schedulingGates",
};

const deployment: Kind = {
  ...workload("apps", "Deployment", "strategy", "progressDeadlineSeconds"),
  isClearedByPatch: (path) => path[1] === "f:strategy" || isInVolume(path),
};

const statefulSet: Kind = {
  ...workload("apps", "StatefulSet", "persistentVolumeClaimRetentionPolicy"),
  precious: (object) => [
    ...dataVolumesIn(object, fields("spec", "template", "spec")),
    ...(dig(object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") === "Delete"
      ? [{ path: fields("spec", "replicas"), what: "the replicas, whose claims are deleted with them" }]
      : []),
  ],
  dataIn: (object) =>
    dig(object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") === "Delete"
      ? "Its claims are deleted with it."
      : undefined,
  lostByUpdate(before, after) {
    const [from = 1, to = 1] = [before, after].map((each) => Number(dig(each, "spec", "replicas") ?? 1));
    const deletesClaims = dig(after, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") === "Delete";
    return deletesClaims && to < from
      ? [{ path: fields("spec", "replicas"), what: `the claims of ${counted(from - to, "replica")}` }]
      : [];
  },
};

/** Init containers are left out. They seldom ask for more than the others together. */
function podUsage(object: KubeObject): Record<string, number> {
  const sum = (bound: string, name: string): number =>
    listAt(object, "spec", "containers").reduce<number>(
      (total, each) => total + (amountOf(dig(each, "resources", bound, name)) ?? 0),
      0,
    );
  const amounts = ["cpu", "memory"].flatMap((name) => [
    [name, sum("requests", name)],
    [`requests.${name}`, sum("requests", name)],
    [`limits.${name}`, sum("limits", name)],
  ]);
  return { pods: 1, ...Object.fromEntries(amounts) };
}

export const WORKLOADS: readonly Kind[] = [
  deployment,
  statefulSet,
  { ...workload("apps", "DaemonSet"), health: daemonSetHealth },
  // Their template is only for pods that do not exist yet.
  workload("apps", "ReplicaSet", "template"),
  workload("", "ReplicationController", "template"),
  job,
  cronJob,
  pod,
];
