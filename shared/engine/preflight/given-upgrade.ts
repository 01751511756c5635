// Files say nothing of who deploys them. The objects that exist do.

import type { AppliedBy } from "../../appliers/applier.ts";
import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import { profileOf } from "../../appliers/profiles.ts";
import { type Release, releaseKey } from "../../appliers/release.ts";
import type { Desired } from "../../appliers/releases.ts";
import { type Located, type Upgrade, untriedUpgrade } from "../../appliers/upgrade.ts";
import { groupBy, partition } from "../../basics/collections.ts";
import type { KubeObject } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import type { PreflightContext } from "./context.ts";
import type { PreflightRequest } from "./request.ts";

/** An applier that no profile knows stands for its one release. */
export const releaseOf = ({ release, profile, entry }: AppliedBy): Release =>
  release ?? { deployer: profile.deployer, name: entry.manager ?? "" };

export async function givenUpgrade(context: PreflightContext, manifests: KubeObject[]): Promise<Upgrade> {
  const { request, deployers } = context;
  const { options, defaultNamespace } = request;
  const locate = context.locator();
  const coming = await locate(manifests, defaultNamespace);
  const existing = coming.flatMap(({ live, manifest }) => (live ? [{ live, manifest }] : []));
  const desired = await Promise.all(
    existing.map(({ live }) => (options ? {} : deployers.desired(live)) as Promise<Desired>),
  );
  const appliers = existing.flatMap(
    ({ live, manifest }, index) => context.applierOf(live, { manifest, record: desired[index]?.record }) ?? [],
  );
  const [recorded, others] = partition(appliers, ({ record }) => record);
  // Files that were applied by hand, all of them, stay so even if one adds a field to a release's object.
  const isByHand = existing.length > 2 * recorded.length && existing.every(({ live }) => valueAt(live, LAST_APPLIED));
  const unreadable = isByHand ? undefined : desired.find((each) => each.unreadableRecord)?.unreadableRecord;
  if (unreadable && recorded.length === 0)
    return untriedUpgrade(undefined, `The upgrade depends on the release's record: ${unreadable}.`);

  const candidates = options ? others.filter(({ profile }) => profile.deployer === options.deployer) : others;
  const applier =
    commonest(isByHand ? [] : recorded) ??
    commonest(candidates) ??
    (options ? undefined : namedApplier(request, coming));
  const release = applier ? releaseOf(applier) : options && { deployer: options.deployer, name: defaultNamespace };
  if (!release) return untriedUpgrade(undefined, whyUnknown(request, coming));
  return context.upgradeOf({ release, applier, coming: manifests, locate });
}

/** One deployer applies all of a manifest: the one that has applied most of it so far. */
function commonest(appliers: AppliedBy[]): AppliedBy | undefined {
  const byRelease = groupBy(appliers, (applier) => releaseKey(releaseOf(applier)));
  return [...byRelease.values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

/** An applier that has lost all its fields to others has no entry left, so only the user can name it. */
function namedApplier({ policy }: PreflightRequest, coming: Located[]): AppliedBy | undefined {
  const [manager, another] = policy.appliers;
  const live = coming.find((each) => each.live)?.live;
  if (!manager || another || !live) return undefined;
  const profile = profileOf(manager);
  // A name that no profile knows may be mistyped, and does not say how its deployer applies.
  const method = profile.methodOf?.(manager) ?? (profile.clientSide ? undefined : "server-side");
  return method && { profile, method, entry: { manager }, entries: [], release: profile.releaseOf(live) };
}

function whyUnknown({ defaultNamespace }: PreflightRequest, coming: Located[]): string {
  const unread = coming.find(({ error }) => error)?.error;
  if (unread) return `The objects cannot be read: ${unread.message}.`;
  return coming.some(({ live }) => live)
    ? "No known deployer has applied these objects. Name the release with --helm-release, or the deployer's manager with --applier."
    : `None of these objects exists (namespace ${defaultNamespace}). Check the namespace and the context, or name a new release with --helm-release.`;
}
