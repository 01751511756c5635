// How often an unattended repair leaves a cluster worse off than its twin, and how many orphans it removes.
// HISTORIES and FIRST_SEED choose the seeds, and CHECKOUT another copy of the product.
import pMap from "p-map";
import { historyOf } from "../twins/generate.ts";
import type { Orphan } from "../twins/orphans.ts";
import { Product } from "../twins/product.ts";
import { shrink } from "../twins/shrink.ts";
import { type Outcome, runTrial } from "../twins/trial.ts";
import { onControlPlane } from "./engine/cluster.ts";
import type { Row } from "./row.ts";

const HISTORIES = Number(process.env.HISTORIES ?? 1000);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1000);
/** Shrinking a history takes about ten trials. */
const MOST_SHRUNK = 5;
/** A trial mostly waits for the clock. */
const TRIALS_AT_ONCE = 8;

async function measure(product: Product): Promise<Outcome[]> {
  let shrunk = 0;
  const seeds = Array.from({ length: HISTORIES }, (_, index) => FIRST_SEED + index);
  const trialOf = async (seed: number): Promise<Outcome> => {
    const outcome = await runTrial(product, historyOf(seed));
    const { wrote, after, harms, orphans } = outcome;
    const history =
      harms[0] && shrunk++ < MOST_SHRUNK
        ? await shrink(historyOf(seed), harms[0], async (each) => (await runTrial(product, each)).harms)
        : undefined;
    // A line for each history, so that a run which is cut short still counts.
    console.error(JSON.stringify({ seed, wrote, orphans, after, harms, history }));
    return outcome;
  };
  return pMap(seeds, trialOf, { concurrency: TRIALS_AT_ONCE });
}

function shareOf(orphans: Orphan[]): string {
  const repaired = orphans.filter(({ isRepaired }) => isRepaired).length;
  return `${repaired} of ${orphans.length} (${Math.round((100 * repaired) / Math.max(1, orphans.length))}%)`;
}

export async function run(): Promise<Row[]> {
  if (!process.env.PREVIOUS_MAJORS_BIN) throw new Error("this benchmark needs Helm 3: set PREVIOUS_MAJORS_BIN");
  const outcomes = await onControlPlane(async (plane) => {
    const product = await Product.start(plane, process.env.CHECKOUT);
    return measure(product).finally(() => product.stop());
  });
  const written = outcomes.filter(({ wrote }) => wrote).length;
  const harmed = outcomes.filter(({ harms }) => harms.length > 0).length;
  const orphans = outcomes.flatMap((outcome) => outcome.orphans);
  return [
    {
      work: "histories that fix --yes harms",
      measured: `${harmed} of ${outcomes.length}; it wrote in ${written}, and the others had no second twin`,
      target: "none",
      met: harmed === 0,
    },
    {
      work: "true orphans repaired unattended",
      measured: `${shareOf(orphans)}; of those neither precious nor in use, ${shareOf(orphans.filter(({ isOrdinary }) => isOrdinary))}`,
    },
  ];
}
