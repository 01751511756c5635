// The end of a cluster's output: what was found, what was not checked, and what to do about it.
import { counted } from "../../shared/basics/words.ts";
import { isGap, type Skipped, unitOf } from "../../shared/engine/coverage.ts";
import type { Ledger } from "../../shared/ownership/ledger.ts";
import { countFindings } from "../terminal/findings.ts";
import { colours, printable, wrap } from "../terminal/style.ts";
import { type ClusterResult, isComplete } from "./result.ts";

/** Says "no findings" only of a complete check. */
export function summaryOf(result: ClusterResult): string {
  const { findings, coverage, errors } = result;
  const checked = `${counted(coverage.checked, "object")} checked`;
  const caveat = isComplete(result) ? "" : " The check is incomplete.";
  if (findings.length > 0) return `${checked}, ${countFindings(findings)}.${caveat}`;
  if (coverage.checked === 0) return errors.length > 0 ? "not checked, because of an error." : "nothing was checked.";
  return caveat ? `${checked}, with nothing wrong in those.${caveat}` : `${checked}, no findings.`;
}

export function describeSkipped({ reason, count, message }: Skipped): string {
  return `${counted(count, unitOf(reason))} (${reason}): ${message}`;
}

export function renderSummary(result: ClusterResult, isVerbose = false): string {
  const { cluster, findings, coverage, values } = result;
  const skipped = coverage.skipped
    // Nearly every namespace has what controllers make. It matters only if there was nothing else.
    .filter(({ reason }) => isVerbose || reason !== "not-deployed" || coverage.checked === 0)
    .toSorted((a, b) => Number(isGap(b)) - Number(isGap(a)))
    .flatMap((each) => item(describeSkipped(each)).map(isGap(each) ? colours.yellow : colours.dim));
  const unpreviewed = findings.filter(({ reason }) => reason === "no-rights").length;
  const rights = `${counted(unpreviewed, "finding")} could not be previewed or repaired: that takes the right to patch the object, even for a dry run.`;
  return [
    `${colours.bold(printable(cluster))}: ${summaryOf(result)}${isVerbose || findings.length === 0 ? "" : colours.dim(" --verbose shows more.")}`,
    ...(isVerbose && values && Object.values(values).some(Boolean) ? [describeValues(values)] : []),
    ...(unpreviewed > 0 ? wrap(rights).map(colours.yellow) : []),
    ...(skipped.length > 0 ? ["Not checked:", ...skipped] : []),
  ].join("\n");
}

const describeValues = ({ equal, explained, found, unchecked }: Ledger): string =>
  `Declared values: ${equal} are equal, ${explained} differ for a known reason, ${found} are in findings, ${unchecked} were not checked.`;

function item(text: string): string[] {
  return wrap(printable(text)).map((line, index) => `${index === 0 ? "  " : "    "}${line}`);
}
