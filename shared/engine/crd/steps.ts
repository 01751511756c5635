// The writes of a migration. Each is dry-run, judged and written as any other repair is.

import { setTimeout as sleep } from "node:timers/promises";
import { type Address, ApiError, type KubeApi, type Resource } from "../../cluster/kube-api.ts";
import type { Edit } from "../../fields/edit.ts";
import { heldBy } from "../../fields/entries.ts";
import { isEmpty, within } from "../../fields/field-set.ts";
import type { KubeObject } from "../../fields/object.ts";
import { fields } from "../../fields/path.ts";
import { isDefinition, storedVersionsOf } from "../../kinds/custom-resource-definition.ts";
import { type Diagnosis, NO_FACTS, type Remedy } from "../../ownership/diagnosis.ts";
import type { Risk } from "../../ownership/finding.ts";
import { type LiveObject, liveObjectOf } from "../../ownership/live-object.ts";
import { type Cleared, type Held, isCleared, judge, risksIn } from "../../ownership/safety/judge.ts";
import { retryOnConflict } from "../conflicts.ts";
import type { PassContext } from "../pass-context.ts";
import { dryRunPlan } from "../preview/dry-run-plan.ts";
import { examine } from "../preview/verdicts.ts";
import type { Stop } from "./stored-objects.ts";

export const VERSIONS = fields("spec", "versions");
export const STORED_VERSIONS = fields("status", "storedVersions");

/** No API says when every API server uses a new storage version. Kubernetes waits this long for a new definition. */
const PROPAGATION_MS = 5000;

/** A migration's step cannot go ahead. */
export class StoppedError extends Error {
  override readonly name = "StoppedError";
  readonly stop: Stop;

  constructor(stop: Stop) {
    super(stop.why);
    this.stop = stop;
  }
}

/** `accepted` are the risks with which a person has accepted the migration. Throws `StoppedError` on a refusal. */
export async function judgeStep(
  context: PassContext,
  address: Address,
  live: LiveObject,
  remedies: Remedy[],
  accepted: Risk[] = [],
): Promise<Cleared | Held> {
  const ofDefinition = isDefinition(live.object) && { evidence: "blocker" as const, irreversible: true };
  const diagnoses = remedies.map((remedy): Diagnosis => {
    const paths = remedy.edits?.map(({ path }) => path) ?? [];
    return { rule: "crd-version", paths, managers: [], message: "", remedy, ...ofDefinition };
  });
  const answer = await dryRunPlan({ context, address, live, facts: NO_FACTS }, diagnoses);
  if ("failed" in answer) throw new StoppedError(answer.failed);
  const { trial, checks } = await examine(context, address, answer.passed);
  return judge(trial, checks, ({ code }) => accepted.some((risk) => risk.code === code));
}

/** As `judgeStep`, but a risk stops the step too. */
export async function clearStep(...step: Parameters<typeof judgeStep>): Promise<Cleared> {
  const verdict = await judgeStep(...step);
  if (isCleared(verdict)) return verdict;
  const why = risksIn(verdict).map(({ message }) => message.replace(/\.$/, ""));
  throw new StoppedError({ reason: "would-lose-data", why: why.join("; ") });
}

/** Changes a value of the definition, and not who owns it. */
export function keepingOwners({ object }: LiveObject, edit: Edit, subresource?: "status"): Remedy[] {
  const grants = (object.metadata.managedFields ?? []).map((to) => ({ to, fields: within(heldBy(to), edit.path) }));
  return [{ edits: [edit], subresource }, ...grants.flatMap((grant) => (isEmpty(grant.fields) ? [] : [{ grant }]))];
}

export async function awaitNewStorage(api: KubeApi, resource: Resource): Promise<void> {
  await sleep(PROPAGATION_MS);
  await api.list(resource, { limit: 1, metadataOnly: true });
}

/** Must come last: an object that is still stored in a version becomes unreadable once that version is removed. */
export async function trimStoredVersions(
  context: PassContext,
  address: Address,
  migrated: LiveObject,
  dropped: string[],
  accepted: Risk[] | undefined,
): Promise<KubeObject> {
  const { uid, generation } = migrated.object.metadata;
  const trimmed = await retryOnConflict(async () => {
    const object = await context.request.api.get(address);
    if (!object || object.metadata.uid !== uid || object.metadata.generation !== generation) return undefined;
    const live = liveObjectOf(object, migrated.desired, migrated.options);
    const value = storedVersionsOf(object).filter((name) => !dropped.includes(name));
    const remedies = keepingOwners(live, { path: STORED_VERSIONS, value }, "status");
    return (await context.writer.write(address, await clearStep(context, address, live, remedies, accepted))).settled;
  });
  if (!trimmed) throw new ApiError(409, "the definition changed during the migration");
  return trimmed;
}
