// How far each cause has come. Nothing here writes.

import { distinct, groupBy } from "../../basics/collections.ts";
import { counted } from "../../basics/words.ts";
import { type Change, withoutFields } from "../model/change.ts";
import { type Ruling, rulingOn } from "../model/decision.ts";
import type { Regression } from "../model/regression.ts";
import type { Settings } from "../model/settings.ts";
import type { Spread } from "../model/spread.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { byCause, type Cause, changesNamedBy, type FleetFinding } from "./findings.ts";

/** The most urgent first. A cause is in the first state that one of its changes is in. */
const STATES = ["denied", "halted", "stopped", "unproven", "needs-approval", "trial", "spreading", "approved"] as const;
export type CauseState = (typeof STATES)[number];

export interface CauseStatus {
  /** Missing if nobody has decided on it, and no cluster has been ready for it. */
  state: CauseState | undefined;
  note: string | undefined;
  /** What a person can run next. */
  command: string | undefined;
  stalled: boolean;
  regressions: Regression[];
}

export type CauseView = Cause & CauseStatus;
export type CauseSummary = Pick<Cause, "id" | "module" | "clusters"> & CauseStatus;

export interface ActiveCause extends CauseStatus {
  id: string;
  module: string;
  title: string;
}

export async function causeViews({ store }: Fleet, findings: FleetFinding[]): Promise<CauseView[]> {
  const [settings, spreads] = await Promise.all([readSettings(store), store.listSpreads().all()]);
  const byId = new Map(spreads.map((spread) => [spread.id, spread]));
  const own = groupBy(findings, ({ cause }) => cause);
  return byCause(findings).map((cause) => {
    const parts = own.get(cause.id) ?? [];
    const isHeld = parts.some(({ reason }) => reason === "held");
    const statuses = distinct(parts.flatMap(({ changeIds }) => changeIds)).map((id) => {
      const spread = byId.get(id);
      return statusOf(cause.id, spread ?? { id, module: cause.module, fields: [] }, spread, settings, isHeld);
    });
    return { ...cause, ...statuses.reduce((a, b) => (urgency(b) < urgency(a) ? b : a)) };
  });
}

/** The halted and unproven causes that `shown` lacks, since they have no findings left. */
export async function otherHaltedCauses({ store }: Fleet, shown: FleetFinding[]): Promise<CauseSummary[]> {
  const [settings, active] = await Promise.all([readSettings(store), store.listSpreads("active").all()]);
  const ids = new Set(shown.flatMap(({ changeIds }) => changeIds));
  return activeCauses(
    active.filter(({ id }) => !ids.has(id)),
    settings,
    [],
  )
    .filter(({ state }) => state === "halted" || state === "unproven")
    .map(({ title: _title, ...cause }) => ({ ...cause, clusters: [] }));
}

/** For a cause that has no findings left, as after an undo on the only cluster that had it. */
export async function causeWithoutFindings(fleet: Fleet, named: string): Promise<CauseSummary | undefined> {
  const [id = named] = await changesNamedBy(fleet, named);
  const [settings, spread] = await Promise.all([readSettings(fleet.store), fleet.store.spreads.get({ id })]);
  return spread && { id, module: spread.module, clusters: [], ...statusOf(id, spread, spread, settings, false) };
}

/** One for the changes of an object that stand alike. `held` are the ids of those that wait for approval. */
export function activeCauses(spreads: Spread[], settings: Settings, held: string[]): ActiveCause[] {
  const causes = spreads
    .toSorted((a, b) => a.id.localeCompare(b.id))
    .map((spread) => {
      const { id, module, title } = spread;
      return { id, module, title, ...statusOf(id, spread, spread, settings, held.includes(id)) };
    })
    .filter(({ state }) => state !== undefined && state !== "denied");
  const alike = groupBy(causes, ({ module, title, state, note }) => [module, withoutFields(title), state, note].join());
  return [...alike.values()].map(([first, ...others]) => ({
    ...first,
    title:
      others.length > 0 ? first.title.replace(/\)$/, `, with ${counted(others.length, "other field")})`) : first.title,
  }));
}

const urgency = ({ state }: CauseStatus): number => (state ? STATES.indexOf(state) : STATES.length);

function statusOf(
  cause: string,
  change: Pick<Change, "id" | "module" | "fields">,
  spread: Spread | undefined,
  { decisions }: Settings,
  isHeld: boolean,
): CauseStatus {
  const ruling = rulingOn(decisions, change);
  const state = stateOf(spread, ruling?.verdict, isHeld);
  const isStopped = state !== undefined && STATES.indexOf(state) <= STATES.indexOf("needs-approval");
  const stalled = !isStopped && spread?.wait?.stalled === true;
  const doubt =
    ruling?.verdict === "doubted" ? `it changes the same field as the denied cause ${ruling.cause}` : undefined;
  return {
    state,
    note: state === "unproven" ? spread?.unproven?.note : state === "needs-approval" ? doubt : spread?.note,
    command: isStopped || stalled ? `fieldwarden fleet approve ${cause}` : undefined,
    stalled,
    regressions: spread?.regressions ?? [],
  };
}

function stateOf(
  spread: Spread | undefined,
  verdict: Ruling["verdict"] | undefined,
  isHeld: boolean,
): CauseState | undefined {
  if (verdict === "denied") return verdict;
  if (spread && spread.state !== "running") return spread.state;
  if (spread?.unproven) return "unproven";
  if (verdict === "doubted" || (isHeld && !verdict)) return "needs-approval";
  if (spread?.wanted) return spread.step ? "spreading" : "trial";
  return verdict;
}
