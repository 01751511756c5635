// Across a fleet, the same few diagnoses, objects and releases recur thousands of times. The page stores each once.

import { distinct } from "../../shared/basics/collections.ts";
import { type Json, stringifyJson } from "../../shared/basics/json.ts";
import { isGap } from "../../shared/engine/coverage.ts";
import type { ReportCluster, ReportFinding, ReportInput } from "./input.ts";

/** The parts of a finding that differ from cluster to cluster, in the order in which they are stored. */
export const PARTICULARS = [
  "cluster",
  "object",
  "release",
  "id",
  "openedAt",
  "repairedAt",
  "journalEntry",
  "editors",
  "command",
  "commandTemplate",
] as const;

/** What a finding says, apart from where and when it was found. */
export type Diagnosis = Omit<ReportFinding, (typeof PARTICULARS)[number]>;
export type Particulars = Pick<ReportFinding, (typeof PARTICULARS)[number]>;

/** A position in `PageData.values`. 0 stands for no value, and is left out at the end of a list. */
type Position = number;

export interface PackedCluster extends Omit<ReportCluster, "coverage" | "notChecked" | "releases" | "sideEffects"> {
  coverage: { checked: number; skipped: Position[] } | undefined;
  gaps: Position[];
  releases: Position[];
  sideEffects: Position[];
}

/** The JSON inside the page. */
export interface PageData extends Omit<ReportInput, "findings" | "clusters"> {
  version: 2;
  values: unknown[];
  clusters: PackedCluster[];
  findings: [diagnosis: Position, ...particulars: Position[]][];
}

/** The reasons for which all or part of a cluster was not checked. */
function gapsOf(cluster: ReportCluster, hasFindings: boolean): string[] {
  const { coverage, notChecked = [], unreachable, checkedAt, verdict } = cluster;
  const gaps = distinct([...(coverage?.skipped ?? []).filter(isGap).map(({ message }) => message), ...notChecked]);
  if (gaps.length > 0 || hasFindings || unreachable !== undefined || verdict) return gaps;
  if (!checkedAt) return ["Its first check has not finished yet."];
  return coverage?.checked === 0 ? ["No object with a known deployer was found, so nothing was checked."] : [];
}

const asText = (value: Json | undefined): string | undefined =>
  value === undefined ? undefined : stringifyJson(value);

export function packPageData(input: ReportInput): PageData {
  const values: unknown[] = [null];
  const positions = new Map<string, Position>();
  const store = (value: unknown): Position => {
    if (value === undefined) return 0;
    const key = JSON.stringify(value);
    const position = positions.get(key) ?? values.push(value) - 1;
    positions.set(key, position);
    return position;
  };

  const withFindings = new Set(input.findings.map(({ cluster }) => cluster));
  const clusters = new Map(input.clusters?.map((cluster) => [cluster.name, cluster]));
  for (const name of withFindings) if (!clusters.has(name)) clusters.set(name, { name });
  const packCluster = (cluster: ReportCluster): PackedCluster => {
    const { coverage, notChecked: _amongGaps, releases = [], sideEffects = [], ...rest } = cluster;
    return {
      ...rest,
      coverage: coverage && { checked: coverage.checked, skipped: coverage.skipped.map(store) },
      gaps: gapsOf(cluster, withFindings.has(cluster.name)).map(store),
      releases: releases.map(store),
      // JSON.stringify refuses a bigint, and the page only shows these.
      sideEffects: sideEffects.map(({ before, after, ...effect }) =>
        store({ ...effect, before: asText(before), after: asText(after) }),
      ),
    };
  };
  const withoutParticulars = Object.fromEntries(PARTICULARS.map((key) => [key, undefined]));
  return {
    ...input,
    version: 2,
    values,
    clusters: [...clusters.values()].map(packCluster),
    findings: input.findings.map((finding) => {
      const particulars = PARTICULARS.map((key) => store(finding[key]));
      const diagnosis = store({ ...finding, ...withoutParticulars });
      return [diagnosis, ...particulars.slice(0, particulars.findLastIndex(Boolean) + 1)];
    }),
  };
}
