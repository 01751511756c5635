// Which side effects lose something that cannot be had back. What cannot be told counts as a loss.

import pMap from "p-map";
import { profileOf } from "../../appliers/profiles.ts";
import { describeRelease, type Release, releaseKey } from "../../appliers/release.ts";
import type { Account, Listed } from "../../appliers/releases.ts";
import { unknownApplier } from "../../appliers/unknown.ts";
import { distinct } from "../../basics/collections.ts";
import { textAt } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import { heldBy, timeOf } from "../../fields/entries.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { isSecretData } from "../../fields/manifest.ts";
import { identityOf, isSecret, type KubeObject, refOf } from "../../fields/object.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { digestOf } from "../findings.ts";
import { ApiError } from "../kube-api.ts";
import type { PreflightContext } from "./context.ts";
import type { Effect, SideEffect } from "./result.ts";

/** Gives each effect its id, and says of each deletion what goes with it. */
export async function assessed(
  context: PreflightContext,
  release: Release | undefined,
  effects: Effect[],
): Promise<SideEffect[]> {
  const listers = effects.some(({ type }) => type === "deleted") ? await listersFor(context, effects) : [];
  return pMap(effects, async ({ live, ...effect }) => {
    const loss =
      effect.type === "deleted" ? await lossIn(context, live, effect.release ?? release, listers) : undefined;
    // A Secret's values are withheld, so its last write stands in for them.
    const state = isSecret(live) ? timeOf(...(live.metadata.managedFields ?? [])) : [effect.before, effect.after];
    const id = digestOf([live.metadata.uid ?? refOf(live), effect.type, effect.path, state]).slice(0, 8);
    return {
      id,
      release,
      object: refOf(live),
      ...effect,
      ...(loss ? { losesData: true, message: `${effect.message} ${loss}` } : {}),
    };
  });
}

/** All releases, or where the rights end at a namespace, those of the namespaces concerned. */
async function listersFor({ deployers }: PreflightContext, effects: Effect[]): Promise<Account[]> {
  const { accounts, problems } = await deployers.list();
  const namespaces = problems.length > 0 ? distinct(effects.flatMap(({ live }) => live.metadata.namespace ?? [])) : [];
  const nearby = await Promise.all(namespaces.map((namespace) => deployers.list(namespace)));
  return [...accounts, ...nearby.flatMap((list) => list.accounts)];
}

async function lossIn(
  context: PreflightContext,
  live: KubeObject,
  release: Release | undefined,
  accounts: Account[],
): Promise<string | undefined> {
  const identity = identityOf(refOf(live));
  const isIt = (entry: Listed): boolean =>
    identityOf({ ...entry, namespace: live.metadata.namespace && entry.namespace }) === identity;
  const other = accounts.find(
    (each) => (!release || releaseKey(each.release) !== releaseKey(release)) && each.objects?.some(isIt),
  );
  const losses = [
    other && `The live ${describeRelease(other.release)} lists it too.`,
    kindOf(live).dataIn?.(live),
    isDefinition(live) && (await objectsLostWith(context, live)),
    isSecret(live) && valuesOfOthers(context, live),
  ];
  return losses.filter(Boolean).join(" ") || undefined;
}

async function objectsLostWith(
  { request, deployers }: PreflightContext,
  definition: KubeObject,
): Promise<string | undefined> {
  const [type = "", group] = [textAt(definition, "spec", "names", "plural"), textAt(definition, "spec", "group")];
  try {
    const resource = await deployers.view.resources.find({ type, group });
    const page = resource && (await request.api.list(resource, { metadataOnly: true, limit: 1 }));
    if (page) return page.items.length > 0 ? `All ${type} in the cluster are deleted with it.` : undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
  return `Any ${type} in the cluster are deleted with it, and they cannot be listed.`;
}

function valuesOfOthers(context: PreflightContext, secret: KubeObject): string | undefined {
  const isDeployer = (manager: string): boolean =>
    profileOf(manager) !== unknownApplier || context.request.policy.appliers.includes(manager);
  const others = (secret.metadata.managedFields ?? []).filter(
    (entry) => !isDeployer(entry.manager ?? "") && leavesOf(heldBy(entry)).some((path) => isSecretData(secret, path)),
  );
  return others.length > 0 ? `It has values that ${listed(others.map(({ manager = "" }) => manager))} set.` : undefined;
}
