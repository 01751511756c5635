// Finds an object's applier from what deployers leave in the cluster.
import { groupBy, partition } from "../basics/collections.ts";
import { heldBy, holds, mainEntriesOf, timeOf, usesApply } from "../fields/entries.ts";
import { leavesOf } from "../fields/field-set.ts";
import { declares } from "../fields/manifest.ts";
import { controllerOf, type KubeObject, type ManagedFieldsEntry } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import type { AppliedBy, Applier } from "./applier.ts";
import { helm } from "./helm/helm.ts";
import { helmEntriesOf, helmStandIn, holdsOnlyHelmMarks, markedRelease, RELEASE_NAME } from "./helm/marks.ts";
import { EDITING_MANAGERS, kubectl } from "./kubectl.ts";
import { LAST_APPLIED } from "./last-applied.ts";
import { profileOf } from "./profiles.ts";
import { recordedManifest, recordPathOf } from "./recorded-manifest.ts";
import type { ReleaseRecord } from "./release.ts";
import { unknownApplier } from "./unknown.ts";

export interface Clues {
  /** If there are any, only these managers are appliers, marked or not. */
  named: readonly string[];
  /** These managers are never appliers. `*` is a wildcard. */
  stale: readonly string[];
  record?: ReleaseRecord | undefined;
  /** What the user's files declare of the object. */
  manifest?: KubeObject | undefined;
  /** Release records could not be read, so their absence proves nothing. */
  mayHaveRecord?: boolean | undefined;
  /** A release is about to adopt the object, which ends kubectl's part. */
  isBeingAdopted?: boolean | undefined;
}

export interface Recognition {
  applier: AppliedBy | undefined;
  /** Other deployers that seem to be live. */
  rivals: AppliedBy[];
  /** Deployers that have given way to the applier. */
  former: AppliedBy[];
}

export function recognise(object: KubeObject, clues: Clues): Recognition {
  const all = mainEntriesOf(object);
  const standIn = helmStandIn(all);
  const entries = all.filter((entry) => entry !== standIn && !matchesGlob(clues.stale, entry.manager ?? ""));
  if (clues.named.length > 0) return { applier: namedApplier(object, entries, clues), rivals: [], former: [] };

  const groups = [...groupBy(entries, ({ manager = "" }) => profileOf(manager))];
  const claims = groups.flatMap(([profile, own]) =>
    profile.isRecord || profile.isRunByHand ? [] : (byMarks(object, profile, own, clues) ?? []),
  );

  const [partial, whole] = partition(claims, ({ profile }) => profile.declares === "part");
  // An object that has lost all trace of the release, and has another deployer, is that deployer's.
  const isTraceless = whole.length > 0 && !markedRelease(object) && helmEntriesOf(object).length === 0;
  const recorded =
    clues.record && !isTraceless && !matchesGlob(clues.stale, helm.managers[0])
      ? [byRecord(object, entries, clues.record)]
      : [];
  const [first, ...others] = [...recorded, ...whole].toSorted((a, b) => rankOf(a) - rankOf(b));
  if (!first) {
    const byHand = clues.isBeingAdopted || clues.mayHaveRecord ? undefined : byKubectl(object, entries);
    return { applier: byHand ?? (clues.mayHaveRecord ? undefined : partial[0]), rivals: [], former: [] };
  }

  const applier = others.reduce((winner, other) => (isLater(other, winner) ? other : winner), first);
  // One that outranks the applier has more to show for itself, such as a deployed record, so its silence proves nothing.
  const [former, rivals] = partition(
    [first, ...others].filter((claim) => claim !== applier),
    (claim) => rankOf(claim) > rankOf(applier) || (rankOf(claim) === rankOf(applier) && isLater(applier, claim)),
  );
  return { applier, rivals, former: [...former, ...uninstalled(object, groups, clues)] };
}

/** A release record is the best evidence, then an Apply entry, then marks. */
const rankOf = ({ record, method }: AppliedBy): number => (record ? 0 : method === "server-side" ? 1 : 2);

function isLater(a: AppliedBy, b: AppliedBy): boolean {
  return timeOf(...b.entries) > 0 && timeOf(...a.entries) > timeOf(...b.entries);
}

function byRecord(object: KubeObject, entries: ManagedFieldsEntry[], record: ReleaseRecord): AppliedBy {
  const { release, isServerSide } = record;
  const known = entries.filter(({ manager = "" }) => profileOf(manager).isRecord);
  // A program that embeds Helm writes under a name of its own.
  const own =
    known.length > 0
      ? known
      : entries.filter((entry) => holds(entry, RELEASE_NAME) && !matchesGlob(EDITING_MANAGERS, entry.manager ?? ""));
  const profile = known.length > 0 ? profileOf(latestOf(known)?.manager ?? "") : helm;
  const claim = appliedBy(object, profile, own, isServerSide && own.some(usesApply));
  // A controller corrects drift with a patch, so an Update entry that is later than the last apply is no leftover.
  const corrections = own.filter(
    (entry) => !claim.entries.includes(entry) && timeOf(claim.entry) > 0 && timeOf(entry) > timeOf(claim.entry),
  );
  return { ...claim, entries: [...claim.entries, ...corrections], release, record };
}

function byMarks(
  object: KubeObject,
  profile: Applier,
  own: ManagedFieldsEntry[],
  { manifest }: Clues,
): AppliedBy | undefined {
  if (profile === unknownApplier) return undefined;
  const claim = byEntries(object, profile, own, manifest);
  if (claim.method === "server-side") return claim;
  return profile.clientSide && (profile.hasMarked?.(object) || recordedManifest(object, claim)) ? claim : undefined;
}

/** Whoever holds last-applied has run `kubectl apply`, under kubectl's name or one of its own. */
function byKubectl(object: KubeObject, entries: ManagedFieldsEntry[]): AppliedBy | undefined {
  if (controllerOf(object)) return undefined;
  const holder =
    object.metadata.annotations && entries.find((entry) => !usesApply(entry) && holds(entry, LAST_APPLIED));
  const own = entries.filter(
    (entry) =>
      entry === holder ||
      (profileOf(entry.manager ?? "") === kubectl && (usesApply(entry) || entry.manager !== kubectl.managers[0])),
  );
  if (!holder) return own.some(usesApply) ? appliedBy(object, kubectl, own, true) : undefined;
  const claim = { ...appliedBy(object, kubectl, own, false), entry: holder };
  const manifest = recordedManifest(object, claim);
  const isOverlaid = (entry: ManagedFieldsEntry): boolean =>
    usesApply(entry) && profileOf(entry.manager ?? "") === unknownApplier && hasTakenOver(entry, holder, manifest);
  return manifest && holder.manager !== "before-first-apply" && !entries.some(isOverlaid) ? claim : undefined;
}

/** A controller applies a field or two. Whoever applies most of what kubectl did is a deployer that we do not know. */
function hasTakenOver(
  entry: ManagedFieldsEntry,
  installer: ManagedFieldsEntry,
  manifest: KubeObject | undefined,
): boolean {
  const countDeclared = (each: ManagedFieldsEntry): number =>
    leavesOf(heldBy(each)).filter((path) => path[0] !== "f:metadata" && declares(manifest, path)).length;
  return countDeclared(entry) > 0 && countDeclared(entry) * 2 >= countDeclared(installer);
}

/** Helm's entries on an object that is marked as part of a release which no longer lists it. */
function uninstalled(
  object: KubeObject,
  groups: [Applier, ManagedFieldsEntry[]][],
  { record, mayHaveRecord }: Clues,
): AppliedBy[] {
  if (record || mayHaveRecord || !markedRelease(object)) return [];
  return groups.filter(([{ isRecord }]) => isRecord).map(([profile, own]) => appliedBy(object, profile, own, false));
}

function namedApplier(
  object: KubeObject,
  entries: ManagedFieldsEntry[],
  { named, record, manifest }: Clues,
): AppliedBy | undefined {
  const own = entries.filter(({ manager = "" }) => named.includes(manager));
  const recorded = record && byRecord(object, entries, record);
  if (recorded && [recorded.entry.manager ?? "", helm.managers[0]].some((name) => named.includes(name)))
    return recorded;

  const fits = (entry: ManagedFieldsEntry): number => Number(entry.apiVersion === manifest?.apiVersion);
  const claims = [...groupBy(own, ({ manager = "" }) => manager)]
    .map(([manager, each]) => byEntries(object, profileOf(manager), each, manifest))
    .filter(
      (claim) =>
        claim.method === "server-side" ||
        recordedManifest(object, claim) ||
        (manifest && !claim.entries.every(holdsOnlyHelmMarks)),
    )
    .toSorted((a, b) => fits(b.entry) - fits(a.entry) || timeOf(b.entry) - timeOf(a.entry));
  return claims[0] && { ...claims[0], entries: claims.flatMap((claim) => claim.entries) };
}

/** A deployer that has gone back to client-side apply leaves its Apply entry behind, so that alone proves nothing. */
function byEntries(
  object: KubeObject,
  profile: Applier,
  own: ManagedFieldsEntry[],
  running: KubeObject | undefined,
): AppliedBy {
  const [applies, updates] = partition(own, usesApply);
  const isLatest = profile.clientSide !== "three-way" || timeOf(...applies) >= timeOf(...updates);
  const claim = appliedBy(object, profile, own, applies.length > 0 && isLatest);
  if (claim.method === "server-side" || applies.length === 0 || timeOf(...applies) > 0) return claim;
  // An apply that changed no value has no time, so it may be the later one. That matters if it has dropped a field.
  const manifest = recordedManifest(object, claim);
  const isDropped = (path: Path): boolean =>
    declares(manifest, path) && !declares(running, path) && !applies.some((entry) => holds(entry, path));
  const differs = leavesOf(heldBy(claim.entry)).some((path) => path[0] !== "f:metadata" && isDropped(path));
  return differs ? { ...appliedBy(object, profile, own, true), isMethodInDoubt: true } : claim;
}

function appliedBy(object: KubeObject, profile: Applier, own: ManagedFieldsEntry[], isServerSide: boolean): AppliedBy {
  // An Update entry is left from before server-side apply, and is stale. An old Apply entry will be used again.
  const entries = isServerSide ? own.filter(usesApply) : own;
  const current = entries.filter((entry) => usesApply(entry) === isServerSide);
  const recordPath = recordPathOf(profile);
  const writer = isServerSide
    ? current.find(({ manager }) => manager === profile.managers[0])
    : current.find((entry) => recordPath && holds(entry, recordPath));
  const fresh = { manager: own[0]?.manager ?? profile.managers[0], operation: "Update", apiVersion: object.apiVersion };
  return {
    profile,
    method: isServerSide ? "server-side" : (profile.clientSide ?? "three-way"),
    entry: writer ?? latestOf(current) ?? fresh,
    entries,
    release: profile.releaseOf(object),
  };
}

function latestOf(entries: ManagedFieldsEntry[]): ManagedFieldsEntry | undefined {
  return entries.toSorted((a, b) => timeOf(b) - timeOf(a))[0];
}
