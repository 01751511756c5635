// Says whether the real deployer's upgrade will go through. It only reads and dry-runs.

import pMap from "p-map";
import { type Upgrade, untriedUpgrade } from "../../appliers/upgrade.ts";
import { diff } from "../../fields/diff.ts";
import { refOf } from "../../fields/object.ts";
import { shapeOf } from "../../fields/tree.ts";
import type { Finding } from "../../ownership/finding.ts";
import { isBookkeeping } from "../../ownership/leftovers/claims.ts";
import { exceptionFor, inForce, withException } from "../../ownership/policy/policy-exceptions.ts";
import { showChanges } from "../../ownership/redaction.ts";
import { type Checked, checkWrite } from "./check-write.ts";
import { OBJECTS_AT_ONCE, PreflightContext } from "./context.ts";
import { blocker } from "./failures.ts";
import { findUpgrades, type PendingUpgrade } from "./find-upgrades.ts";
import { assessed } from "./losses.ts";
import { followed } from "./removals.ts";
import type { PreflightRequest } from "./request.ts";
import { type Effect, type ObjectChange, type PreflightResult, together, verdictOf } from "./result.ts";
import { judgedTogether } from "./together.ts";
import { withWaysOut } from "./ways-out.ts";

const RELEASES_AT_ONCE = 2;

/** Makes the most of what stops one upgrade. */
type Explain = (upgrade: Upgrade, fatal: Finding[]) => Promise<Finding[]>;

/** Throws only if the cluster cannot be reached. */
export function runPreflight(request: PreflightRequest): Promise<PreflightResult> {
  const context = new PreflightContext(request);
  return preflightOn(context, (upgrade, fatal) => withWaysOut(context, upgrade, fatal));
}

export async function preflightOn(context: PreflightContext, explain: Explain): Promise<PreflightResult> {
  const { request } = context;
  const upgrades = await findUpgrades(context);
  if (upgrades.length === 0) {
    const where = request.allNamespaces ? "the cluster" : `namespace ${request.defaultNamespace}`;
    return check(context, untriedUpgrade(undefined, `No release was found in ${where}.`), explain);
  }
  let done = 0;
  const checkNext = async (find: PendingUpgrade): Promise<PreflightResult> => {
    const result = await check(context, await find(), explain);
    request.onProgress?.({ done: ++done, total: upgrades.length });
    return result;
  };
  return together(await pMap(upgrades, checkNext, { concurrency: RELEASES_AT_ONCE }));
}

async function check(context: PreflightContext, planned: Upgrade, explain: Explain): Promise<PreflightResult> {
  const { request } = context;
  const { cluster, policy, leftOut = [], concurrency = OBJECTS_AT_ONCE } = request;
  const { release, writes, obstacles = [] } = planned;
  const alone = await pMap(writes, (write) => checkWrite(request, planned, write), { concurrency });
  const tried = await judgedTogether(context, planned, alone);
  // Only the dry runs show what is deleted to be created anew.
  const recreated = writes.flatMap(({ live }, index) => (live && tried[index]?.isRecreated ? { live } : []));
  const upgrade = await followed(context.deployers, planned, context.locator(), recreated);

  const whole = { apiVersion: "", kind: "Release", namespace: release?.namespace, name: release?.name ?? "(unnamed)" };
  const fatal = [
    ...obstacles.map(({ rule, object = whole, message }) => ({ ...blocker(["."], message), rule, object })),
    ...writes.flatMap(({ manifest }, index) =>
      (tried[index]?.failures ?? []).map((each) => ({ ...each, object: refOf(manifest) })),
    ),
  ].map((failure): Finding => ({ cluster, release, outcome: "blocked", restartsPods: false, fatal: true, ...failure }));
  const findings = (await explain(upgrade, fatal)).map((finding) =>
    withException(finding, exceptionFor(inForce(policy, Date.now()), finding)),
  );
  const unchecked = [
    ...leftOut.map((message) => ({ message })),
    ...[upgrade, ...tried].flatMap((each) => each.unchecked ?? []),
  ].map((each) => ({ release, ...each }));
  const sideEffects = await assessed(context, release, [
    ...(upgrade.dropped ?? []).map(
      ({ isDeleted, ...rest }): Effect => ({ type: isDeleted ? "deleted" : "left-behind", path: ".", ...rest }),
    ),
    ...tried.flatMap((each) => each.sideEffects ?? []),
  ]);
  const verdict = verdictOf({ findings, unchecked });
  const checked = tried.filter((each) => !each.unchecked?.length).length;
  const changes = request.showsChanges ? { changes: changesOf(upgrade, tried) } : {};
  return {
    verdict,
    releases: release ? [{ ...release, verdict, checked }] : [],
    findings,
    sideEffects,
    unchecked,
    ...changes,
  };
}

function changesOf({ release, writes, dropped = [] }: Upgrade, tried: Checked[]): ObjectChange[] {
  const written = writes.flatMap(({ manifest, live, hook }, index): ObjectChange[] => {
    const { result, isRecreated } = tried[index] ?? {};
    const about = { release, object: refOf(manifest), fields: [] };
    if (!live || isRecreated || hook) return [{ ...about, action: live ? "recreate" : "create" }];
    const differences = result ? diff(live, result).filter(({ path }) => !isBookkeeping(path)) : [];
    const fields = showChanges(live, [], shapeOf(live, result ?? live), differences);
    return fields.length > 0 ? [{ ...about, action: "update", fields }] : [];
  });
  const deleted = dropped.filter(({ isDeleted }) => isDeleted);
  return [
    ...written,
    ...deleted.map(({ live }): ObjectChange => ({ release, object: refOf(live), action: "delete", fields: [] })),
  ];
}
