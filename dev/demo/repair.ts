import { colours } from "../../cli/terminal/style.ts";
import { APPLIER } from "../actors.ts";
import { chapter, say, showTable, verify } from "./narrator.ts";
import { CLUSTERS, type ClusterName, type Stage } from "./stage.ts";
import { CERTIFICATE, type Reading, readBack, reportPods, WEB } from "./workloads.ts";

/** As remediate logs it. */
interface Repair {
  cluster: string;
  object: string;
  rules: string[];
  restartsPods: boolean;
}

async function showWeb({ clusters }: Stage): Promise<Record<ClusterName, Reading>> {
  const readings = {} as Record<ClusterName, Reading>;
  for (const name of CLUSTERS) readings[name] = await readBack(clusters[name], WEB["1.1"]);
  const rows = Object.entries(readings).map(([name, { version, volumes, owners }]) => [
    name,
    version,
    volumes.map((volume) => (version === "1.1" ? colours.red(`${volume} (its Secret is gone)`) : volume)).join() ||
      "none",
    owners.map((owner) => (owner === APPLIER ? owner : colours.yellow(owner))).join(", "),
  ]);
  showTable(["CLUSTER", "VERSION", "VOLUMES", "OWNERS"], rows);
  return readings;
}

async function writeHistories({ clusters: { north, south, west } }: Stage): Promise<void> {
  await Promise.all([north, south].map((cluster) => cluster.clientSideApply(CERTIFICATE, WEB["1.0"])));
  await Promise.all([north, south, west].map((cluster) => cluster.apply(WEB["1.0"])));
  await Promise.all([north, west].map((cluster) => cluster.apply(WEB["1.1"])));
  await north.delete(CERTIFICATE);
}

async function showEvents(stage: Stage): Promise<void> {
  const queued = {
    north: await stage.queuedWrites("north", "web", 3),
    south: await stage.queuedWrites("south", "web", 2),
  };
  const received = stage.stack.metricTotal("EventsReceived");
  say(`The API servers have posted ${received} audit events to the webhook. Most are noise; these are queued:`);
  const rows = Object.entries(queued).flatMap(([cluster, writes]) =>
    writes.map(({ at, manager }) => [
      cluster,
      new Date(at).toISOString().slice(11, 23),
      "Deployment shop/web",
      manager,
    ]),
  );
  showTable(["CLUSTER", "TIME", "OBJECT", "WRITTEN BY"], rows);
}

function showRepairs({ stack }: Stage): void {
  const repairs = stack.logs.flatMap(({ json }) =>
    json?.message === "object repaired" ? [json as unknown as Repair] : [],
  );
  say("The queue is let go. remediate reads each live object, dry-runs a plan, journals it, and writes:");
  const rows = repairs.map((each) => [
    each.cluster,
    each.object,
    each.rules.join(", "),
    each.restartsPods ? "yes" : "no",
  ]);
  showTable(["CLUSTER", "OBJECT", "RULES", "RESTARTS PODS"], rows.sort());
}

/** The main job: an audit event leads to a repair. */
export async function repairFromEvents(stage: Stage): Promise<void> {
  const { stack, clusters } = stage;
  chapter("1. The fault");
  await stack.pauseDelivery("remediate");
  await writeHistories(stage);
  say(
    "Version 1.1 of the Deployment web drops a certificate volume, and its Secret. On north and south, someone once ran",
    "kubectl apply on 1.0, so kubectl still owns the volume. north has upgraded: the volume stayed, and its pods cannot",
    "start. south will be next. west never had a second owner. (The work queue is held, so that we can look first.)",
  );
  const before = await showWeb(stage);
  verify({ "north still has the volume that 1.1 dropped": before.north.volumes.includes("certificate") });

  chapter("2. The events, and the repairs");
  await showEvents(stage);
  stack.resumeDelivery();
  await stack.idle();
  showRepairs(stage);

  say("Read back from the clusters:");
  const { north, south, west } = await showWeb(stage);
  await clusters.south.apply(WEB["1.1"]);
  const upgraded = await readBack(clusters.south, WEB["1.1"]);
  verify({
    "north has lost the volume, and the applier is its only owner":
      north.volumes.length === 0 && north.owners.join() === APPLIER,
    "south has lost only the stale owner, and no pod restarted":
      south.owners.join() === APPLIER && south.podTemplate === before.south.podTemplate,
    "south then upgrades to 1.1, and the volume goes by itself": upgraded.volumes.length === 0,
    "west was not written to": west.resourceVersion === before.west.resourceVersion,
  });
  await Promise.all(CLUSTERS.map((name) => reportPods(clusters[name], WEB["1.1"], "ready")));
}
