import { profileOf } from "../appliers/profiles.ts";
import { mainEntriesOf, usesApply } from "../fields/entries.ts";
import { controllerOf, describeRef, refOf } from "../fields/object.ts";
import type { LiveObject } from "./live-object.ts";
import { awaitsInstall } from "./rules/helm-adoption.ts";
import type { Skip } from "./skips.ts";

/** Parts of Kubernetes that use server-side apply. */
const BUILT_IN = /^(kube-|clusterrole-aggregation-controller$|api-priority-and-fairness)/;

/** Why an object has no applier, and so is not checked. */
export function whyUnapplied(live: LiveObject): Skip | undefined {
  const { object, applier, desired, current } = live;
  if (applier || awaitsInstall(live)) return undefined;
  if (desired.unreadableRecord) return { reason: "unreadable-record", detail: desired.unreadableRecord };
  const entries = mainEntriesOf(object);
  const deployer = controllerOf(object)
    ? undefined
    : entries.find(
        (entry) => usesApply(entry) && !BUILT_IN.test(entry.manager ?? "") && !profileOf(entry.manager ?? "").isRecord,
      );
  const detail = (deployer ?? entries[0])?.manager ?? "nobody on record";
  return { reason: deployer || current ? "unknown-applier" : "not-deployed", detail };
}

/** An object that a release lists, and that has no trace of its deployer. Somebody has replaced it. */
export function whyUncompared({ object, applier, desired, options, adopter }: LiveObject): Skip | undefined {
  const isTraceless = !applier || applier.profile.isRunByHand;
  const isExcused = desired.record ?? desired.otherReleases ?? adopter ?? options.policy.appliers[0];
  return isTraceless && desired.listedBy?.length && !isExcused
    ? { reason: "not-compared", detail: describeRef(refOf(object)) }
    : undefined;
}
