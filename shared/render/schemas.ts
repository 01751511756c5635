// Helm follows the references in a chart's values.schema.json, to files and over the network.
import { buffer } from "node:stream/consumers";
import { extract } from "tar-stream";
import { isJsonObject, type Json, parseJsonOrNothing } from "../basics/json.ts";
import { inflated } from "../formats/gzip.ts";
import { LIMITS } from "../formats/limits.ts";

const REFERENCES = ["$ref", "$dynamicRef", "$recursiveRef"];
/** Helm has these built in. */
const DRAFT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;
const MAX_DEPTH = 5;

/** The first schema, in the chart or a subchart, that is not shown to keep to itself. */
export async function schemaReachingOut(archive: Uint8Array, depth = 0): Promise<string | undefined> {
  const entries = extract();
  entries.end(inflated(archive, LIMITS.moduleManifestBytes, "the chart"));
  for await (const entry of entries) {
    const [{ name }, content] = [entry.header, await buffer(entry)];
    if (name.endsWith("values.schema.json") && content.length > 0) {
      const schema = parseJsonOrNothing(new TextDecoder().decode(content));
      if (schema === undefined || reachesOut(schema)) return name;
    }
    if (/charts[\\/].*\.tgz$/.test(name)) {
      const inner = depth < MAX_DEPTH ? await schemaReachingOut(content, depth + 1) : name;
      if (inner) return inner;
    }
  }
  return undefined;
}

function reachesOut(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.some(reachesOut);
  if (!isJsonObject(value)) return false;
  return Object.entries(value).some(([key, child]) => {
    if (typeof child !== "string") return reachesOut(child);
    return key === "$schema" ? !DRAFT.test(child) : REFERENCES.includes(key) && !child.startsWith("#");
  });
}
