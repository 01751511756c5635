import type { Finding, Outcome, Risk } from "../../ownership/finding.ts";
import { causeIdOf } from "../model/cause.ts";
import type { Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import type { StoredFinding } from "../store/finding-schema.ts";
import type { ObjectFindings } from "../store/records.ts";
import { requireCluster } from "./clusters.ts";

export interface FleetFinding extends Finding {
  module: string;
  /** The id of its cause. */
  cause: string;
  openedAt: Instant;
  updatedAt: Instant;
  repairedAt?: Instant;
}

/** One fault, on however many clusters. */
export interface Cause extends Pick<FleetFinding, "module" | "rule" | "paths" | "message"> {
  id: string;
  kind: string;
  name: string;
  risks: Risk[];
  clusters: string[];
  outcomes: Partial<Record<Outcome, number>>;
}

export interface FindingsQuery {
  cluster?: string | undefined;
  module?: string | undefined;
  cause?: string | undefined;
  /** Also the repairs of the last 30 days. */
  closed?: boolean | undefined;
}

export async function findFindings(
  fleet: Fleet,
  { cluster, module, cause, closed }: FindingsQuery,
): Promise<FleetFinding[]> {
  const { store } = fleet;
  if (cluster) await requireCluster(fleet, cluster);
  const records = await (cluster ? store.findingsOf(cluster, module) : store.listFindings(closed ? "" : "open").all());
  return records
    .filter((record) => (module ?? record.module) === record.module)
    .sort((a, b) => a.cluster.localeCompare(b.cluster))
    .flatMap((record) => [...record.open, ...(closed ? record.repaired : [])].map((finding) => placed(finding, record)))
    .filter((finding) => (cause ?? finding.cause) === finding.cause);
}

export function openIn(record: ObjectFindings): FleetFinding[] {
  return record.open.map((finding) => placed(finding, record));
}

/** The most widespread first. */
export function byCause(findings: FleetFinding[]): Cause[] {
  const causes = new Map<string, Omit<Cause, "clusters"> & { clusters: Set<string> }>();
  for (const { cause: id, module, rule, object, paths, message, risks = [], cluster, outcome } of findings) {
    const { kind, name } = object;
    const cause = causes.get(id) ?? {
      id,
      module,
      rule,
      kind,
      name,
      paths,
      message,
      risks,
      clusters: new Set(),
      outcomes: {},
    };
    cause.clusters.add(cluster);
    cause.outcomes[outcome] = (cause.outcomes[outcome] ?? 0) + 1;
    causes.set(id, cause);
  }
  const listed = [...causes.values()].map((cause) => ({ ...cause, clusters: [...cause.clusters] }));
  return listed.sort((a, b) => b.clusters.length - a.clusters.length || a.name.localeCompare(b.name));
}

function placed(finding: StoredFinding, { module, openedAt, updatedAt, repairedAt }: ObjectFindings): FleetFinding {
  const time = finding.outcome === "repaired" && { repairedAt: repairedAt?.[finding.journalEntry ?? ""] ?? updatedAt };
  return { ...finding, module, cause: finding.cause ?? causeIdOf(module, finding), openedAt, updatedAt, ...time };
}
