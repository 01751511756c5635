// JUnit XML as CI servers read it: a suite for each cluster, and a case for each finding and for what was not checked.
import { describeRelease } from "../../../shared/appliers/release.ts";
import { escaped, shorten } from "../../../shared/basics/words.ts";
import { describeRef } from "../../../shared/fields/object.ts";
import type { Finding } from "../../../shared/ownership/finding.ts";
import { detailsOf, type Wording } from "../../terminal/finding-details.ts";
import type { ClusterReport, PipelineReport } from "./report.ts";

const MAX_NAME_LENGTH = 120;

interface Case {
  classname: string;
  name: string;
  /** None if it passed. */
  result?: "failure" | "error" | "skipped" | undefined;
  message?: string;
  text?: string;
}

export function renderJunit(report: PipelineReport, wording: Wording): string {
  const suites = report.clusters.map((each) => ({ name: each.cluster, cases: casesOf(each, report, wording) }));
  const totals = countsOf(suites.flatMap(({ cases }) => cases));
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: `fieldwarden ${report.command}`, ...totals })}>`,
    ...suites.flatMap(({ name, cases }) => [
      `  <testsuite${attributes({ name, ...countsOf(cases) })}>`,
      ...cases.map((each) => `    ${renderCase(each)}`),
      "  </testsuite>",
    ]),
    "</testsuites>",
  ].join("\n");
}

function casesOf(found: ClusterReport, { fails }: PipelineReport, wording: Wording): Case[] {
  const { cluster, findings, passed, notChecked, sideEffects, losses, warnings } = found;
  const caseOf = (finding: Finding): Case => ({
    classname: finding.release ? `${cluster}: ${describeRelease(finding.release)}` : cluster,
    // CI servers merge cases that have the same name.
    name: `${finding.rule} on ${describeRef(finding.object)}${finding.id ? ` (${finding.id})` : ""}`,
    result: fails(finding) ? "failure" : finding.exception ? "skipped" : undefined,
    message: finding.exception ?? finding.message,
    text: detailsOf([finding], wording)
      .map(({ text }) => text)
      .join("\n"),
  });
  const remark = (kind: string, text: string, result?: Case["result"]): Case => ({
    classname: cluster,
    name: `${kind}: ${shorten(text, MAX_NAME_LENGTH)}`,
    result,
    message: text,
    text,
  });
  return [
    ...findings.map(caseOf),
    ...notChecked.map((each) => remark("not checked", each.message, each.fails ? "error" : "skipped")),
    ...losses.map((text) => remark("loses data", text, "failure")),
    ...sideEffects.map((text) => remark("side effect", text)),
    ...warnings.map((text) => remark("warning", text, "skipped")),
    ...passed.map((name) => ({ classname: cluster, name })),
  ];
}

function countsOf(cases: Case[]): Record<string, number> {
  const count = (result: Case["result"]): number => cases.filter((each) => each.result === result).length;
  return { tests: cases.length, failures: count("failure"), errors: count("error"), skipped: count("skipped") };
}

function renderCase({ classname, name, result, message = "", text }: Case): string {
  const start = `<testcase${attributes({ classname, name })}`;
  if (text === undefined) return `${start}/>`;
  const tag = result ?? "system-out";
  return `${start}><${tag}${result ? attributes({ message }) : ""}>${xml(text)}</${tag}></testcase>`;
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${xml(String(value))}"`)
    .join("");
}

/** XML has no way to write most control characters, so those are spelled out. */
function xml(text: string): string {
  return escaped(text, /(?!\n)[\p{Cc}\p{Cs}\ufffe\uffff]/gu).replace(/[<>&"]/g, (each) => `&#${each.charCodeAt(0)};`);
}
