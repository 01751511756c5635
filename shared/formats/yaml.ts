import { type EventType, type LoadOptions, loadAll, type State, YAMLException } from "js-yaml";
import { type Json, parseJson } from "../basics/json.ts";
import { ValueBudget } from "./budget.ts";
import { InputError, malformedAt } from "./input-error.ts";
import { endOfJsonValue } from "./json-text.ts";
import { LIMITS } from "./limits.ts";
import { countLineBreaks, occurrences } from "./text.ts";
import { expandAliases } from "./yaml-aliases.ts";
import { KUBECTL_SCHEMA } from "./yaml-scalars.ts";

export interface YamlDocument {
  value: Json;
  /** Where its content starts. */
  line: number;
}

interface Section {
  text: string;
  line: number;
}

/** Files that were joined with `cat` keep their byte order marks. */
const SEPARATOR = /(?<=^|\n)\uFEFF?(?:%YAML [\d.]+\r?\n)?---(?=[\s#]|$)/g;
const BLANK_OR_COMMENT = /[ \t\uFEFF]*(?:#[^\r\n]*)?\r?\n/y;
const START_OF_JSON = /\s*(?:\{\s*"|\[\s*\{)/y;
const NEEDS_EXPANSION = /(?:^|[\s[{,])(?:&[^\s&]|<<|[-+]?\.(?:inf|nan))/i;
const QUOTED_PART = /(?: "|: | !<).*/s;
/** About what a document costs in time and memory, even an empty one. */
const VALUES_PER_DOCUMENT = 8;

const LIKELY_CAUSES = [
  { sign: /^```/m, hint: "remove the Markdown fence" },
  { sign: /[:\n-]\u00A0/, hint: "the document has a no-break space where a space belongs" },
  { sign: /^\s*\{[^\n]*\n\s*\/\/|^\/\//, hint: "JSON has no comments" },
  {
    sign: /\{\{-? *(?:\.Values|\.Release|include|if)\b/,
    hint: "if this is a chart's template, pass the chart's folder or the output of helm template",
  },
];

/**
 * Reads YAML documents, or JSON values one after another, as kubectl does. Empty documents are left out.
 * `hasExactKeys` refuses what kubectl lets pass: a key that comes twice, or that is read as another, as `no` and `007` are.
 */
export function parseYamlDocuments(
  text: string,
  source: string,
  budget = new ValueBudget(LIMITS.manifestValues),
  { hasExactKeys = false } = {},
): YamlDocument[] {
  const aliasBudget = { bytes: text.length + LIMITS.aliasExpansionBytes };
  const documents: YamlDocument[] = [];
  for (const section of sectionsOf(text)) {
    budget.spend(VALUES_PER_DOCUMENT, source);
    const jsonSections = hasExactKeys ? undefined : splitJson(section, source, budget);
    for (const part of jsonSections ?? [section]) {
      const values =
        (jsonSections && tryJson(part.text)) ??
        expanded(loadYaml(part, source, budget, hasExactKeys), part, source, aliasBudget);
      for (const value of values) if (value !== null) documents.push({ value, line: part.line });
    }
  }
  return documents;
}

/** Parsing section by section gives each document a line number, and lets JSON take the far quicker parser. */
function* sectionsOf(text: string): Generator<Section> {
  let start = 0;
  let line = 1;
  for (const separator of text.matchAll(SEPARATOR)) {
    const section = text.slice(start, separator.index);
    yield withoutPreamble({ text: section, line });
    line += countLineBreaks(section) + countLineBreaks(separator[0]);
    start = separator.index + separator[0].length;
  }
  yield withoutPreamble({ text: text.slice(start), line });
}

function withoutPreamble({ text, line }: Section): Section {
  let start = 0;
  let skipped = 0;
  for (BLANK_OR_COMMENT.lastIndex = 0; BLANK_OR_COMMENT.test(text); skipped++) start = BLANK_OR_COMMENT.lastIndex;
  return { text: text.slice(start), line: line + skipped };
}

/** Cuts a section into its JSON values. Returns undefined if it holds anything else. */
function splitJson({ text, line }: Section, source: string, budget: ValueBudget): Section[] | undefined {
  const parts: Section[] = [];
  let start = 0;
  let startLine = line;
  for (START_OF_JSON.lastIndex = 0; START_OF_JSON.test(text); START_OF_JSON.lastIndex = start) {
    const part = text.slice(start, endOfJsonValue(text, start, `${source}, line ${startLine}: the document`, budget));
    budget.spend(VALUES_PER_DOCUMENT, source);
    parts.push(withoutPreamble({ text: part, line: startLine }));
    startLine += countLineBreaks(part);
    start += part.length;
  }
  return text.slice(start).trim() === "" ? parts : undefined;
}

/** Returns undefined for bad JSON. That may still be YAML, and the YAML parser can name the line of an error. */
function tryJson(text: string): Json[] | undefined {
  try {
    return [parseJson(text)];
  } catch {
    return undefined;
  }
}

function loadYaml({ text, line }: Section, source: string, budget: ValueBudget, hasExactKeys: boolean): Json[] {
  if (countLineBreaks(text) + occurrences(text, "\\") + occurrences(text, "'") / 2 > LIMITS.yamlDocumentLines) {
    const limit = LIMITS.yamlDocumentLines.toLocaleString("en");
    throw new InputError(
      "too-large",
      `${source}, line ${line}: the document is longer than the limit of ${limit} lines`,
    );
  }
  // Expansion makes a second copy of every value.
  const cost = NEEDS_EXPANSION.test(text) ? 2 : 1;
  let start = 0;
  function listener(event: EventType, state: State): void {
    const { result, input, position } = state;
    if (event === "open") start = position;
    else if (hasExactKeys && state.kind === "scalar" && typeof result !== "string") {
      const [, key] = /(\S+)[ \t]*:$/.exec(input.slice(start, position + 1)) ?? [];
      if (key !== undefined && key !== String(result))
        throw malformedAt(source, line + state.line, `the key ${key} would be read as ${result}: put it in quotes`);
    }
    if (event === "open") budget.spend(cost, source);
    // A string that was built line by line takes many times its size, until something reads it.
    else if (typeof result === "string") result.charCodeAt(0);
  }
  try {
    // `json` lets the last of two equal keys win.
    return loadAll(text, null, {
      schema: KUBECTL_SCHEMA,
      json: !hasExactKeys,
      maxDepth: LIMITS.nesting,
      listener,
    } as LoadOptions) as Json[];
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (!(error instanceof YAMLException)) throw malformedAt(source, line, "the document is too complex to read");
    const lastLine = countLineBreaks(text.trimEnd());
    throw malformedAt(source, line + Math.min(error.mark?.line ?? 0, lastLine), describeProblem(error, text));
  }
}

function expanded(values: Json[], { text, line }: Section, source: string, budget: { bytes: number }): Json[] {
  if (!NEEDS_EXPANSION.test(text)) return values;
  const refuse = (problem: string): never => {
    throw malformedAt(source, line, problem);
  };
  return values.map((value) => expandAliases(value, budget, refuse));
}

/** An unquoted password that starts with `*` or `!` reads as an alias or a tag, so their names are withheld too. */
function describeProblem({ reason }: YAMLException, text: string): string {
  if (reason.includes("maxDepth")) return `nested deeper than the limit of ${LIMITS.nesting} levels`;
  if (reason === "duplicated mapping key") return "this key comes twice: merge the two, or remove one";
  if (reason.startsWith("cannot resolve")) return "the value does not fit its tag";
  const problem = reason.startsWith("end of the stream") ? "not valid YAML or JSON" : reason.replace(QUOTED_PART, "");
  const hint = LIKELY_CAUSES.find(({ sign }) => sign.test(text))?.hint;
  return hint ? `${problem} (${hint})` : problem;
}
