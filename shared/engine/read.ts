import type { Address } from "../cluster/kube-api.ts";
import type { KubeObject } from "../fields/object.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import { outdatedVersions } from "./crd/outdated-owners.ts";
import type { DesiredStates } from "./desired/desired-states.ts";
import type { PassContext } from "./pass-context.ts";

export interface Read {
  address: Address;
  live: LiveObject;
  /** The API versions of owners that make every apply fail. */
  outdated: string[];
}

/**
 * Reads an object unless it is `known`, and finds its applier. Field paths hold for one API version, so the object is
 * read again in the applier's if that is another.
 */
export async function readLiveObject(
  context: PassContext,
  desiredStates: DesiredStates,
  address: Address,
  known: KubeObject | undefined,
): Promise<Read | undefined> {
  const { request, resources } = context;
  const object = known ?? (await request.api.get(address));
  if (!object) return undefined;
  const live = await desiredStates.lookUp(address, object);
  const outdated = await outdatedVersions(context, address, live);
  // A write prunes what its own version has no place for, so owners are relabelled in the one that is stored.
  const wanted =
    outdated.length > 0
      ? await context.storageVersion(address.resource)
      : live.source === "record"
        ? live.current?.apiVersion
        : live.applier?.entry.apiVersion;
  const resource =
    wanted && wanted !== object.apiVersion ? await resources.inVersion(address.resource, wanted) : undefined;
  if (!resource || resource.apiVersion !== wanted) return { address, live, outdated };
  const converted = await request.api.get({ ...address, resource });
  return (
    converted && { address: { ...address, resource }, live: await desiredStates.lookUp(address, converted), outdated }
  );
}
