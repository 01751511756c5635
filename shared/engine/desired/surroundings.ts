// What other objects say about one that has a finding. A clean object is not worth these reads.

import type { AppliedBy } from "../../appliers/applier.ts";
import { describeRelease, type Release, releaseKey } from "../../appliers/release.ts";
import { remember } from "../../basics/collections.ts";
import { dig, isJsonObject, type Json, type JsonObject, textAt } from "../../basics/json.ts";
import { contains } from "../../fields/manifest.ts";
import { groupOf, type KubeObject, versionOf } from "../../fields/object.ts";
import { fields, type Path, valueAt } from "../../fields/path.ts";
import { InputError } from "../../formats/input-error.ts";
import { versionsOf } from "../../kinds/custom-resource-definition.ts";
import { isCustom } from "../../kinds/kinds.ts";
import type { DesiredState, Unseen } from "../../ownership/desired-state.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { holdersOf, ofClass } from "../../ownership/owners.ts";
import { REPLICAS } from "../../ownership/policy/protected.ts";
import { IGNORE_ANNOTATION, type Skip } from "../../ownership/skips.ts";
import { type Address, ApiError, type KubeApi } from "../kube-api.ts";
import type { PassContext } from "../pass-context.ts";
import { CONFIG_MAPS } from "../resources.ts";

export interface Surroundings {
  skip: Skip | undefined;
  release: Release | undefined;
  /** What changes the object's desired state, if anything does. */
  more: Pick<DesiredState, "ignoredPaths" | "replicasPath" | "otherReleases" | "unseen" | "autoscaler"> | undefined;
}

export async function surroundingsOf(context: PassContext, address: Address, live: LiveObject): Promise<Surroundings> {
  const { object } = live;
  const { optOut, ignoredPaths, unseen } = await settingsOf(context, live);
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

/** What the deployer has been told about the object, as far as that can be seen from here. */
async function settingsOf(
  context: PassContext,
  { object, applier }: LiveObject,
): Promise<{ optOut?: string | undefined; ignoredPaths: Path[]; unseen: Unseen[] }> {
  const { source: settings, ignoredByFiles, title } = applier?.profile ?? {};
  const unseen = (why: string, holds: Unseen["holds"] = "values"): { ignoredPaths: Path[]; unseen: Unseen[] } => ({
    ignoredPaths: [],
    unseen: [{ message: `Whether ${title} has been told to leave this field alone: ${why}.`, holds }],
  });
  const { api, deployerConfig } = context.request;
  if (ignoredByFiles) {
    return deployerConfig
      ? { ignoredPaths: ignoredByFiles(deployerConfig, object), unseen: [] }
      : unseen("its rules are only in the files that it deploys. Give them all with -f", "overwrites");
  }
  const { source, problem } = await sourceOf(context, applier, object);
  if (!settings || (!source && !problem && !settings.ignoredIn)) return { ignoredPaths: [], unseen: [] };
  if (!source) return unseen(problem ?? `its ${settings.kind} is not in this cluster, and may be on a hub`);

  const optOut = settings.optOut?.(source);
  const place = settings.sharedSettings?.(source);
  try {
    const shared = place ? await remember(context.sharedSettings, place.namespace, () => readSettings(api, place)) : {};
    return { optOut, ignoredPaths: settings.ignoredIn?.(source, object, shared) ?? [], unseen: [] };
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof InputError)) throw error;
    const why = error instanceof ApiError ? `reading ${place?.name} fails with HTTP ${error.status}` : error.message;
    return { ...unseen(why), optOut, ignoredPaths: settings.ignoredIn?.(source, object, {}) ?? [] };
  }
}

async function readSettings(
  api: KubeApi,
  { keys, ...place }: { namespace: string; name: string; keys: RegExp },
): Promise<JsonObject> {
  const data = (await api.get({ resource: CONFIG_MAPS, ...place }))?.data;
  const wanted = Object.entries(isJsonObject(data) ? data : {}).filter(([key]) => keys.test(key));
  if (wanted.length === 0) return {};
  const { parseYamlDocuments } = await import("../../formats/yaml.ts");
  // A value may itself be YAML in a string.
  const parsed = (text: Json | undefined, key: string): Json | undefined => {
    const value = typeof text === "string" ? parseYamlDocuments(text, `${key} in ${place.name}`)[0]?.value : text;
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([name, part]) => [
        name,
        name === "ignoreDifferences" || isJsonObject(part) ? parsed(part, name) : part,
      ]),
    );
  };
  return Object.fromEntries(wanted.map(([key, text]) => [key, parsed(text, key)]));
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

export async function releaseOf(context: PassContext, { object, applier }: LiveObject): Promise<Release | undefined> {
  const settings = applier?.profile.source;
  const { source } = settings?.namesRelease ? await sourceOf(context, applier, object) : {};
  return (source && settings?.releasesIn(source)[0]) ?? applier?.release;
}

async function sourceOf(
  { lists }: PassContext,
  applier: AppliedBy | undefined,
  object: KubeObject,
): Promise<{ source?: KubeObject | undefined; problem?: string | undefined }> {
  const settings = applier?.profile.source;
  if (!settings) return {};
  const { objects, problem } = await lists.get(settings);
  return { source: objects.find((source) => settings.deploys(source, object)), problem };
}

/** A deployer that seems to have given way is live after all if it is still configured to deploy the object. */
async function otherReleasesOf(
  context: PassContext,
  { object, applier, former, desired }: LiveObject,
): Promise<{ otherReleases: string[]; problems: string[] }> {
  const [releases, problems]: [Release[], string[]] = [[], []];
  for (const each of former.filter(({ profile }) => profile.trait !== "record")) {
    const { source, problem } = await sourceOf(context, each, object);
    if (each.release && source) releases.push(each.release);
    if (problem) problems.push(`Whether ${each.profile.title} still deploys the object: ${problem}.`);
  }
  if (desired.record && applier?.profile.trait === "record") {
    const { releases: listers } = await context.records.listers(
      object,
      object.metadata.namespace ?? desired.record.release.namespace,
    );
    releases.push(
      ...listers.map(({ newest: { namespace, name } }) => ({ deployer: applier.profile.deployer, namespace, name })),
    );
  }
  const otherReleases = releases
    .filter((release) => !applier?.release || releaseKey(release) !== releaseKey(applier.release))
    .map(describeRelease);
  return { otherReleases, problems };
}

async function replicasPathOf(context: PassContext, { resource }: Address): Promise<Path | undefined> {
  const definition = isCustom(resource) ? await context.definitionOf(resource) : undefined;
  const version = definition && versionsOf(definition).find(({ name }) => name === versionOf(resource.apiVersion));
  const path = textAt(dig(version, "subresources"), "scale", "specReplicasPath");
  return path ? fields(...path.split(".").slice(1)) : undefined;
}
