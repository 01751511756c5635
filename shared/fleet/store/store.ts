// The fleet's table: its collections, and the queries that it answers without a scan.

import pMap from "p-map";
import type { Check } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import { PARTITIONS } from "../model/deployment.ts";
import type { Rollout } from "../model/rollout.ts";
import type { Soak } from "../model/soak.ts";
import type { Spread, Turn } from "../model/spread.ts";
import type { UndoTask } from "../model/undo.ts";
import { WRITES_AT_ONCE } from "./collection.ts";
import { Collections, inCluster, ROLLOUTS_LIST } from "./collections.ts";
import { type Listing, listing } from "./listing.ts";
import type { Broadcast, Inventory, JournalRecord, ObjectFindings, Release, WriteHistory } from "./records.ts";
import type { Key, Range } from "./table.ts";

function under({ partition, sort }: Key): Range {
  return { by: "partition", key: partition, prefix: `${sort}#` };
}

export class Store extends Collections {
  checksOf(cluster: string): Promise<Check[]> {
    return this.checks.all(under(inCluster(cluster, "check")));
  }

  soaksOf(cluster: string, module?: string): Promise<Soak[]> {
    return this.soaks.all(under(inCluster(cluster, "soak", module)));
  }

  turnsOf(cluster: string, module?: string): Promise<Turn[]> {
    return this.turns.all(under(inCluster(cluster, "change", module)));
  }

  undoTasksOf(cluster: string): Promise<UndoTask[]> {
    return this.undoTasks.all(under(inCluster(cluster, "undo")));
  }

  /** Deletes a cluster's turns and soaks, its shares of undos and its list of releases. */
  async forgetCluster(cluster: string): Promise<void> {
    const concurrency = WRITES_AT_ONCE;
    await pMap(await this.turnsOf(cluster), (turn) => this.turns.delete(turn), { concurrency });
    await pMap(await this.soaksOf(cluster), (soak) => this.soaks.delete(soak), { concurrency });
    await pMap(await this.undoTasksOf(cluster), (task) => this.undoTasks.delete(task), { concurrency });
    await this.inventories.delete({ cluster });
  }

  findingsOf(cluster: string, module?: string): Promise<ObjectFindings[]> {
    return this.findings.all(under(inCluster(cluster, "finding", module)));
  }

  /** Oldest first. */
  async journalOf(cluster: string): Promise<JournalRecord[]> {
    const records = await this.journal.all(under(inCluster(cluster, "journal")));
    return records.sort((a, b) => a.at.localeCompare(b.at));
  }

  historiesOf(cluster: string): Promise<WriteHistory[]> {
    return this.histories.all(under(inCluster(cluster, "history")));
  }

  releasesOf(module: string): Promise<Release[]> {
    return this.releases.all(under({ partition: PARTITIONS.module + module, sort: "version" }));
  }

  allBroadcasts(): Promise<Broadcast[]> {
    return this.broadcasts.all(under({ partition: PARTITIONS.broadcast, sort: "broadcast" }));
  }

  allSelectors(): Promise<Broadcast[]> {
    return this.selectors.all(under({ partition: PARTITIONS.broadcast, sort: "selector" }));
  }

  allRollouts(prefix: "" | "active" = ""): Promise<Rollout[]> {
    return this.rollouts.all({ by: "list", key: ROLLOUTS_LIST, prefix });
  }

  listClusters(prefix: "" | "canary" = ""): Listing<Cluster> {
    return listing(this.clusters, "clusters", prefix);
  }

  listChecks(): Listing<Check> {
    return listing(this.checks, "checks");
  }

  listSpreads(prefix: "" | "active" = ""): Listing<Spread> {
    return listing(this.spreads, "spreads", prefix);
  }

  /** Sorted by wave, and then by `proofRank`. `open` are those that are granted or soaking. */
  listTurns(
    change: string,
    group: Exclude<Turn["state"], "granted" | "soaking"> | "open",
    wave?: number,
  ): Listing<Turn> {
    return listing(this.turns, `change#${change}`, `${group}#${wave ?? ""}`);
  }

  /** `open` are those with a part that is pending or was refused. */
  listUndoTasks(which: "open" | "done", job?: string): Listing<UndoTask> {
    return listing(this.undoTasks, "undos", job ? `${which}#${job}#` : which);
  }

  listInventories(): Listing<Inventory> {
    return listing(this.inventories, "releases");
  }

  listFindings(prefix: "" | "open"): Listing<ObjectFindings> {
    return listing(this.findings, "findings", prefix);
  }
}
