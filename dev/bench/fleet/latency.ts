// From the moment that an audit batch is posted until the API server has stored the repair.
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import type { JsonObject } from "../../../shared/basics/json.ts";
import { eventually } from "../../processes.ts";
import type { Row } from "../row.ts";
import { percentile, whole } from "../statistics.ts";
import { eventAbout, eventList, repairTimes, sampleEvents, withoutBodies } from "./audit-events.ts";
import { hasVolume, MODULE, orphanVolume, versionOne, versionTwo } from "./sample-module.ts";
import { type BenchCluster, type Testbed, withTestbed } from "./testbed.ts";

// Each repair needs an object of its own.
const WARM_UP = 40;
const SAMPLES = 200;
const TURN = 50;
const MOST_MINUTES = 5;
/** The most that an API server's webhook sends: batches of 400, ten a second. */
const FLOOD = { events: 400, everyMs: 100, mostBatches: 3000 };

/** Resolves to when each object's event was posted. */
async function repairInTurn(
  { stack }: Testbed,
  cluster: BenchCluster,
  edit: JsonObject,
  names: string[],
): Promise<Map<string, number>> {
  const passes = (): number =>
    stack.logs.filter(({ json }) => json?.cluster === cluster.name && json.message === "pass ended").length;
  const postedAt = new Map<string, number>();
  for (const name of names) {
    stack.logs.length = 0;
    postedAt.set(name, Date.now());
    await cluster.postAudit(eventList([eventAbout(name, edit)]));
    await eventually(() => {
      if (passes() === 0) throw new Error(`no pass has looked at ${name}`);
    });
  }
  return postedAt;
}

/** Every batch holds a person's edits, so none is dropped as noise. Resolves to the batches sent each second. */
async function flood(cluster: BenchCluster, edit: JsonObject, stop: AbortSignal): Promise<number> {
  const body = eventList(Array.from({ length: FLOOD.events }, () => eventAbout("app-0", edit)));
  const start = Date.now();
  let sent = 0;
  for (; sent < FLOOD.mostBatches && !stop.aborted; sent++)
    await Promise.all([cluster.postAudit(body), sleep(FLOOD.everyMs)]);
  if (!stop.aborted) throw new Error("the flood ended before the measurement did");
  return (sent / (Date.now() - start)) * 1000;
}

/** A change that is new to a fleet waits for the scheduler to choose its first cluster. That wait is not measured. */
async function becomeFirstCluster({ stack }: Testbed, cluster: BenchCluster, edit: JsonObject): Promise<void> {
  await orphanVolume(cluster.actors, "app-0");
  await cluster.postAudit(eventList([eventAbout("app-0", edit)]));
  for (let minutes = 0; await hasVolume(cluster.actors, "app-0"); minutes++) {
    if (minutes === MOST_MINUTES) throw new Error("the scheduler has chosen no first cluster");
    await stack.idle(300);
    stack.advanceClock(60);
    await stack.tick();
    await stack.idle(300);
  }
}

export function run(): Promise<Row[]> {
  return withTestbed({}, async (testbed) => {
    const { stack, operator } = testbed;
    const [quiet, loud] = [await testbed.addCluster("quiet"), await testbed.addCluster("loud")];
    const edit = withoutBodies((await sampleEvents(quiet.actors)).edit);
    const names = Array.from({ length: WARM_UP + 2 * SAMPLES }, (_, index) => `app-${index}`);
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
    await loud.actors.apply(versionTwo("app-0"));
    await testbed.notifyApplied([quiet.name, loud.name]);
    await stack.idle();
    await becomeFirstCluster(testbed, quiet, edit);
    await pMap(names.slice(1), (name) => orphanVolume(quiet.actors, name), { concurrency: 4 });

    const underFlood = async (some: string[]): Promise<[Map<string, number>, number]> => {
      const done = new AbortController();
      const repairs = repairInTurn(testbed, quiet, edit, some).finally(() => done.abort());
      const result = await Promise.all([repairs, flood(loud, edit, done.signal)]);
      await stack.idle(300);
      return result;
    };
    // Under a flood, so that both processes of each function are warm.
    await underFlood(names.slice(1, WARM_UP));
    const [alone, flooded] = [new Map<string, number>(), new Map<string, number>()];
    const rates: number[] = [];
    // By turns, so that whatever else slows the machine falls on both.
    for (let next = WARM_UP; next < names.length; next += 2 * TURN) {
      for (const entry of await repairInTurn(testbed, quiet, edit, names.slice(next, next + TURN))) alone.set(...entry);
      const [postedAt, rate] = await underFlood(names.slice(next + TURN, next + 2 * TURN));
      for (const entry of postedAt) flooded.set(...entry);
      rates.push(rate);
    }
    for (const name of names) if (await hasVolume(quiet.actors, name)) throw new Error(`${name} was not repaired`);

    const repairedAt = repairTimes(quiet.actors.access.auditLog);
    const latency = (postedAt: Map<string, number>, percent: number): number =>
      percentile(
        [...postedAt].map(([name, at]) => Number(repairedAt.get(name)) - at),
        percent,
      );
    const described = (postedAt: Map<string, number>): string =>
      `p50 ${whole(latency(postedAt, 50))} ms, p99 ${whole(latency(postedAt, 99))} ms`;
    const ratio = latency(flooded, 99) / latency(alone, 99);
    return [
      { work: `Audit event to repaired object, warm, ${SAMPLES} repairs`, measured: described(alone) },
      {
        work: `The same while another cluster sends ${whole(percentile(rates, 50) * FLOOD.events)} edits a second`,
        measured: described(flooded),
        baseline: `alone: ${described(alone)}`,
        ratio,
        target: "p99 at most doubles",
        met: ratio <= 2,
      },
    ];
  });
}
