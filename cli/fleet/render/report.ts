import { groupBy } from "../../../shared/basics/collections.ts";
import { counted, firstFew, formatCount } from "../../../shared/basics/words.ts";
import { describeRef } from "../../../shared/fields/object.ts";
import { DEFAULT_STACK_NAME } from "../../../shared/fleet/model/deployment.ts";
import { NO_MODULE } from "../../../shared/fleet/model/names.ts";
import { describeRegression, type Regression } from "../../../shared/fleet/model/regression.ts";
import {
  type CauseSummary,
  type CauseView,
  causeViews,
  otherHaltedCauses,
} from "../../../shared/fleet/operate/causes.ts";
import { type ClusterView, clusterViews } from "../../../shared/fleet/operate/cluster-views.ts";
import { findDecisions } from "../../../shared/fleet/operate/decision-log.ts";
import { type FleetFinding, findFindings } from "../../../shared/fleet/operate/findings.ts";
import { type ClusterHealth, clusterHealth } from "../../../shared/fleet/operate/health.ts";
import { type RolloutView, rolloutViews } from "../../../shared/fleet/operate/rollout-views.ts";
import { type Running, takeCensus } from "../../../shared/fleet/operate/versions.ts";
import { readSettings } from "../../../shared/fleet/store/shared-state.ts";
import {
  PUBLISHED,
  type ReportCause,
  type ReportCluster,
  type ReportFinding,
  type ReportInput,
  type ReportRegression,
  type ReportRollout,
} from "../../report/input.ts";
import { needsPerson } from "../../report/page/states.ts";
import type { FleetContext } from "../open-stack.ts";

const ROLLOUTS_SHOWN = 10;
const DECISIONS_SHOWN = 200;

export async function reportInput(fleet: FleetContext): Promise<ReportInput> {
  const { store, stack } = fleet;
  const [{ paused, policy }, clusters, health, findings, rollouts, { running }, decisions] = await Promise.all([
    readSettings(store),
    clusterViews(fleet),
    clusterHealth(fleet),
    findFindings(fleet, { closed: true }),
    rolloutViews(fleet, ROLLOUTS_SHOWN),
    takeCensus(fleet),
    findDecisions(fleet, { limit: DECISIONS_SHOWN }),
  ]);
  const published = groupBy(
    running.filter(({ isPublished }) => isPublished),
    ({ cluster }) => cluster,
  );
  const causes = await causeViews(fleet, findings);
  const expiring = clusters.filter(({ expiresSoon }) => expiresSoon).length;
  const warnings = [
    paused && `The fleet has been paused since ${paused.since}: ${paused.reason}`,
    policy.mode === "observe" &&
      "The fleet's policy is to observe: a repair is written only where it has been allowed.",
    expiring > 0 && `The credentials of ${counted(expiring, "cluster")} expire soon, or have expired.`,
  ];
  return {
    title: stack === DEFAULT_STACK_NAME ? "Fleet" : `Fleet ${stack}`,
    generatedAt: fleet.now(),
    source: "fleet",
    repeatArguments: stack === DEFAULT_STACK_NAME ? [] : ["--stack", stack],
    findings: findings.map(reportFinding),
    clusters: clusters.map((cluster) => reportCluster(cluster, health.get(cluster.name), published.get(cluster.name))),
    causes: [...causes, ...(await otherHaltedCauses(fleet, findings))].flatMap(reportCause),
    rollouts: rollouts.map(reportRollout),
    decisions,
    warnings: warnings.filter((warning) => typeof warning === "string"),
  };
}

function reportFinding({
  module,
  repairedAt,
  updatedAt: _ofItsObject,
  changeIds: _inItsCause,
  ...finding
}: FleetFinding): ReportFinding {
  return { ...finding, module: module === NO_MODULE ? undefined : module, repairedAt };
}

function reportCluster(
  { name, wave, labels, unreachable }: ClusterView,
  health: ClusterHealth | undefined,
  published: Running[] = [],
): ReportCluster {
  const { checkedAt, coverage, releases = [], notChecked = [], regressions = [], ignored = [] } = health ?? {};
  const leftAlone = `Left alone since an undo: ${firstFew(ignored.map(describeRef), 5)}.`;
  return {
    name,
    wave,
    labels,
    checkedAt,
    coverage,
    releases: [
      ...releases,
      ...published.map(({ module, version }) => ({ deployer: PUBLISHED, name: module, version })),
    ],
    unreachable: unreachable?.reason,
    trouble: health?.undoTrouble,
    notChecked: notChecked.filter((reason) => reason !== unreachable?.reason),
    regressions: regressions.map(reportRegression),
    warnings: ignored.length > 0 ? [leftAlone] : undefined,
  };
}

function reportRegression(regression: Regression): ReportRegression {
  const { cluster, at, repairs } = regression;
  return { cluster, at, message: describeRegression(regression), journalEntries: repairs.map(({ entry }) => entry) };
}

/** Nothing for a cause that has no repair to decide on, or that is repaired everywhere. */
function reportCause({
  id,
  state,
  note,
  stalled,
  regressions,
  outcomes = {},
}: CauseSummary & Partial<CauseView>): ReportCause[] {
  const isDone = !needsPerson(state) && Object.keys(outcomes).every((outcome) => outcome === "repaired");
  if (isDone || (state === undefined && !outcomes.planned)) return [];
  return [{ id, state: state ?? "planned", note, stalled, regressions: regressions.map(reportRegression) }];
}

function reportRollout({ id, of, state, undoing, undo, note, wave, waves, regressions }: RolloutView): ReportRollout {
  const counts = Object.entries(undo ?? {}).map(([step, count]) => `${formatCount(count)} ${step}`);
  return {
    id,
    subject: of === "policy" ? "a change of policy" : id.replace("@", " ").replace(":planned", ", as planned"),
    state: undoing ? "undoing" : state,
    reason: [note, undo && `undo: ${counts.join(", ")}`].filter(Boolean).join("; "),
    currentWave: waves.findIndex(({ name }) => name === wave),
    waves: waves.map(({ passed, ...others }) => ({ ...others, done: passed })),
    regressions: regressions.map(reportRegression),
  };
}
