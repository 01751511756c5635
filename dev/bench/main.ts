// Usage: npm run bench [-- NAME...]. Prints one Markdown table, each row beside its baseline from the same run.

import { execFileSync } from "node:child_process";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { ROOT } from "../root.mjs";
import type { Row } from "./row.ts";

const BENCHMARKS: Record<string, () => Promise<{ run(): Promise<Row[]> }>> = {
  fix: () => import("./engine/fix.ts"),
  requests: () => import("./engine/requests.ts"),
  sweep: () => import("./engine/sweep.ts"),
  releases: () => import("./engine/releases.ts"),
  preflight: () => import("./preflight/accuracy.ts"),
  "preflight-speed": () => import("./preflight/speed.ts"),
  twins: () => import("./twins.ts"),
  "ways-out": () => import("./ways-out.ts"),
  intake: () => import("./fleet/intake.ts"),
  "cold-import": () => import("./fleet/cold-import.ts"),
  latency: () => import("./fleet/latency.ts"),
  events: () => import("./fleet/events.ts"),
  enrol: () => import("./fleet/enrol.ts"),
  cost: () => import("./fleet/cost.ts"),
  scale: () => import("./fleet/scale.ts"),
};

const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;

function render({ work, measured, baseline = "", ratio, target = "", met }: Row): string {
  const verdict = met === undefined ? "" : met ? "yes" : "**no**";
  return line([work, measured, baseline, ratio?.toFixed(2) ?? "", target, verdict]);
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = chosen.filter((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown.length > 0) {
  console.error(`No benchmark is called ${unknown.join(" or ")}. There are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

execFileSync(process.execPath, [join(ROOT, "dev/build.mjs")], { stdio: "inherit" });
console.log(
  `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}\n`,
);
const head = ["Work", "Measured", "Baseline", "Ratio", "Target", "Met"];
console.log([line(head), line(head.map(() => "---"))].join("\n"));
for (const name of chosen) {
  const rows = (await (await BENCHMARKS[name]?.())?.run()) ?? [];
  console.log(rows.map(render).join("\n"));
  if (rows.some(({ met }) => met === false)) process.exitCode = 1;
}
