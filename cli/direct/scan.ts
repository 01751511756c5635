import { setFlagsFromString } from "node:v8";
import { counted } from "../../shared/basics/words.ts";
import { commandLine } from "./command-text.ts";
import type { DirectOptions } from "./options.ts";
import { finish } from "./output.ts";
import { findingsIn } from "./result.ts";
import { prepareJob, preview } from "./run.ts";

export async function scan(objects: string[], options: DirectOptions): Promise<void> {
  // A sweep keeps almost nothing of what it reads, and V8 would let its heap grow to several times what is live.
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=50");
  const job = await prepareJob(objects, options);
  const baseline = options.baseline && (await (await import("./baseline.ts")).readBaseline(options.baseline));
  const found = await preview(job);
  const results = baseline ? baseline(found) : found;
  // `fix` knows no baseline, so it makes the old repairs too.
  const planned = findingsIn(found).filter(({ outcome }) => outcome === "planned").length;
  const hints =
    planned > 0 ? [`To make ${counted(planned, "safe repair")}: ${commandLine("fix", options, objects)}`] : [];
  await finish({ run: job.run, options, results, warnings: job.inputs.warnings, hints });
}
