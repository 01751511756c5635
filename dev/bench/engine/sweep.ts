import pMap from "p-map";
import type { KubeObject } from "../../../shared/fields/object.ts";
import { Actors, APPLIER } from "../../actors.ts";
import { runTool } from "../../cluster-access.ts";
import type { Row } from "../row.ts";
import { median } from "../statistics.ts";
import { deployment, onControlPlane, timed, timedFieldwarden } from "./cluster.ts";

/** How many times as fast as `kubectl get` the sweep is to be, by the number of objects. */
const TARGETS = new Map([
  [2000, 3],
  [20_000, 8],
]);
const ROUNDS = 3;
const MAX_MEGABYTES = 130;

/** Half are Deployments; the rest are ConfigMaps and Secrets of 2 KB. */
function cleanObject(index: number): KubeObject {
  const metadata = { name: `shop-${index}` };
  if (index % 2 === 0) return deployment(metadata.name, { withVolume: false });
  return {
    apiVersion: "v1",
    kind: index % 4 === 1 ? "ConfigMap" : "Secret",
    metadata,
    data: { settings: "c2V0".repeat(512) },
  };
}

export function run(targets = TARGETS): Promise<Row[]> {
  return onControlPlane(async (plane) => {
    const actors = await Actors.inNewNamespace(plane, "clean");
    const served = await runTool(plane, "kubectl", [
      "api-resources",
      "--namespaced",
      "--verbs=list,patch",
      "-o",
      "name",
    ]);
    const kinds = served.split("\n").filter((name) => name && !name.startsWith("events"));
    const rows: Row[] = [];
    const perObject: number[] = [];
    let made = 0;
    for (const [size, times] of targets) {
      await pMap(
        Array.from({ length: size - made }, () => made++),
        (index) => actors.apply(cleanObject(index)).then(() => {}),
        { concurrency: 8 },
      );
      const [ours, theirs, memory] = [[] as number[], [] as number[], [] as number[]];
      for (let round = 0; round < ROUNDS; round++) {
        const scan = await timedFieldwarden(plane, ["scan", "-n", actors.namespace, "--applier", APPLIER]);
        if (JSON.parse(scan.stdout).coverage.checked !== size) throw new Error("the sweep missed objects");
        ours.push(scan.seconds);
        memory.push(scan.megabytes);
        theirs.push(
          (
            await timed(plane, "kubectl", [
              "get",
              kinds.join(),
              "-n",
              actors.namespace,
              "-o",
              "json",
              "--show-managed-fields",
            ])
          ).seconds,
        );
      }
      const [seconds, kubectl, megabytes] = [median(ours), median(theirs), Math.max(...memory)];
      const work = `Clean sweep of ${size.toLocaleString("en")} objects`;
      perObject.push((seconds / size) * 1e6);
      rows.push(
        {
          work,
          measured: `${seconds.toFixed(2)} s`,
          baseline: `kubectl get, ${kubectl.toFixed(2)} s`,
          ratio: kubectl / seconds,
          target: `at least ${times} times as fast`,
          met: kubectl >= times * seconds,
        },
        {
          work: `${work}, peak memory`,
          measured: `${megabytes.toFixed(0)} MB`,
          target: `under ${MAX_MEGABYTES} MB`,
          met: megabytes < MAX_MEGABYTES,
        },
      );
    }
    const [small = 0, large = 0] = perObject;
    const linear = {
      measured: `${large.toFixed(0)} µs`,
      baseline: `the smaller sweep, ${small.toFixed(0)} µs`,
      ratio: large / small,
    };
    return [
      ...rows,
      {
        work: "The larger sweep, per object",
        ...linear,
        target: "linear: at most 1.2 times",
        met: large <= 1.2 * small,
      },
    ];
  });
}
