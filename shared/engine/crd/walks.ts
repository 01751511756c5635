// What a migration does to each stored object: survey it, dry-run its rewrite, and rewrite it.

import { distinct } from "../../basics/collections.ts";
import { dig } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import type { ApiError, Resource } from "../../cluster/kube-api.ts";
import { describeRef, type KubeObject, refOf, versionOf } from "../../fields/object.ts";
import {
  convertsByWebhook,
  fieldsLostTo,
  hasRoomFor,
  type Migration,
  schemaOf,
  storedVersionsOf,
  versionsOf,
} from "../../kinds/custom-resource-definition.ts";
import { UNDECLARED } from "../../ownership/desired-state.ts";
import { liveObjectOf } from "../../ownership/live-object.ts";
import { exceptionFor } from "../../ownership/policy/policy-exceptions.ts";
import { retryOnConflict } from "../conflicts.ts";
import { releaseOf } from "../desired/surroundings.ts";
import type { PassContext } from "../pass-context.ts";
import { prunedByWrite } from "./pruning.ts";
import { clearStep, StoppedError } from "./steps.ts";
import type { Stop, Walk } from "./stored-objects.ts";

// The names of the walks, as bookmarks store them.
export const SURVEY = "survey";
export const REHEARSE = "rehearse";
const REWRITE = "rewrite";

export function resourceOf(definition: KubeObject, version: string): Resource {
  const spec = (...keys: string[]): string => String(dig(definition, "spec", ...keys));
  const names = { kind: spec("names", "kind"), plural: spec("names", "plural"), aliases: [] };
  return { apiVersion: `${spec("group")}/${version}`, ...names, namespaced: spec("scope") === "Namespaced", verbs: [] };
}

/** The API versions in the object's managedFields that the coming definition lacks. */
function doomedVersions({ metadata }: KubeObject, { kept }: Migration): string[] {
  const recorded = metadata.managedFields?.flatMap(({ apiVersion }) => apiVersion ?? []) ?? [];
  return distinct(recorded).filter((apiVersion) => !kept.includes(versionOf(apiVersion)));
}

const needsRewrite = (object: KubeObject, migration: Migration): boolean =>
  migration.droppedStored.length > 0 || doomedVersions(object, migration).length > 0;

/** The versions out of which a migration moves objects: all that are stored, not only those that go. */
const storedAgain = (live: KubeObject, { droppedStored, target }: Migration): string[] =>
  droppedStored.length > 0 ? storedVersionsOf(live).filter((name) => name !== target.name) : [];

/** Reads only. `count` is called for each object that needs a rewrite. */
export function surveys(
  context: PassContext,
  live: KubeObject,
  next: KubeObject,
  migration: Migration,
  count: (uid: string) => void,
): Walk[] {
  const { target, droppedStored } = migration;
  const served = versionsOf(live)
    .filter((version) => version.served)
    .map(({ name }) => name);
  const reader = served.includes(target.name) ? [target.name] : served.slice(0, 1);
  // Without a webhook, a read in the new version has already pruned what it has no place for. So read the old ones too.
  const old = convertsByWebhook(live) ? [] : storedAgain(live, migration).filter((name) => served.includes(name));
  const schemas = [target, versionsOf(next).find(({ name }) => name === target.name)].map(schemaOf);

  const visit = async (object: KubeObject): Promise<Stop | undefined> => {
    if (!needsRewrite(object, migration)) return undefined;
    count(object.metadata.uid ?? "");
    const skip = await context.reasonToSkip(object);
    if (skip) return { reason: "policy", why: `${describeRef(refOf(object))} may not be rewritten: ${skip}` };
    const exception = await exceptionForObject(context, object);
    if (exception)
      return { reason: "policy", why: `the policy has an exception for ${describeRef(refOf(object))}: ${exception}` };
    const { namespace, name } = object.metadata;
    const paths =
      droppedStored.length > 0
        ? distinct(schemas.flatMap((schema) => fieldsLostTo(schema, object)))
        : await prunedByWrite(context.request.api, live, { resource: resourceOf(live, target.name), namespace, name });
    const why = `${describeRef(refOf(object))} would lose ${listed(paths.slice(0, 10))}, for which ${target.name} has no place`;
    return paths.length > 0 ? { reason: "would-lose-data", why, paths: paths.slice(0, 10) } : undefined;
  };
  return distinct([...old, ...reader]).map((name) => ({
    name: `${SURVEY} ${name}`,
    resource: resourceOf(live, name),
    metadataOnly: droppedStored.length === 0,
    visit,
  }));
}

async function exceptionForObject(context: PassContext, object: KubeObject): Promise<string | undefined> {
  const { policy } = context.request;
  if (!policy.exceptions) return undefined;
  const { record } = await context.deployers.desired(object);
  const release = await releaseOf(context, liveObjectOf(object, { ...UNDECLARED, record }, context.request));
  return exceptionFor(policy, { rule: "crd-version", release, object: refOf(object) });
}

/** A stored version that is no longer served cannot be read as it is, so its whole schema must fit. */
export function unreadableLoss(live: KubeObject, migration: Migration): string | undefined {
  const { target } = migration;
  const hidden = versionsOf(live).find(
    (version) =>
      storedAgain(live, migration).includes(version.name) &&
      !version.served &&
      !hasRoomFor(schemaOf(target), schemaOf(version)),
  );
  if (!hidden || convertsByWebhook(live)) return undefined;
  return `${hidden.name} is not served, so what its objects would lose in ${target.name} cannot be seen. Serve it for the migration`;
}

/** Every object gets a dry run before the first is written, so that a refusal leaves them all as they were. */
export function rewrites(
  context: PassContext,
  resource: Resource,
  migration: Migration,
  beforeWrite: () => void,
): Walk[] {
  const rewrite = async (listedObject: KubeObject, isDryRun: boolean): Promise<Stop | undefined> => {
    const address = { resource, namespace: listedObject.metadata.namespace, name: listedObject.metadata.name };
    const attempt = async (conflict?: ApiError): Promise<undefined> => {
      if (conflict?.missingRoute) throw conflict;
      const object = conflict ? await context.request.api.get(address) : listedObject;
      if (!object || !needsRewrite(object, migration)) return;
      // Even a patch that changes nothing makes the server store the object again, in today's storage version.
      const relabel = { from: doomedVersions(object, migration), to: resource.apiVersion };
      const cleared = await clearStep(context, address, liveObjectOf(object, UNDECLARED, context.request), [
        { relabel },
      ]);
      if (isDryRun) return;
      // A write whose answer is lost may still have happened.
      beforeWrite();
      await context.writer.write(address, cleared);
    };
    return retryOnConflict(attempt).catch((error: unknown): Stop => {
      if (!(error instanceof StoppedError)) throw error;
      return {
        reason: error.stop.reason,
        why: `${describeRef(refOf(listedObject))} cannot be rewritten: ${error.stop.why}`,
      };
    });
  };
  return [
    { name: REHEARSE, resource, visit: (object) => rewrite(object, true) },
    { name: REWRITE, resource, writes: true, visit: (object) => rewrite(object, false) },
  ];
}
