import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Actors, APPLIER } from "../../actors.ts";
import type { ControlPlane } from "../../control-plane.ts";
import type { Row } from "../row.ts";
import { median } from "../statistics.ts";
import { breakDeployments, onControlPlane, timed, timedFieldwarden } from "./cluster.ts";

/** By the number of Deployments: how many rounds, and how many times as fast as kubectl it is to be. */
const SIZES = new Map([
  [200, { rounds: 7, speedUp: 2 }],
  [2000, { rounds: 3, speedUp: 3 }],
]);

type Contender = (plane: ControlPlane, namespace: string, manifest: string) => Promise<{ seconds: number }>;

const CONTENDERS = {
  floor: (plane, namespace) =>
    timed(plane, process.execPath, [join(import.meta.dirname, "floor.mjs"), namespace, APPLIER]),
  fix: (plane, namespace) => timedFieldwarden(plane, ["fix", "--yes", "--namespace", namespace, "--applier", APPLIER]),
  kubectl: (plane, namespace, manifest) =>
    timed(plane, "kubectl", [
      "apply",
      "--server-side",
      "--force-conflicts",
      `--field-manager=${APPLIER}`,
      "-n",
      namespace,
      "-f",
      manifest,
    ]),
} satisfies Record<string, Contender>;

/** Each run gets freshly broken Deployments, and must leave none with its volume. */
async function secondsOf(
  plane: ControlPlane,
  name: keyof typeof CONTENDERS,
  count: number,
  round: number,
): Promise<number> {
  const actors = await Actors.inNewNamespace(plane, `${name}-${count}-${round}`);
  const items = await breakDeployments(actors, count);
  const manifest = join(plane.folder, "manifest.json");
  writeFileSync(manifest, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  const { seconds } = await CONTENDERS[name](plane, actors.namespace, manifest);
  const left = JSON.stringify(await actors.send("GET", `/apis/apps/v1/namespaces/${actors.namespace}/deployments`));
  if (left.includes('"volumes":')) throw new Error(`${name} left a Deployment broken`);
  return seconds;
}

export async function run(sizes = SIZES): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [count, { rounds, speedUp }] of sizes) {
    const times = { floor: [] as number[], fix: [] as number[], kubectl: [] as number[] };
    await onControlPlane(async (plane) => {
      for (let round = 0; round < rounds; round++) {
        for (const name of ["floor", "fix", "kubectl"] as const)
          times[name].push(await secondsOf(plane, name, count, round));
      }
    });
    const [floor, fix, kubectl] = [median(times.floor), median(times.fix), median(times.kubectl)];
    const common = { work: `fix on ${count.toLocaleString("en")} broken Deployments`, measured: `${fix.toFixed(2)} s` };
    rows.push(
      {
        ...common,
        baseline: `the floor, ${floor.toFixed(2)} s`,
        ratio: fix / floor,
        target: "at most 1.5 times",
        met: fix <= 1.5 * floor,
      },
      {
        ...common,
        baseline: `kubectl apply, ${kubectl.toFixed(2)} s`,
        ratio: kubectl / fix,
        target: `at least ${speedUp} times as fast`,
        met: kubectl >= speedUp * fix,
      },
    );
  }
  return rows;
}
