// Whether each command that a scan prints does what it says, and no more.
import pMap from "p-map";
import { groupBy } from "../../shared/basics/collections.ts";
import { historyOf } from "../twins/generate.ts";
import { Product } from "../twins/product.ts";
import { type Tried, tryWaysOut } from "../ways-out/trial.ts";
import { onControlPlane } from "./engine/cluster.ts";
import type { Row } from "./row.ts";

const HISTORIES = Number(process.env.HISTORIES ?? 200);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

async function measure(product: Product, seed: number): Promise<Tried> {
  const tried = await tryWaysOut(product, historyOf(seed));
  // A line for each history, so that a run which is cut short still counts.
  console.error(JSON.stringify({ seed, ...tried }));
  return tried;
}

export async function run(): Promise<Row[]> {
  const seeds = Array.from({ length: HISTORIES }, (_, index) => FIRST_SEED + index);
  const trials = await onControlPlane(async (plane) => {
    const product = await Product.start(plane);
    return pMap(seeds, (seed) => measure(product, seed), { concurrency: 2 }).finally(() => product.stop());
  });
  const rules = trials.flatMap((each) => each.rules);
  const counts = [...groupBy(rules, String)].map(([rule, { length }]) => `${length} ${rule}`).join(", ");
  const mistakes = trials.flatMap((each) => each.mistakes).length;
  const measured = `${mistakes} mistakes in ${rules.length} commands (${counts})`;
  return [{ work: `ways out of ${HISTORIES} histories`, measured, target: "no mistake", met: mistakes === 0 }];
}
