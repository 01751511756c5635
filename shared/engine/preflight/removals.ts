// An upgrade that deletes a HelmRelease, a Kustomization or an Application deletes that one's objects too.

import type { Removal } from "../../appliers/applier.ts";
import type { Deployers } from "../../appliers/deployers.ts";
import { PROFILES } from "../../appliers/profiles.ts";
import type { Dropped, Question, Unchecked, Upgrade } from "../../appliers/upgrade.ts";
import { describeRef, identityOf, isOwnedBy, type KubeObject, refOf } from "../../fields/object.ts";
import { isCustom } from "../../kinds/kinds.ts";

/** An object that is deleted, or that is changed to `coming`. */
interface Touched {
  live: KubeObject;
  coming?: KubeObject;
}

export function removalBy(deployers: Deployers, { live, coming }: Touched): Removal | undefined {
  const profile = PROFILES.find((each) => each.source && deployers.of(each).isAnchor(live));
  return profile?.source?.removes?.(live, coming);
}

/** Adds the objects of each release that the upgrade removes, and of those that go with them. */
export function withRemovals(deployers: Deployers, upgrade: Upgrade, locate: Question["locate"]): Promise<Upgrade> {
  const { writes, dropped = [] } = upgrade;
  return followed(deployers, upgrade, locate, [
    ...writes.flatMap(({ live, manifest }) => (live ? { live, coming: manifest } : [])),
    ...dropped.filter(({ isDeleted }) => isDeleted),
  ]);
}

export async function followed(
  deployers: Deployers,
  upgrade: Upgrade,
  locate: Question["locate"],
  touched: Touched[],
): Promise<Upgrade> {
  const [dropped, unchecked]: [Dropped[], Unchecked[]] = [[...(upgrade.dropped ?? [])], [...(upgrade.unchecked ?? [])]];
  const written = new Set(upgrade.writes.map(({ manifest }) => identityOf(refOf(manifest))));
  const seen = new Set(dropped.map(({ live }) => live.metadata.uid));
  const drop = async (live: KubeObject, why: string, release?: Dropped["release"]): Promise<void> => {
    if (seen.has(live.metadata.uid)) return;
    seen.add(live.metadata.uid);
    dropped.push({ live, ...(release && { release }), isDeleted: true, message: `${why}. That deletes this object.` });
    await follow({ live });
  };
  const follow = async ({ live: source, coming }: Touched): Promise<void> => {
    for (const owned of coming ? [] : await sourcesOwnedBy(deployers, source))
      await drop(owned, `Its owner, ${describeRef(refOf(source))}, is deleted`);
    const removal = removalBy(deployers, { live: source, ...(coming && { coming }) });
    if (!removal) return;
    const { release, why, spares, isElsewhere } = removal;
    if (isElsewhere) {
      if (coming) unchecked.push({ object: refOf(source), message: `${why}. Its objects are on another cluster.` });
      return;
    }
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
      if (live && !spares(live, written.has(identityOf(refOf(live))))) await drop(live, why, release);
    }
  };
  for (const each of touched) await follow(each);
  return { ...upgrade, dropped, unchecked };
}

/** As an ApplicationSet owns its Applications. */
async function sourcesOwnedBy({ view }: Deployers, owner: KubeObject): Promise<KubeObject[]> {
  const kinds = isCustom(owner) ? PROFILES.flatMap(({ source }) => (source?.removes ? source : [])) : [];
  const { namespace } = owner.metadata;
  const lists = await Promise.all(kinds.map(({ group, kind }) => view.lists.get({ group, kind, namespace })));
  return lists.flatMap(({ objects }) => objects).filter((each) => isOwnedBy(each, owner));
}
