// One pass of the engine, behind the fleet's gate and journal.

import { firstFew } from "../../basics/words.ts";
import { runPass } from "../../engine/pass.ts";
import { type PassRequest, type PassResult, targetOf } from "../../engine/pass-request.ts";
import { describeRef, type ObjectRef } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import { retryTime } from "../model/check.ts";
import { combined, type Requeue } from "../model/requeue.ts";
import type { ObjectFindings } from "../store/records.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import { isOfList, type Keeps, recordFindings } from "./findings.ts";
import { Gate } from "./gate.ts";
import { fleetJournal, watchfulJournal } from "./journal.ts";
import type { PassInputs } from "./pass-inputs.ts";
import { type ModuleOf, Triage } from "./triage.ts";

export interface FleetPass extends Pick<PassRequest, "scope" | "writes" | "verified" | "cursor"> {
  /** By default, every finding is of the check's own module. */
  moduleOf?: ModuleOf;
  keeps?: Keeps | undefined;
  /** Gives what is stored for at least these objects. */
  storedFindings(objects: ObjectRef[]): Promise<ObjectFindings[]>;
}

export interface FleetPassResult extends PassResult {
  requeue: Requeue | undefined;
  /** A write's fate is unknown. */
  unsettled: boolean;
  /** The causes that wait for approval. */
  held: string[];
}

export async function fleetPass(
  context: ConnectedContext,
  run: CheckRun,
  inputs: PassInputs,
  pass: FleetPass,
): Promise<FleetPassResult> {
  const { module } = run.check;
  const { moduleOf = () => module, storedFindings, keeps, ...scope } = pass;
  const gate = new Gate(context, run, inputs);
  const triage = new Triage(context, run, gate, moduleOf);
  const journal = fleetJournal(context, run, gate);
  const watchful = watchfulJournal(journal, gate);
  const record = async (settled: ObjectRef[]): Promise<void> => {
    const { found, handedOver } = triage;
    const known = await storedFindings([...settled, ...found.map(({ finding }) => finding.object)]);
    await recordFindings(context, { found, settled, known, handedOver, keeps });
  };

  const request: PassRequest = {
    ...inputs.request,
    ...scope,
    run: context.trace,
    cluster: context.cluster.name,
    api: context.api,
    dryRuns: context.dryRuns,
    attended: false,
    itemises: true,
    now: () => Date.parse(context.now()),
    concurrency: run.policy.load.concurrency,
    wrapUp: AbortSignal.any([context.wrapUp, watchful.closed]),
    journal: watchful,
    accepts: (finding) => triage.accepts(finding),
    selects: (finding) => triage.selects(finding),
    gate: (proposal, live, planned) => triage.ask(proposal, live, planned),
    onFinding: (finding) => isOfList(finding) || triage.note(finding),
  };
  const passes = async (): Promise<PassResult> => {
    const whole = await runPass(request);
    // Only the end of a pass settles what the releases' lists show.
    for (const finding of whole.findings.filter(isOfList)) triage.note(finding);
    // Where only some of an object's changes have their turn, the engine plans and judges a write of just those.
    const targets = request.wrapUp?.aborted ? [] : triage.takeNarrowed().map(targetOf);
    if (targets.length === 0) return whole;
    const { failures } = await runPass({ ...request, scope: { of: "objects", targets }, cursor: undefined });
    return { ...whole, failures: [...whole.failures, ...failures] };
  };
  const result = await passes()
    .finally(watchful.stopWatching)
    .catch(async (error: unknown) => {
      // The first error is the one to report; the next pass finds again whatever is still open.
      await record([]).catch(() => {});
      throw error;
    });
  await record(result.settled);
  const held = await triage.askForApprovals();

  const findings = triage.found.map(({ finding }) => finding);
  const requeue = [
    run.mismatch ?? versionMismatch(context, run, result.versionMismatches),
    failureOf(context, run, findings, result.failures),
  ].reduce(combined, triage.requeue());
  const { examined, warnings } = result;
  context.count("Passes");
  context.log("info", "pass ended", {
    module,
    examined,
    findings: findings.length,
    setback: requeue,
    warnings: warnings.slice(0, 5),
  });
  return { ...result, findings, requeue, held, unsettled: journal.hasPending() };
}

export function versionMismatch({ now }: ConnectedContext, run: CheckRun, objects: ObjectRef[]): Requeue | undefined {
  if (objects.length === 0) return undefined;
  const reason = `the applier's last apply of ${firstFew(objects.map(describeRef), 3)} was not of the version on record`;
  return { kind: "misfit", reason, retryAt: retryTime(run.check, run.policy, now()) };
}

function failureOf(
  context: ConnectedContext,
  run: CheckRun,
  findings: Finding[],
  unexamined: string[],
): Requeue | undefined {
  const failed = findings.filter(({ outcome }) => outcome === "failed");
  const reasons = [
    ...failed.map(({ object, message }) => `the repair of ${describeRef(object)} failed: ${message}`),
    ...unexamined.map((failure) => `cannot examine ${failure}`),
  ].map((reason) => reason.slice(0, 400));
  const [reason] = reasons;
  if (!reason) return undefined;
  context.count("RepairsFailed", reasons.length);
  context.log("error", "repair failed", { module: run.check.module, reason, others: reasons.slice(1, 20) });
  return { kind: "failed", reason, retryAt: retryTime(run.check, run.policy, context.now()) };
}
