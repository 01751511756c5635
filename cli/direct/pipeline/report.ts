// The result of `scan` or `preflight`, in the one shape that Markdown and JUnit are written from.

import { describeRelease } from "../../../shared/appliers/release.ts";
import { stringifyJson } from "../../../shared/basics/json.ts";
import { counted } from "../../../shared/basics/words.ts";
import { type ObjectChange, worstVerdict } from "../../../shared/engine/preflight/result.ts";
import { describeRef } from "../../../shared/fields/object.ts";
import type { Finding } from "../../../shared/ownership/finding.ts";
import { isOpen } from "../../../shared/ownership/policy/policy-exceptions.ts";
import { contrasted } from "../../../shared/ownership/redaction.ts";
import { type ClusterPreflight, isLoss, lossesIn, type ShownEffect } from "../preflight-result.ts";
import { type ClusterResult, findingsIn, isComplete, newGapsOf } from "../result.ts";
import { describeSkipped, summaryOf } from "../summary.ts";

const VALUE_LENGTH = 80;

export interface ClusterReport {
  cluster: string;
  summary: string;
  findings: Finding[];
  /** What was checked and found in order. */
  passed: string[];
  /** `fails` is set on those that keep the run from passing. */
  notChecked: { message: string; fails: boolean }[];
  sideEffects: string[];
  /** The side effects that lose data, and have not been accepted. */
  losses: string[];
  changes: ObjectChange[];
  warnings: string[];
}

export interface PipelineReport {
  command: "scan" | "preflight";
  /** In our own words alone. */
  headline: string;
  clusters: ClusterReport[];
  fails(finding: Finding): boolean;
}

export function reportOfScan(results: ClusterResult[], warnings: string[] = []): PipelineReport {
  const open = findingsIn(results).filter(isOpen).length;
  const states = [open > 0 && counted(open, "open finding"), !results.every(isComplete) && "incomplete"];
  return {
    command: "scan",
    headline: states.filter(Boolean).join(", ") || "nothing to do",
    fails: isOpen,
    clusters: results.map((result) => ({
      cluster: result.cluster,
      summary: summaryOf(result),
      findings: result.findings,
      passed: isComplete(result) && !result.findings.some(isOpen) ? ["field ownership"] : [],
      notChecked: [
        ...result.errors.map((message) => ({ message, fails: true })),
        ...(result.checkedNothing ? [{ message: "No object in scope could be checked.", fails: true }] : []),
        ...result.coverage.skipped.map((each) => ({
          message: describeSkipped(each),
          fails: newGapsOf(result).includes(each),
        })),
      ],
      sideEffects: [],
      losses: [],
      changes: [],
      warnings: [...warnings, ...result.warnings],
    })),
  };
}

const HEADLINES = {
  pass: "the upgrade will go through",
  fail: "the upgrade will fail",
  unknown: "cannot tell whether the upgrade will go through",
};

function headlineOf(results: ClusterPreflight[]): string {
  const verdict = worstVerdict(results.map((each) => each.verdict));
  const releases = results.flatMap((each) => each.releases);
  const loss = verdict === "pass" && lossesIn(results).length > 0 ? ", and data will be lost" : "";
  if (releases.length < 2 || verdict === "unknown") return HEADLINES[verdict] + loss;
  const count = releases.filter((each) => each.verdict === verdict).length;
  return `${count} of ${releases.length} upgrades will ${verdict === "pass" ? "go through" : "fail"}${loss}`;
}

export function reportOfPreflight(results: ClusterPreflight[]): PipelineReport {
  return {
    command: "preflight",
    headline: headlineOf(results),
    fails: (finding) => Boolean(finding.fatal),
    clusters: results.map(({ cluster, verdict, releases, findings, sideEffects, unchecked, changes = [] }) => {
      const passed = releases.filter((release) => release.verdict === "pass").map(describeRelease);
      const notChecked = unchecked.map(({ release, object, message, unavoidable }) => {
        const subject = object ? describeRef(object) : release && describeRelease(release);
        return { message: subject ? `${subject}: ${message}` : message, fails: !unavoidable };
      });
      const isUnexplained = verdict === "unknown" && !notChecked.some(({ fails }) => fails);
      return {
        cluster,
        summary: `${verdict}. ${passed.length} of ${counted(releases.length, "release")} passed.`,
        findings,
        passed,
        notChecked: isUnexplained ? [...notChecked, { message: "There was nothing to try.", fails: true }] : notChecked,
        sideEffects: sideEffects.filter((each) => !isLoss(each)).map(describeSideEffect),
        losses: sideEffects
          .filter(isLoss)
          .map((each) => `${describeSideEffect(each)} To go on all the same: --accept=${each.id}`),
        changes,
        warnings: [],
      };
    }),
  };
}

function describeSideEffect({ object, path, before, after, message, accepted }: ShownEffect): string {
  const [old, coming] = [before, after].map((value) => (value === undefined ? "not set" : stringifyJson(value)));
  const [now, then] = contrasted(old, coming, VALUE_LENGTH);
  // Values that are withheld look alike.
  const isWithheld = old === coming && /^"\((secret|value)\)"$/.test(old ?? "");
  const change = now === then ? `stays ${now}` : `now ${now}, then ${then}`;
  const values = isWithheld || (before === undefined && after === undefined) ? "" : ` (${change})`;
  return `${describeRef(object)}${path === "." ? "" : `, ${path}${values}`}: ${message}${accepted ? " Accepted." : ""}`;
}
