// Predicts what a deployer's write of one object will come to, by sending its request as a dry run.

import { afterApply, type Requests } from "../../appliers/requests/requests.ts";
import { type Json, sameJson } from "../../basics/json.ts";
import type { DryRunApi } from "../../cluster/dry-run-api.ts";
import { type Address, ApiError } from "../../cluster/kube-api.ts";
import { applyEdits } from "../../fields/edit.ts";
import { type FieldSet, isEmpty } from "../../fields/field-set.ts";
import { declares } from "../../fields/manifest.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../fields/object.ts";
import { twoWayMergePatch } from "../../fields/patches/merge-patch.ts";
import { isCompiledIn, patchSchemaOf, withKnownFields } from "../../fields/patches/patch-schema.ts";
import { UnpatchableError } from "../../fields/patches/strategic-merge-patch.ts";
import type { WriteRequest } from "../../fields/patches/write-request.ts";
import { fields, samePath, valueAt } from "../../fields/path.ts";
import { childrenOf, descendantsOf, type FieldNode, rootOf, shapeOf } from "../../fields/tree.ts";
import { isDefinition } from "../../kinds/custom-resource-definition.ts";
import { isCustom } from "../../kinds/kinds.ts";
import type { Conflict, StatusCause } from "../../ownership/diagnosis.ts";
import { UNPATCHABLE } from "../../ownership/refused-upgrade.ts";
import { statusCausesOf } from "../blockers/status-causes.ts";
import { isRefusal, isUnreadableManifest } from "../refusal.ts";
import { conflictsIn, placedIn } from "./conflicts.ts";

/** The write goes through if there is no conflict, cause or refusal. */
export interface Prediction {
  /** What the server would store, were the conflicts forced. There is none while there are causes. */
  result?: KubeObject | undefined;
  conflicts: Conflict[];
  causes: StatusCause[];
  /** The request is refused for what it is, whatever the live object holds. */
  isUnreadable?: boolean;
  /** The server answers Invalid or Conflict, which is what makes a deployer that forces delete the object. */
  isInvalid?: boolean;
  /** Why the deployer stops without asking the server. */
  refusal?: string;
  /** The deployer deletes the object and creates it anew. */
  isRecreated?: boolean;
}

export interface Attempt {
  dryRuns: DryRunApi;
  address: Address;
  requests: Requests;
  coming: KubeObject;
}

/** These are about who asks, or about the dry run itself, so they say nothing of the real write. */
const NOT_ABOUT_THE_OBJECT = /does not support dry run|attempting to grant RBAC permissions/;

/** Throws if the server's answer is no verdict on the object, as when a right is missing or a webhook is down. */
export function predictCreate(attempt: Attempt): Promise<Prediction> {
  return asDeployerDoes(attempt, (each) => send(each, each.requests.create(each.coming)));
}

/** As `predictCreate`, for an object that is in the way now and will be gone by then. */
export function predictRecreate(attempt: Attempt): Promise<Prediction> {
  return asDeployerDoes(attempt, createAnew);
}

async function createAnew(attempt: Attempt): Promise<Prediction> {
  const request = attempt.requests.create(attempt.coming);
  // An apply is stricter than a creation, about repeated list keys for one.
  const applied = request.method === "apply" ? await send(attempt, { ...request, force: true }) : undefined;
  if (applied?.isUnreadable) return applied;
  try {
    return await send(attempt, { ...request, method: "create", force: false });
  } catch (error) {
    // The name is the last thing that the server checks.
    if (isAlreadyThere(error)) return { conflicts: [], causes: [] };
    throw error;
  }
}

export async function predictUpdate(attempt: Attempt, live: KubeObject, current?: KubeObject): Promise<Prediction> {
  const { recreates } = attempt.requests;
  const updated =
    recreates === "always" ? undefined : await asDeployerDoes(attempt, (each) => predictWrite(each, live, current));
  if (updated && !(recreates && updated.isInvalid)) return updated;
  return { ...(await predictRecreate(attempt)), isRecreated: true };
}

/** A deployer may stop before it asks the server, or send less than the manifest has. */
async function asDeployerDoes(
  attempt: Attempt,
  predict: (attempt: Attempt) => Promise<Prediction>,
): Promise<Prediction> {
  const {
    dryRuns,
    coming,
    requests: { refusal, dropsUnknownFields },
  } = attempt;
  if (refusal) return { conflicts: [], causes: [], isUnreadable: true, refusal };
  const prediction = await predict(attempt);
  if (!prediction.isUnreadable || !dropsUnknownFields || !isCompiledIn(coming) || isDefinition(coming))
    return prediction;
  const schema = patchSchemaOf(await openApiOf(dryRuns, coming.apiVersion), coming.kind);
  return schema ? predict({ ...attempt, coming: withKnownFields(coming, schema) as KubeObject }) : prediction;
}

const isAlreadyThere = (error: unknown): boolean =>
  error instanceof ApiError && error.status === 409 && error.message.endsWith("already exists");

async function predictWrite(attempt: Attempt, live: KubeObject, current?: KubeObject): Promise<Prediction> {
  const { dryRuns, requests, coming } = attempt;
  const document = requests.usesPatchSchema?.(coming) ? await openApiOf(dryRuns, coming.apiVersion) : undefined;
  let request: WriteRequest | undefined;
  try {
    request = requests.update({
      live,
      current,
      coming,
      schema: document ? patchSchemaOf(document, coming.kind) : undefined,
    });
  } catch (error) {
    if (!(error instanceof UnpatchableError)) throw error;
    return {
      conflicts: [],
      isUnreadable: true,
      causes: [{ path: fields(...error.names), message: `${UNPATCHABLE}, since ${error.message}` }],
    };
  }
  if (!request) return { result: live, conflicts: [], causes: [] };
  if (request.method !== "apply") return send(attempt, request);
  const tried = await predictApply(attempt, request, live);
  const body = tried.result && requests.afterDryRun?.(coming, live);
  return body && !sameJson(body, coming)
    ? predictApply({ ...attempt, coming: body }, { ...request, body }, live)
    : tried;
}

async function predictApply(attempt: Attempt, apply: WriteRequest, live: KubeObject): Promise<Prediction> {
  const { folding } = attempt.requests;
  const folded = folding?.entriesOf(live) ?? [];
  const foldsFirst = folding?.when === "before" && folded.length > 0;
  const plain = await send(attempt, apply, live);

  if (foldsFirst) {
    // A dry run cannot follow another, so the folding is worked out here. It changes neither who else holds a field,
    // nor whether the server can read the manifest. It does change what is pruned, and so whether the rest is valid.
    if (plain.isUnreadable) return plain;
    const conflicts = plain.conflicts.filter(({ holder }) => !folded.includes(holder));
    return { ...(await afterFolding(attempt, apply, live, folded)), conflicts };
  }
  if (plain.conflicts.length > 0) {
    const forced = await send(attempt, { ...apply, force: true });
    return { ...forced, conflicts: plain.conflicts.map((conflict) => placedIn(forced.result, conflict)) };
  }
  if (!plain.result || folded.length === 0) return plain;
  const pruned = await afterFolding(attempt, apply, live, folded);
  // Only the dry run's refusal makes a deployer delete the object.
  return pruned.result || folding?.when === "between" ? { ...pruned, isInvalid: false } : plain;
}

/** Tries a patch with the effect that `apply` has once the `folded` entries are its manager's own. */
async function afterFolding(
  attempt: Attempt,
  apply: WriteRequest,
  live: KubeObject,
  folded: ManagedFieldsEntry[],
): Promise<Prediction> {
  const root = rootOf(live, await shapeFor(attempt, apply, live));
  const applied = afterApply(root, apply, folded);
  const emptied = descendantsOf(root).filter(
    (node) => childrenOf(node).length > 0 && sameJson(valueAt(applied, node.path), {}),
  );
  const causes = isCustom(live) ? await refusalsOfNull(attempt, apply, emptied) : [];
  if (causes.length > 0) return { conflicts: [], causes };
  return send(attempt, { method: "merge-patch", body: twoWayMergePatch(live, applied), manager: apply.manager });
}

/** An apply leaves null where it prunes a map's last member. No patch can send that, but the apply of a new object can. */
async function refusalsOfNull(attempt: Attempt, apply: WriteRequest, maps: FieldNode[]): Promise<StatusCause[]> {
  if (maps.length === 0) return [];
  const name = `${attempt.address.name.slice(0, 40)}-dry-run`;
  const edits = [{ path: fields("metadata", "name"), value: name }, ...maps.map(({ path }) => ({ path, value: null }))];
  const body = applyEdits(attempt.coming, edits).edited;
  const { causes } = await send({ ...attempt, address: { ...attempt.address, name } }, { ...apply, body });
  return causes.filter((cause) => maps.some(({ path }) => samePath(path, cause.path)));
}

/** Only owners show whether a list or map merges or is replaced. Where it has none, a forced apply gives it one. */
async function shapeFor(attempt: Attempt, apply: WriteRequest, live: KubeObject): Promise<FieldSet> {
  const shape = shapeOf(live);
  const isInDoubt = descendantsOf(rootOf(live, shape)).some(
    (node) => isEmpty(node.shape) && typeof node.value === "object" && declares(attempt.coming, node.path),
  );
  const { result } = isInDoubt ? await send(attempt, { ...apply, force: true }) : {};
  return result ? shapeOf(live, result) : shape;
}

async function send(
  { dryRuns, address, coming, requests }: Attempt,
  request: WriteRequest,
  live?: KubeObject,
): Promise<Prediction> {
  try {
    return { result: await dryRuns.dryRun(address, request), conflicts: [], causes: [] };
  } catch (error) {
    const conflicts = live ? conflictsIn(error, live) : [];
    if (conflicts.length > 0) return { conflicts, causes: [] };
    if (!(error instanceof ApiError) || NOT_ABOUT_THE_OBJECT.test(error.message)) throw error;
    const isUnreadable = isRefusedUnread(error, coming);
    if (!isUnreadable && !isRefusal(error)) throw error;
    return {
      conflicts: [],
      causes: statusCausesOf(error, coming),
      isUnreadable,
      isInvalid: error.status === 422 || error.status === 409 || requests.meansInvalid?.test(error.message) === true,
    };
  }
}

/** The server refuses the request for what it is, before it looks at the object that would result. */
function isRefusedUnread(error: ApiError, { metadata }: KubeObject): boolean {
  const { status, message } = error;
  // A manifest that was saved from a cluster may still name the object's old uid or version.
  const isPinned = status === 409 && !isAlreadyThere(error) && (metadata.resourceVersion ?? metadata.uid) !== undefined;
  return isPinned || status === 413 || message.includes("managedFields must be nil") || isUnreadableManifest(error);
}

async function openApiOf(dryRuns: DryRunApi, apiVersion: string): Promise<Json> {
  const document = await dryRuns.openApi(apiVersion);
  if (!document)
    throw new ApiError(404, `the server has no OpenAPI v3 document for ${apiVersion}, which tells how it is patched`);
  return document;
}
