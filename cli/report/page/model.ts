// The report as the page works with it, unpacked from the JSON in the file.
import { type DeployedRelease, releaseKey } from "../../../shared/appliers/release.ts";
import { remember } from "../../../shared/basics/collections.ts";
import { describeRef, groupOf } from "../../../shared/fields/object.ts";
import type { ReportCluster, ReportSideEffect } from "../input.ts";
import { type Diagnosis, PARTICULARS, type PageData, type Particulars } from "../page-data.ts";
import { type ClusterState, isOpenStatus, isStoppedState, type Status, stateOf, statusOf } from "./states.ts";

export interface Cluster extends ReportCluster {
  state: ClusterState;
  /** Why all or part of it was not checked. */
  gaps: string[];
  releases: DeployedRelease[];
  sideEffects: ReportSideEffect[];
  rows: Row[];
  searchText: string;
}

/** One finding. */
export interface Row extends Omit<Particulars, "cluster"> {
  /** Names it in the page's address. */
  key: string;
  cluster: Cluster;
  diagnosis: Diagnosis;
  status: Status;
  /** Equal for findings of one cause. */
  cause: string;
  /** Why the fleet has not made a planned repair. */
  heldBack: string | undefined;
  /** Its cause is halted, unproven, stopped or denied, so the repair will not be made unless a person approves it. */
  isStopped: boolean;
  searchTexts: string[];
}

export interface Report extends Omit<PageData, "clusters" | "values" | "findings"> {
  clusters: Cluster[];
  rows: Row[];
}

const searchable = (...parts: (string | undefined)[]): string => parts.join("\n").toLowerCase();

function clusterText({ name, wave, labels = {}, unreachable, trouble, regressions = [], gaps }: Cluster): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return searchable(name, wave, unreachable, trouble, ...gaps, ...regressions.map(({ message }) => message), ...pairs);
}

function diagnosisText(diagnosis: Diagnosis): string {
  const { rule, outcome, reason, module, cause, message, heldBack, paths, managers } = diagnosis;
  const risks = (diagnosis.risks ?? []).flatMap((risk) => [risk.code, risk.message]);
  const changed = (diagnosis.changes ?? []).flatMap(({ path, before, after, owners }) => [
    path,
    before,
    after,
    ...owners.map((owner) => owner.manager),
  ]);
  return searchable(
    rule,
    outcome,
    reason,
    module,
    cause,
    message,
    heldBack,
    ...paths,
    ...managers,
    ...risks,
    ...changed,
  );
}

/** Without a fleet's id for the cause, findings share one if they say the same about the same kind of object. */
function faultOf({ rule, module, paths, managers, risks = [] }: Diagnosis): string {
  const codes = risks.map(({ code }) => code);
  return JSON.stringify([rule, module, paths.toSorted(), managers.toSorted(), codes.toSorted()]);
}

function unpackRows({ values, findings, causes = [] }: PageData, clusters: Map<string, Cluster>): Row[] {
  const states = new Map(causes.map(({ id, state }) => [id, state]));
  const texts = new Map<string, { fault: string; text: string }>();
  const keyUses = new Map<string, number>();
  return findings.map(([diagnosisAt, ...positions]): Row => {
    const entries = PARTICULARS.map((key, index) => [key, values[positions[index] ?? 0] ?? undefined]);
    const particulars = Object.fromEntries(entries) as Particulars;
    const { object, release, id, editors = [] } = particulars;
    const diagnosis = values[diagnosisAt] as Diagnosis;
    const cluster = clusters.get(particulars.cluster);
    if (!cluster) throw new Error("The report's data is damaged.");

    const shared = remember(texts, `${diagnosisAt}`, () => ({
      fault: faultOf(diagnosis),
      text: diagnosisText(diagnosis),
    }));
    const users = editors.map(({ user }) => user);
    const ownText = searchable(describeRef(object), object.apiVersion, release && releaseKey(release), id, ...users);
    const key = [cluster.name, object.kind, object.namespace, object.name, diagnosis.rule].filter(Boolean).join("/");
    const uses = (keyUses.get(key) ?? 0) + 1;
    keyUses.set(key, uses);
    const state = states.get(diagnosis.cause ?? "");
    const stop = diagnosis.outcome === "planned" && state && isStoppedState(state) ? state : undefined;
    return {
      ...particulars,
      // A finding has the reason of its cluster's last check, which may have come before the halt.
      heldBack: stop ? `its cause is ${stop}` : diagnosis.heldBack,
      isStopped: stop !== undefined,
      key: uses > 1 ? `${key}/${uses}` : key,
      cluster,
      diagnosis,
      status: statusOf(diagnosis, state),
      cause: diagnosis.cause ?? `${groupOf(object.apiVersion)}/${object.kind} ${shared.fault}`,
      searchTexts: [cluster.searchText, ownText, shared.text],
    };
  });
}

export function unpack(data: PageData): Report {
  const valuesAt = <Value>(positions: number[]): Value[] => positions.map((position) => data.values[position] as Value);
  const clusters = data.clusters.map(
    ({ coverage, gaps, releases, sideEffects, ...rest }): Cluster => ({
      ...rest,
      coverage: coverage && { checked: coverage.checked, skipped: valuesAt(coverage.skipped) },
      gaps: valuesAt(gaps),
      releases: valuesAt(releases),
      sideEffects: valuesAt(sideEffects),
      state: "unchecked",
      rows: [],
      searchText: "",
    }),
  );
  for (const cluster of clusters) cluster.searchText = clusterText(cluster);
  const rows = unpackRows(data, new Map(clusters.map((cluster) => [cluster.name, cluster])));
  for (const row of rows) row.cluster.rows.push(row);
  for (const cluster of clusters) {
    const statuses = cluster.rows.map(({ status }) => status);
    cluster.state = data.verdict ? (cluster.verdict ?? "unknown") : stateOf(cluster, statuses);
  }
  return { ...data, clusters, rows };
}

export const isOpen = ({ status }: Row): boolean => isOpenStatus(status);
export const isRepaired = ({ status }: Row): boolean => status === "repaired";

export const clustersOf = (rows: Row[]): number => new Set(rows.map(({ cluster }) => cluster)).size;
