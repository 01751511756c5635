// Which side effects lose something that cannot be had back. What cannot be told counts as a loss.

import pMap from "p-map";
import { profileOf } from "../../appliers/profiles.ts";
import { describeRelease, type Release, releaseKey } from "../../appliers/release.ts";
import type { Listed } from "../../appliers/releases.ts";
import { unknownApplier } from "../../appliers/unknown.ts";
import { textAt } from "../../basics/json.ts";
import { firstFew, listed } from "../../basics/words.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { heldBy, timeOf } from "../../fields/entries.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { isSecretData } from "../../fields/manifest.ts";
import { describeRef, identityOf, isOwnedBy, isSecret, type KubeObject, refOf } from "../../fields/object.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import { isCustom, kindOf } from "../../kinds/kinds.ts";
import { digestOf } from "../findings.ts";
import { OBJECTS_AT_ONCE, type PreflightContext } from "./context.ts";
import { removalBy } from "./removals.ts";
import type { Effect, SideEffect } from "./result.ts";

/** Gives each effect its id, and says of each deletion what goes with it. */
export async function assessed(
  context: PreflightContext,
  release: Release | undefined,
  effects: Effect[],
): Promise<SideEffect[]> {
  const all = await pMap(
    effects,
    async ({ live, isRoutine, ...effect }): Promise<SideEffect[]> => {
      const owner = effect.release ?? release;
      const isWhole = effect.type === "deleted" && effect.path === ".";
      const losses = isWhole
        ? [...(isRoutine ? [] : await otherListers(context, live, owner)), ...(await lossesIn(context, live, owner))]
        : [];
      if (isRoutine && losses.length === 0) return [];
      // A Secret's values are withheld, so its last write stands in for them.
      const state = isSecret(live) ? timeOf(...(live.metadata.managedFields ?? [])) : [effect.before, effect.after];
      const id = digestOf([live.metadata.uid ?? refOf(live), effect.type, effect.path, state]).slice(0, 8);
      const loss = losses.length > 0 ? { losesData: true, message: [effect.message, ...losses].join(" ") } : {};
      return [{ id, release, object: refOf(live), ...effect, ...loss }];
    },
    { concurrency: OBJECTS_AT_ONCE },
  );
  return all.flat();
}

/** Among all releases, or where the rights end at a namespace, among that namespace's. */
async function otherListers(
  { deployers }: PreflightContext,
  live: KubeObject,
  release: Release | undefined,
): Promise<string[]> {
  const { namespace } = live.metadata;
  const { accounts, problems } = await deployers.list();
  const nearby = problems.length > 0 && namespace ? (await deployers.list(namespace)).accounts : [];
  const identity = identityOf(refOf(live));
  const isIt = (entry: Listed): boolean =>
    identityOf({ ...entry, namespace: namespace && entry.namespace }) === identity;
  const other = [...accounts, ...nearby].find(
    (each) => (!release || releaseKey(each.release) !== releaseKey(release)) && each.objects?.some(isIt),
  );
  if (other) return [`The live ${describeRelease(other.release)} lists it too.`];
  return problems[0] && !namespace ? [`Whether another release lists it could not be told: ${problems[0]}.`] : [];
}

async function lossesIn(context: PreflightContext, live: KubeObject, release: Release | undefined): Promise<string[]> {
  const losses = [
    kindOf(live).dataIn?.(live),
    isDefinition(live) && (await objectsLostWith(context, live)),
    isCustom(live) && (await claimsOwnedBy(context, live)),
    removalBy(context.deployers, { live })?.isElsewhere &&
      "Its objects on another cluster are deleted with it, and they cannot be seen from here.",
    isSecret(live) && valuesOfOthers(context, live, release),
  ];
  return losses.filter((loss) => typeof loss === "string");
}

/** An operator makes its resource the owner of a database's claims, or of their StatefulSet. */
async function claimsOwnedBy({ deployers }: PreflightContext, owner: KubeObject): Promise<string | undefined> {
  const { namespace } = owner.metadata;
  const kinds = [
    { group: "", kind: "PersistentVolumeClaim" },
    { group: "apps", kind: "StatefulSet" },
  ];
  const lists = await Promise.all(kinds.map((kind) => deployers.view.lists.get({ ...kind, namespace })));
  const owned = lists
    .flatMap(({ objects }) => objects)
    .flatMap((each) => (isOwnedBy(each, owner) && kindOf(each).dataIn?.(each) ? [describeRef(refOf(each))] : []));
  if (owned.length > 0) return `It owns ${firstFew(owned, 3)}, whose data is deleted with it.`;
  const { problem } = lists.find((list) => list.problem) ?? {};
  return problem && `Whether it owns a claim could not be told: ${problem}.`;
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

function valuesOfOthers(
  { request }: PreflightContext,
  secret: KubeObject,
  release: Release | undefined,
): string | undefined {
  const isDeployer = (manager: string): boolean =>
    request.policy.appliers.includes(manager) ||
    (profileOf(manager) !== unknownApplier && profileOf(manager).deployer === release?.deployer);
  const others = (secret.metadata.managedFields ?? []).filter(
    (entry) => !isDeployer(entry.manager ?? "") && leavesOf(heldBy(entry)).some((path) => isSecretData(secret, path)),
  );
  return others.length > 0 ? `It has values that ${listed(others.map(({ manager = "" }) => manager))} set.` : undefined;
}
