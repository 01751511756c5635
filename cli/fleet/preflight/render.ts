import { groupBy, partition } from "../../../shared/basics/collections.ts";
import { stringifyJson } from "../../../shared/basics/json.ts";
import { counted, firstFew } from "../../../shared/basics/words.ts";
import type { PreflightResult, Verdict } from "../../../shared/engine/preflight/result.ts";
import { DEFAULT_STACK_NAME } from "../../../shared/fleet/model/deployment.ts";
import { causesOf, type Shared } from "../../../shared/fleet/preflight/causes.ts";
import { renderForPipeline } from "../../direct/pipeline/render.ts";
import { type ClusterReport, type PipelineReport, reportOfPreflight } from "../../direct/pipeline/report.ts";
import type { Wording } from "../../terminal/finding-details.ts";
import { renderFindings } from "../../terminal/findings.ts";
import { colours, printable, wrap } from "../../terminal/style.ts";
import type { FleetContext } from "../open-stack.ts";
import { exitStatusOf, type Outcome, type ShownAnswer } from "./outcome.ts";

const VERDICTS: Verdict[] = ["fail", "unknown", "pass"];
const PAINT = { fail: colours.red, unknown: colours.yellow, pass: colours.green };
const NAMES_SHOWN = 5;
const WORDING: Wording = {
  labelOf: ({ exception, fatal, outcome }) => (fatal ? "fatal" : exception ? "excepted" : outcome),
};

export const RENDERERS = {
  table: tableOf,
  json: jsonOf,
  markdown: (outcome) => renderForPipeline("markdown", reportByCause(outcome), WORDING),
  junit: (outcome) => renderForPipeline("junit", reportByCluster(outcome), WORDING),
  html: htmlOf,
} satisfies Record<string, (outcome: Outcome, fleet: FleetContext) => string | Promise<string>>;

function jsonOf({ answers, ...outcome }: Outcome): string {
  // A stored answer gives very large integers back as bigints, which JSON.stringify refuses.
  const text = stringifyJson({ version: 1, ...outcome, clusters: answers, causes: causesOf(answers) });
  return JSON.stringify(JSON.parse(text), null, 2);
}

function reportByCluster({ answers }: Outcome): PipelineReport {
  return reportOfPreflight(answers.map((answer) => ({ ...answer, cluster: answer.name })));
}

/** Where one line stands for several clusters, so does the id in it. */
const withSharedIds = (answers: ShownAnswer[]): ShownAnswer[] =>
  answers.map((answer) => ({
    ...answer,
    sideEffects: answer.sideEffects.map((effect) => ({ ...effect, id: effect.sharedId })),
  }));

/** Each set of clusters that share causes stands in for one cluster, so that a cause is shown once. */
function reportByCause(outcome: Outcome): PipelineReport {
  const { answers } = outcome;
  const { findings, sideEffects, unchecked } = causesOf(withSharedIds(answers));
  const verdictOf = new Map(answers.map(({ name, verdict }) => [name, verdict]));
  const describe = (names: string[]): string => countVerdicts(names.map((name) => verdictOf.get(name)));
  const keyOf = ({ clusters }: Shared<unknown>): string => clusters.join();
  const worstFirst = [...findings.filter(({ example }) => example.fatal), ...unchecked, ...findings, ...sideEffects];

  const groups = [...groupBy(worstFirst, keyOf)].flatMap(([key, [{ clusters }]]): ClusterReport[] => {
    const theirs = <Example>(causes: Shared<Example>[]): Example[] =>
      causes.filter((each) => keyOf(each) === key).map(({ example }) => example);
    const cluster = firstFew(clusters, NAMES_SHOWN);
    const result: PreflightResult = {
      verdict: "pass",
      releases: [],
      findings: theirs(findings).map((finding) => ({ ...finding, cluster })),
      sideEffects: theirs(sideEffects),
      unchecked: theirs(unchecked),
    };
    return reportOfPreflight([{ ...result, cluster }]).clusters.map((report) => ({
      ...report,
      summary: describe(clusters),
    }));
  });
  const nothing = { findings: [], passed: [], notChecked: [], sideEffects: [], losses: [], changes: [], warnings: [] };
  const total = { ...nothing, cluster: "all clusters asked", summary: describe([...verdictOf.keys()]) };
  return { ...reportByCluster(outcome), clusters: [total, ...groups] };
}

/** Such as "2 fail, 28 pass". */
function countVerdicts(verdicts: (Verdict | undefined)[]): string {
  const counts = VERDICTS.map((verdict) => [verdicts.filter((each) => each === verdict).length, verdict] as const);
  return counts.flatMap(([count, verdict]) => (count > 0 ? `${count} ${verdict}` : [])).join(", ");
}

function tableOf(outcome: Outcome): string {
  const { module, verdict, answers } = outcome;
  const { headline, clusters: groups } = reportByCause(outcome);
  const list = (title: string, cluster: string, items: string[]): string[] => {
    const lines = items.flatMap((item) =>
      wrap(printable(item)).map((line, index) => `${index === 0 ? "  -" : "   "} ${line}`),
    );
    return items.length > 0 ? [[`${colours.bold(title)} ${colours.dim(`(${cluster})`)}`, ...lines].join("\n")] : [];
  };
  const causes = groups.flatMap(({ cluster, findings, notChecked, sideEffects, losses }) => [
    renderFindings(findings, WORDING),
    ...list(
      "Not checked",
      cluster,
      notChecked.map(({ message }) => message),
    ),
    ...list("Side effects", cluster, sideEffects),
    ...list("Data that would be lost", cluster, losses),
  ]);
  const totals = VERDICTS.flatMap((each) => {
    const names = answers.filter((answer) => answer.verdict === each).map(({ name }) => name);
    const line = `${PAINT[each](each.padEnd("unknown".length))}  ${counted(names.length, "cluster")}: ${firstFew(names, 2 * NAMES_SHOWN)}`;
    return names.length > 0 ? line : [];
  });
  const paint = PAINT[exitStatusOf(outcome) === 1 ? "fail" : verdict];
  return [...causes, totals.join("\n"), paint(`${module}: ${headline}.`)].filter(Boolean).join("\n\n");
}

async function htmlOf(outcome: Outcome, { stack, now }: FleetContext): Promise<string> {
  const { module, verdict, answers } = outcome;
  const { renderReport } = await import("../../report/html.ts");
  const generatedAt = now();
  const { clusters: reports } = reportByCluster(outcome);
  return renderReport({
    title: `Pre-flight of ${module} on ${counted(answers.length, "cluster")}`,
    generatedAt,
    source: "fleet",
    verdict,
    repeatArguments: stack === DEFAULT_STACK_NAME ? [] : [`--stack=${stack}`],
    findings: answers.flatMap(({ findings }) => findings.map((finding) => ({ ...finding, module }))),
    clusters: withSharedIds(answers).map(({ name, verdict, unreachable, releases, sideEffects }, index) => {
      const [notChecked, warnings] = partition(reports[index]?.notChecked ?? [], ({ fails }) => fails).map((list) =>
        list.map(({ message }) => message),
      );
      return {
        name,
        verdict,
        unreachable,
        releases,
        sideEffects,
        ...(!unreachable && { checkedAt: generatedAt, notChecked, warnings }),
      };
    }),
  });
}
