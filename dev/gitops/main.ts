// Compares fieldwarden with the real Argo CD and with Flux's own dry run.
//
//   npm run test:gitops -- [PART]... [--seeds 1-300,512] [--argocd-source FOLDER]
//
// schemas     test/engine/gitops.test.ts, with the real CRDs. Argo CD's are taken from a checkout, --argocd-source.
// commands    test/gitops: the command line, with real Argo CD on a hub, and real flux and Helm.
// imitations  what the quick tests' imitations write, against what the real ones write.
// flux        seeded histories: the verdict and the deletions, against `flux diff kustomization`.
// argocd      seeded histories: the verdict, the deletions and what stays OutOfSync, against the sync. If a repair is
//             offered, it is made, and the sync must then succeed.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import pMap from "p-map";
import { groupBy } from "../../shared/basics/collections.ts";
import { Actors } from "../actors.ts";

import { GADGET_DEFINITION } from "../differential/templates.ts";
import { scratchFolder } from "../processes.ts";
import { tryWithArgoCd } from "./argocd-trial.ts";
import { tryWithFlux } from "./flux-trial.ts";
import { argoHistoryOf, fluxHistoryOf } from "./history.ts";
import { compareArgoCdImitation, compareFluxImitation } from "./imitations-trial.ts";
import { enterOwnNetwork } from "./isolation.ts";
import { Product, type Trial } from "./product.ts";
import { startArgoCd, startPlaneForArgoCd } from "./real-argocd.ts";

const PARTS = ["schemas", "commands", "imitations", "flux", "argocd"];
const HISTORIES_AT_ONCE = 2;
const TESTS = { schemas: ["--project=engine", "gitops"], commands: ["--project=gitops"] };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: "string", default: "1-300" }, "argocd-source": { type: "string" } },
});
const parts = positionals.length > 0 ? positionals : PARTS;
if (!parts.every((part) => PARTS.includes(part)) || !/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(values.seeds)) {
  console.error(`Usage: npm run test:gitops -- [${PARTS.join("|")}]... [--seeds 1-300,512] [--argocd-source FOLDER]`);
  process.exit(2);
}
const seeds = values.seeds.split(",").flatMap((range) => {
  const [first = 0, last = first] = range.split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});

/** Flux's program prints its definitions. Argo CD's are only in its source. */
function useRealDefinitions(source: string | undefined): void {
  const flux = execFileSync("flux", [
    "install",
    "--export",
    "--components=source-controller,kustomize-controller,helm-controller",
  ]);
  const argoCd = ["application", "appproject"].map(
    (name) => source && readFileSync(join(source, `manifests/crds/${name}-crd.yaml`)),
  );
  if (!source) console.log("Applications are not checked against their schema: that takes --argocd-source.");
  process.env.GITOPS_CRDS = join(scratchFolder("definitions"), "all.yaml");
  writeFileSync(process.env.GITOPS_CRDS, [flux, ...argoCd].join("\n---\n"));
}

/** Prints each mistake as it is found, so that a run which is cut short still counts. */
async function score<Case>(title: string, cases: Case[], run: (each: Case) => Promise<Trial>): Promise<void> {
  const runOne = async (each: Case): Promise<Trial> => {
    const trial = await run(each).catch((error: Error): Trial => ({ outcomes: [], mistakes: [String(error)] }));
    console.error(
      `${title} ${each}: ${trial.mistakes.length > 0 ? "WRONG" : "right"}`,
      ...trial.outcomes,
      ...trial.mistakes,
    );
    return trial;
  };
  const trials = await pMap(cases, runOne, { concurrency: HISTORIES_AT_ONCE });
  const right = trials.filter(({ mistakes }) => mistakes.length === 0).length;
  const outcomes = [
    ...groupBy(
      trials.flatMap(({ outcomes }) => outcomes),
      String,
    ),
  ].map(([name, all]) => `; ${name}: ${all.length}`);
  console.log(`${title}: ${right} of ${trials.length}${outcomes.join("")}`);
  if (right < trials.length) process.exitCode = 1;
}

enterOwnNetwork();
useRealDefinitions(values["argocd-source"]);

for (const [part, args] of Object.entries(TESTS)) {
  if (
    parts.includes(part) &&
    spawnSync("vitest", ["run", "--maxWorkers=1", ...args], { stdio: "inherit" }).status !== 0
  )
    process.exitCode = 1;
}
if (parts.some((part) => !(part in TESTS))) {
  const plane = await startPlaneForArgoCd();
  await new Actors(plane, "default").apply(GADGET_DEFINITION);

  if (parts.includes("flux")) {
    const product = new Product(plane, { PATH: process.env.PATH, HOME: plane.folder });
    await score("flux diff", seeds, (seed) => tryWithFlux(plane, product, fluxHistoryOf(seed)));
  }
  if (parts.includes("imitations") || parts.includes("argocd")) {
    const argoCd = await startArgoCd(plane);
    if (parts.includes("imitations")) {
      await score("The imitation of", ["client-side", "server-side", "Flux"] as const, (each) =>
        each === "Flux" ? compareFluxImitation(plane) : compareArgoCdImitation(argoCd, each),
      );
    }
    const product = new Product(plane, argoCd.env);
    if (parts.includes("argocd"))
      await score("Argo CD", seeds, (seed) => tryWithArgoCd(argoCd, product, argoHistoryOf(seed)));
  }
}
process.exit();
