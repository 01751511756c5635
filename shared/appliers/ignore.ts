import type { Metadata } from "../fields/object.ts";

/** With the value `true`, on an object, its manifest or its namespace, no rule looks at the object. */
export const IGNORE_ANNOTATION = "fieldwarden/ignore";

export function hasOptedOut({ annotations }: Metadata): boolean {
  return annotations?.[IGNORE_ANNOTATION]?.trim().toLowerCase() === "true";
}
