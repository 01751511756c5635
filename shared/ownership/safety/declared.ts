// Condition 1: a record, a manifest or the server's refusal asks for the change. The evidence is weighed from the object,
// whatever the rule has claimed.

import { listed } from "../../basics/words.ts";
import { leavesOf } from "../../fields/field-set.ts";
import { declares } from "../../fields/manifest.ts";
import { formatPath, isItem, type Path, startsWith, valueAt } from "../../fields/path.ts";
import { childrenOf, descendantsOf, type FieldNode, isStringMap, nodeAt } from "../../fields/tree.ts";
import { derivedFrom } from "../../kinds/derived.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { isLeftByFailure } from "../drift.ts";
import type { Risk } from "../finding.ts";
import { earlierValuesAt, hadThisValue, isDroppedBesideEdit } from "../leftovers/claims.ts";
import { type Leftover, surveyLeftovers } from "../leftovers/leftovers.ts";
import { isApplied, isServerSide, type LiveObject, otherDeployersOf, revertsEdits } from "../live-object.ts";
import { holdersOf, holdersWithin, ofClass } from "../owners.ts";
import { unlessKnownWhole, whyPartial } from "./partial-applier.ts";
import { isPaperwork, isRecord } from "./refusal.ts";
import { asHoldersOwn, asHotfix, asStillApplying } from "./timeline.ts";
import { type Change, isDefault, isOfOwners, type Trial } from "./trial.ts";

const RISKS = {
  "weak-evidence":
    "Only its owner shows that the module has dropped this, and without it the object may behave quite differently. An earlier version, given with --previous, could settle that.",
  "never-declared": "No known version of the module has declared this, so somebody else may rely on it.",
  "changed-value": "An earlier version declared another value than this, so somebody may have set it on purpose.",
  "unknown-declared-value":
    "The edit may have replaced a value of the module's, and taking it back leaves none. Give the running version with -f.",
  "unverified-manifest":
    "The applier's last apply did not have this, so the files may be another version, or lack an overlay.",
  "rewrites-record": "This rewrites the deployer's own record, from which it works out its next upgrade.",
} as const;

const risk = (code: keyof typeof RISKS): Risk => ({ code, message: RISKS[code] });

const IN_EFFECT: Risk = {
  code: "changed-value",
  message: "The failed revision's value has been in effect since, and the older one may no longer suit the object.",
};

export function isDeclared(change: Change, trial: Trial): Risk[] {
  if (isOfOwners(change))
    return [
      ...overrulingRisks(change),
      ...rivalRisks(change, trial.live),
      ...[releaseRisk(change, trial) ?? []].flat(),
    ];
  if (isRecord(change.path, trial)) return [risk("rewrites-record")];
  if (isPaperwork(change, trial) || change.diagnosis?.evidence === "blocker") return [];
  return [valueRisk(change, trial) ?? []].flat();
}

function overrulingRisks({ diagnosis }: Change): Risk[] {
  return (diagnosis?.overrules ?? []).map((manager) => ({
    code: "unknown-manager",
    message: `If ${manager} is a controller, it may need its value, and will set it again.`,
  }));
}

/** With two deployers, nobody can say what is declared. */
function rivalRisks({ diagnosis }: Change, live: LiveObject): Risk[] {
  // To relabel an owner changes nobody's share.
  const others = diagnosis?.remedy?.relabel ? [] : otherDeployersOf(live);
  const messages = [
    others.length > 0 && `More than one deployer seems to apply this object: ${listed(others)} does too.`,
    live.applier?.isMethodInDoubt &&
      `${live.applier.profile.title} has applied this both client-side and server-side, and the object does not show which came last. This repair is right only if it now applies server-side.`,
  ];
  return messages.flatMap((message): Risk[] => (message ? [{ code: "two-appliers", message }] : []));
}

/** An owner that holds what no version is known to have declared may still be in use. */
function releaseRisk({ diagnosis }: Change, trial: Trial): Risk | undefined {
  const { live, defaults } = trial;
  if (diagnosis?.rule !== "stale-owner") return undefined;
  const owners = live.owners.filter(({ entry }) => diagnosis.remedy?.release?.from.includes(entry));
  const rival = asStillApplying(live, owners);
  if (rival) return rival;
  const doubt = (live.source === "record" ? undefined : unlessKnownWhole(live)) ?? asHotfix(live, owners);
  const isOwnContent = (path: Path): boolean => holdersWithin(owners, path).length > 0 && !isDefault(trial, path);
  const hasOwnContent = ({ claim, paths }: Leftover): boolean => claim === "stale" && paths.some(isOwnContent);
  // Files that declare what the applier has never applied may be the owner's own.
  const isNeverApplied = (path: Path): boolean =>
    [live.current, live.upgradeTo].some((manifest) => declares(manifest, path)) &&
    !isApplied(live, path) &&
    !isDefault(trial, path);
  const isInUse = (): boolean =>
    surveyLeftovers(live, defaults).leftovers.some(hasOwnContent) ||
    (isServerSide(live) && owners.some(({ fields }) => leavesOf(fields).some(isNeverApplied)));
  return doubt && isInUse() ? doubt : undefined;
}

function valueRisk({ path, after, diagnosis }: Change, trial: Trial): Risk | undefined {
  const { live } = trial;
  const edits = diagnosis?.remedy?.edits ?? [];
  const setsValues = edits.some(({ value }) => value !== undefined);
  if (setsValues && after !== undefined && declares(live.current, path)) return settingRisk(live, path, diagnosis);

  // Defaults come and go with the fields that they belong to.
  const node = nodeAt(live.root, path);
  const goesAlong = after === undefined && (setsValues || !diagnosis);
  if (!node || (goesAlong && (isDefault(trial, path) || live.guardOf(path) === "allocated"))) return undefined;
  if (!diagnosis) return { code: "unplanned-change", message: `The server would also change ${formatPath(path)}.` };

  const source = edits.map((edit) => edit.path).find((each) => isDerived(path, each));
  const sourceNode = source && nodeAt(live.root, source);
  return sourceNode && !removalRisk(sourceNode, trial) ? undefined : removalRisk(node, trial);
}

function settingRisk(live: LiveObject, path: Path, diagnosis: Diagnosis | undefined): Risk | undefined {
  if (live.options.policy.repairMissedChanges) return undefined;
  if (isLeftByFailure(live, path)) return IN_EFFECT;
  const isUnverified = diagnosis?.rule === "missed-change" && live.source === "files" && isServerSide(live);
  // An edit of a list item's key, such as a port's number, shows as one item added and another missing.
  const isPartOfEdit =
    revertsEdits(live.options) &&
    isItem(path.at(-1)) &&
    ofClass(holdersWithin(live.owners, path.slice(0, -1)), "manual").length > 0;
  return isUnverified && !isPartOfEdit ? risk("unverified-manifest") : undefined;
}

function isDerived(path: Path, source: Path): boolean {
  const derived = derivedFrom(source);
  return derived !== undefined && startsWith(path, derived.path);
}

/** A list item stands or falls whole. Of anything else, each part needs evidence of its own, but for the defaults. */
function removalRisk(node: FieldNode, trial: Trial): Risk | undefined {
  const partsOf = (each: FieldNode): readonly FieldNode[] =>
    isItem(each.path.at(-1)) || childrenOf(each).length === 0 ? [each] : childrenOf(each).flatMap(partsOf);
  const telling = partsOf(node).filter((part) => !isDefault(trial, part.path));
  return (telling.length > 0 ? telling : [node]).map((part) => riskOfPart(part, trial)).find(Boolean);
}

function riskOfPart(node: FieldNode, trial: Trial): Risk | undefined {
  const { live } = trial;
  const { path } = node;
  const holders = holdersWithin(live.owners, path);
  if (ofClass(holders, "manual").length > 0) {
    // An edit takes a field from the applier, so without the manifest a changed value looks like an added one.
    const isAdded = live.current || (isItem(path.at(-1)) && !isApplied(live, path));
    return isAdded || isDroppedBesideEdit(live, node) ? undefined : risk("unknown-declared-value");
  }
  const stale = ofClass(holders, "stale");
  const rival = asStillApplying(live, stale);
  if (rival) return rival;
  if (earlierValuesAt(live, path).length > 0) {
    const isUnchanged = hadThisValue(live, node) || isRemnant(node, trial);
    return asHoldersOwn(live, path, holders) ?? (isUnchanged ? undefined : risk("changed-value"));
  }
  if (whyPartial(live)) return unlessKnownWhole(live);
  if (live.hasEarlier) return risk("never-declared");
  if (stale.length === 0 || !isPlain(path, trial)) return risk("weak-evidence");
  return unlessKnownWhole(live) ?? asHotfix(live, stale);
}

/** An applier prunes the fields of a dropped list item that it alone held. The rest of the item is still the module's. */
function isRemnant(item: FieldNode, trial: Trial): boolean {
  const { live } = trial;
  const isExplained = (part: FieldNode): boolean =>
    childrenOf(part).length > 0 ||
    holdersOf(live.owners, part.path).length === 0 ||
    (earlierValuesAt(live, part.path).length > 0 ? hadThisValue(live, part) : isDefault(trial, part.path));
  return isItem(item.path.at(-1)) && item.shape.member && descendantsOf(item).every(isExplained);
}

/** Whether `path` goes as, or with, a whole field of the short list for which ownership is evidence enough. */
function isPlain(path: Path, { live: { object }, next }: Trial): boolean {
  const { podTemplate, plainFieldAt } = kindOf(object);
  const isOwnMetadata = path.length === 3 || path.length === (podTemplate?.length ?? 0) + 3;
  // A prefix says that some tool reads the key.
  if (path.at(-3) === "f:metadata" && isStringMap(path.slice(0, -1)))
    return isOwnMetadata && Boolean(object.metadata.namespace) && !path.at(-1)?.includes("/");
  const plain = plainFieldAt?.(path, object);
  return plain !== undefined && valueAt(next, plain) === undefined;
}
