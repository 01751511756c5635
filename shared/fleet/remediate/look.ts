import { applyToCheck } from "../store/machines.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import { changeEventFilter, filterChangeFor } from "./event-filter.ts";
import type { FleetPassResult } from "./fleet-pass.ts";
import { settlePending } from "./journal.ts";
import { type PassInputs, passInputsOf } from "./pass-inputs.ts";
import { runDiscovered } from "./run-check.ts";
import { sampleSoaks } from "./soak.ts";
import { confirmVersion } from "./version.ts";

/** A pass over some of a check's objects, whose `names` may be known. Whatever it leaves to do is then due on the check. */
export async function lookAt(
  context: ConnectedContext,
  run: CheckRun,
  pass: (inputs: PassInputs) => Promise<FleetPassResult>,
  names?: ReadonlySet<string>,
): Promise<void> {
  await settlePending(context, run);
  await sampleSoaks(context, run);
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
