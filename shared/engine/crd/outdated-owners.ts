// An apply converts the object to the API version of each of its owners. It fails if one of those versions is gone, or
// has no place for one of the object's fields.

import { distinct } from "../../basics/collections.ts";
import type { Json } from "../../basics/json.ts";
import { type Address, ApiError, type Resource } from "../../cluster/kube-api.ts";
import { versionOf } from "../../fields/object.ts";
import {
  convertsByWebhook,
  hasRoomFor,
  mayBeCustom,
  schemaOf,
  versionsOf,
} from "../../kinds/custom-resource-definition.ts";
import { isServerSide, type LiveObject } from "../../ownership/live-object.ts";
import { OWN_MANAGER } from "../../ownership/owners.ts";
import type { PassContext } from "../pass-context.ts";
import { isRefusal, lacksRights } from "../refusal.ts";

/** The owners' API versions that do stop an apply. */
export async function outdatedVersions(context: PassContext, address: Address, live: LiveObject): Promise<string[]> {
  const removed = await context.removedVersions(address.resource, live.object);
  if (removed.length > 0) return removed;
  const narrower = await narrowerVersions(context, address.resource, live);
  return narrower.length > 0 && (await failsToConvert(context, address, live)) ? narrower : [];
}

/** The same from metadata alone: the versions that may. */
export async function mayHaveOutdatedOwners(
  context: PassContext,
  resource: Resource,
  live: LiveObject,
): Promise<boolean> {
  return (
    (await context.removedVersions(resource, live.object)).length +
      (await narrowerVersions(context, resource, live)).length >
    0
  );
}

function appliedVersionOf({ upgradeTo, current, applier, options }: LiveObject): string | undefined {
  return ((options.upgradeIsOnlyPlanned ? undefined : upgradeTo) ?? current ?? applier?.entry)?.apiVersion;
}

/** The owners' versions that lack fields of the stored one, if that is the one that is applied. */
async function narrowerVersions(context: PassContext, resource: Resource, live: LiveObject): Promise<string[]> {
  const applied = appliedVersionOf(live);
  const others = distinct(live.owners.flatMap(({ entry }) => entry.apiVersion ?? [])).filter(
    (each) => each !== applied,
  );
  if (!isServerSide(live) || others.length === 0 || !mayBeCustom(resource)) return [];
  const definition = await context.definitionOf(resource);
  if (!definition || convertsByWebhook(definition) || applied !== (await context.storageVersion(resource))) return [];
  const schemaIn = (apiVersion = ""): Json | undefined =>
    schemaOf(versionsOf(definition).find(({ name }) => name === versionOf(apiVersion)));
  return others.filter((each) => !hasRoomFor(schemaIn(each), schemaIn(applied)));
}

async function failsToConvert({ request }: PassContext, address: Address, live: LiveObject): Promise<boolean> {
  const { object, upgradeTo, current, applier } = live;
  const apiVersion = appliedVersionOf(live) ?? object.apiVersion;
  const manifest = [upgradeTo, current].find((each) => each?.apiVersion === apiVersion);
  // With no manifest, an apply of nothing by anyone meets the same conversions.
  const body = manifest ?? {
    apiVersion,
    kind: object.kind,
    metadata: { name: address.name, namespace: address.namespace },
  };
  try {
    await request.api.dryRunApply(
      { ...address, resource: { ...address.resource, apiVersion } },
      body,
      (manifest && applier?.manager) ?? OWN_MANAGER,
    );
    return false;
  } catch (error) {
    if (isRefusal(error) || lacksRights(error)) return false;
    if (!(error instanceof ApiError) || error.status !== 500) throw error;
    // A field that the manifest's own version lacks is the manifest's fault.
    return /not declared in schema/.test(error.message) && !/typed patch object/.test(error.message);
  }
}
