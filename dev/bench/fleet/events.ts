// What one event, and one cluster's pre-flight, cost at the usual size and at ten times that.
import { join } from "node:path";
import pMap from "p-map";
import { DEFAULT_CONCURRENCY } from "../../../infra/service/service.ts";
import type { JsonObject } from "../../../shared/basics/json.ts";
import { Actors } from "../../actors.ts";
import { copyRelease, installSamples, REVISIONS, type Sample } from "../engine/helm-releases.ts";
import type { Row } from "../row.ts";
import { median, sum, whole } from "../statistics.ts";
import { eventAbout, eventList, sampleEvents, withoutBodies } from "./audit-events.ts";
import { SWEEP_SECONDS } from "./bill.ts";
import { hasVolume, MODULE, orphanVolume, versionOne, versionTwo } from "./sample-module.ts";
import { POLICY, type Testbed, withTestbed } from "./testbed.ts";
import { recordedUsage } from "./usage.ts";

const WARM_UP = 3;
const SAMPLES = 7;
const RELEASES_PER_NAMESPACE = 10;
const PATIENCE_SECONDS = 900;
const MOST_GROWTH = 1.2;
const SWEEP = "A clean sweep";
const FLEET_SIZE = 5000;

const FIGURES = ["requests", "kilobytes", "tableCalls", "processorMs", "megabytes", "lambdaSeconds"] as const;
type Cost = Record<(typeof FIGURES)[number], number>;
type Costs = Record<string, Cost>;

const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, index) => from + index);

async function costOf({ stack, servers }: Testbed, act: () => Promise<unknown>): Promise<Cost> {
  for (const records of [stack.calls, stack.invocations, stack.logs]) records.length = 0;
  for (const server of servers) Object.assign(server, { requests: 0, bytes: 0 });
  await act();
  await stack.idle(PATIENCE_SECONDS);
  const requests = sum(servers.map((server) => server.requests));
  if (requests === 0) throw new Error("nothing was asked of the cluster");
  const runs = stack.invocations.filter((each) => each.function === "remediate");
  const calls = stack.calls.filter(({ caller, service }) => caller === "remediate" && service !== "lambda");
  const helmMs = sum(stack.invocations.map((each) => (each.function === "render" ? each.milliseconds : 0)));
  return {
    requests,
    kilobytes: sum(servers.map(({ bytes }) => bytes)) / 1000,
    tableCalls: calls.filter(({ service }) => service === "dynamodb").length,
    processorMs: sum(runs.map(({ processorMilliseconds }) => processorMilliseconds)),
    megabytes: Math.max(...runs.map(({ peakMegabytes }) => peakMegabytes)),
    lambdaSeconds: recordedUsage({ calls, invocations: runs, logs: [] }, requests).remediateSeconds + helmMs / 1000,
  };
}

/** In a process that has done nothing else, so that its peak memory is this work's. */
async function typicalCost(
  testbed: Testbed,
  act: (sample: number) => Promise<unknown>,
  count = SAMPLES,
): Promise<Cost> {
  await testbed.stack.restart("remediate");
  const warmUp = Math.min(WARM_UP, count);
  const all = await pMap(range(0, warmUp + count), (sample) => costOf(testbed, () => act(sample)), { concurrency: 1 });
  return Object.fromEntries(FIGURES.map((key) => [key, median(all.slice(warmUp).map((cost) => cost[key]))])) as Cost;
}

function onReleases(sizes: number[]): Promise<Costs[]> {
  return withTestbed({ processes: 1 }, async (testbed) => {
    const { stack, operator } = testbed;
    await operator.setPolicy({ ...POLICY, discovered: "observe" });
    const cluster = await testbed.addCluster("discovered");
    const plane = testbed.servers[0]?.plane;
    if (!plane) throw new Error("the testbed has no server");
    const edit = withoutBodies((await sampleEvents(cluster.actors)).edit);
    const samples = await installSamples(plane);
    const namespaceOf = (index: number): string => `team-${Math.floor(index / RELEASES_PER_NAMESPACE)}`;
    const post = (objectRef: JsonObject): Promise<void> =>
      cluster.postAudit(eventList([{ ...eventAbout("any", edit), objectRef: { namespace: "team-0", ...objectRef } }]));

    const costs: Costs[] = [];
    for (const [step, size] of sizes.entries()) {
      const added = range(sizes[step - 1] ?? 0, size);
      for (const index of added.filter((each) => each % RELEASES_PER_NAMESPACE === 0))
        await Actors.inNewNamespace(plane, namespaceOf(index));
      const add = (index: number): Promise<void> =>
        copyRelease(samples[index % samples.length] as Sample, new Actors(plane, namespaceOf(index)), `app${index}`);
      await pMap(added, add, { concurrency: 8 });

      const sweep = (): Promise<void> => {
        stack.advanceClock(2 * SWEEP_SECONDS);
        return stack.tick();
      };
      const preflight = async (sample: number): Promise<void> => {
        const chart = join(plane.folder, "shop");
        const { status, stdout } = await stack.fleet(["preflight", `app${sample}`, "-f", chart, "--all"]);
        if (status !== 0) throw new Error(`the pre-flight did not pass:\n${stdout}`);
      };
      costs.push({
        [SWEEP]: await typicalCost(testbed, sweep, 1),
        "An event on a Helm record": await typicalCost(testbed, (sample) =>
          post({ resource: "secrets", apiVersion: "v1", name: `sh.helm.release.v1.app${sample}.v${REVISIONS}` }),
        ),
        "An event on an object": await typicalCost(testbed, (sample) =>
          post({ resource: "deployments", apiGroup: "apps", apiVersion: "v1", name: `app${sample}-shop` }),
        ),
        "A pre-flight of a chart": await typicalCost(testbed, preflight, 3),
      });
    }
    return costs;
  });
}

function onModule(size: number): Promise<Costs> {
  return withTestbed({ processes: 1 }, async (testbed) => {
    const { stack, operator } = testbed;
    const cluster = await testbed.addCluster("published");
    const { actors } = cluster;
    const edit = withoutBodies((await sampleEvents(actors)).edit);
    const names = range(0, size).map((index) => `app-${index}`);
    const faulty = names.slice(0, WARM_UP + SAMPLES);
    await operator.publish(
      MODULE,
      "1",
      names.map((name) => versionOne(name)),
    );
    await operator.publish(
      MODULE,
      "2",
      names.map((name) => versionTwo(name)),
    );
    await pMap(names.slice(faulty.length), (name) => actors.apply(versionTwo(name)), { concurrency: 8 });
    await testbed.notifyApplied([cluster.name]);
    await stack.idle(PATIENCE_SECONDS);
    for (const name of faulty) await orphanVolume(actors, name);

    const post = (sample: number): Promise<void> => cluster.postAudit(eventList([eventAbout(`app-${sample}`, edit)]));
    const repair = await typicalCost(testbed, post);
    for (const name of faulty) if (await hasVolume(actors, name)) throw new Error(`${name} was not repaired`);
    const look = await typicalCost(testbed, (sample) => post(faulty.length + sample));
    return { "An event on a sound object": look, "An event that leads to a repair": repair };
  });
}

function described({ requests, kilobytes, tableCalls, processorMs, megabytes, lambdaSeconds }: Cost): string {
  return [
    `${requests} requests for ${whole(kilobytes)} kB`,
    `${tableCalls} table calls`,
    `${whole(processorMs)} ms of processor`,
    `${whole(megabytes)} MB`,
    `${lambdaSeconds.toFixed(1)} s of Lambda`,
  ].join(", ");
}

function keptUpWith({ lambdaSeconds }: Cost): Pick<Row, "target" | "met"> {
  const workers = Math.ceil((FLEET_SIZE * lambdaSeconds) / SWEEP_SECONDS);
  return {
    target: `the ${workers} workers that ${whole(FLEET_SIZE)} such clusters need fit the default of ${DEFAULT_CONCURRENCY}`,
    met: workers <= DEFAULT_CONCURRENCY,
  };
}

function compared([usual = {}, large = {}]: Costs[], [few, many]: number[], unit: string): Row[] {
  return Object.entries(large).map(([work, cost]) => {
    const baseline = usual[work] as Cost;
    const ratio = cost.kilobytes / baseline.kilobytes;
    return {
      work: `${work}, at ${many} ${unit}`,
      measured: described(cost),
      baseline: `at ${few}: ${described(baseline)}`,
      ratio,
      ...(work === SWEEP ? keptUpWith(cost) : { target: "reads no more", met: ratio <= MOST_GROWTH }),
    };
  });
}

export async function run(releases = [50, 500], objects = [90, 900]): Promise<Row[]> {
  return [
    ...compared(await pMap(objects, onModule, { concurrency: 1 }), objects, "objects in the module"),
    ...compared(await onReleases(releases), releases, "Helm releases"),
  ];
}
