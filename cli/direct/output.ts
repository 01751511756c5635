import type { ReportCluster } from "../report/input.ts";
import { renderAttention } from "../terminal/attention.ts";
import { renderBriefly } from "../terminal/brief.ts";
import type { Wording } from "../terminal/finding-details.ts";
import { renderFindings } from "../terminal/findings.ts";
import { colours, printable } from "../terminal/style.ts";
import { evidenceArguments } from "./command-text.ts";
import type { DirectOptions } from "./options.ts";
import { type ClusterResult, coverageOf, exitStatusOf, findingsIn, isComplete, valuesOf } from "./result.ts";
import { renderSummary } from "./summary.ts";

/** Beyond these, a cluster's messages are only counted on the terminal. */
const MAX_MESSAGES = 10;

export interface Ending {
  run: string;
  options: DirectOptions;
  results: ClusterResult[];
  /** Those that are about no one cluster. */
  warnings?: string[];
  wording?: Wording;
  /** In place of the summary of a check. */
  summarise?(result: ClusterResult): string;
  /** What the user may want to run next. */
  hints?: string[];
  /** The findings have been shown already, at the prompt. */
  isShown?: boolean;
}

/** Prints the result on standard output and the troubles on standard error, and sets the exit status. */
export async function finish(ending: Ending): Promise<void> {
  const { options, results, warnings = [] } = ending;
  const text = await RENDERERS[options.output](ending);
  if (text) console.log(text);
  printTroubles(results, warnings);
  process.exitCode = exitStatusOf(results);
}

export function printTroubles(results: ClusterResult[], warnings: string[]): void {
  for (const each of [...warnings, ...messagesOf(results.filter(hasResult), "warnings", MAX_MESSAGES)])
    console.error(`warning: ${printable(each)}`);
  for (const each of messagesOf(results, "errors", MAX_MESSAGES)) console.error(`fieldwarden: ${printable(each)}`);
}

const RENDERERS: Record<DirectOptions["output"], (ending: Ending) => string | Promise<string>> = {
  table: tableOf,
  json: jsonOf,
  html: htmlOf,
  markdown: (ending) => forPipeline("markdown", ending),
  junit: (ending) => forPipeline("junit", ending),
};

/** A cluster that failed before its first object has nothing to show but the error. */
const hasResult = ({ examined, findings, errors }: ClusterResult): boolean =>
  examined > 0 || findings.length > 0 || errors.length === 0;

function messagesOf(results: ClusterResult[], key: "warnings" | "errors", most = Number.POSITIVE_INFINITY): string[] {
  return results.flatMap((result) => {
    const more = result[key].length > most ? [`and ${result[key].length - most} more; --output json has all`] : [];
    return [...result[key].slice(0, most), ...more].map((text) => `${result.cluster}: ${text}`);
  });
}

function tableOf({ options, results, wording, summarise, hints = [], isShown }: Ending): string {
  const { verbose = false } = options;
  const summaries = results.some(hasResult) ? results.map(summarise ?? ((each) => renderSummary(each, verbose))) : [];
  const findings = isShown ? [] : findingsIn(results);
  const parts = [
    summarise ? "" : renderAttention(findings),
    verbose ? renderFindings(findings, wording) : renderBriefly(findings),
    [...summaries, ...hints.map(colours.dim)].join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function jsonOf({ run, results, warnings = [] }: Ending): string {
  const output = {
    run,
    findings: findingsIn(results),
    examined: results.reduce((sum, { examined }) => sum + examined, 0),
    coverage: coverageOf(results),
    values: valuesOf(results),
    complete: results.every(isComplete),
    warnings: [...warnings, ...messagesOf(results, "warnings")],
    errors: messagesOf(results, "errors"),
  };
  return JSON.stringify(output, null, 2);
}

async function forPipeline(format: "markdown" | "junit", { results, warnings, wording }: Ending): Promise<string> {
  const { reportOfScan } = await import("./pipeline/report.ts");
  const { renderForPipeline } = await import("./pipeline/render.ts");
  return renderForPipeline(format, reportOfScan(results, warnings), wording);
}

async function htmlOf({ run, options, results, warnings }: Ending): Promise<string> {
  const { renderReport } = await import("../report/html.ts");
  const generatedAt = new Date().toISOString();
  const clusters = results.map((result): ReportCluster => {
    const { cluster: name, coverage, errors } = result;
    if (!hasResult(result)) return { name, unreachable: errors[0] };
    return { name, checkedAt: generatedAt, coverage, notChecked: errors, warnings: result.warnings };
  });
  return renderReport({
    title: `Field ownership in ${results.length === 1 ? results[0]?.cluster : `${results.length} clusters`}`,
    generatedAt,
    run,
    findings: findingsIn(results),
    clusters,
    warnings,
    repeatArguments: evidenceArguments(options),
  });
}
