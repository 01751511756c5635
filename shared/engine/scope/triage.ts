import { isReleaseRecord } from "../../appliers/profiles.ts";
import { type Release, releaseKey } from "../../appliers/release.ts";
import type { Address } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { isDefinition, mayHaveOldStorage } from "../../kinds/custom-resource-definition.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { skipOf } from "../../ownership/skips.ts";
import { isWorthALook } from "../../ownership/suspicion.ts";
import { whyUnapplied, whyUncompared } from "../../ownership/unapplied.ts";
import { mayHaveOutdatedOwners } from "../crd/outdated-owners.ts";
import type { DesiredStates } from "../desired/desired-states.ts";
import { releaseOf } from "../desired/surroundings.ts";
import { faultsOf, statusAt } from "../faults.ts";
import type { PassContext } from "../pass-context.ts";
import type { Settled } from "./batches.ts";

/** Settles an object from its metadata, or returns nothing if its body has to be read. */
export async function triage(
  context: PassContext,
  desiredStates: DesiredStates,
  address: Address,
  object: KubeObject,
): Promise<Settled | undefined> {
  const { scope, verified } = context.request;
  const isInScope = (release: Release | undefined): boolean =>
    scope.of !== "release" || (release !== undefined && releaseKey(release) === releaseKey(scope.release));
  if (isReleaseRecord(object))
    return (await statusAt(context, object))?.some(({ release }) => isInScope(release))
      ? undefined
      : { isUncounted: true };
  const live = await desiredStates.lookUp(address, object);
  const faults = await faultsOf(context, live);
  if (scope.of === "release") {
    const releases = [
      await releaseOf(context, live),
      ...(live.desired.listedBy ?? []),
      ...faults.map(({ release }) => release),
    ];
    if (!releases.some(isInScope)) return { isUncounted: true };
  }
  if (faults.length > 0) return undefined;
  const skip = skipOf(object.metadata) ?? whyUncompared(live);
  if (skip) return { skip };
  if (live.applier && mayHaveOldStorage(object)) return undefined;
  // One write is no fight.
  if (desiredStates.writesTo(address).length > 1 || (await mayHaveOutdatedOwners(context, address.resource, live)))
    return undefined;
  const verifiedAs = stateOf(live);
  if (verifiedAs && verified?.[object.metadata.uid ?? ""] === verifiedAs) return { verifiedAs };
  return isWorthALook(live) ? undefined : { skip: whyUnapplied(live) };
}

/** All on which the verdict on a declared object rests, the files and the policy aside. */
export function stateOf({
  object,
  current,
  upgradeTo,
  previous,
  desired: { record, otherReleases },
  isUpgrading,
}: LiveObject): string | undefined {
  // A definition's verdict rests on its objects too.
  if (isDefinition(object) || isUpgrading || otherReleases || !(current || upgradeTo || previous.length > 0))
    return undefined;
  return [object.metadata.resourceVersion, record?.release.revision ?? []].flat().join("/");
}
