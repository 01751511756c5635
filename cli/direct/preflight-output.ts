import { describeRelease } from "../../shared/appliers/release.ts";
import type { Unchecked } from "../../shared/appliers/upgrade.ts";
import { type PreflightResult, worstVerdict } from "../../shared/engine/preflight/result.ts";
import { describeRef } from "../../shared/fields/object.ts";
import type { Wording } from "../terminal/finding-details.ts";
import { evidenceArguments, shown } from "./command-text.ts";
import type { DirectOptions } from "./options.ts";
import type { ClusterPreflight } from "./preflight-result.ts";

export async function renderPreflight(found: ClusterPreflight[], options: DirectOptions): Promise<string> {
  // With no coming version, --server-side is what makes `fix` try the running one.
  const asTried = (options.upgradeTo ?? options.command) ? options : { ...options, serverSide: true };
  const results = found.map((each) => ({ ...each, findings: each.findings.map((finding) => shown(finding, asTried)) }));
  const wording: Wording = {
    labelOf: ({ exception, fatal, outcome }) => (fatal ? "fatal" : exception ? "excepted" : outcome),
  };
  switch (options.output) {
    case "json":
      return JSON.stringify(jsonOf(results), null, 2);
    case "html":
      return htmlOf(results, options);
    case "table":
      return (await import("./preflight-table.ts")).renderPreflightTable(results, wording);
    default: {
      const [{ renderForPipeline }, { reportOfPreflight }] = await Promise.all([
        import("./pipeline/render.ts"),
        import("./pipeline/report.ts"),
      ]);
      return renderForPipeline(options.output, reportOfPreflight(results), wording);
    }
  }
}

function jsonOf(results: ClusterPreflight[]): PreflightResult {
  type Lists = Required<Omit<PreflightResult, "verdict">>;
  const all = <Key extends keyof Lists>(key: Key): Lists[Key][number][] =>
    results.flatMap((result) => (result[key] ?? []).map((each) => ({ cluster: result.cluster, ...each })));
  return {
    verdict: worstVerdict(results.map(({ verdict }) => verdict)),
    releases: all("releases"),
    findings: results.flatMap(({ findings }) => findings),
    sideEffects: all("sideEffects"),
    unchecked: all("unchecked"),
    changes: all("changes"),
  };
}

function describeUnchecked({ release, object, message }: Unchecked): string {
  const subject = object ? describeRef(object) : release && describeRelease(release);
  return subject ? `${subject}: ${message}` : message;
}

async function htmlOf(results: ClusterPreflight[], options: DirectOptions): Promise<string> {
  const { renderReport } = await import("../report/html.ts");
  const generatedAt = new Date().toISOString();
  return renderReport({
    title: "Preflight",
    generatedAt,
    verdict: worstVerdict(results.map(({ verdict }) => verdict)),
    findings: results.flatMap(({ findings }) => findings),
    repeatArguments: evidenceArguments(options),
    clusters: results.map(({ cluster: name, verdict, releases, sideEffects, unchecked }) => ({
      ...{ name, verdict, releases, sideEffects },
      checkedAt: generatedAt,
      notChecked: unchecked.filter(({ unavoidable }) => !unavoidable).map(describeUnchecked),
      warnings: unchecked.filter(({ unavoidable }) => unavoidable).map(describeUnchecked),
    })),
  });
}
