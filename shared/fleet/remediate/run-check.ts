import { type Check, hasPassDue } from "../model/check.ts";
import type { RunResult } from "../model/check-step.ts";
import { NO_MODULE } from "../model/names.ts";
import { catchUp } from "../notify/announce.ts";
import { wakeOrMakeCheck } from "../store/checks.ts";
import { applyToCheck } from "../store/machines.ts";
import { withConnection } from "./connect.ts";
import { beginRun, type CheckRun, type ConnectedContext, type WorkContext } from "./context.ts";
import { changeEventFilter, filterChangeFor } from "./event-filter.ts";
import type { FleetPassResult } from "./fleet-pass.ts";
import { settlePending } from "./journal.ts";
import { type PassInputs, passInputsOf } from "./pass-inputs.ts";
import { hasRecovered, noteRollbacks, sampleSoaks } from "./soak.ts";
import { sweep } from "./sweep.ts";
import { dropTurns } from "./turns.ts";
import { stillIgnored, undoRequested } from "./undo.ts";
import { confirmVersion } from "./version.ts";

/** Everything that can be due for one module on one cluster, and then the time of the next check. */
export async function runCheck(context: WorkContext, check: Check): Promise<void> {
  const ran = { at: context.now(), wakes: check.wakes };
  const run = await beginRun(context, check);
  if (check.module === NO_MODULE) await catchUp(context, context.cluster, await context.shared.selectors());

  const { result, requeue } = await withConnection(context, async (connected): Promise<RunResult | undefined> => {
    await settlePending(connected, run);
    // A regression must close the gate before this pass asks it.
    await sampleSoaks(connected, run);
    if (!hasPassDue(run.check, context.now())) return undefined;
    await noteRollbacks(connected, run);
    const { undone, restored } = await undoRequested(connected, run);
    await confirmVersion(connected, run);
    const swept = await sweep(connected, run);
    const ignored = await stillIgnored(connected, [...(run.check.ignored ?? []), ...restored]);
    return { ...swept, undone, ignored, recovered: await hasRecovered(connected, run) };
  });
  const now = context.now();
  if (!result && !requeue) return void (await applyToCheck(context, run.check, { type: "rested", now }));
  await runDiscovered(context, run);

  // The check is stored last. After a crash before that it is still due, and the next run mends the rest.
  if (!result?.cursor) await dropTurns(context, run, requeue);
  await applyToCheck(context, run.check, { type: "ran", ran, result, requeue, policy: run.policy, now });
}

/** Has the discovered modules in which `run` found something to write make their repairs. */
export async function runDiscovered(context: WorkContext, run: CheckRun): Promise<void> {
  // Only the cluster's own sweep starts other checks. Two modules' checks could otherwise start each other for ever.
  if (run.check.module === NO_MODULE) await runAtOnce(context, [...run.discovered]);
}

/** Each check is made due first, so those for which no time is left are run later. */
export async function runAtOnce(context: WorkContext, modules: string[]): Promise<void> {
  for (const module of modules) {
    const check = await wakeOrMakeCheck(context, { cluster: context.cluster.name, module });
    if (check && !context.wrapUp.aborted) await runCheck(context, check);
  }
}

/** A pass over some of a check's objects, whose `names` may be known. Whatever it leaves to do is then due on the check. */
export async function lookAt(
  context: ConnectedContext,
  run: CheckRun,
  pass: (inputs: PassInputs) => Promise<FleetPassResult>,
  names?: ReadonlySet<string>,
): Promise<void> {
  await settlePending(context, run);
  await sampleSoaks(context, run);
  await noteRollbacks(context, run);
  const isCorrected = await confirmVersion(context, run, names);
  const { requeue, cursor, unsettled, held, findings } = await pass(await passInputsOf(context, run));
  await changeEventFilter(context, filterChangeFor(findings));
  await runDiscovered(context, run);
  run.discovered.clear();
  // Under another version, every object of the module has to be looked at.
  const isCutShort = cursor !== undefined || isCorrected;
  const event = { type: "hinted", requeue, isCutShort, unsettled, held, now: context.now() } as const;
  run.check = (await applyToCheck(context, run.check, event)) ?? run.check;
}
