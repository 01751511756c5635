// A notification's whole way: publish its manifest, record its phase on each cluster, and queue their checks.
import pMap from "p-map";
import { distinct } from "../../basics/collections.ts";
import { firstFew } from "../../basics/words.ts";
import type { KubeObject } from "../../fields/object.ts";
import { InputError } from "../../formats/input-error.ts";
import { keyPart, type Labels, matchesSelector } from "../model/names.ts";
import type { Notification } from "../model/notification.ts";
import { type Announcement, publishedBefore } from "../model/progress.ts";
import { after, earliest, type Instant, instantOf, MINUTE } from "../model/time.ts";
import type { Fleet, FleetWithBlobs } from "../ports.ts";
import { queueChecks } from "../store/checks.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { publish, requireRelease, requireSameTraits } from "../store/releases.ts";
import { announce } from "./announce.ts";

const CLUSTERS_A_PAGE = 500;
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
  const receivedAt = fleet.now();
  const dated = instantOf(notification.at ?? delivery.sentAt);
  if (dated > after(receivedAt, CLOCK_SKEW_SECONDS)) {
    throw new InputError("refused", `the notification is dated ${dated}, in the future: check the sender's clock`);
  }
  // A sender whose clock is fast must not override what others say in the meantime.
  const at = earliest(dated, receivedAt);
  if (phase !== "removed") await ensurePublished(fleet, notification);
  fleet.count("Notifications");
  fleet.log("info", "notification received", { module, version, phase, clusters: clusters?.length, selector });
  if (!phase) return;

  const publishedEarlier = publishedBefore(version, await fleet.store.releasesOf(module));
  const announcement: Announcement = { module, milestone: { version, phase, at }, from, publishedEarlier, receivedAt };
  if (selector) await announceBySelector(fleet, announcement, selector);
  else await announceByName(fleet, announcement, clusters ?? [], delivery.trace);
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
    return { ...each, sources: distinct([...each.sources, source]).slice(-SOURCES_REMEMBERED) };
  });
}

async function announceByName(fleet: Fleet, announcement: Announcement, names: string[], trace: string): Promise<void> {
  const wanted = distinct(names);
  const found = await pMap(wanted, (name) => fleet.store.clusters.get({ name }), { concurrency: WRITES_AT_ONCE });
  const clusters = found.filter((cluster) => cluster !== undefined);
  await queueChecks(fleet, await announce(fleet, announcement, clusters), { trace, trigger: "notification" });
  const unknown = wanted.filter((_, index) => !found[index]);
  if (unknown.length === 0) return;
  // The dead letter can be redriven once they are registered: the others will take it as a duplicate.
  throw new InputError(
    "refused",
    `not registered: ${firstFew(unknown, 10)}; ${clusters.length} other clusters were notified`,
  );
}

/** The scheduler delivers it to the clusters that are there now, and a later cluster's first check catches up. */
async function announceBySelector(fleet: Fleet, announcement: Announcement, selector: Labels): Promise<void> {
  const { module, milestone } = announcement;
  const labels = Object.entries(selector)
    .map((pair) => pair.join("="))
    .sort();
  if (labels.length > 0 && !(await selectsAny(fleet, selector))) {
    throw new InputError("refused", `no cluster has the labels ${labels.join(",")}: see fieldwarden fleet clusters`);
  }
  // A later cluster needs both the version that runs and the one that is to come.
  const slot = milestone.phase === "applied" || milestone.phase === "removed" ? "running" : "coming";
  const kept = { id: `${module}#${slot}#${keyPart(JSON.stringify(labels))}`, announcement, selector };
  await fleet.store.selectors.change({ id: kept.id }, (known) =>
    known && known.announcement.milestone.at > milestone.at ? known : kept,
  );
  await fleet.store.broadcasts.put({
    ...kept,
    id: keyPart(JSON.stringify([module, milestone, announcement.from, labels])),
  });
}

async function selectsAny({ store }: Fleet, selector: Labels): Promise<boolean> {
  let from: string | undefined;
  do {
    const { docs, next } = await store.listClusters().page(from, CLUSTERS_A_PAGE);
    if (docs.some(({ labels }) => matchesSelector(labels, selector))) return true;
    from = next;
  } while (from);
  return false;
}
