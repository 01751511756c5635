import { counted, formatCount } from "../../../shared/basics/words.ts";
import { clustersOf, isOpen, isRepaired, type Report } from "./model.ts";
import { gapOf } from "./states.ts";

function preflightSentences({ verdict, clusters }: Report): (string | false)[] {
  const having = (wanted: string): number => clusters.filter(({ state }) => state === wanted).length;
  const effects = clusters.flatMap(({ sideEffects }) => sideEffects);
  const where = (count: number): string =>
    clusters.length > 1 ? ` on ${formatCount(count)} of ${counted(clusters.length, "cluster")}` : "";
  return [
    verdict === "fail" && `The upgrade will fail${where(having("fail"))}.`,
    verdict === "pass" && `The upgrade will go through${where(having("pass"))}.`,
    (verdict === "unknown" || having("unknown") > 0) && `It could not be fully checked${where(having("unknown"))}.`,
    effects.some(({ losesData }) => losesData) ? "It would lose data." : effects.length > 0 && "It has side effects.",
  ];
}

function scanSentences({ rows, clusters, rollouts = [], causes: spreads = [] }: Report): (string | false)[] {
  const open = rows.filter(isOpen);
  const causes = counted(new Set(open.map((row) => row.cause)).size, "cause");
  const where =
    clusters.length > 1 ? `, on ${formatCount(clustersOf(open))} of ${counted(clusters.length, "cluster")}` : "";
  const repaired = rows.filter(isRepaired).length;
  const excepted = rows.length - open.length - repaired;
  const held = open.filter(({ status }) => status === "held").length;
  const regressed = clusters.filter(({ regressions }) => regressions?.length).length;
  const troubled = clusters.filter(({ trouble }) => trouble !== undefined).length;
  const [unreachable = 0, unchecked = 0] = ["unreachable", "unchecked"].map(
    (gap) => clusters.filter((each) => gapOf(each) === gap).length,
  );
  const denied = open.filter(({ status }) => status === "denied").length;
  const unproven = spreads.filter(({ state }) => state === "unproven").length;
  const halted = rollouts.filter(({ state }) => state === "halted").length;
  const haltedRepairs = spreads.filter(({ state }) => state === "halted").length;
  const nothingOpen = unreachable + unchecked > 0 ? "No open findings in what was checked." : "No open findings.";
  return [
    open.length > 0 ? `${counted(open.length, "open finding")} from ${causes}${where}.` : nothingOpen,
    held > 0 && `${formatCount(held)} held for a person's decision.`,
    denied > 0 && `${formatCount(denied)} denied.`,
    repaired > 0 && `${formatCount(repaired)} repaired.`,
    excepted > 0 && `${formatCount(excepted)} excepted by the policy.`,
    regressed > 0 && `Workloads lost health on ${counted(regressed, "cluster")}.`,
    troubled > 0 && `A person is needed on ${counted(troubled, "cluster")}.`,
    unreachable > 0 && `${counted(unreachable, "cluster")} unreachable.`,
    unchecked > 0 && `${counted(unchecked, "cluster")} not checked in full.`,
    halted > 0 && `${counted(halted, "rollout")} halted.`,
    haltedRepairs > 0 && `${counted(haltedRepairs, "repair")} halted after doing harm.`,
    unproven > 0 && `${counted(unproven, "repair")} unproven.`,
  ];
}

/** The summary under the title. It is all that a reader without JavaScript sees. */
export function headline(report: Report): string {
  return (report.verdict ? preflightSentences(report) : scanSentences(report)).filter(Boolean).join(" ");
}
