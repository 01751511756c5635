// After the faults: the operator takes back their own decisions, and otherwise acts only when the fleet asks for it.
import { HOUR, MINUTE, type SimulatedFleet } from "../world/fleet.ts";

const MOST_HOURS = 48;
const LONGEST_STEP = 2 * HOUR;

/** Throws unless `looseEnds` comes to give nothing. So whatever waits for ever, and is not reported, fails. */
export async function comeToRest(fleet: SimulatedFleet, looseEnds: () => string[]): Promise<void> {
  const deadline = fleet.time(MOST_HOURS * HOUR);
  let step = MINUTE;
  while (looseEnds().length > 0) {
    if (fleet.time() > deadline) {
      const said = [];
      for (const args of [["status"], ["findings"], ...[...fleet.clusters.keys()].map((name) => ["status", name])])
        said.push(await fleet.run(...args));
      throw new Error([`The fleet does not converge: ${looseEnds().join("; ")}`, ...said].join("\n"));
    }
    const commands = [...(await reopenings(fleet)), ...(step > 10 * MINUTE ? await answers(fleet) : [])];
    // One may be refused for now, as a resume is during an undo.
    for (const command of commands) await fleet.run(...command).catch(() => {});
    await fleet.tick(step);
    step = commands.length > 0 && step > HOUR ? 11 * MINUTE : Math.min(3 * step, LONGEST_STEP);
  }
}

async function reopenings(fleet: SimulatedFleet): Promise<string[][]> {
  const { table } = fleet.aws;
  const [{ paused, policy }] = table.documents("settings#", "settings");
  const observing = [...fleet.clusters.keys()].filter((name) => table.documents(`cluster#${name}`, "cluster")[0].mode);
  const aborted = fleet.rollouts().filter(({ of, state }) => of === "module" && state === "aborted");
  const hasStopped = fleet.commands.some(
    ({ args }) => args[0] === "deny" || ["abort", "undo", "--all"].includes(args[1]),
  );
  const { causes } = hasStopped ? await fleet.json("findings") : { causes: [] };
  return [
    ...(paused ? [["resume"]] : []),
    ...(policy.mode === "observe" ? [["enforce"]] : []),
    ...observing.map((name) => ["mode", name, "inherit"]),
    ...aborted.map(({ id }) => ["rollout", "resume", id]),
    ...causes.filter(({ state }) => state === "denied" || state === "stopped").map(({ id }) => ["approve", id]),
  ];
}

async function answers(fleet: SimulatedFleet): Promise<string[][]> {
  const { needs } = await fleet.json("status");
  // Each need that has a cause is answered with its approval.
  return needs.flatMap(({ cause }) => (cause ? [["approve", cause]] : []));
}
