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
const KEPT = new Set(
  "id rule outcome reason verdict type action code class cluster object settled release managers".split(" "),
);

/** The values in flags such as `--set a=1,b={2,3}`. Where a comma may be part of a value, both readings count. */
export function valuesGiven(flags: { name: string; value?: string | undefined }[]): string[] {
  const afterKey = (pair: string): string => pair.slice(pair.indexOf("=") + 1);
  const values = flags.flatMap(({ name, value = "" }) => {
    if (name === "set-json")
      return [...value.matchAll(/"(?:[^"\\]|\\.)*"(?!\s*:)|(?<=[=:[,]\s*)[\d.]+/g)].flatMap(
        ([text]) => textsIn(parseJsonOrNothing(text))[0] ?? text,
      );
    if (name === "set-literal") return [afterKey(value)];
    if (name.endsWith("args"))
      return [...value.matchAll(/(?:--set\S*?[= ][^\s=]+|--password)[= ](\S+)/g)].map(([, text = ""]) => text);
    if (!name.includes("set")) return [value];
    return value.split(/(?<!\\),/).map((pair) => afterKey(pair).replace(/^\{|\}$|\\(?=.)/g, ""));
  });
  return distinct(values).filter((value) => !/^(true|false|null|)$/.test(value));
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
  const names = JSON.stringify(valuesAt(result, ["object", "release"]).map((each) => Object.values(each as object)));
  const mask = masker(given.filter((secret) => !names.includes(secret)));
  const isWhole = (value: unknown): boolean => given.includes(String(value).replace(/^"(.*)"$/s, "$1"));
  const copy = (value: unknown, key: string): unknown => {
    if (KEPT.has(key)) return value;
    if (Array.isArray(value)) return value.map((item) => copy(item, key));
    if (typeof value === "object" && value !== null)
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, copy(each, name)]));
    if ((key === "after" || key === "before") && isWhole(value)) return HIDDEN;
    return typeof value === "string" ? mask(value) : value;
  };
  return copy(result, "") as Result;
}

function valuesAt(value: unknown, keys: string[]): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, each]) => (keys.includes(key) && each ? [each] : valuesAt(each, keys)));
}

export const secretsOf = ({ command, set = [] }: DirectOptions): string[] =>
  command?.secrets ?? valuesGiven(set.map((value) => ({ name: "set", value })));
