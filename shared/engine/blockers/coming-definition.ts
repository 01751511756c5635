import type { Json } from "../../basics/json.ts";
import type { Address } from "../../cluster/kube-api.ts";
import { DEFINITIONS } from "../../cluster/resources.ts";
import { groupOf, type KubeObject, versionOf } from "../../fields/object.ts";
import { agreeOn, isDefinition, schemaOf, versionsOf } from "../../kinds/custom-resource-definition.ts";
import type { Finding } from "../../ownership/finding.ts";
import type { PassContext } from "../pass-context.ts";

/** A custom resource's coming version was dry-run against the old definition, which the same upgrade may replace. */
export async function inLightOfDefinition(
  { request }: PassContext,
  { resource }: Address,
  findings: Finding[],
): Promise<Finding[]> {
  const isRefused = (finding: Finding): boolean => finding.rule === "upgrade-blocker" && finding.outcome === "blocked";
  if (!findings.some(isRefused)) return findings;
  const schemaIn = (definition: KubeObject): Json | undefined =>
    schemaOf(versionsOf(definition).find(({ name }) => name === versionOf(resource.apiVersion)));
  const name = `${resource.plural}.${groupOf(resource.apiVersion)}`;
  const coming = request.manifests?.upgradeTo?.find((object) => isDefinition(object) && object.metadata.name === name);
  const live = coming && (await request.api.get({ resource: DEFINITIONS, name }));
  if (!coming || !live || agreeOn(schemaIn(coming), schemaIn(live), [])) return findings;
  const note = "The upgrade also changes its definition, which may settle this: scan again once that is applied.";
  return findings.map((each) =>
    isRefused(each) ? { ...each, outcome: "reported", message: `${each.message} ${note}` } : each,
  );
}
