// Where each kind of document lives in the table. docs/stored-formats.md has the same as a table.

import * as z from "zod";
import { dig, isJsonObject } from "../../basics/json.ts";
import { identityOf } from "../../fields/object.ts";
import { type Check, checkSchema } from "../model/check.ts";
import { type Cluster, clusterSchema } from "../model/cluster.ts";
import { PARTITIONS } from "../model/deployment.ts";
import { type EventFilterState, eventFilterStateSchema } from "../model/event-filter-state.ts";
import { targetKey } from "../model/hints.ts";
import { bucketOf, keyPart, type Placed } from "../model/names.ts";
import { needsScheduler, type Rollout, rolloutSchema } from "../model/rollout.ts";
import { isUnderWay, SOAK_KEPT_DAYS, type Soak, soakSchema } from "../model/soak.ts";
import { isActive, proofRank, type Spread, spreadSchema, type Turn, turnSchema } from "../model/spread.ts";
import { after, DAY, type Instant } from "../model/time.ts";
import { type UndoTask, undoTaskSchema } from "../model/undo.ts";
import { isCanary } from "../model/waves.ts";
import { Collection } from "./collection.ts";
import { listedIn, SHARDS, shardKey } from "./listing.ts";
import {
  type Broadcast,
  broadcastSchema,
  type Identity,
  type Inventory,
  identitySchema,
  inventorySchema,
  type JournalRecord,
  journalRecordSchema,
  type ObjectFindings,
  objectFindingsSchema,
  type Release,
  type Repeats,
  releaseSchema,
  repeatsSchema,
  type SourceBinding,
  sourceBindingSchema,
  type Trials,
  trialsSchema,
  type Upgrade,
  upgradeSchema,
  type Verified,
  verifiedSchema,
  type WriteHistory,
  writeHistorySchema,
} from "./records.ts";
import type { Key, Table } from "./table.ts";

const CLOSED_FINDING_DAYS = 30;
/** A change that no cluster has needed for so long is tried afresh. */
const SPREAD_DAYS = 90;
const UNDO_DAYS = 7;
export const ROLLOUTS_LIST = "list#rollouts";

/** Documents of type `Doc`, which the fields `Id` identify. */
type Of<Doc extends object, Id extends keyof Doc> = Collection<Pick<Doc, Id>, Doc>;

export function inCluster(cluster: string, ...parts: (string | undefined)[]): Key {
  return { partition: PARTITIONS.state + cluster, sort: parts.filter(Boolean).join("#") };
}

function whileSpreading(): Instant {
  return after(new Date().toISOString(), SPREAD_DAYS * DAY);
}

export class Collections {
  readonly table: Table;
  /** `readSettings` parses them. Here any object will do, so that settings which cannot be read can be replaced. */
  readonly settings: Of<Record<string, unknown>, never>;
  /** Names that a settings file has set to `observe` before they were registered. */
  readonly setAside: Of<{ names: string[] }, never>;
  /** The appliers that published modules name. */
  readonly appliers: Of<{ names: string[] }, never>;
  /** The modules that have a published version. Version 0.1 kept no such list. */
  readonly modules: Of<{ names: string[] }, never>;
  readonly clusters: Of<Cluster, "name">;
  readonly sources: Of<SourceBinding, "kind" | "value">;
  readonly releases: Of<Release, "module" | "version">;
  readonly rollouts: Of<Rollout, "id">;
  readonly broadcasts: Of<Broadcast, "id">;
  /** The latest announcements by selector, kept for clusters that are registered or labelled later. */
  readonly selectors: Of<Broadcast, "id">;
  readonly spreads: Of<Spread, "id">;
  readonly trials: Of<Trials, "field">;
  readonly turns: Of<Turn, keyof Placed | "change">;
  readonly soaks: Of<Soak, keyof Placed | "id">;
  readonly identities: Of<Identity, "uid">;
  readonly upgrade: Of<Upgrade, never>;
  readonly undoTasks: Of<UndoTask, keyof Placed | "job">;
  readonly inventories: Of<Inventory, "cluster">;
  readonly checks: Of<Check, keyof Placed>;
  readonly findings: Of<ObjectFindings, keyof Placed | "object">;
  readonly journal: Of<JournalRecord, "cluster" | "id">;
  readonly repeats: Of<Repeats, "cluster" | "fingerprint">;
  readonly verified: Of<Verified, keyof Placed>;
  readonly histories: Of<WriteHistory, "cluster" | "target">;
  readonly eventFilters: Of<EventFilterState, "cluster">;

  constructor(table: Table) {
    this.table = table;
    this.settings = new Collection(table, {
      schema: z.record(z.string(), z.unknown()),
      key: () => ({ partition: PARTITIONS.settings, sort: "settings" }),
    });
    this.setAside = new Collection(table, {
      schema: z.object({ names: z.array(z.string()) }),
      key: () => ({ partition: PARTITIONS.settings, sort: "set-aside" }),
    });
    this.appliers = new Collection(table, {
      schema: z.object({ names: z.array(z.string()) }),
      key: () => ({ partition: PARTITIONS.module, sort: "appliers" }),
    });
    this.modules = new Collection(table, {
      schema: z.object({ names: z.array(z.string()) }),
      key: () => ({ partition: PARTITIONS.module, sort: "modules" }),
    });
    this.clusters = new Collection(table, {
      schema: clusterSchema,
      key: ({ name }) => ({ partition: PARTITIONS.cluster + name, sort: "cluster" }),
      place: (cluster) => ({
        list: listedIn("clusters", cluster.name, `${isCanary(cluster) ? "canary" : "other"}#${cluster.name}`),
      }),
    });
    this.sources = new Collection(table, {
      schema: sourceBindingSchema,
      key: ({ kind, value }) => ({ partition: PARTITIONS.source + keyPart(value), sort: kind }),
    });
    this.releases = new Collection(table, {
      schema: releaseSchema,
      key: ({ module, version }) => ({ partition: PARTITIONS.module + module, sort: `version#${version}` }),
    });
    this.rollouts = new Collection(table, {
      schema: rolloutSchema,
      key: ({ id }) => ({ partition: PARTITIONS.rollout + id, sort: "rollout" }),
      place: (rollout) => ({
        list: { key: ROLLOUTS_LIST, sort: `${needsScheduler(rollout) ? "active" : "ended"}#${rollout.id}` },
      }),
    });
    this.spreads = new Collection(table, {
      schema: spreadSchema,
      key: ({ id }) => ({ partition: `${PARTITIONS.rollout}change#${id}`, sort: "spread" }),
      place: (spread) => ({
        list: listedIn("spreads", spread.id, `${isActive(spread) ? "active" : "idle"}#${spread.id}`),
        // A change that has done harm, or may, is remembered for good.
        expiresAt: spread.state === "running" && !isActive(spread) ? whileSpreading() : undefined,
      }),
    });
    this.trials = new Collection(table, {
      schema: trialsSchema,
      key: ({ field }) => ({ partition: `${PARTITIONS.rollout}field#${keyPart(field)}`, sort: "trials" }),
    });
    this.turns = new Collection(table, {
      schema: turnSchema,
      key: ({ cluster, module, change }) => inCluster(cluster, "change", module, change),
      place: (turn) => {
        const { change, cluster, state, wave } = turn;
        // One query must see a cluster that goes from granted to soaking.
        const group = state === "granted" || state === "soaking" ? "open" : state;
        const sort = [group, wave, proofRank(turn), cluster].join("#");
        return { list: listedIn(`change#${change}`, cluster, sort), expiresAt: whileSpreading() };
      },
    });
    this.soaks = new Collection(table, {
      schema: soakSchema,
      key: ({ cluster, module, id }) => inCluster(cluster, "soak", module, id),
      place: (soak) => ({ expiresAt: isUnderWay(soak) ? undefined : after(soak.at, (SOAK_KEPT_DAYS + 1) * DAY) }),
    });
    // No cluster's name has a slash or a bracket.
    this.identities = new Collection(table, {
      schema: identitySchema,
      key: ({ uid }) => ({ partition: `${PARTITIONS.cluster}uid/${uid}`, sort: "name" }),
    });
    this.upgrade = new Collection(table, { schema: upgradeSchema, key: () => inCluster("(fleet)", "upgrade") });
    this.undoTasks = new Collection(table, {
      schema: undoTaskSchema,
      key: ({ cluster, module, job }) => inCluster(cluster, "undo", module, keyPart(job)),
      place: ({ job, cluster, pending, refused, askedAt }) => ({
        list: listedIn("undos", cluster, `${pending + refused > 0 ? "open" : "done"}#${job}#${cluster}`),
        expiresAt: pending > 0 ? undefined : after(askedAt, UNDO_DAYS * DAY),
      }),
    });
    this.inventories = new Collection(table, {
      schema: inventorySchema,
      key: ({ cluster }) => inCluster(cluster, "releases"),
      place: ({ cluster }) => ({ list: listedIn("releases", cluster, cluster) }),
    });
    this.selectors = new Collection(table, {
      schema: broadcastSchema,
      key: ({ id }) => ({ partition: PARTITIONS.broadcast, sort: `selector#${id}` }),
    });
    this.broadcasts = new Collection(table, {
      schema: broadcastSchema,
      key: ({ id }) => ({ partition: PARTITIONS.broadcast, sort: `broadcast#${id}` }),
    });
    this.checks = new Collection(table, {
      schema: checkSchema,
      migrate(check) {
        for (const requeue of [check.setback, dig(check, "cursor", "setback")])
          if (isJsonObject(requeue) && requeue.cause) requeue.kind ??= requeue.cause;
      },
      key: ({ cluster, module }) => inCluster(cluster, "check", module),
      place: (check) => {
        const { cluster, module, dueAt, outbox } = check;
        // The scheduler finds a check with events to send among those that are due.
        const at = outbox?.[0]?.at ?? dueAt;
        return {
          list: listedIn("checks", cluster, `${cluster}#${module}`),
          due: at ? { shard: shardKey("due", bucketOf(cluster, SHARDS)), at } : undefined,
        };
      },
    });
    this.findings = new Collection(table, {
      schema: objectFindingsSchema,
      key: ({ cluster, module, object }) => inCluster(cluster, "finding", module, keyPart(identityOf(object))),
      place: ({ cluster, open, updatedAt }) => ({
        list: listedIn("findings", cluster, `${open.length > 0 ? "open" : "closed"}#${cluster}`),
        expiresAt: open.length > 0 ? undefined : after(updatedAt, CLOSED_FINDING_DAYS * DAY),
      }),
    });
    this.journal = new Collection(table, {
      schema: journalRecordSchema,
      key: ({ cluster, id }) => inCluster(cluster, "journal", id),
      place: ({ expiresAt }) => ({ expiresAt }),
    });
    this.repeats = new Collection(table, {
      schema: repeatsSchema,
      key: ({ cluster, fingerprint }) => inCluster(cluster, "repeats", keyPart(fingerprint)),
      place: ({ expiresAt }) => ({ expiresAt }),
    });
    this.verified = new Collection(table, {
      schema: verifiedSchema,
      key: ({ cluster, module }) => inCluster(cluster, "verified", module),
    });
    this.histories = new Collection(table, {
      schema: writeHistorySchema,
      key: ({ cluster, target }) => inCluster(cluster, "history", keyPart(targetKey(target))),
      place: ({ expiresAt }) => ({ expiresAt }),
    });
    this.eventFilters = new Collection(table, {
      schema: eventFilterStateSchema,
      key: ({ cluster }) => inCluster(cluster, "attention"),
    });
  }
}
