import type { AppliedBy } from "../appliers/applier.ts";
import { LAST_APPLIED_ANNOTATION } from "../appliers/last-applied.ts";
import { isMarkOf } from "../appliers/profiles.ts";
import { recognise } from "../appliers/recognise.ts";
import type { ReleaseName } from "../appliers/release.ts";
import { describeRelease, type Release, releaseKey } from "../appliers/release.ts";
import type { UpgradeOptions } from "../appliers/upgrade-options.ts";
import { distinct } from "../basics/collections.ts";
import { sameJson } from "../basics/json.ts";
import {
  difference,
  type FieldSet,
  isEmpty,
  leavesOf,
  subsetAt,
  touches,
  unionOf,
  within,
} from "../fields/field-set.ts";
import { declaredAt, declares, spellingsOf } from "../fields/manifest.ts";
import type { KubeObject } from "../fields/object.ts";
import { childAt, isItem, nameOf, overlaps, type Path, startsWith, valueAt } from "../fields/path.ts";
import { type FieldNode, nodeAt, rootOf } from "../fields/tree.ts";
import { isDefinition } from "../kinds/custom-resource-definition.ts";
import type { Precious } from "../kinds/kind.ts";
import { kindOf } from "../kinds/kinds.ts";
import { isAsDeclared } from "../kinds/stored-values.ts";
import { type Declared, type DesiredState, declaredBy } from "./desired-state.ts";
import type { Evidence } from "./finding.ts";
import { classifyOwners, Owner, ofClass } from "./owners.ts";
import { modeOf, type Policy } from "./policy/policy.ts";
import { type Guard, guardInside, guardsFor, REPLICAS } from "./policy/protected.ts";

/** What a pass may do. The pass request explains each field. */
export interface Options {
  policy: Policy;
  attended: boolean;
  upgradeIsOnlyPlanned?: boolean | undefined;
  serverSide?: boolean | undefined;
  helmRelease?: ReleaseName | undefined;
  options?: UpgradeOptions | undefined;
}

/** What is known of a live object, apart from what follows from that. */
interface Known extends Declared {
  object: KubeObject;
  desired: DesiredState;
  options: Options;
  owners: Owner[];
  /** The one under whose name we dry-run, and to whom we hand values. */
  applier: (Owner & AppliedBy) | undefined;
  /** Other deployers that seem to be live, and those that have given way to the applier. */
  rivals: AppliedBy[];
  former: AppliedBy[];
  /** The release that the user wants to adopt the object, if its chart has the object. */
  adopter: ReleaseName | undefined;
}

/**
 * Worked out on demand, since most objects of a sweep need none of it. This is a class because a getter in an object
 * literal keeps each page of a sweep in memory until the next full garbage collection.
 */
class Derived {
  #root: FieldNode | undefined;
  #applied: FieldSet | undefined;
  #precious: Precious[] | undefined;
  #guardAt: ((path: Path) => Guard | undefined) | undefined;
  readonly #known: Known;

  constructor(known: Known) {
    this.#known = known;
  }

  get root(): FieldNode {
    const { object, owners } = this.#known;
    this.#root ??= rootOf(object, shapeIn(object.apiVersion, owners));
    return this.#root;
  }

  /** The fields of all the applier's entries. */
  get applied(): FieldSet {
    this.#applied ??= unionOf(ofClass(this.#known.owners, "applier").map((owner) => owner.fields));
    return this.#applied;
  }

  get precious(): Precious[] {
    const { object, desired } = this.#known;
    const { autoscaler, replicasPath = REPLICAS } = desired;
    this.#precious ??= [
      ...(kindOf(object).precious?.(object) ?? []),
      ...(autoscaler ? [{ path: replicasPath, what: `the replicas, which ${autoscaler}` }] : []),
    ];
    return this.#precious;
  }

  /** `node` saves looking the path up. */
  guardOf(path: Path, node?: FieldNode): Guard | undefined {
    const { object, desired, options } = this.#known;
    this.#guardAt ??= guardsOf(object, desired, options.policy);
    // A definition's schema only names fields, such as `caBundle`.
    if (isDefinition(object)) return this.#guardAt(path);
    return this.#guardAt(path) ?? guardInside(node ?? nodeAt(this.root, path), this.#guardAt);
  }

  with(changes: Partial<Known>): LiveObject {
    return withDerived({ ...this.#known, ...changes });
  }
}

/** A live object, with all that the rules need to know of it. */
export type LiveObject = Known & Derived;

const withDerived = (known: Known): LiveObject => Object.assign(new Derived(known), known);

/** `object` may have its metadata alone, which is enough to find its applier and classify its owners. */
export function liveObjectOf(object: KubeObject, desired: DesiredState, options: Options): LiveObject {
  const { policy } = options;
  const manifest = desired.current ?? desired.upgradeTo;
  const adopter = manifest && options.helmRelease;
  const recognition = recognise(object, {
    named: policy.appliers,
    stale: policy.stale,
    record: desired.record,
    manifest,
    mayHaveRecord: desired.unreadableRecord !== undefined,
    isBeingAdopted: adopter !== undefined,
  });
  const { applier, rivals, former } = recognition;
  const declared = declaredBy(applier, object, desired);
  const owners = classifyOwners(object, policy, recognition, declared.current);
  const own = applier && (owners.find(({ entry }) => entry === applier.entry) ?? new Owner(applier.entry, "applier"));
  return withDerived({
    object,
    desired,
    options,
    owners,
    applier: own && Object.assign(own, applier),
    rivals,
    former,
    adopter,
    ...declared,
  });
}

function guardsOf(
  object: KubeObject,
  { ignoredPaths = [], replicasPath }: DesiredState,
  policy: Policy,
): (path: Path) => Guard | undefined {
  const byKind = guardsFor(object, policy);
  if (ignoredPaths.length === 0 && !replicasPath) return byKind;
  return (path) => {
    if (ignoredPaths.some((ignored) => startsWith(path, ignored))) return "ignored";
    return byKind(path) ?? (replicasPath && startsWith(path, replicasPath) ? "replicas" : undefined);
  };
}

/** The deployers beside the applier that seem to be live, in words. */
export function otherDeployersOf({ rivals, desired }: LiveObject): string[] {
  return distinct([
    ...rivals.map(({ release, profile }) => (release ? describeRelease(release) : profile.title)),
    ...(desired.otherReleases ?? []),
  ]);
}

/** Those of `listers` that are not the applier's own release, in words. An object's marks need not name its release. */
export function releasesBeside({ applier, desired }: LiveObject, listers: readonly Release[]): string[] {
  const all = [...(desired.record?.current ? [desired.record.release] : []), ...listers];
  const releases = [...new Map(all.map((release) => [releaseKey(release), release])).values()];
  const claimed = applier?.profile.isRunByHand ? undefined : applier?.release;
  const own = claimed
    ? (releases.find((each) => releaseKey(each) === releaseKey(claimed)) ??
      releases.find(({ deployer }) => deployer === claimed.deployer && !applier?.record))
    : releases[0];
  return releases.filter((release) => release !== own).map(describeRelease);
}

/** Whether the applier works out its next patch from last-applied. */
export function usesLastApplied(live: LiveObject): boolean {
  return !isServerSide(live) && live.applier?.profile.record?.annotation === LAST_APPLIED_ANNOTATION;
}

export const isServerSide = ({ applier }: LiveObject): boolean => applier?.method === "server-side";

/** A list or map that one API version owns whole, another may own in parts. The version that we read decides. */
function shapeIn(apiVersion: string, owners: readonly Owner[]): FieldSet {
  const isNative = ({ entry }: Owner): boolean => entry.apiVersion === apiVersion;
  const native = unionOf(owners.filter(isNative).map((owner) => owner.fields));
  const foreign = unionOf(owners.filter((owner) => !isNative(owner)).map((owner) => owner.fields));
  return isEmpty(foreign) ? native : unionOf([native, difference(foreign, within(foreign, ...leavesOf(native)))]);
}

/** Whether an applier holds `path`, or anything beneath it. */
export function isApplied({ object, applied }: LiveObject, path: Path): boolean {
  return spellingsOf(object, path).some((spelling) => touches(applied, spelling));
}

/** To apply `null` or `{}` is to hold the bare list or map, and none of what others keep in it. */
export function holdsOnlyShell({ object, root, applied }: LiveObject, path: Path): boolean {
  const own = subsetAt(applied, path);
  if (!own.member || own.children.size > 0 || isItem(path.at(-1))) return false;
  return subsetAt(root.shape, path).children.size > 0 || sameJson(valueAt(object, path), {});
}

/** Templates often render `volumes:` with nothing after it. That drops the field, yet leaves the applier a hold. */
export function isAppliedAsNull(live: LiveObject, path: Path): boolean {
  if (!live.current) return false;
  const parent = declaredAt(live.current, path.slice(0, -1));
  return childAt(parent, path.at(-1) ?? "") === null && holdsOnlyShell(live, path);
}

/** Whether a module has a use for `path`, now or in its coming version. */
export function isWanted(live: LiveObject, path: Path): boolean {
  const { applier, current, previous, upgradeTo, desired, source } = live;
  if (declares(current, path) || declares(upgradeTo, path) || desired.others?.some((other) => declares(other, path)))
    return true;
  const isClientSide = applier !== undefined && !isServerSide(live);
  // An update gains no hold on a mark that is there already, and no manifest shows it.
  if (isClientSide && isMarkOf(applier.profile, live.object, path)) return true;
  if (isAppliedAsNull(live, path)) return false;
  // A client-side applier's hold may only mean that it missed the removal. Files do not show the labels that it adds.
  const mayBeMissed = current && isClientSide && (source === "record" || !path.includes("f:metadata"));
  return isApplied(live, path) && !(mayBeMissed && previous.some((manifest) => declares(manifest, path)));
}

/** Whether the object has just what the running version declares at `path`. */
export function hasDeclaredValue({ object, current }: LiveObject, path: Path): boolean {
  const declared = declaredAt(current, path);
  return declared !== undefined && isAsDeclared(valueAt(object, path), declared, nameOf(path.at(-1)));
}

export const touchesPrecious = ({ precious }: LiveObject, path: Path): boolean =>
  precious.some((each) => overlaps(each.path, path));

/** Whether only a failed or pending revision says that the coming version is wanted. */
export const isOnlyAttempted = ({ upgradeTo, desired }: LiveObject): boolean =>
  upgradeTo !== undefined && upgradeTo === desired.record?.coming;

export function accepts({ policy, attended }: Options, evidence: Evidence): boolean {
  if (evidence === "manifest") return true;
  return policy.evidence?.includes(evidence) ?? (attended || evidence === "blocker");
}

export function revertsEdits({ policy }: Options): boolean {
  return policy.revertEdits && modeOf(policy, "manual-edit") === "enforce";
}
