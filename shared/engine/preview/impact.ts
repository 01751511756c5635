// Reads what the judge needs to know of other objects. A write that takes nothing from anyone costs no request.
import { distinct, remember } from "../../basics/collections.ts";
import { stringifyJson } from "../../basics/json.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { type Reference, reaches } from "../../kinds/dependencies.ts";
import type { GroupKind } from "../../kinds/kind.ts";
import { kindNamed } from "../../kinds/kinds.ts";
import {
  dependenciesOf,
  type Impact,
  isMetBy,
  isUpset,
  newReferences,
  referrerKindsOf,
} from "../../ownership/safety/impact.ts";
import type { Trial } from "../../ownership/safety/trial.ts";
import type { PassContext } from "../pass-context.ts";

export async function impactOf(context: PassContext, trial: Trial): Promise<Impact> {
  const { live, after, next } = trial;
  const referring = trial.changes.flatMap((change) => referrerKindsOf(change, trial));
  return {
    ...(await upsetAmong(context, referring, live.object, [after, next])),
    ...(await followReferences(context, newReferences(live.object, after), live.object)),
  };
}

/** The objects of these kinds that `object` serves, and one of `results` does not. */
export async function upsetAmong(
  context: PassContext,
  kinds: GroupKind[],
  object: KubeObject,
  results: [KubeObject, ...KubeObject[]],
): Promise<Pick<Impact, "upset" | "unlisted">> {
  const { namespace } = object.metadata;
  const impact: Pick<Impact, "upset" | "unlisted"> = { upset: [], unlisted: new Map() };
  const place = namespace && kinds.length > 0 ? await context.namespace(namespace) : undefined;
  for (const kind of distinct(kinds)) {
    for (const listed of await listReferrers(context, kind, namespace, impact.unlisted)) {
      // A workload may select its own pods, and drop the selector in the same write.
      const referrer = listed.metadata.uid === object.metadata.uid ? results[0] : listed;
      const upset = dependenciesOf(referrer)
        .filter((each) => !place || reaches(each, referrer.metadata.namespace, place))
        .filter((each) => results.some((result) => isUpset(each, object, result)));
      impact.upset.push(...upset.map((dependency) => ({ referrer, dependency })));
    }
  }
  return impact;
}

/** Finds those of `referrer`'s references that lead nowhere. `known` has the answers that need not be fresh. */
export async function followReferences(
  context: PassContext,
  references: Reference[],
  { metadata: { namespace } }: KubeObject,
  known = new Map<string, Promise<boolean>>(),
): Promise<Pick<Impact, "dangling" | "unread">> {
  const [dangling, unread]: [Reference[], string[]] = [[], []];
  for (const reference of references) {
    try {
      const key = stringifyJson([namespace, reference]);
      if (!(await remember(known, key, () => leadsSomewhere(context, reference, namespace)))) dangling.push(reference);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      unread.push(`reading ${reference.kind} ${reference.name} fails with HTTP ${error.status}`);
    }
  }
  return { dangling, unread: distinct(unread) };
}

/** A role may end at its namespace. Then that much is checked, and `unlisted` notes the rest. */
async function listReferrers(
  { lists, resources }: PassContext,
  { group, kind }: GroupKind,
  namespace: string | undefined,
  unlisted: Impact["unlisted"],
): Promise<KubeObject[]> {
  if (namespace && kindNamed({ group, kind })?.refersAcrossNamespaces) {
    const { objects, problem } = await lists.get({ group, kind });
    if (!problem) return objects;
    unlisted.set(kind, `${problem} across the cluster`);
    if (!(await resources.findIfServed({ type: kind, group }))?.namespaced) return [];
  }
  const { objects, problem } = await lists.get({ group, kind, namespace });
  if (problem) unlisted.set(kind, problem);
  return objects;
}

async function leadsSomewhere(
  { request, resources }: PassContext,
  reference: Reference,
  namespace: string | undefined,
): Promise<boolean> {
  const resource = await resources.findIfServed({ type: reference.kind, group: "" });
  const target =
    resource &&
    (await request.api.get({ resource, namespace: reference.namespace ?? namespace, name: reference.name }));
  return target !== undefined && isMetBy(reference, target);
}
