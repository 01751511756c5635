// A pass over everything that a check covers.

import { distinct } from "../../basics/collections.ts";
import { isGap } from "../../engine/coverage.ts";
import { identityOf } from "../../fields/object.ts";
import type { RunResult } from "../model/check-step.ts";
import { addedCoverage } from "../model/coverage.ts";
import { NO_MODULE } from "../model/names.ts";
import { combined } from "../model/requeue.ts";
import type { ObjectFindings } from "../store/records.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import { changeEventFilter, filterChangeFor } from "./event-filter.ts";
import { closeFindings, isOfList } from "./findings.ts";
import { type FleetPass, type FleetPassResult, fleetPass } from "./fleet-pass.ts";
import { inferModules } from "./infer.ts";
import { refreshInventory } from "./inventory.ts";
import { claimsOf, type PassInputs, passInputsOf } from "./pass-inputs.ts";
import { isSurveyed, surveyCluster, surveyOf } from "./survey.ts";

/** Keeps the item under DynamoDB's 400 kB. The objects beyond it cost a dry run in every sweep. */
const MAX_VERIFIED = 5000;
const MAX_LISTED = 1000;

export type Swept = Pick<RunResult, "cursor" | "warnings" | "unsettled" | "coverage" | "gaps" | "held" | "requeue">;

/** Resolves to nothing if the check covers nothing. */
type Sweep = (
  context: ConnectedContext,
  run: CheckRun,
  inputs: PassInputs,
  cursor: string | undefined,
) => Promise<FleetPassResult | undefined>;

export async function sweep(context: ConnectedContext, run: CheckRun): Promise<Swept> {
  const { check } = run;
  const inputs = await passInputsOf(context, run);
  const earlier = check.cursor?.basis === inputs.basis ? check.cursor : undefined;
  for (const change of earlier?.queued ?? []) run.queued.add(change);
  for (const object of earlier?.listed ?? []) run.listed.add(object);
  const kind = check.progress ? sweepModule : check.module === NO_MODULE ? sweepCluster : sweepDiscovered;
  const result = await kind(context, run, inputs, earlier?.position);
  if (!result) return { requeue: undefined, warnings: [], coverage: { checked: 0, skipped: [] } };

  await changeEventFilter(context, { ...filterChangeFor(result.findings), surveyed: !result.cursor });
  const requeue = combined(earlier?.setback, result.requeue);
  const soFar = {
    coverage: addedCoverage(earlier?.coverage, result.coverage),
    held: distinct([...(earlier?.held ?? []), ...result.held]),
  };
  const place = {
    basis: inputs.basis,
    setback: requeue,
    queued: [...run.queued],
    listed: [...run.listed].slice(0, MAX_LISTED),
    ...soFar,
  };
  return {
    ...soFar,
    gaps: soFar.coverage.skipped.filter(isGap).map(({ message }) => message),
    requeue,
    cursor: result.cursor === undefined ? undefined : { position: result.cursor, ...place },
    warnings: [...run.warnings, ...result.warnings].slice(0, 10).map((warning) => warning.slice(0, 300)),
    unsettled: result.unsettled || undefined,
  };
}

/** The objects of an announced module's manifests. */
const sweepModule: Sweep = async (context, run, inputs, cursor) => {
  const { store } = context;
  const { cluster, module } = run.check;
  const known = await store.findingsOf(cluster, module);
  if (inputs.declared.length === 0) return void (await closeFindings(context, known));
  const stored = await store.verified.get({ cluster, module });
  const verified = stored?.basis === inputs.basis ? stored.objects : undefined;
  const result = await fleetPass(context, run, inputs, {
    scope: { of: "manifests" },
    verified: verified ?? {},
    cursor,
    writes: await fightsOf(context, known),
    storedFindings: async () => known,
  });

  if (!verified) await closeMoved(context, run, result);
  const isWhole = cursor === undefined && result.cursor === undefined;
  const entries = Object.entries(isWhole ? result.verified : { ...verified, ...result.verified });
  const objects = Object.fromEntries(entries.sort().slice(0, MAX_VERIFIED));
  await store.verified.replace(stored, { cluster, module, basis: inputs.basis, objects });
  return result;
};

/** Every object that no announced module declares. */
const sweepCluster: Sweep = async (context, run, inputs, cursor) => {
  if (cursor === undefined) await inferModules(context, run, await refreshInventory(context, run));
  const survey = await surveyOf(context, run, inputs);
  if (!isSurveyed(run.policy)) return void (await closeFindings(context, survey.known));
  return surveyCluster(survey, run.listed, { cursor, writes: await fightsOf(context, survey.known) });
};

/** The objects of a discovered module on which the cluster's sweep has found something. */
const sweepDiscovered: Sweep = async (context, run, inputs) => {
  const survey = await surveyOf(context, run, inputs);
  const faulty = survey.known.filter(({ module, open }) => module === run.check.module && open.length > 0);
  if (faulty.length === 0) return undefined;
  const { cursor, ...result } = await survey.recheck(faulty, await fightsOf(context, faulty));
  // The list of objects changes between passes, so a cursor would not hold. The next pass takes those that are left.
  const unfinished = { kind: "outdated", reason: "the last pass ran out of time", retryAt: context.now() } as const;
  return { ...result, requeue: cursor === undefined ? result.requeue : combined(unfinished, result.requeue) };
};

/** When the manifests change, objects may leave the module, or join it from outside. */
async function closeMoved(context: ConnectedContext, { check }: CheckRun, result: FleetPassResult): Promise<void> {
  const { store } = context;
  const [claimOn, stored, checks] = await Promise.all([
    claimsOf(context, [check]),
    store.findingsOf(check.cluster),
    store.checksOf(check.cluster),
  ]);
  const reported = new Set(result.findings.map(({ object }) => identityOf(object)));
  const isAnnounced = (module: string): boolean => checks.some((each) => each.module === module && each.progress);
  const hasMoved = ({ module, object }: ObjectFindings): boolean =>
    module === check.module
      ? !claimOn(object) && !reported.has(identityOf(object))
      : !isAnnounced(module) && claimOn(object) !== undefined;
  await closeFindings(
    context,
    stored.filter(hasMoved),
    (finding) => isOfList(finding) && claimOn(finding.object) !== undefined,
  );
}

/** A fight shows only in the writes, so a sweep without them would close its finding. */
async function fightsOf(
  { store, cluster, now }: ConnectedContext,
  known: ObjectFindings[],
): Promise<NonNullable<FleetPass["writes"]>> {
  if (!known.some(({ open }) => open.some(({ rule }) => rule === "contested-field"))) return [];
  return (await store.historiesOf(cluster.name)).filter(({ expiresAt }) => now() < expiresAt);
}
