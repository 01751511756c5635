// What is known of each cluster apart from its findings. No findings means "clean" only where the state is `checked`.

import type { DeployedRelease } from "../../appliers/release.ts";
import { distinct, groupBy } from "../../basics/collections.ts";
import type { Coverage } from "../../engine/coverage.ts";
import type { ObjectRef } from "../../fields/object.ts";
import { type Check, versionsIn } from "../model/check.ts";
import { addedCoverage } from "../model/coverage.ts";
import { NO_MODULE } from "../model/names.ts";
import type { Regression } from "../model/regression.ts";
import type { Rollout } from "../model/rollout.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { needsOfCheck, needsOfUndo } from "./needs.ts";

const NOTHING_CHECKED =
  "No object is both covered by the policy and applied by a known deployer, so nothing was checked.";

export interface ClusterHealth {
  state: "checked" | "partial" | "unchecked";
  checkedAt: Instant | undefined;
  coverage: Coverage | undefined;
  /** Why the state is not `checked`. */
  notChecked: string[];
  releases: DeployedRelease[];
  /** Each stays until its workloads are healthy again, whatever has become of its rollout. */
  regressions: Regression[];
  /** Objects that an undo has marked, and that are left alone until the mark is taken off. */
  ignored: ObjectRef[];
  /** Why an undo has not been made, if it was refused or has waited too long. */
  undoTrouble?: string | undefined;
}

/** By cluster. */
export async function clusterHealth({ store, now }: Fleet): Promise<Map<string, ClusterHealth>> {
  const [{ policy }, checks, inventories, rollouts, undos] = await Promise.all([
    readSettings(store),
    store.listChecks().all(),
    store.listInventories().all(),
    store.allRollouts("active"),
    store.listUndoTasks("open").all(),
  ]);
  const releases = new Map(inventories.map((inventory) => [inventory.cluster, inventory.releases]));
  const byCluster = groupBy(checks, ({ cluster }) => cluster);
  const health = new Map([...byCluster].map(([cluster, own]) => [cluster, healthFrom(own, releases.get(cluster))]));
  for (const regression of rollouts.flatMap(namedOnly)) health.get(regression.cluster)?.regressions.push(regression);
  const stalled = checks
    .filter(({ undoStalled }) => undoStalled)
    .flatMap((check) => needsOfCheck(check, policy, now()))
    .filter(({ type }) => type === "stalled");
  for (const { cluster = "", message } of [...stalled, ...needsOfUndo(undos)]) {
    const own = health.get(cluster);
    if (own) own.undoTrouble = message;
  }
  return health;
}

/** Each with one reason. Without `name`, of the whole fleet. */
export async function clustersNotChecked({ store }: Fleet, name?: string): Promise<{ name: string; reason: string }[]> {
  const checks = await (name ? store.checksOf(name) : store.listChecks().all());
  return [...groupBy(checks, ({ cluster }) => cluster)]
    .flatMap(([name, own]) =>
      healthFrom(own)
        .notChecked.slice(0, 1)
        .map((reason) => ({ name, reason })),
    )
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** A rollout that was stored before regressions were recorded in full has only the names of the clusters. */
function namedOnly({ id, of, regressed = [], regressions, startedAt: at }: Rollout): Regression[] {
  const module = (of === "module" && id.split("@")[0]) || NO_MODULE;
  return regressions
    ? []
    : regressed.map((cluster) => ({ cluster, module, at, workloads: [], repairs: [], rollouts: [id] }));
}

export function healthFrom(checks: Check[], releases: DeployedRelease[] = []): ClusterHealth {
  // A discovered module's check only goes over objects that the cluster's sweep has covered.
  const swept = checks.filter((check) => check.module === NO_MODULE || versionsIn(check));
  const coverages = swept.flatMap(({ coverage }) => coverage ?? []);
  const coverage = coverages.length > 0 ? coverages.reduce(addedCoverage) : undefined;
  const checkedAt = swept
    .flatMap((check) => check.checkedAt ?? [])
    .sort()
    .at(-1);
  const reasons = distinct(swept.flatMap(whyNotChecked));
  // A check that version 0.1 stored has no coverage, and may have seen objects.
  const hasSeenNothing = swept.every((check) => check.coverage?.checked === 0);
  const notChecked = reasons.length === 0 && hasSeenNothing ? [NOTHING_CHECKED] : reasons;
  const hasSeenAny = checkedAt !== undefined && coverage?.checked !== 0;
  return {
    state: notChecked.length === 0 ? "checked" : hasSeenAny ? "partial" : "unchecked",
    checkedAt,
    coverage,
    notChecked,
    releases,
    regressions: checks.flatMap(({ harm }) => harm?.regressions ?? []),
    ignored: checks.flatMap(({ ignored = [] }) => ignored),
  };
}

function whyNotChecked(check: Check): string[] {
  const { module, checkedAt, setback: requeue } = check;
  const isTrouble = requeue && ["unreachable", "throttled", "failed", "misfit"].includes(requeue.kind);
  const reasons = [...(isTrouble ? [requeue.reason] : []), ...(check.gaps ?? [])];
  if (reasons.length > 0 || checkedAt) return reasons;
  return [
    module === NO_MODULE ? "The first check has not ended yet." : `The first check of ${module} has not ended yet.`,
  ];
}
