// Works out which upgrades a preflight is about.

import pMap from "p-map";
import { recordedManifest } from "../../appliers/recorded-manifest.ts";
import { type Release, releaseKey, releaseNamed } from "../../appliers/release.ts";
import { refusedUpgrade, type Upgrade, untriedUpgrade } from "../../appliers/upgrade.ts";
import { distinct, groupBy, partition } from "../../basics/collections.ts";
import { counted, firstFew } from "../../basics/words.ts";
import { ApiError, type Resource } from "../../cluster/kube-api.ts";
import { pagesOf } from "../../cluster/pages.ts";
import type { KubeObject } from "../../fields/object.ts";
import { OBJECTS_AT_ONCE, type PreflightContext } from "./context.ts";
import { givenUpgrade, releaseOf } from "./given-upgrade.ts";

/** Put off, so that the objects of a cluster's releases are not all in memory at once. */
export type PendingUpgrade = () => Promise<Upgrade>;

interface Member {
  release: Release;
  isRecorded: boolean;
  /** A server-side applier leaves none. */
  manifest: KubeObject | undefined;
}

export async function findUpgrades(context: PreflightContext): Promise<PendingUpgrade[]> {
  const { request, deployers } = context;
  const { upgradeTo, helmRelease, refused, serverSide, allNamespaces, defaultNamespace } = request;
  const named = helmRelease ? releaseNamed(helmRelease) : request.options?.release;
  if (refused) return [() => refusal(context, named, refused)];
  if (named) return [() => context.upgradeOf({ release: named })];
  if (upgradeTo) return [() => givenUpgrade(context, upgradeTo)];

  const namespace = allNamespaces ? undefined : defaultNamespace;
  const lists = await Promise.all(deployers.withRecords.map((releases) => releases.list(namespace)));
  const accounts = lists.flatMap((list) => list.accounts);
  const { members, problems } =
    serverSide && allNamespaces ? { members: [], problems: [] } : await membersAmongObjects(context, namespace);
  const [marked, unrecorded] = partition(members, ({ isRecorded }) => isRecorded);
  // A record may lie in another namespace than its release's objects.
  const recorded = [...accounts, ...marked.filter(({ release }) => release.namespace === namespace)].map(
    ({ release }) => release,
  );
  // The readiness report for server-side apply is about releases with records alone.
  const others = [...groupBy(serverSide ? [] : unrecorded, ({ release }) => releaseKey(release))].sort(([a], [b]) =>
    a < b ? -1 : 1,
  );
  return [
    ...[...new Map(recorded.map((release) => [releaseKey(release), release])).values()].map(
      ({ deployer, namespace, name }) =>
        () =>
          context.upgradeOf({ release: { deployer, namespace, name } }),
    ),
    ...others.map(
      ([, own]) =>
        () =>
          reapplied(context, own),
    ),
    ...distinct([...lists.flatMap((list) => list.problems), ...problems]).map(
      (problem) => async () => untriedUpgrade(undefined, `Releases may have been missed: ${problem}.`),
    ),
  ];
}

/** What is in the way of the release itself says more than the command's own words, and has a way out. */
async function refusal(context: PreflightContext, release: Release | undefined, message: string): Promise<Upgrade> {
  const { obstacles = [] } = release ? await context.upgradeOf({ release, coming: [], isPartial: true }) : {};
  return refusedUpgrade(
    release,
    obstacles.find(({ rule }) => rule === "stuck-release") ?? { rule: "upgrade-blocker", message },
  );
}

/** Some releases show only in their objects: those with no record, and those whose record lies elsewhere. */
async function membersAmongObjects(
  context: PreflightContext,
  namespace: string | undefined,
): Promise<{ members: Member[]; problems: string[] }> {
  const { request, deployers } = context;
  const [members, problems]: [Member[], string[]] = [[], []];
  const unlisted = [...(await request.api.catalogue()).unavailable];
  const sweep = async (resource: Resource): Promise<void> => {
    try {
      for await (const { items } of pagesOf(request.api, resource, { namespace, metadataOnly: true })) {
        for (const object of items) {
          const { record, unreadableRecord } = await deployers.desired(object);
          if (unreadableRecord) problems.push(unreadableRecord);
          const applier = unreadableRecord ? undefined : context.applierOf(object, { record });
          if (applier)
            members.push({
              release: releaseOf(applier),
              isRecorded: Boolean(applier.record),
              manifest: recordedManifest(object, applier),
            });
        }
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      unlisted.push(resource.plural);
    }
  };
  const kinds = (await deployers.view.resources.repairable()).filter(
    ({ namespaced }) => namespaced || namespace === undefined,
  );
  await pMap(kinds, sweep, { concurrency: request.concurrency ?? OBJECTS_AT_ONCE });
  if (unlisted.length > 0) problems.push(`these cannot be listed: ${firstFew(unlisted.sort(), 8)}`);
  return { members, problems };
}

async function reapplied(context: PreflightContext, members: [Member, ...Member[]]): Promise<Upgrade> {
  const manifests = members.flatMap(({ manifest }) => manifest ?? []);
  const lacking = members.length - manifests.length;
  if (lacking === 0) return givenUpgrade(context, manifests);
  const message = `The cluster has no manifest for ${counted(lacking, "object")} of it. Give the release's manifest with --upgrade-to.`;
  return untriedUpgrade(members[0].release, message);
}
