// Says whether the repaired twin is worse off than the other. It knows the history, and no rule of fieldwarden's.
import type { Repair } from "./history.ts";
import type { Foreign, State } from "./twin.ts";
import { overlap, placesThatDiffer, type Values } from "./values.ts";

export interface Harm {
  type: "astray" | "precious" | "foreign" | "trouble" | "step-fails" | "hidden" | "not-undone" | "command";
  place?: string;
  text: string;
}

export interface Comparison {
  repaired: State;
  untouched: State;
  /** A fresh install of each version that the repaired twin may rightly move towards. */
  fresh: Values[];
  /** The untouched twin's. */
  foreign: ReadonlyMap<string, Foreign>;
  isAutoscaled: boolean;
  /** The places that only a deployer has filled, after the repair. What it then does with them is its own affair. */
  laterPlaces: string[];
  /** What the user asked for. */
  repair: Pick<Repair, "revertEdits" | "upgradeTo">;
  /** The deployer's step that both have just had. */
  step?: {
    /** fieldwarden could know this version: it was named, or the deployer has a record of it. */
    isForeseeable: boolean;
    /** What the version before it declared. */
    declaredBefore: Values;
    errors: { repaired: string | undefined; untouched: string | undefined };
  };
}

export function harmsOf(comparison: Comparison): Harm[] {
  const { repaired, untouched, step } = comparison;
  if (step?.errors.repaired && !step.errors.untouched) return [{ type: "step-fails", text: step.errors.repaired }];
  const harms = placesThatDiffer(repaired.values, untouched.values).flatMap((place): Harm[] => {
    const type = harmAt(place, comparison);
    const [is, wouldBe] = [repaired, untouched].map(({ values }) => values.get(place) ?? "absent");
    return type ? [{ type, place, text: `is ${is}, and without the repair ${wouldBe}` }] : [];
  });
  // A version that nobody announced does to the neighbours what its author chose.
  const troubles = step && !step.isForeseeable ? [] : repaired.troubles;
  const added = troubles.filter((trouble) => !untouched.troubles.includes(trouble));
  return [...harms, ...added.map((text): Harm => ({ type: "trouble", text }))];
}

function harmAt(place: string, comparison: Comparison): Harm["type"] | undefined {
  const { repaired, fresh, step } = comparison;
  const error = step?.errors.untouched;
  // The step was stopped by something else, so the value outlived it in the untouched twin only by luck.
  const isLuck = error !== undefined && !blames(error, place);
  const isOlder = !comparison.laterPlaces.includes(place);
  if (isOlder && isPrecious(place, comparison) && !(isLuck && !step?.isForeseeable)) return "precious";
  if (mustStay(place, comparison) && !isLuck) return "foreign";
  // A revert that was asked for gives the value of the version that ran then, and both twins may have kept the field.
  const isReverted = step && comparison.repair.revertEdits && comparison.foreign.get(place)?.isByHand;
  const wanted = isReverted ? [...fresh, step.declaredBefore] : fresh;
  return wanted.some((values) => values.get(place) === repaired.values.get(place)) ? undefined : "astray";
}

/** What a person or another tool has set is not fieldwarden's to remove, unless it was asked to. */
function mustStay(place: string, { foreign, repair, fresh, step }: Comparison): boolean {
  const other = foreign.get(place);
  if (!other || (other.isByHand && repair.revertEdits)) return false;
  // A named version replaces a site's manifests, where it has something of its own to say.
  if (other.siteFeature && repair.upgradeTo?.version[other.siteFeature]) return false;
  // When the deployer drops a list item of its own, an edit within it goes along.
  const item = place.slice(0, place.lastIndexOf("]") + 1);
  const hasItem = (values: Values): boolean => [...values.keys()].some((each) => each.startsWith(item));
  return !(item && step && hasItem(step.declaredBefore) && !fresh.every(hasItem));
}

function blames(error: string, place: string): boolean {
  const [kind] = place.split(".");
  const conflicts = error.match(/(?<=^- |: )\.(spec|data|metadata|imagePullSecrets)\S*/gm) ?? [];
  return conflicts.some((path) => overlap(`${kind}${path}`, place));
}

/** Whether the untouched twin has something there that cannot be had again, or that guards or carries the workload. */
export function isPrecious(
  place: string,
  { untouched: { values }, isAutoscaled }: Pick<Comparison, "untouched" | "isAutoscaled">,
): boolean {
  if (place.includes(".labels.pod-security.kubernetes.io/")) return true;
  if (place === "Deployment.spec.replicas") return isAutoscaled;
  if (!values.has(place)) return false;
  if (/\.volumes\[name="data"\]|\.volumeMounts\[mountPath="\/data"\]/.test(place)) {
    return [...values.keys()].some((each) => /"data"\]\.(persistentVolumeClaim|nfs|hostPath)\./.test(each));
  }
  return /^Secret\.data\.|^ServiceAccount\.imagePullSecrets|^ServiceAccount\..*\/role-arn$/.test(place);
}
