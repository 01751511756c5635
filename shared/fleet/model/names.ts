import { hash } from "node:crypto";
import * as z from "zod";

// These names become parts of storage keys, secret names and message groups, so they hold no separator.
function name(what: string, pattern: RegExp, characters: string): z.ZodString {
  return z.string().regex(pattern, {
    error: `a ${what} has up to 100 letters, digits and ${characters}, and starts with a letter or digit`,
  });
}

export const clusterName = name("cluster name", /^[A-Za-z0-9][\w.-]{0,99}$/, "._-");
export const moduleName = name("module name", /^[A-Za-z0-9][\w.-]{0,99}$/, "._-");
export const versionName = name("version", /^[A-Za-z0-9][\w.+-]{0,99}$/, "._+-");

/** Stands for a module where the objects of a cluster that no module declares are meant. */
export const NO_MODULE = "(none)";

/** One module on one cluster. */
export interface Placed {
  cluster: string;
  module: string;
}

export const labelsSchema = z
  .record(z.string().regex(/^[A-Za-z0-9][\w./-]{0,316}$/), z.string().max(256))
  .refine((labels) => Object.keys(labels).length <= 64, { error: "at most 64 labels" });
export type Labels = z.output<typeof labelsSchema>;

export const objectRefSchema = z.lazy(() =>
  z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
);

/** The module that a discovered release is. Releases of one name in several namespaces are one module. */
export function moduleNameOf(release: { name: string }): string {
  return (
    release.name
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+/, "")
      .slice(0, 100) || "unnamed"
  );
}

export function matchesSelector(labels: Labels, selector: Labels = {}): boolean {
  return Object.entries(selector).every(([key, value]) => labels[key] === value);
}

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** Makes any text safe and short enough for a key. */
export function keyPart(text: string): string {
  return sha256(text).slice(0, 24);
}

/** Spreads names evenly, and always alike, over `0` to `count - 1`. */
export function bucketOf(text: string, count: number): number {
  return Number.parseInt(sha256(text).slice(0, 8), 16) % count;
}
