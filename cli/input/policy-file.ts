import type * as z from "zod";
import { decodeText } from "../../shared/formats/text.ts";
import { parseYamlDocuments } from "../../shared/formats/yaml.ts";
import { describeInput, readInput } from "./read-input.ts";

const MAX_BYTES = 2 ** 20;

/** Reads one of our own configuration files. An error names the file and the key. */
export async function readYamlFile<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  maxBytes = MAX_BYTES,
): Promise<z.output<Schema>> {
  const source = describeInput(path);
  const text = decodeText(await readInput(path, maxBytes), source);
  const [first, second] = parseYamlDocuments(text, source, undefined, { hasExactKeys: true });
  if (second) throw new Error(`${source}, line ${second.line}: a second document, where one is expected`);
  // What a failed export leaves must not pass for a policy that protects nothing.
  if (!first) throw new Error(`${source} is empty; write {} for the defaults`);
  return checked(schema, first.value, source);
}

export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => {
    const at = (...keys: PropertyKey[]): string => [...issue.path, ...keys].map(String).join(".");
    if (issue.code === "unrecognized_keys") return issue.keys.map((key) => `unknown key "${at(key)}"`).join("; ");
    const { message } = (issue.code === "invalid_key" && issue.issues[0]) || issue;
    return [at(), message].filter(Boolean).join(": ");
  });
  throw new Error(`${source}: ${problems.join("; ")}`);
}
