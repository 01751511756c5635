import type { KubeObject } from "../../../shared/fields/object.ts";

/** The objects that a deployer's program has printed. It sends them as they are, and there may be none. */
export async function objectsIn(text: string, source: string): Promise<{ upgradeTo: KubeObject[]; leftOut: string[] }> {
  const { declaredObjects, newReading } = await import("../../../shared/formats/manifests.ts");
  const reading = newReading({ keepSaved: true, reportNameless: true });
  // This comment marks a text as rendered, so that nothing in it is taken for a template.
  const upgradeTo = declaredObjects(Buffer.from(`${text}\n# Source: ${source}\n`), source, reading);
  return { upgradeTo, leftOut: reading.passedOver.flatMap(({ warning }) => warning ?? []) };
}
