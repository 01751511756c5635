import * as z from "zod";
import { firstFew } from "../../basics/words.ts";
import { describeRef } from "../../fields/object.ts";
import { objectRefSchema } from "./names.ts";

/** Keeps an item small. The journal has the rest. */
export const MAX_NAMED = 10;

/** Workloads that lost health after a repair. */
export const regressionSchema = z.lazy(() =>
  z.object({
    cluster: z.string(),
    module: z.string(),
    at: z.string(),
    workloads: z.array(objectRefSchema),
    repairs: z.array(
      z.object({ entry: z.string(), object: objectRefSchema, rules: z.array(z.string()), causes: z.array(z.string()) }),
    ),
    rollouts: z.array(z.string()),
  }),
);
export type Regression = z.output<typeof regressionSchema>;

export function describeRegression({ workloads, repairs }: Regression): string {
  const lost = `${firstFew(workloads.map(describeRef), 5) || "workloads"} lost health`;
  const repaired = repairs.map(({ object, rules }) => `${describeRef(object)} (${rules.join(", ")})`);
  return repaired.length > 0 ? `${lost} after the repair of ${firstFew(repaired, 3)}` : lost;
}

/** Only the latest regression of each cluster is kept, so reporting one twice changes nothing. */
export function withRegression(known: Regression[] = [], regression: Regression): Regression[] {
  const { cluster, module } = regression;
  return [...known.filter((each) => each.cluster !== cluster || each.module !== module), regression].slice(-MAX_NAMED);
}
