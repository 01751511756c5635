// What other objects say about one that has a finding. A clean object is not worth these reads.

import type { AppliedBy } from "../../appliers/applier.ts";
import { IGNORE_ANNOTATION } from "../../appliers/ignore.ts";
import { describeRelease, type Release } from "../../appliers/release.ts";
import { NO_SETTINGS, type Settings, type Unseen } from "../../appliers/releases.ts";
import { distinct } from "../../basics/collections.ts";
import { dig, textAt } from "../../basics/json.ts";
import type { Address } from "../../cluster/kube-api.ts";
import { contains } from "../../fields/manifest.ts";
import { groupOf, type KubeObject, refOf, versionOf } from "../../fields/object.ts";
import { fields, type Path, valueAt } from "../../fields/path.ts";
import { versionsOf } from "../../kinds/custom-resource-definition.ts";
import { isCustom } from "../../kinds/kinds.ts";
import type { DesiredState } from "../../ownership/desired-state.ts";
import { type LiveObject, releasesBeside } from "../../ownership/live-object.ts";
import { holdersOf, ofClass } from "../../ownership/owners.ts";
import { REPLICAS } from "../../ownership/policy/protected.ts";
import type { Skip } from "../../ownership/skips.ts";
import type { PassContext } from "../pass-context.ts";

export interface Surroundings {
  skip: Skip | undefined;
  release: Release | undefined;
  /** What changes the object's desired state, if anything does. */
  more: Pick<DesiredState, "ignoredPaths" | "replicasPath" | "otherReleases" | "unseen" | "autoscaler"> | undefined;
}

export async function surroundingsOf(context: PassContext, address: Address, live: LiveObject): Promise<Surroundings> {
  const { object } = live;
  const { optOut, ignoredPaths, ...settings } = live.applier
    ? await settingsOf(context, live.applier, object, live.current)
    : NO_SETTINGS;
  const unseen = [...settings.unseen];
  const skip = (await context.skipOf(object)) ?? (optOut ? { reason: "opted-out", detail: optOut } : undefined);
  const replicasPath = await replicasPathOf(context, address);
  const autoscaler = await autoscalerOf(context, live, replicasPath ?? REPLICAS);
  const { otherReleases, problems } = await otherReleasesOf(context, live);

  const { plural, apiVersion } = address.resource;
  const [namespace, definition] = [object.metadata.namespace ?? "", `${plural}.${groupOf(apiVersion)}`].map((name) =>
    context.unread.get(name),
  );
  if (namespace) problems.push(`Whether its namespace is annotated ${IGNORE_ANNOTATION}: ${namespace}.`);
  if (definition)
    unseen.push({ message: `Which of its fields an autoscaler may set: ${definition}.`, holds: "values" });
  unseen.push(...problems.map((message): Unseen => ({ message, holds: "any write" })));
  const hasNews = ignoredPaths.length + otherReleases.length + unseen.length > 0 || replicasPath || autoscaler;
  return {
    skip,
    release: await releaseOf(context, live),
    more: hasNews ? { ignoredPaths, replicasPath, otherReleases, unseen, autoscaler } : undefined,
  };
}

function settingsOf(
  { deployers, request }: PassContext,
  { profile }: AppliedBy,
  object: KubeObject,
  declared?: KubeObject,
): Promise<Settings> {
  return deployers.of(profile).settings(object, request.deployerConfig, declared);
}

/** Ends the words "the replicas, which …". */
async function autoscalerOf(
  { lists }: PassContext,
  { object, owners }: LiveObject,
  replicas: Path,
): Promise<string | undefined> {
  if (valueAt(object, replicas) === undefined) return undefined;
  const [scaler] = ofClass(holdersOf(owners, replicas), "controller").filter(({ entry }) => entry.subresource);
  if (scaler) return `${scaler.manager} sets`;
  const { name, namespace } = object.metadata;
  const { objects, problem } = await lists.get({ group: "autoscaling", kind: "HorizontalPodAutoscaler", namespace });
  const found = objects.find((each) => contains(dig(each, "spec", "scaleTargetRef"), { kind: object.kind, name }));
  return found ? `the autoscaler ${found.metadata.name} sets` : problem && `an autoscaler may set (${problem})`;
}

export async function releaseOf(
  { deployers }: PassContext,
  { object, applier }: LiveObject,
): Promise<Release | undefined> {
  return applier && ((await deployers.of(applier.profile).releaseOf?.(object)) ?? applier.release);
}

/** A deployer that seems to have given way is live after all if it is still configured to deploy the object. */
async function otherReleasesOf(
  context: PassContext,
  live: LiveObject,
): Promise<{ otherReleases: string[]; problems: string[] }> {
  const { object, applier, former, desired } = live;
  const [others, problems]: [string[], string[]] = [[...(desired.otherReleases ?? [])], []];
  // Whether a release with records is live, only its own list tells.
  for (const each of former.filter(({ profile }) => !profile.isRecord)) {
    const { isConfigured, problem } = await settingsOf(context, each, object);
    if (each.release && isConfigured) others.push(describeRelease(each.release));
    if (problem) problems.push(`Whether ${each.profile.title} still deploys the object: ${problem}.`);
  }
  if (applier?.record) {
    const listers = await context.accounts.listersFrom(
      object.metadata.namespace ?? applier.record.release.namespace,
      refOf(object),
    );
    others.push(
      ...releasesBeside(
        live,
        listers.map(({ account }) => account.release),
      ),
    );
  }
  return { otherReleases: distinct(others), problems };
}

async function replicasPathOf(context: PassContext, { resource }: Address): Promise<Path | undefined> {
  const definition = isCustom(resource) ? await context.definitionOf(resource) : undefined;
  const version = definition && versionsOf(definition).find(({ name }) => name === versionOf(resource.apiVersion));
  const path = textAt(dig(version, "subresources"), "scale", "specReplicasPath");
  return path ? fields(...path.split(".").slice(1)) : undefined;
}
