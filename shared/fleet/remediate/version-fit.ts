// Compares a module's published versions with a cluster's objects.
import type { DeployedRelease } from "../../appliers/release.ts";
import { findVersionMismatches, type VersionCheck } from "../../engine/desired/running-version.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { moduleNameOf } from "../model/names.ts";
import { compareReleases } from "../model/progress.ts";
import type { Release } from "../store/records.ts";
import { loadManifest } from "../store/release-cache.ts";
import type { ConnectedContext } from "./context.ts";
import { traitsOf } from "./pass-inputs.ts";

/** Each version that is tried costs a read of the module's objects. */
export const MAX_TRIED = 8;

export type Compare = (current: Release, coming?: Release) => Promise<VersionCheck>;

/**
 * A live value that another version in `known` declares is a mismatch. One that none declares may be a person's edit.
 * With `names`, only the objects that have one of them are compared.
 */
export async function comparer(
  context: ConnectedContext,
  policy: FleetPolicy,
  known: Release[],
  names?: ReadonlySet<string>,
): Promise<Compare> {
  const load = async (release: Release): Promise<KubeObject[]> =>
    (await loadManifest(context, release)).filter(({ metadata }) => names?.has(metadata.name) ?? true);
  const loaded = await Promise.all(
    known.map(async (release) => ({ version: release.version, objects: await load(release) })),
  );
  return async (current, coming) => {
    const previous = loaded.flatMap(({ version, objects }) => (version === current.version ? [] : objects));
    const manifests = { current: await load(current), upgradeTo: coming && (await load(coming)), previous };
    return findVersionMismatches({ api: context.api, manifests, ...traitsOf(policy, current, coming) });
  };
}

/** Every object is there, and a server-side applier has applied all of its fields. */
export function fitsExactly({ mismatches, incomplete, missing, serverSide }: VersionCheck): boolean {
  return serverSide > 0 && mismatches.length + incomplete.length + missing === 0;
}

/**
 * Whether these objects can be judged without a look at the rest of the module. Each must show by itself which version
 * it has: by its applier's record, or by what a server-side applier holds. An edit hides the value that was applied, so
 * to revert one takes the other objects' word.
 */
export function speaksForItself(check: VersionCheck, { revertEdits }: FleetPolicy): boolean {
  const { mismatches, incomplete, found, serverSide, recorded } = check;
  return mismatches.length + incomplete.length === 0 && (recorded || (serverSide === found && !revertEdits));
}

export function newestFirst(published: Release[]): Release[] {
  return published.toSorted((a, b) => compareReleases(b, a));
}

/** The release that the cluster's deployers show for a published module. */
export function deployedAs(published: Release, releases: DeployedRelease[]): DeployedRelease | undefined {
  const { module, helmRelease: wanted, namespace } = published;
  const matching = releases.filter((release) =>
    wanted ? release.name === wanted.name && release.namespace === wanted.namespace : moduleNameOf(release) === module,
  );
  return matching.length === 1 ? matching[0] : matching.find((release) => release.namespace === namespace);
}

/** The published version that a deployer means by `name`. */
export function versionNamed(name: string | undefined, published: Release[]): Release | undefined {
  const withoutPrefix = (version: string): string => version.replace(/^v(?=\d)/, "");
  return published.find(({ version }) => withoutPrefix(version) === withoutPrefix(name ?? ""));
}
