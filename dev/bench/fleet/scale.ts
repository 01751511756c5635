// One repair spreads over a simulated fleet whose releases are discovered. test/sim/scale/main.ts plays it, in a process
// of its own, because the simulation replaces the clock.
import { join } from "node:path";
import { ROOT } from "../../root.mjs";
import { runProgram } from "../../run-program.ts";
import type { Row } from "../row.ts";
import { whole } from "../statistics.ts";

const MOST_GROWTH = 1.1;
const MOST_MINUTES = 240;
const MOST_HARMED_LATE = 20;
const MOST_HALTED_BY_NOISE = 0.05;
/** Most halts by noise come in the first steps, which a small fleet has too. */
const NOISE = { size: 100, seeds: 100 };

interface Outcome {
  size: number;
  /** The clusters that answer and need the repair. */
  affected: number;
  reached: number;
  /** As `fleet status` counts them. */
  unreachable: number;
  /** Simulated, from registering until the last repair. Missing unless it reached all. */
  minutes?: number;
  halt?: string;
  calls: number;
  largestItemBytes: number;
  busiestKey: string;
  busiestCalls: number;
}

type Kind = "sound" | "harmful" | "late" | "denied";

async function measureSeeds(size: number, kind: Kind, seeds: number): Promise<Outcome[]> {
  const args = [join(ROOT, "test/sim/scale/main.ts"), String(size), kind, String(seeds)];
  const { status, stdout, stderr } = await runProgram(process.execPath, args);
  if (status !== 0) throw new Error(`the simulation of ${size} clusters failed:\n${stderr}`);
  return stdout
    .trim()
    .split("\n")
    .map((line) => ({ size, ...JSON.parse(line) }));
}

const measure = async (size: number, kind: Kind): Promise<Outcome> => (await measureSeeds(size, kind, 1))[0] as Outcome;

function spread({ size, affected, reached, unreachable, minutes }: Outcome): Row {
  return {
    work: `A sound change on ${whole(size)} clusters, a tenth of them unreachable`,
    measured: `${whole(reached)} of ${whole(affected)} in ${whole(minutes ?? MOST_MINUTES)} minutes; ${whole(unreachable)} unreachable`,
    target: "all, in 4 hours",
    met: minutes !== undefined && unreachable === size / 10,
  };
}

function stopped(what: string, { size, reached, affected }: Outcome, most: number): Row {
  return {
    work: `${what} on ${whole(size)} clusters`,
    measured: `reached ${reached} of ${whole(affected)}`,
    target: `at most ${most}`,
    met: reached <= most,
  };
}

function haltedByNoise(outcomes: Outcome[]): Row {
  const halted = outcomes.filter(({ halt }) => halt).length;
  return {
    work: `A sound change on ${NOISE.size} clusters is halted by noise`,
    measured: `in ${halted} of ${outcomes.length} seeds`,
    target: "under 5%",
    met: halted < MOST_HALTED_BY_NOISE * outcomes.length,
  };
}

function compared(work: string, [small, large]: [Outcome, Outcome], figure: (outcome: Outcome) => number): Row {
  const described = (outcome: Outcome): string => `${figure(outcome).toFixed(1)} at ${whole(outcome.size)}`;
  const ratio = figure(large) / figure(small);
  return {
    work,
    measured: described(large),
    baseline: described(small),
    ratio,
    target: "flat",
    met: ratio <= MOST_GROWTH,
  };
}

export async function run([smallSize, largeSize] = [500, 5000]): Promise<Row[]> {
  const both: [Outcome, Outcome] = [await measure(smallSize, "sound"), await measure(largeSize, "sound")];
  const [, { busiestKey, busiestCalls }] = both;
  return [
    stopped("Harm that shows within a soak", await measure(largeSize, "harmful"), 1),
    stopped("Harm that takes three soaks", await measure(largeSize, "late"), MOST_HARMED_LATE),
    stopped("A denied change", await measure(largeSize, "denied"), 0),
    haltedByNoise(await measureSeeds(NOISE.size, "sound", NOISE.seeds)),
    ...both.map(spread),
    compared("AWS calls for each cluster, in four hours", both, ({ calls, size }) => calls / size),
    compared("Largest write to the table, in kB", both, ({ largestItemBytes }) => largestItemBytes / 1000),
    {
      work: "Calls to the busiest key, for each cluster",
      measured: `${(busiestCalls / largeSize).toFixed(1)}, to ${busiestKey}`,
    },
  ];
}
