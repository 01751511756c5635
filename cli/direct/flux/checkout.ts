// A Kustomization's coming version, with the cluster behind it.

import { flux } from "../../../shared/appliers/flux/flux.ts";
import { inventoryOf } from "../../../shared/appliers/flux/kustomization.ts";
import { fateOf } from "../../../shared/appliers/flux/reconciliation.ts";
import { withoutMasks } from "../../../shared/appliers/masked.ts";
import { heldBy, mainEntriesOf } from "../../../shared/fields/entries.ts";
import { leavesOf } from "../../../shared/fields/field-set.ts";
import { asStored, contains, declares } from "../../../shared/fields/manifest.ts";
import { identityOf, type KubeObject, type ObjectRef, refOf } from "../../../shared/fields/object.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import type { LiveObjects } from "../live-objects.ts";
import type { Destination } from "../programs/program.ts";

export interface Checkout {
  /** The Kustomization. */
  source: KubeObject;
  /** The folder that was built. */
  path: string;
  built: KubeObject[];
  destination: Destination;
  api: KubeClient;
  live: LiveObjects;
  /** Gathers the values that come from Secrets. */
  secrets: string[];
}

/** Says why a HelmRelease cannot be tried. */
export class NotFollowed extends Error {}

export const builtAs = ({ built }: Pick<Checkout, "built">, ref: ObjectRef): KubeObject | undefined =>
  built.find((each) => identityOf(refOf(each)) === identityOf(ref));

/** The object as it will be after the upgrade. */
export async function comingObject(checkout: Checkout, ref: ObjectRef): Promise<KubeObject | undefined> {
  return builtAs(checkout, ref) ?? ((await isPruned(checkout, ref)) ? undefined : checkout.live.get(ref));
}

async function isPruned(checkout: Checkout, ref: ObjectRef): Promise<boolean> {
  const { source, live } = checkout;
  const isListed = inventoryOf(source)?.some((each) => identityOf(each) === identityOf(ref));
  const object = isListed && !builtAs(checkout, ref) ? await live.get(ref) : undefined;
  return object !== undefined && fateOf(source, object)?.isDeleted === true;
}

/** Whether the upgrade creates or prunes the object, or changes what Flux has applied to it. */
export async function isChanged(checkout: Checkout, ref: ObjectRef): Promise<boolean> {
  const built = builtAs(checkout, ref);
  const live = built && (await checkout.live.get(ref));
  if (!built || !live) return built !== undefined || isPruned(checkout, ref);
  const manifest = withoutMasks({ profile: flux }, asStored(built), live);
  const held = mainEntriesOf(live)
    .filter(({ manager }) => manager === flux.managers[0])
    .flatMap((entry) => leavesOf(heldBy(entry)));
  const dropsField = held.some((path) => path[0] !== "f:metadata" && !declares(manifest, path));
  return dropsField || ["spec", "data"].some((key) => !contains(live[key], manifest[key]));
}
