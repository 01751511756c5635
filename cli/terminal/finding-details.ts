// What there is to say about a finding, line by line. The table, Markdown and JUnit all say it in these words.
import { distinct, groupBy } from "../../shared/basics/collections.ts";
import { counted, firstFew } from "../../shared/basics/words.ts";
import { describeRef } from "../../shared/fields/object.ts";
import type { Editor, FieldChange, Finding } from "../../shared/ownership/finding.ts";
import { type Alike, changesOnlyOwners, isHeld } from "./finding-groups.ts";
import { type NextStep, type ShownFinding, stepsOf } from "./shown-finding.ts";
import { printable, shortTime, wrap } from "./style.ts";

const FEW = 4;

export interface Line {
  tone: "plain" | "removed" | "added" | "warning" | "aside";
  /** Has no control characters. */
  text: string;
}

export interface Wording {
  /** Replaces the ways out that are shown with a finding. */
  stepsOf?: ((finding: ShownFinding) => NextStep[]) | undefined;
  /** Replaces the outcome, where it would mislead. */
  labelOf?: ((finding: Finding) => string) | undefined;
}

export const line = (tone: Line["tone"], text: string): Line => ({ tone, text: printable(text) });
export const prose = (tone: Line["tone"], text: string): Line[] =>
  wrap(printable(text)).map((each) => ({ tone, text: each }));
export const warning = (text: string): Line[] =>
  wrap(printable(text)).map((each, index) => ({ tone: "warning", text: `${index === 0 ? "!" : " "} ${each}` }));

/** The outcome, but `held` and `excepted` are told apart from other reported findings. */
export function labelOf(finding: Finding): string {
  if (finding.exception) return "excepted";
  return isHeld(finding) ? "held" : finding.outcome;
}

export function detailsOf(findings: Alike, wording: Wording = {}): Line[] {
  const [finding] = findings;
  const { message, editors = [], exception } = finding;
  const steps = groupBy(findings.flatMap(wording.stepsOf ?? stepsOf), ({ purpose }) => purpose);
  return [
    ...prose("plain", message),
    ...objectsOf(findings),
    ...editors.flatMap((editor) => prose("plain", describeEditor(editor))),
    ...(findings.length > 1 && changesOnlyOwners(finding) ? [] : fieldsOf(finding)),
    ...(exception ? prose("aside", `Excepted: ${exception}`) : cautionsOf(finding).flatMap(warning)),
    ...[...steps].flatMap(([purpose, each]) => toCopy(purpose, distinct(each.map(({ command }) => command)))),
    ...adviceOf(finding),
  ];
}

export function adviceOf({ deployerAdvice, exception }: Finding): Line[] {
  return deployerAdvice && !exception ? toCopy("Advice", deployerAdvice.trimEnd().split("\n")) : [];
}

export const STARTS_PODS = "It is at zero replicas, so with the repair its pods will start.";

/** A workload without `replicas` gets one. */
export const startsPods = ({ changes = [] }: Finding): boolean =>
  changes.some(({ path, before, after }) => path === ".spec.replicas" && before === "0" && after !== "0");

/** Not wrapped, so that it can be pasted. */
function toCopy(title: string, lines: string[]): Line[] {
  return [line("aside", `${title}:`), ...lines.map((text) => line("plain", `  ${text}`))];
}

/** Every object whose values change is named. */
export function objectsOf(findings: Alike): Line[] {
  if (findings.length === 1) return [];
  const names = findings.map(({ object }) => describeRef(object));
  const most = changesOnlyOwners(findings[0]) ? FEW : names.length;
  return prose("aside", `${counted(names.length, "object")}: ${firstFew(names, most)}`);
}

function describeEditor({ manager, time, user }: Editor): string {
  return `Last edited ${user ? `by ${user} ` : ""}with ${manager}${time ? ` at ${shortTime(time)}` : ""}.`;
}

function fieldsOf(finding: Finding): Line[] {
  const { paths, changes = [], editors = [], risks = [] } = finding;
  if (changesOnlyOwners(finding)) return prose("aside", `Only owners change, under ${paths.toSorted().join(", ")}`);
  const changed = new Set(changes.map(({ path }) => path));
  const absent = risks.some(({ code }) => code === "unknown-declared-value") ? "not known" : "not set";
  return [
    ...changes.flatMap((change) => (editors.length > 0 ? editOf(change, absent) : diffOf(change))),
    ...paths.filter((path) => path !== "." && !changed.has(path)).map((path) => line("plain", `  ${path}`)),
  ];
}

function editOf({ path, before = "not set", after }: FieldChange, absent: string): Line[] {
  return [
    line("plain", `  ${path}`),
    line("removed", `-   live:     ${before}`),
    line("added", `+   declared: ${after ?? absent}`),
  ];
}

export function diffOf({ path, before, after }: FieldChange): Line[] {
  return [
    ...(before === undefined ? [] : [line("removed", `- ${path}: ${before}`)]),
    ...(after === undefined ? [] : [line("added", `+ ${path}: ${after}`)]),
  ];
}

function cautionsOf(finding: Finding): string[] {
  const { outcome, fatal, risks = [], restartsPods, irreversible, heldBack } = finding;
  const isDone = outcome === "repaired";
  return [
    fatal && !isDone && "This stops the upgrade.",
    ...risks.map(({ message }) => `${outcome === "reported" ? "Risk" : "Accepted risk"}: ${message}`),
    restartsPods &&
      (isDone ? "The pods are restarting." : `${outcome === "planned" ? "This" : "A"} repair restarts the pods.`),
    irreversible && "This cannot be undone.",
    heldBack && `Not written: ${heldBack}`,
  ].flatMap((text) => text || []);
}
