// Keeps the values that a chart was handed out of a pre-flight's answer.
import { isJsonObject, textsIn } from "../../basics/json.ts";
import type { KubeObject } from "../../fields/object.ts";

const MASK = "(value)";
/** A shorter value is masked only in quotes, or no message could be read. */
const SHORTEST_BARE = 6;
/** They name things, and commands are made of them. */
const NAMING_KEYS = [
  "object",
  "release",
  "releases",
  "id",
  "path",
  "paths",
  "rule",
  "verdict",
  "outcome",
  "reason",
  "type",
  "wayOut",
];

const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** Also in the spellings that a template commonly gives them. */
export function withoutValues(text: string, values: string[]): string {
  const spellings = values.flatMap((value) => [
    value,
    base64(value),
    JSON.stringify(value).slice(1, -1),
    ...value.split(/\s+/),
  ]);
  return spellings
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .flatMap((value) => (value.length >= SHORTEST_BARE ? [value] : [`"${value}"`, `'${value}'`]))
    .reduce((masked, value) => masked.replaceAll(value, MASK), text);
}

/** A chart may copy what it has looked up into any object, and an answer shows the values of all but Secrets. */
export function withoutSecretsOf<Answer>(answer: Answer, secrets: KubeObject[]): Answer {
  const values = secrets.flatMap(({ data }) => textsIn(data)).map((stored) => Buffer.from(stored, "base64").toString());
  const masked = (value: unknown): unknown => {
    if (typeof value === "string") return withoutValues(value, values);
    if (Array.isArray(value)) return value.map(masked);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, child]) => [key, NAMING_KEYS.includes(key) ? child : masked(child)]),
    );
  };
  return values.length > 0 ? (masked(answer) as Answer) : answer;
}
