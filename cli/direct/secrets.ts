// Keeps the values of `--set` out of what is printed.
import { distinct } from "../../shared/basics/collections.ts";
import { parseJsonOrNothing, textsIn } from "../../shared/basics/json.ts";
import type { DirectOptions } from "./options.ts";

export const HIDDEN = "(value)";
/** A shorter value is hidden only where it is a field's whole value, or no message could be read. */
const SHORTEST = 4;
/** Long values are cut before they are shown, so any piece of this length is hidden too. */
const PIECE = 12;
/** These hold our own words, or say which object is meant. */
const NAMING = ["object", "release", "releases"];
const KEPT = new Set([
  ...["id", "rule", "outcome", "reason", "evidence", "verdict", "type", "action", "code", "class"],
  ...["cluster", "settled", "manager", "managers", ...NAMING],
]);

const JSON_VALUE = /("(?:[^"\\]|\\.)*")(\s*:)?|(?<=[=:[,]\s*)[\d.]+/g;
/** Among the arguments that helmfile hands on to Helm. */
const INNER_VALUE = /(?:--set\S*?[= ][^\s=]+|--password)[= ](\S+)/g;

/** The values in flags such as `--set a=1,b={2,3}` and `--password`. */
export function valuesGiven(flags: { name: string; value?: string | undefined }[]): string[] {
  const values = flags.flatMap(({ name, value = "" }) => valuesIn(name, value));
  return distinct(values).filter((value) => !/^(true|false|null|)$/.test(value));
}

function valuesIn(flag: string, text: string): string[] {
  const afterKey = (pair: string): string => pair.slice(pair.indexOf("=") + 1);
  if (flag === "set-literal") return [afterKey(text)];
  if (flag === "set-json")
    return [...text.matchAll(JSON_VALUE)].flatMap(([each, , isKey]) => (isKey ? [] : String(parseJsonOrNothing(each))));
  if (flag.endsWith("args")) return [...text.matchAll(INNER_VALUE)].map(([, value = ""]) => value);
  if (!flag.includes("set")) return [text];
  return text.split(/(?<!\\),/).map((pair) => afterKey(pair).replace(/^\{|\}$|\\(?=.)/g, ""));
}

/** For values that are not known to be secret, and that an error may quote in part. */
export const wordsToHide = (texts: string[]): string[] =>
  texts
    .flatMap((text) => text.split(/\s+/).map((word) => word.replace(/^[*&!]/, "")))
    .filter(({ length }) => length >= 6);

export function masker(secrets: string[]): (text: string) => string {
  const forms = secrets
    .filter(({ length }) => length >= SHORTEST)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1), Buffer.from(text).toString("base64")]);
  const pieces = distinct(
    forms.flatMap((text) =>
      Array.from({ length: Math.max(1, text.length - PIECE + 1) }, (_, at) => text.slice(at, at + PIECE)),
    ),
  );
  return (text) => {
    const isHidden = new Uint8Array(text.length);
    for (const piece of pieces) {
      for (let at = text.indexOf(piece); at >= 0; at = text.indexOf(piece, at + 1))
        isHidden.fill(1, at, at + piece.length);
    }
    return text.replace(/./gs, (character, at: number) => (!isHidden[at] ? character : isHidden[at - 1] ? "" : HIDDEN));
  };
}

/** A copy of a result. A value that has become part of an object's name is no secret, and commands need it. */
export function withoutSecrets<Result>(result: Result, given: string[]): Result {
  if (given.length === 0) return result;
  const names = namesIn(result).join(" ");
  const mask = masker(given.filter((secret) => !names.includes(secret)));
  const isWhole = (value: unknown): boolean => given.includes(String(value).replace(/^"(.*)"$/s, "$1"));
  const copy = (value: unknown, key: string): unknown => {
    if (KEPT.has(key)) return value;
    if (Array.isArray(value)) return value.map((item) => copy(item, key));
    if (typeof value === "object" && value !== null) {
      // Within a field's value, no key is ours.
      const entries = Object.entries(value).map(([name, each]) => [name, copy(each, isValue(key) ? key : name)]);
      return Object.fromEntries(entries);
    }
    if (isValue(key) && isWhole(value)) return HIDDEN;
    return typeof value === "string" ? mask(value) : value;
  };
  return copy(result, "") as Result;
}

const isValue = (key: string): boolean => key === "before" || key === "after";

function namesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, each]) =>
    NAMING.includes(key) ? textsIn(each) : isValue(key) ? [] : namesIn(each),
  );
}

export const secretsOf = ({ command, set = [] }: DirectOptions, coming?: { secrets?: string[] }): string[] => [
  ...(command?.secrets ?? valuesGiven(set.map((value) => ({ name: "set", value })))),
  ...(coming?.secrets ?? []),
];
