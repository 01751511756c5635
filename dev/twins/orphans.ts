// A fieldwarden that did nothing would do no harm either, so the trials also count what it repairs.
import { type FeatureName, featuresIn, kindOf, objectOf } from "./module.ts";
import { isPrecious } from "./oracle.ts";
import type { State, Twin } from "./twin.ts";
import { beyond, type Values, valuesOf } from "./values.ts";

export interface Orphan {
  feature: FeatureName;
  /** It is not precious, and no neighbour needs it. */
  isOrdinary: boolean;
  isRepaired: boolean;
}

const NEEDED = { legacy: "reader", tier: "front-door", hardened: "pod-security" } as const;

/** The features that an earlier version declared, the running one does not, and nobody else has set or wants. */
export function orphansOf(twin: Twin, before: State, after: State): Orphan[] {
  const orphans = new Map<FeatureName, Orphan>();
  const isAutoscaled = twin.neighbours.has("autoscaler");
  const lastSuccess = twin.attempts.findLastIndex(({ error }) => !error);
  for (const { version } of twin.attempts.slice(0, Math.max(0, lastSuccess))) {
    for (const feature of featuresIn(version).filter((each) => twin.kinds.includes(kindOf(each)))) {
      const values = valuesOfFeature(feature, version[feature]);
      const places = [...values.keys()];
      const isWanted = twin.attempts.slice(lastSuccess).some((later) => later.version[feature]);
      if (isWanted || beyond(values, before.values).size > 0 || places.some((each) => twin.foreign.has(each))) continue;
      const isNeeded = feature in NEEDED && twin.neighbours.has(NEEDED[feature as keyof typeof NEEDED]);
      orphans.set(feature, {
        feature,
        isOrdinary: !isNeeded && !places.some((place) => isPrecious(place, { untouched: before, isAutoscaled })),
        isRepaired: beyond(values, after.values).size > 0,
      });
    }
  }
  return [...orphans.values()];
}

function valuesOfFeature(feature: FeatureName, option: string | undefined): Values {
  const valuesWith = (settings = {}): Values => valuesOf([objectOf(kindOf(feature), settings, "any")]);
  return beyond(valuesWith({ [feature]: option }), valuesWith());
}
