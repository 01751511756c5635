import { type Command, Option } from "commander";
import { counted } from "../../shared/basics/words.ts";
import { auditFilterFor } from "../../shared/fleet/intake/intake.ts";
import { after, DAY, earliest } from "../../shared/fleet/model/time.ts";
import { requireCluster } from "../../shared/fleet/operate/clusters.ts";
import { fromArchive, fromAuditLog, type ReplayBatch, replay } from "../../shared/fleet/operate/replay.ts";
import type { AuditWrite } from "../../shared/formats/audit/audit-write.ts";
import { type Progress, startProgress } from "../terminal/progress.ts";
import { printable } from "../terminal/style.ts";
import { positiveNumber, time } from "./arguments.ts";
import { fleetCommand, openFleet, print } from "./context.ts";
import type { FleetContext } from "./open-stack.ts";

const LONGEST_RANGE_DAYS = 92;

interface ReplayOptions {
  since?: string;
  until?: string;
  cluster?: string[];
  module?: string;
  auditLog?: string;
  origin?: string;
  dryRun?: boolean;
  rate: number;
}

export function addReplayCommand(parent: Command): void {
  fleetCommand(
    parent,
    "replay",
    "send past audit events through the queue and the gate again",
    "replay --since 6h --module keda --dry-run",
    "replay --audit-log audit.log.gz --cluster eu-1",
  )
    .option("--since <time>", "a time, or how long ago", time)
    .option("--until <time>", "by default, now", time)
    .option("--cluster <names...>", "only these; with --audit-log, the one that the log is of")
    .option("--module <name>", "only the objects of this module")
    .option("--audit-log <file>", "read this file, or - for standard input, in place of the archive")
    .option("--origin <name>", "of a file from several clusters, only the events that name this one")
    .option("--dry-run", "count, and send nothing")
    .addOption(new Option("--rate <number>", "work items a second").argParser(positiveNumber).default(20))
    .action(replayAction);
}

async function replayAction(options: ReplayOptions, command: Command): Promise<void> {
  const { module, auditLog, dryRun = false, rate } = options;
  const fleet = await openFleet(command);
  if (module && (await fleet.store.releasesOf(module)).length === 0)
    throw new Error(`no module ${module} is published`);
  const progress = startProgress("Replaying");
  const batches = auditLog ? fileBatches(fleet, auditLog, options, progress) : archiveBatches(fleet, options, progress);
  const result = await replay(fleet, batches, { module, dryRun, itemsPerSecond: rate }).finally(progress.stop);
  print(command, result, () => {
    const perCluster = Object.values(result.hints);
    if (perCluster.length === 0) return "There are no such events.";
    const hints = counted(
      perCluster.reduce((sum, count) => sum + count),
      "hint",
    );
    const summary = `${hints} for ${counted(perCluster.length, "cluster")}, in ${counted(result.workItems, "work item")}`;
    const filter = module ? ` Those that are not of ${module} are dropped when their turn comes.` : "";
    return dryRun ? `Would queue ${summary}.${filter}` : `Queued ${summary}, with the trace ${result.trace}.${filter}`;
  });
}

async function* archiveBatches(
  fleet: FleetContext,
  options: ReplayOptions,
  progress: Progress,
): AsyncGenerator<ReplayBatch> {
  const { since, cluster: clusters } = options;
  const until = earliest(fleet.now(), options.until);
  if (!since) throw new Error("pass --since, or a file with --audit-log");
  if (since > until) throw new Error("--since is later than --until, or than now");
  if (after(since, LONGEST_RANGE_DAYS * DAY) < until)
    throw new Error(`replay at most ${LONGEST_RANGE_DAYS} days at a time`);
  for (const name of clusters ?? []) await requireCluster(fleet, name);
  yield* fromArchive(fleet, { since, until, clusters }, progress.update);
}

async function* fileBatches(
  fleet: FleetContext,
  file: string,
  options: ReplayOptions,
  progress: Progress,
): AsyncGenerator<ReplayBatch> {
  const [name, ...others] = options.cluster ?? [];
  if (!name || others.length > 0)
    throw new Error("with --audit-log, name the one cluster that it is of with --cluster");
  const cluster = await requireCluster(fleet, name);
  const { readAuditLog } = await import("../input/audit-log.ts");
  // What the intake has learnt to drop says nothing of the past.
  const log = readAuditLog(file, await auditFilterFor(fleet, cluster, { adaptive: false }));
  for await (const batch of fromAuditLog(cluster, ofOneOrigin(log, options.origin), options)) {
    yield batch;
    // The length of a stream is not known.
    progress.update(log.counts.events, log.counts.events);
  }
  if (log.counts.malformed > 0) console.error(`Skipped ${counted(log.counts.malformed, "malformed event")}.`);
}

async function* ofOneOrigin(writes: AsyncIterable<AuditWrite>, wanted: string | undefined): AsyncGenerator<AuditWrite> {
  let first: string | undefined;
  for await (const write of writes) {
    first ??= write.origin;
    if (!wanted && write.origin && write.origin !== first) {
      throw new Error(
        `the log has events of both ${printable(`${first} and ${write.origin}`)}: choose one with --origin`,
      );
    }
    if (!wanted || write.origin === wanted) yield write;
  }
}
