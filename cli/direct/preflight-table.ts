import { releaseKey } from "../../shared/appliers/release.ts";
import { distinct } from "../../shared/basics/collections.ts";
import { counted, firstFew } from "../../shared/basics/words.ts";
import { type ReleaseVerdict, type Verdict, worstVerdict } from "../../shared/engine/preflight/result.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { describeFault } from "../terminal/attention.ts";
import type { Wording } from "../terminal/finding-details.ts";
import { renderFindings } from "../terminal/findings.ts";
import { colours, printable, wrap } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { type ClusterReport, reportOfPreflight } from "./pipeline/report.ts";
import type { ClusterPreflight } from "./preflight-result.ts";

/** Worst first. */
const PAINT: Record<Verdict, (text: string) => string> = {
  fail: colours.red,
  unknown: colours.yellow,
  pass: colours.green,
};

/** The details come first, so that the verdicts are what stays on the screen. */
export function renderPreflightTable(results: ClusterPreflight[], wording: Wording): string {
  const { clusters, headline } = reportOfPreflight(results);
  const hasSeveral = results.length > 1;
  const section = (title: string, linesOf: (result: ClusterReport) => string[]): string => {
    const lines = clusters.flatMap((result) =>
      linesOf(result).map((line) => (hasSeveral ? `${result.cluster}: ${line}` : line)),
    );
    const wrapped = lines.flatMap((line) =>
      wrap(printable(line)).map((part, index) => `${index === 0 ? "  - " : "    "}${part}`),
    );
    return lines.length > 0 ? [colours.bold(title), ...wrapped].join("\n") : "";
  };
  const order = Object.keys(PAINT);
  const rows = results
    .flatMap((result) => result.releases.map((release) => ({ result, release })))
    .sort((a, b) => order.indexOf(a.release.verdict) - order.indexOf(b.release.verdict))
    .map(({ result, release }) => [...(hasSeveral ? [printable(result.cluster)] : []), ...rowOf(result, release)]);
  const verdict = worstVerdict(results.map((result) => result.verdict));
  return [
    renderFindings(
      results.flatMap(({ findings }) => findings),
      wording,
    ),
    section("Side effects", ({ sideEffects }) => sideEffects),
    section("Data that would be lost", ({ losses }) => losses),
    section("Not checked", ({ notChecked }) => notChecked.map(({ message }) => message)),
    rows.length > 0 &&
      renderTable([...(hasSeveral ? ["CLUSTER"] : []), "RELEASE", "DEPLOYER", "TRIED", "VERDICT", "IN THE WAY"], rows),
    `${PAINT[verdict](verdict)}: ${headline}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function rowOf({ findings }: ClusterPreflight, release: ReleaseVerdict): string[] {
  const { namespace, name, deployer, checked, verdict } = release;
  const causes = findings
    .filter((finding) => finding.fatal && finding.release && releaseKey(finding.release) === releaseKey(release))
    .flatMap(causesOf);
  const cells = [namespace ? `${namespace}/${name}` : name, deployer, counted(checked, "object")].map(printable);
  return [...cells, PAINT[verdict](verdict), printable(firstFew(distinct(causes), 2))];
}

function causesOf(finding: Finding): string[] {
  const { rule, paths, managers } = finding;
  if (rule !== "upgrade-blocker" || paths.every((path) => path === ".")) return [describeFault(finding)];
  return paths.map((path) => (managers.length > 0 ? `${path} (${managers.join(", ")})` : path));
}
