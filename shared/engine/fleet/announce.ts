// From a notification to checks that are due.
import { isDeepStrictEqual } from "node:util";
import pMap from "p-map";
import { type Check, newCheck, rolloutOf, woken } from "../../fleet/check.ts";
import type { Cluster } from "../../fleet/cluster.ts";
import { keyPart } from "../../fleet/names.ts";
import type { Notification } from "../../fleet/notification.ts";
import { publishedBefore, versionsOf, withMilestone } from "../../fleet/progress.ts";
import { moduleRolloutId, type Rollout } from "../../fleet/rollout.ts";
import { after, type Instant, instantOf, MINUTE } from "../../fleet/time.ts";
import { waveOf } from "../../fleet/waves.ts";
import { InputError } from "../../formats/input-error.ts";
import type { KubeObject } from "../../ownership/object.ts";
import { queueChecks, WRITES_AT_ONCE } from "./checks.ts";
import type { Fleet, FleetWithBlobs } from "./ports.ts";
import { publish, requireRelease, requireSameTraits } from "./releases.ts";
import { ensureRollout } from "./rollouts.ts";
import type { Announcement } from "./store/records.ts";

const SOURCES_REMEMBERED = 10;
const CLOCK_SKEW_SECONDS = 15 * MINUTE;

export interface Notifier extends FleetWithBlobs {
  fetchObjects(manifest: { url: string; digest?: string | undefined }): Promise<KubeObject[]>;
}

/** The manifest is fetched and stored before anything is said of any cluster. */
export async function handleNotification(
  fleet: Notifier,
  notification: Notification,
  delivery: { sentAt: Instant; trace: string },
): Promise<void> {
  const { module, moduleVersion: version, phase, clusters, selector, from } = notification;
  const at = instantOf(notification.at ?? delivery.sentAt);
  if (at > after(fleet.now(), CLOCK_SKEW_SECONDS)) {
    throw new InputError("refused", `the notification is dated ${at}, in the future, so no later one could follow it`);
  }
  if (phase !== "removed") await ensurePublished(fleet, notification);
  fleet.count("Notifications");
  fleet.log("info", "notification received", { module, version, phase, clusters: clusters?.length, selector });
  if (!phase) return;

  const publishedEarlier = publishedBefore(version, await fleet.store.releasesOf(module));
  const announcement: Announcement = { module, milestone: { version, phase, at }, from, publishedEarlier };
  if (selector) {
    const id = keyPart(JSON.stringify([announcement, selector]));
    await fleet.store.broadcasts.put({ id, announcement, selector });
  } else {
    await announceByName(fleet, announcement, clusters ?? [], delivery.trace);
  }
}

async function ensurePublished(fleet: Notifier, notification: Notification): Promise<void> {
  const { module, moduleVersion: version, manifest: url, digest, applier, helmRelease, namespace } = notification;
  if (!url) return requireSameTraits(await requireRelease(fleet, { module, version }), notification);
  // A signed URL is a credential, so only its hash is kept.
  const source = keyPart(`${url} ${digest}`);
  const known = await fleet.store.releases.get({ module, version });
  if (known?.sources.includes(source)) return requireSameTraits(known, notification);
  const objects = await fleet.fetchObjects({ url, digest });
  const release = await publish(fleet, { module, version, applier, helmRelease, namespace }, objects);
  await fleet.store.releases.update(release, (each) => {
    return { ...each, sources: [...new Set([...each.sources, source])].slice(-SOURCES_REMEMBERED) };
  });
}

async function announceByName(fleet: Fleet, announcement: Announcement, names: string[], trace: string): Promise<void> {
  const distinct = [...new Set(names)];
  const found = await pMap(distinct, (name) => fleet.store.clusters.get({ name }), { concurrency: WRITES_AT_ONCE });
  const clusters = found.filter((cluster) => cluster !== undefined);
  await queueChecks(fleet, await announce(fleet, announcement, clusters), { trace, cause: "notification" });
  const unknown = distinct.filter((_, index) => !found[index]);
  if (unknown.length === 0) return;
  // The dead letter can be redriven once they are registered: the others will take it as a duplicate.
  const some = unknown.slice(0, 10).join(", ") + (unknown.length > 10 ? ` and ${unknown.length - 10} more` : "");
  throw new InputError("refused", `not registered: ${some}; ${clusters.length} other clusters were notified`);
}

/** Resolves to the checks for which this was news. Each is due by then, so queueing them only saves time. */
export async function announce(fleet: Fleet, announcement: Announcement, clusters: Cluster[]): Promise<Check[]> {
  let rollout: Promise<Rollout> | undefined;
  const announceTo = async (cluster: Cluster): Promise<Check | undefined> => {
    const id = { cluster: cluster.name, module: announcement.module };
    const known = await fleet.store.checks.get(id);
    const next = withAnnouncement(known, announcement, cluster, fleet.now());
    if (!next) return undefined;
    // Kyma repeats a phase whenever the status changes, and that must not take back a cluster's answer.
    if (rolloutOf(next) === rolloutIdOf(announcement) && stageOf(next) !== stageOf(known)) {
      rollout ??= ensureRollout(fleet, rolloutIdOf(announcement));
      const { id: rolloutId, waves } = await rollout;
      await fleet.store.members.change({ ...id, rollout: rolloutId }, (member) => {
        if (member?.state === "regressed") return member;
        return { ...id, rollout: rolloutId, wave: waveOf(waves, cluster), state: "waiting", written: member?.written };
      });
    }
    if (await fleet.store.checks.replace(known, next)) return next;
    return fleet.store.checks.change(id, (check) => withAnnouncement(check, announcement, cluster, fleet.now()));
  };
  const checks = await pMap(clusters, announceTo, { concurrency: WRITES_AT_ONCE });
  return checks.filter((check) => check !== undefined);
}

export function rolloutIdOf({ module, milestone }: Announcement): string {
  return moduleRolloutId(module, milestone.version, milestone.phase);
}

function stageOf(check: Check | undefined): string | undefined {
  const target = check?.progress && versionsOf(check.progress)?.target;
  return target && `${target.version} ${target.phase}`;
}

/** Nothing if the announcement is no news. */
function withAnnouncement(
  known: Check | undefined,
  { module, milestone, from, publishedEarlier }: Announcement,
  cluster: Cluster,
  now: Instant,
): Check | undefined {
  if (!known && milestone.phase === "removed") return undefined;
  const progress = withMilestone(known?.progress, milestone, from);
  if (isDeepStrictEqual(progress, known?.progress)) return undefined;
  const check = known ?? newCheck(cluster.name, module, now);
  const isLatest = isDeepStrictEqual(progress.latest, milestone);
  return woken({ ...check, progress, publishedEarlier: isLatest ? publishedEarlier : check.publishedEarlier }, now);
}
