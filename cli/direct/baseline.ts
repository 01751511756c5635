// `scan --baseline`: the findings of an earlier scan are counted, and do not fail this one.
import { dig, type Json, listAt, parseJsonOrNothing, textAt } from "../../shared/basics/json.ts";
import { LIMITS } from "../../shared/formats/limits.ts";
import { decodeText } from "../../shared/formats/text.ts";
import { isOpen } from "../../shared/ownership/policy/policy-exceptions.ts";
import { describeInput, readInput } from "../input/read-input.ts";
import type { ShownFinding } from "../terminal/shown-finding.ts";
import type { ClusterResult } from "./result.ts";

export type Baseline = (results: ClusterResult[]) => ClusterResult[];

export async function readBaseline(path: string): Promise<Baseline> {
  const source = describeInput(path);
  const scan = parseJsonOrNothing(decodeText(await readInput(path, LIMITS.manifestBytes), source));
  if (!Array.isArray(dig(scan, "findings")))
    throw new Error(`${source} is not a baseline: make one with fieldwarden scan --output json`);
  return baselineOf(scan);
}

export function baselineOf(scan: Json | undefined): Baseline {
  // What the policy excepted then has to fail once that exception has run out.
  const earlier = (listAt(scan, "findings") as unknown as ShownFinding[]).filter(
    (each) => textAt(each as unknown as Json, "id") && (isOpen(each) || each.inBaseline),
  );
  const unfinished = listAt(scan, "coverage", "skipped").flatMap((each) => textAt(each, "message") ?? []);
  return (results) => {
    // One cluster may go by another name on another machine. An id stands for the object, the paths and the values.
    const keyOf = ({ cluster, id, fatal }: ShownFinding): string => [results.length > 1 && cluster, id, !fatal].join();
    const known = new Set(earlier.map(keyOf));
    const counted = (finding: ShownFinding): ShownFinding =>
      isOpen(finding) && known.has(keyOf(finding))
        ? { ...finding, outcome: "reported", reason: "excepted", exception: "It is in the baseline.", inBaseline: true }
        : finding;
    return results.map((result) => ({
      ...result,
      findings: result.findings.map(counted),
      // An old failed upgrade is a gap as well as a finding. No other gap is let through.
      oldGaps: result.coverage.skipped.filter(
        ({ reason, message }) => reason === "upgrading" && unfinished.some((each) => each.endsWith(message)),
      ),
    }));
  };
}
