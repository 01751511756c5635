// A change of policy has two parts: what it forbids, and what it allows. Only the second has a rollout.
import { isDeepStrictEqual } from "node:util";
import { RULES } from "../../ownership/finding.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { discoveredMode, type FleetPolicy, moduleMode } from "./fleet-policy.ts";

const EVIDENCE_BY_DEFAULT: NonNullable<FleetPolicy["evidence"]> = ["manifest", "blocker"];

type Stricter<Key extends keyof FleetPolicy> = (current: FleetPolicy, next: FleetPolicy) => FleetPolicy[Key];

/** For a key that cannot let a new kind of write through, such as a budget, a window or a timing. */
const atOnce =
  <Key extends keyof FleetPolicy>(key: Key): Stricter<Key> =>
  (_current, next) =>
    next[key];

/** A key that is added to the policy does not compile until this says what of it an abort takes back. */
const STRICTER: { [Key in keyof Required<FleetPolicy>]: Stricter<Key> } = {
  version: atOnce("version"),
  windows: atOnce("windows"),
  rollout: atOnce("rollout"),
  budgets: atOnce("budgets"),
  breaker: atOnce("breaker"),
  checks: atOnce("checks"),
  load: atOnce("load"),
  mode: (current, next) => (current.mode === "observe" ? "observe" : next.mode),
  modules: strictestModules,
  rules: strictestRules,
  outsideModules: (current, next) => current.outsideModules && next.outsideModules,
  discovered(current, next) {
    const wanted = discoveredMode(next);
    return wanted === "enforce" && discoveredMode(current) !== "enforce" ? "observe" : wanted;
  },
  appliers(current, next) {
    // An empty list stands for every applier that is recognised, not for none.
    const shared = common(next.appliers, current.appliers);
    return shared.length > 0 ? shared : current.appliers;
  },
  stale: (current, next) => common(next.stale, current.stale),
  manual: (current, next) => common(next.manual, current.manual),
  protected: (current, next) => union(next.protected, current.protected),
  ignored: (current, next) => union(next.ignored, current.ignored),
  exceptions: (current, next) => union(next.exceptions ?? [], current.exceptions ?? []),
  evidence: (current, next) =>
    common(next.evidence ?? EVIDENCE_BY_DEFAULT, ["manifest", ...(current.evidence ?? EVIDENCE_BY_DEFAULT)]),
  revertEdits: (current, next) => current.revertEdits && next.revertEdits,
  repairMissedChanges: (current, next) => Boolean(current.repairMissedChanges && next.repairMissedChanges),
};

/** `next`, less every kind of write that `current` does not allow. */
export function strictest(current: FleetPolicy, next: FleetPolicy): FleetPolicy {
  const stricter = Object.entries(STRICTER).map(([key, choose]) => [key, choose(current, next)]);
  return { ...next, ...Object.fromEntries(stricter) };
}

export function allowsMore(current: FleetPolicy, next: FleetPolicy): boolean {
  return !isDeepStrictEqual(strictest(current, next), strictest(next, next));
}

function strictestModules(current: FleetPolicy, next: FleetPolicy): FleetPolicy["modules"] {
  const modes: FleetPolicy["modules"] = {};
  for (const module of Object.keys({ ...current.modules, ...next.modules })) {
    const both = [moduleMode(current, module), moduleMode(next, module)];
    if (both.includes("observe")) modes[module] = "observe";
    else if (both.every((mode) => mode === "enforce")) modes[module] = "enforce";
  }
  return modes;
}

function strictestRules(current: FleetPolicy, next: FleetPolicy): FleetPolicy["rules"] {
  const modes = RULES.map((rule) => [rule, modeOf(modeOf(next, rule) === "enforce" ? current : next, rule)]);
  return Object.fromEntries(modes.filter(([, mode]) => mode !== "enforce"));
}

function common<Item>(items: readonly Item[], others: readonly Item[]): Item[] {
  return items.filter((item) => others.includes(item));
}

function union<Item>(items: readonly Item[], others: readonly Item[]): Item[] {
  return [...items, ...others.filter((other) => !items.some((item) => isDeepStrictEqual(item, other)))];
}
