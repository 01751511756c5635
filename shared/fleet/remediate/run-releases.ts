// A release's record was written, or its deployer has sent word. Both are hints: the cluster says what has changed.

import { recordedRelease, signalledRelease } from "../../appliers/release-signals.ts";
import { distinct, partition } from "../../basics/collections.ts";
import { type Check, versionsIn } from "../model/check.ts";
import { NO_MODULE } from "../model/names.ts";
import { after, MINUTE } from "../model/time.ts";
import type { Hint } from "../model/work.ts";
import { applyToCheck } from "../store/machines.ts";
import { recallRelease } from "../store/release-cache.ts";
import { beginRun, type ConnectedContext } from "./context.ts";
import { refreshInventory } from "./inventory.ts";
import { lookAt, runAtOnce } from "./run-check.ts";
import { isSurveyed, surveyOf } from "./survey.ts";

/** A deployer that is failing says so every few minutes, and it may send word just before its status changes. */
const REPEAT_SECONDS = 30 * MINUTE;

type Target = Hint["target"];

export async function runReleases(context: ConnectedContext, targets: Target[]): Promise<void> {
  const checks = await context.store.checksOf(context.cluster.name);
  const announced = checks.filter(versionsIn);
  const outside = checks.find(({ module }) => module === NO_MODULE);
  const concerned = new Set<string>();
  let others = targets;
  for (const check of announced) {
    const names = await namesOf(context, check);
    const isOwn = (target: Target): boolean => names.includes(signalledRelease(target) ?? "");
    if (targets.some(isOwn)) concerned.add(check.module);
    others = others.filter((target) => !isOwn(target));
  }

  const [records, notices] = partition(others, recordedRelease);
  const isNews = outside && notices.length > 0 && (await hasChanged(context, outside, notices));
  for (const module of outside && records.length > 0 ? await lookAtRecorded(context, outside, records) : []) {
    concerned.add(module);
  }
  await runAtOnce(context, [...concerned]);
  if (!outside || notices.length === 0) return;
  // No record says which objects such a release has, so it takes a sweep. The scheduler runs one for many notifications.
  const due = { type: "dueBy", time: after(context.now(), isNews ? 0 : REPEAT_SECONDS) } as const;
  await Promise.all(
    [outside, ...announced].map(({ cluster, module }) => applyToCheck(context, { cluster, module }, due)),
  );
}

/** Also if the cluster does not show the release at all, as when its deployer runs on a hub. */
async function hasChanged(context: ConnectedContext, outside: Check, notices: Target[]): Promise<boolean> {
  const before = await context.store.inventories.get({ cluster: outside.cluster });
  const names = distinct(notices.map(({ name }) => name));
  const releases = await refreshInventory(context, await beginRun(context, outside), { names });
  return names.some((name) => {
    const [earlier, current] = [before?.releases ?? [], releases].map((list) =>
      JSON.stringify(list.filter((each) => each.name === name)),
    );
    return current === "[]" || current !== earlier;
  });
}

/** Resolves to the announced modules that declare objects of these releases. */
async function lookAtRecorded(context: ConnectedContext, outside: Check, records: Target[]): Promise<string[]> {
  const run = await beginRun(context, outside);
  const names = distinct(records.flatMap((record) => recordedRelease(record) ?? []));
  const releases = await refreshInventory(context, run, { names, isRecorded: true });
  const claimants: string[] = [];
  for (const release of isSurveyed(run.policy) ? releases : []) {
    await lookAt(context, run, async (inputs) => {
      const survey = await surveyOf(context, run, inputs);
      const result = await survey.pass({ of: "release", release });
      claimants.push(...result.settled.flatMap((object) => survey.claimOn(object)?.module ?? []));
      return result;
    });
  }
  return claimants;
}

async function namesOf(context: ConnectedContext, check: Check): Promise<string[]> {
  const { module } = check;
  const version = versionsIn(check)?.target.version;
  const published = version === undefined ? undefined : await recallRelease(context, { module, version });
  return [module, published?.helmRelease?.name ?? module];
}
