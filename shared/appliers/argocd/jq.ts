// The part of jq that `jqPathExpressions` are usually written in: fields, items, and `select` with tests of equality.
import { dig, isJsonObject, type Json, parseJsonOrNothing, sameJson } from "../../basics/json.ts";
import { pointerToken } from "../../fields/edit.ts";
import { isItem, keyOf, nameOf, type Path } from "../../fields/path.ts";
import { quoted } from "../advice-text.ts";

interface Found {
  pointer: string;
  value: Json | undefined;
}

type Filter = (found: Found) => Found[];

const TEXT = String.raw`"(?:[^"\\]|\\["\\/])*"`;
const STEP = new RegExp(
  String.raw`\s*\|?\s*(?:\.([A-Za-z_]\w*)|\.(${TEXT})|\.?\[(${TEXT}|\d*)\]|select\(((?:${TEXT}|[^()"])*)\))\??\s*`,
  "gy",
);
const TEST = new RegExp(String.raw`\s*((?:${TEXT}|[^=!"])+?)\s*([=!]=)\s*(${TEXT}|[\w.-]+)\s*(?:and\b|$)`, "gy");

/** The JSON Pointers of what `expression` names in `root`. Nothing if it uses more of jq than is understood here. */
export function pointersOf(expression: string, root: Json): string[] | undefined {
  return compile(expression)?.({ pointer: "", value: root }).map(({ pointer }) => pointer);
}

function wholly(pattern: RegExp, text: string): RegExpExecArray[] | undefined {
  const matches = [...text.matchAll(pattern)];
  return text !== "" && matches.map(([whole]) => whole).join("") === text ? matches : undefined;
}

function compile(expression: string): Filter | undefined {
  if (expression === ".") return (found) => [found];
  const filters = wholly(STEP, expression)?.map(([, word, text, index, tests]) => {
    if (tests !== undefined) return selection(tests);
    return index === "" ? children : child(word ?? JSON.parse(text ?? index ?? ""));
  });
  if (!filters?.every((filter) => filter !== undefined)) return undefined;
  return (found) => filters.reduce((all, filter) => all.flatMap(filter), [found]);
}

const child =
  (key: string | number): Filter =>
  ({ pointer, value }) => [
    {
      pointer: `${pointer}/${pointerToken(String(key))}`,
      value: Array.isArray(value) ? value[Number(key)] : dig(value, String(key)),
    },
  ];

const children: Filter = (found) =>
  Array.isArray(found.value) || isJsonObject(found.value)
    ? Object.keys(found.value).flatMap((key) => child(key)(found))
    : [];

function selection(text: string): Filter | undefined {
  const tests = wholly(TEST, text)?.map(([, subject = "", operator, literal]) => {
    const [filter, wanted] = [compile(subject), parseJsonOrNothing(literal)];
    if (!filter || wanted === undefined) return undefined;
    return (found: Found) => filter(found).some(({ value = null }) => sameJson(value, wanted) === (operator === "=="));
  });
  if (!tests?.every((test) => test !== undefined)) return undefined;
  return (found) => (tests.every((test) => test(found)) ? [found] : []);
}

export function jqOf(path: Path): string {
  const member = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? `.${name}` : `.${quoted(name)}`);
  const steps = path.map((step) => {
    if (!isItem(step)) return member(nameOf(step));
    const tests = Object.entries(keyOf(step)).map(([name, value]) => `${member(name)} == ${quoted(value)}`);
    return `[]? | select(${tests.join(" and ") || `. == ${nameOf(step)}`}) | `;
  });
  return steps.join("").replace(/ \| $/, "");
}
