// An upgrade that deletes a HelmRelease, a Kustomization or an Application deletes that one's objects too.

import type { Deployers } from "../../appliers/deployers.ts";
import { PROFILES } from "../../appliers/profiles.ts";
import type { Question, Upgrade } from "../../appliers/upgrade.ts";
import { identityOf, type KubeObject, refOf } from "../../fields/object.ts";

/** Adds the objects of each release that the upgrade removes, and of those that go with them. */
export async function withRemovals(
  deployers: Deployers,
  upgrade: Upgrade,
  locate: Question["locate"],
): Promise<Upgrade> {
  const [dropped, unchecked] = [[...(upgrade.dropped ?? [])], [...(upgrade.unchecked ?? [])]];
  const written = new Set(upgrade.writes.map(({ manifest }) => identityOf(refOf(manifest))));
  const seen = new Set(dropped.map(({ live }) => live.metadata.uid));
  const follow = async (source: KubeObject, coming?: KubeObject): Promise<void> => {
    const removal = PROFILES.find(
      (profile) => profile.source && deployers.of(profile).isAnchor(source),
    )?.source?.removes?.(source, coming);
    if (!removal) return;
    const { release, why, spares } = removal;
    const releases = deployers.keeping(release);
    const account = await releases.find(release);
    const listed = (account?.objects ?? []).map(({ apiVersion, kind, namespace, name }) => ({
      apiVersion,
      kind,
      metadata: { namespace, name },
    }));
    // A deployer that keeps records has installed nothing without one.
    if (!account?.objects && !releases.desired)
      unchecked.push({ object: refOf(source), message: `${why}, and its list of objects was not found.` });
    for (const { manifest, live, error } of await locate(listed, account?.home ?? "")) {
      if (error)
        unchecked.push({
          object: refOf(manifest),
          message: `${why}, and this object cannot be read: ${error.message}.`,
        });
      if (!live || seen.has(live.metadata.uid) || spares(live, written.has(identityOf(refOf(live))))) continue;
      seen.add(live.metadata.uid);
      dropped.push({ live, release, isDeleted: true, message: `${why}. That deletes this object.` });
      await follow(live);
    }
  };
  for (const { live, manifest } of upgrade.writes) if (live) await follow(live, manifest);
  for (const { live, isDeleted } of upgrade.dropped ?? []) if (isDeleted) await follow(live);
  return { ...upgrade, dropped, unchecked };
}
