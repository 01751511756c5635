import { headOf, UnreadableRecordError } from "../../appliers/helm/record.ts";
import { releaseKey } from "../../appliers/release.ts";
import type { KubeObject } from "../../fields/object.ts";
import { isDefinition, mayHaveOldStorage } from "../../kinds/custom-resource-definition.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { skipOf } from "../../ownership/skips.ts";
import { isWorthALook } from "../../ownership/suspicion.ts";
import { whyUnapplied } from "../../ownership/unapplied.ts";
import { mayHaveOutdatedOwners } from "../crd/outdated-owners.ts";
import type { DesiredStates } from "../desired/desired-states.ts";
import { type Stuck, whyStuckAt } from "../desired/stuck-releases.ts";
import { releaseOf } from "../desired/surroundings.ts";
import type { Address } from "../kube-api.ts";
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
  if (headOf(object)) {
    const isInScope = scope.of !== "release" || scope.release.name === headOf(object)?.release;
    return isInScope && (await stuckAt(context, object)) ? undefined : { isUncounted: true };
  }
  const live = await desiredStates.lookUp(address, object);
  if (scope.of === "release") {
    const release = await releaseOf(context, live);
    if (!release || releaseKey(release) !== releaseKey(scope.release)) return { isUncounted: true };
  }
  const skip = skipOf(object.metadata);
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
  desired: { record },
  isUpgrading,
}: LiveObject): string | undefined {
  // A definition's verdict rests on its objects too.
  if (isDefinition(object) || isUpgrading || !(current || upgradeTo || previous.length > 0)) return undefined;
  return [object.metadata.resourceVersion, record?.release.revision ?? []].flat().join("/");
}

/** A record that cannot be read is named once, and stops nothing else. */
export async function stuckAt(context: PassContext, record: KubeObject): Promise<Stuck | undefined> {
  try {
    return await whyStuckAt(context.records, context.resources, record, context.now());
  } catch (error) {
    if (!(error instanceof UnreadableRecordError)) throw error;
    context.warnings.add(error.message);
    return undefined;
  }
}
