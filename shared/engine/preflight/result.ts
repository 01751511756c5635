import type { Release } from "../../appliers/release.ts";
import type { Unchecked } from "../../appliers/upgrade.ts";
import type { Json } from "../../basics/json.ts";
import type { KubeObject, ObjectRef } from "../../fields/object.ts";
import type { FieldChange, Finding } from "../../ownership/finding.ts";

/** `unknown`: nothing fatal was found, and something could not be checked. */
export type Verdict = "pass" | "fail" | "unknown";

export const EXIT_STATUS: Readonly<Record<Verdict, number>> = { pass: 0, fail: 1, unknown: 2 };

export interface ReleaseVerdict extends Release {
  verdict: Verdict;
  /** How many of its objects were tried. */
  checked: number;
}

/** Something that the upgrade does, and that the difference between the two manifests does not show. */
export interface SideEffect {
  /** The same for the same effect on the same object, from run to run. */
  id: string;
  /** What is lost cannot be had back, so a pipeline stops until this is accepted. */
  losesData?: boolean;
  type: "overwritten" | "left-behind" | "not-applied" | "deleted";
  release?: Release;
  object: ObjectRef;
  /** `.` for the whole object. */
  path: string;
  /** Long values are cut to a string, and a Secret's are withheld. */
  before?: Json;
  after?: Json;
  message: string;
}

/** A side effect as it is found, with the object that suffers it. */
export type Effect = Omit<SideEffect, "id" | "object"> & {
  live: KubeObject;
  /** It is worth a word only if it loses data. */
  isRoutine?: boolean;
};

/** What the server's dry run makes of one object. */
export interface ObjectChange {
  release?: Release;
  object: ObjectRef;
  action: "create" | "update" | "recreate" | "delete";
  /** Of an update. Values are JSON text, cut to a readable length; a Secret's are withheld. */
  fields: FieldChange[];
}

/** Plain JSON that holds no Secret value, so it may be logged, stored and shown. */
export interface PreflightResult {
  verdict: Verdict;
  releases: ReleaseVerdict[];
  /** Only those that are `fatal` fail the verdict. */
  findings: Finding[];
  sideEffects: SideEffect[];
  unchecked: Unchecked[];
  /** Only if the request asks for them. */
  changes?: ObjectChange[];
}

/** One failure fails the whole. Nothing at all to judge is `unknown`. */
export function worstVerdict(verdicts: readonly Verdict[]): Verdict {
  if (verdicts.includes("fail")) return "fail";
  return verdicts.length === 0 || verdicts.includes("unknown") ? "unknown" : "pass";
}

export function verdictOf({ findings, unchecked }: Pick<PreflightResult, "findings" | "unchecked">): Verdict {
  if (findings.some((finding) => finding.fatal)) return "fail";
  return unchecked.some(({ unavoidable }) => !unavoidable) ? "unknown" : "pass";
}

export function together(results: PreflightResult[]): PreflightResult {
  return {
    verdict: worstVerdict(results.map(({ verdict }) => verdict)),
    releases: results.flatMap(({ releases }) => releases),
    findings: results.flatMap(({ findings }) => findings),
    sideEffects: results.flatMap(({ sideEffects }) => sideEffects),
    unchecked: results.flatMap(({ unchecked }) => unchecked),
    ...(results.some(({ changes }) => changes) && { changes: results.flatMap(({ changes = [] }) => changes) }),
  };
}
