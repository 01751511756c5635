// Any write stores an object in the current storage version. The server then drops the fields that this version lacks.
import { distinct } from "../../basics/collections.ts";
import { listed } from "../../basics/words.ts";
import type { Address, KubeApi } from "../../cluster/kube-api.ts";
import { groupOf, type KubeObject, refOf } from "../../fields/object.ts";
import {
  convertsByWebhook,
  fieldsLostTo,
  schemaOf,
  storedVersionsOf,
  versionsOf,
} from "../../kinds/custom-resource-definition.ts";
import type { Finding } from "../../ownership/finding.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import type { PassContext } from "../pass-context.ts";

/** The fields that the object would lose in a write. They show only when it is read in the version that it is stored in. */
export async function prunedByWrite(api: KubeApi, definition: KubeObject, address: Address): Promise<string[]> {
  if (convertsByWebhook(definition)) return [];
  const versions = versionsOf(definition);
  const schema = schemaOf(versions.find(({ storage }) => storage));
  const lost: string[] = [];
  for (const { name, served, storage } of versions) {
    if (storage || !served || !storedVersionsOf(definition).includes(name)) continue;
    const apiVersion = `${groupOf(address.resource.apiVersion)}/${name}`;
    const object = await api.get({ ...address, resource: { ...address.resource, apiVersion } });
    if (object) lost.push(...fieldsLostTo(schema, object));
  }
  return distinct(lost);
}

/** A `blocked` finding, if moving the object's owners to a version that is served would lose a value. */
export async function refusalToRelabel(
  context: PassContext,
  address: Address,
  object: KubeObject,
  outdated: string[],
): Promise<Finding | undefined> {
  const { api, cluster, policy } = context.request;
  if (outdated.length === 0 || modeOf(policy, "crd-version") === "off") return undefined;
  const definition = await context.definitionOf(address.resource);
  const paths = definition ? (await prunedByWrite(api, definition, address)).slice(0, 10) : [];
  if (paths.length === 0 || (await context.reasonToSkip(object))) return undefined;
  return {
    cluster,
    object: refOf(object),
    rule: "crd-version",
    outcome: "blocked",
    reason: "would-lose-data",
    paths,
    managers: [],
    restartsPods: false,
    message: `Some owners are recorded under ${listed(outdated)}, which is gone or lacks some of the object's fields, so applies fail. Relabelling them would lose ${listed(paths)}, for which the storage version has no place.`,
  };
}
