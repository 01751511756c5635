// The whole `preflight` process, beside Helm's own dry run of the same command.
import { join } from "node:path";
import type { KubeObject } from "../../../shared/fields/object.ts";
import { Actors } from "../../actors.ts";
import type { ControlPlane } from "../../control-plane.ts";
import { deploy, writeChart } from "../../differential/deployers.ts";
import { type History, historyOf } from "../../differential/history.ts";
import { play } from "../../differential/play.ts";
import { withProduct, wordsOf } from "../../differential/product.ts";
import { withOptions } from "../../differential/settings.ts";
import { WORKLOADS } from "../../differential/workloads.ts";
import { ROOT } from "../../root.mjs";
import { runProgram } from "../../run-program.ts";
import { onControlPlane } from "../engine/cluster.ts";
import type { Row } from "../row.ts";
import { median } from "../statistics.ts";

const SMALL_HISTORIES = 32;
const LARGE_RELEASE = 50;

/** Every Deployment gets a new image. */
function largeHistory(seed: number): History {
  const { past, deployer } = historyOf(seed);
  const version = (image: string): KubeObject[] =>
    Array.from({ length: LARGE_RELEASE }, (_, index) =>
      withOptions(WORKLOADS[0]?.base as KubeObject, [
        { "metadata.name": `web-${index}`, "spec.template.spec.containers.0.image": image },
      ]),
    );
  const install = past.flatMap((step) => (step.action === "deploy" ? [{ ...step, objects: version("web:1") }] : []));
  return { seed, deployer, past: install.slice(0, 1), coming: version("web:2"), flags: [] };
}

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

async function compare(plane: ControlPlane, work: string, histories: History[]): Promise<Row> {
  const times: [preflight: number, dryRun: number][] = [];
  for (const history of histories) {
    const actors = await Actors.inNewNamespace(plane, `speed-${history.coming.length}-${history.seed}`);
    await play(actors, history.past);
    const chart = writeChart(actors, history.coming);
    const flags = [`--kubeconfig=${plane.kubeconfigs.fieldwarden}`];
    const args = [join(ROOT, "dist/cli/fieldwarden.js"), "preflight", ...flags, "--", ...wordsOf(history, actors)];
    const preflight = await secondsOf(async () => {
      const { status, stdout, stderr } = await runProgram(process.execPath, args);
      if (status !== 0 && status !== 1) throw new Error(`preflight gave no verdict: ${stdout}${stderr}`);
    });
    times.push([preflight, await secondsOf(() => deploy(actors, history.deployer, chart, ["--dry-run=server"]))]);
  }
  const ratio = median(times.map(([preflight, dryRun]) => preflight / dryRun));
  return {
    work,
    measured: `${median(times.map(([preflight]) => preflight)).toFixed(2)} s`,
    baseline: `Helm's dry run, ${median(times.map(([, dryRun]) => dryRun)).toFixed(2)} s`,
    ratio,
    target: "at most 1.5 times as long",
    met: ratio <= 1.5,
  };
}

export function run(): Promise<Row[]> {
  const seeds = (count: number): number[] =>
    [...Array(count).keys()].filter((seed) => historyOf(seed).deployer.startsWith("helm"));
  return onControlPlane((plane) =>
    withProduct(plane, async () => [
      await compare(plane, "preflight of 1 to 5 objects", seeds(SMALL_HISTORIES).map(historyOf)),
      await compare(plane, `preflight of ${LARGE_RELEASE} Deployments`, seeds(8).map(largeHistory)),
    ]),
  );
}
