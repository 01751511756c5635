// What operators have decided about causes.

import { z } from "zod";
import { areAlike, type Change } from "./change.ts";

/** They are in the settings, which every piece of work reads, and an item holds 400 kB. */
const MAX_BYTES = 200 * 1024;

export const coveredSchema = z.object({ id: z.string(), fields: z.array(z.string()) });
export type Covered = z.output<typeof coveredSchema>;

export const decisionSchema = z.object({
  verdict: z.enum(["approved", "denied"]),
  module: z.string(),
  rule: z.string(),
  at: z.string(),
  /** Missing if it was stored for an object's whole repair, and nothing shows any longer which fields that had. */
  changes: z.array(coveredSchema).optional(),
  /** Changes that are like the denied ones, and were known to be others. */
  spares: z.array(z.string()).optional(),
});
export type Decision = z.output<typeof decisionSchema>;

/** By the id of the cause that the operator named. */
export type Decisions = Record<string, Decision>;

export interface Ruling {
  /** `doubted`: it may be a denied change under other names, so it waits for a decision of its own. */
  verdict: Decision["verdict"] | "doubted";
  cause: string;
}

export function rulingOn(
  decisions: Decisions | undefined,
  change: Pick<Change, "id" | "module" | "fields">,
  rule?: string,
): Ruling | undefined {
  const all = Object.entries(decisions ?? {});
  const own = all.find(([, { changes }]) => changes?.some(({ id }) => id === change.id));
  if (own) return { verdict: own[1].verdict, cause: own[0] };
  const mayBe = ({ changes, spares, ...denied }: Decision): boolean =>
    changes
      ? !spares?.includes(change.id) && changes.some((each) => areAlike(each, change))
      : denied.module === change.module && [rule ?? "", ""].includes(denied.rule);
  const [cause] = all.find(([, decision]) => decision.verdict === "denied" && mayBe(decision)) ?? [];
  return cause === undefined ? undefined : { verdict: "doubted", cause };
}

/** Of the approvals, only those of the changes `kept` stay. */
export function withoutApprovals(decisions: Decisions | undefined, kept: string[]): Decisions {
  const left = Object.entries(decisions ?? {}).flatMap(([id, decision]): [string, Decision][] => {
    if (decision.verdict === "denied") return [[id, decision]];
    const changes = decision.changes?.filter((change) => kept.includes(change.id)) ?? [];
    return changes.length > 0 ? [[id, { ...decision, changes }]] : [];
  });
  return Object.fromEntries(left);
}

/**
 * A change has one decision, the latest. When there is no room, the oldest approval goes: its cause then asks again,
 * whereas a denial must never lapse.
 */
export function withDecision(decisions: Decisions | undefined, cause: string, decision: Decision): Decisions {
  const decided = new Set(decision.changes?.map(({ id }) => id));
  const others = Object.entries(decisions ?? {}).flatMap(([id, other]): [string, Decision][] => {
    const changes = other.changes?.filter((change) => !decided.has(change.id));
    // What the earlier decision under this id had besides stays decided.
    const key = id === cause || decided.has(id) ? changes?.[0]?.id : id;
    return key === undefined || changes?.length === 0 ? [] : [[key, { ...other, changes }]];
  });
  const approvals = others.filter(([, { verdict }]) => verdict === "approved");
  approvals.sort(([, a], [, b]) => a.at.localeCompare(b.at));
  const kept: Decisions = { ...Object.fromEntries(others), [cause]: decision };
  while (JSON.stringify(kept).length > MAX_BYTES) {
    const [oldest] = approvals.shift() ?? [];
    if (!oldest) throw new Error("no more causes can be denied: use the policy's exceptions for more");
    delete kept[oldest];
  }
  return kept;
}
