// A notification is only a hint. Before each pass, the version on record is checked against the cluster.

import type { DeployedRelease } from "../../appliers/release.ts";
import { distinct } from "../../basics/collections.ts";
import type { VersionCheck } from "../../engine/desired/running-version.ts";
import type { ObjectRef } from "../../fields/object.ts";
import { type Check, isFailureRecent, rolloutOf, versionsIn } from "../model/check.ts";
import { discoveredMode } from "../model/fleet-policy.ts";
import { publishedBefore, type Versions } from "../model/progress.ts";
import { MEMBER_STATE_BY_KIND } from "../model/requeue.ts";
import { applyToCheck } from "../store/machines.ts";
import type { Release } from "../store/records.ts";
import { loadManifest } from "../store/release-cache.ts";
import { ensureRollout } from "../store/shared-state.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import { versionMismatch } from "./fleet-pass.ts";
import { runningVersion } from "./infer.ts";
import { discoverPart } from "./inventory.ts";
import {
  type Compare,
  comparer,
  deployedAs,
  MAX_TRIED,
  newestFirst,
  speaksForItself,
  versionNamed,
} from "./version-fit.ts";

/**
 * Corrects the record, or closes the gate if no published version fits. Resolves to whether it has changed the record.
 * `names` are those of the objects that the pass is about, if it is not about all.
 */
export async function confirmVersion(
  context: ConnectedContext,
  run: CheckRun,
  names?: ReadonlySet<string>,
): Promise<boolean> {
  const { module, inferred } = run.check;
  const versions = versionsIn(run.check);
  if (!versions) return false;
  if (inferred && discoveredMode(run.policy) === "off") return dropInference(context, run);
  const published = await context.store.releasesOf(module);
  const [running, upcoming] = [versions.running, versions.upcoming].map((wanted) =>
    published.find(({ version }) => version === wanted),
  );
  let discovery: Promise<DeployedRelease[]> | undefined;
  const releaseNames = distinct([running ?? [], upcoming ?? []].flat().map((each) => each.helmRelease?.name ?? module));
  const releases = (): Promise<DeployedRelease[]> =>
    (discovery ??= discoverPart(context.api, { names: releaseNames }).then((found) => found.releases));

  if (upcoming && versions.target.phase === "failing" && !isFailureRecent(run.check, context.now())) {
    run.showsFailure = showsFailureOf(upcoming, deployedAs(upcoming, await releases()), published);
  }
  // An object that an applier is stuck on can look as if it had been applied.
  const stuckOn = versions.target.phase === "failing" && (run.showsFailure ?? true) ? upcoming : undefined;
  if (!running) {
    const isThrough = upcoming && !stuckOn && (await runningVersion(context, run, published, [])) === upcoming;
    return isThrough ? correct(context, run, upcoming, published) : false;
  }

  const known = [running, ...candidates(published, versions, undefined)];
  // So an event costs no more in a large module than in a small one.
  if (names && hasFitted(run.check)) {
    const compareNamed = await comparer(context, run.policy, known, names);
    run.isVersionShown = speaksForItself(await compareNamed(running), run.policy);
    if (run.isVersionShown) return false;
  }
  const compare = await comparer(context, run.policy, known);
  const onRecord = await compare(running);
  if (inferred && onRecord.serverSide === 0) return dropInference(context, run);
  if (onRecord.mismatches.length + onRecord.incomplete.length === 0) return false;

  const named = versionNamed(deployedAs(running, await releases())?.version, published);
  const others = candidates(published, versions, named).filter((release) => release !== stuckOn);
  const found = (await firstThatFits(context, compare, others, onRecord)) ?? (onRecord.recorded ? named : undefined);
  if (found && found !== running) return correct(context, run, found, published);

  // In the middle of an upgrade some objects are ahead. With a complete record, the cluster has values of its own.
  const { mismatches } = upcoming && upcoming !== running ? await compare(running, upcoming) : onRecord;
  const mismatch = onRecord.recorded ? undefined : versionMismatch(context, run, mismatches);
  run.mismatch = mismatch && { ...mismatch, reason: `${mismatch.reason}, and no published version fits` };
  return false;
}

/** The check has run since its last news, and the whole module fitted then. Most other setbacks would hide a misfit. */
function hasFitted({ ran, wakes, setback }: Check): boolean {
  return ran?.wakes === wakes && (!setback || MEMBER_STATE_BY_KIND[setback.kind] === "observed");
}

/** A deployer that uses other version names than the published ones cannot say which upgrade has failed. */
function showsFailureOf(upcoming: Release, deployed: DeployedRelease | undefined, published: Release[]): boolean {
  if (deployed?.upgrade?.state !== "failed") return false;
  const { version: failed } = deployed.upgrade;
  const usesSameNames = [deployed.version, failed].some((name) => versionNamed(name, published));
  return failed === undefined || !usesSameNames || versionNamed(failed, published) === upcoming;
}

/** The likeliest first: the one that the deployer names, the one that was to come, those that have run, the newest. */
function candidates(
  published: Release[],
  { running, upcoming, earlier }: Versions,
  named: Release | undefined,
): Release[] {
  return distinct([named?.version, upcoming, ...earlier, ...newestFirst(published).map(({ version }) => version)])
    .flatMap((wanted) => published.filter(({ version }) => version === wanted && version !== running))
    .slice(0, MAX_TRIED);
}

async function firstThatFits(
  context: ConnectedContext,
  compare: Compare,
  releases: Release[],
  onRecord: VersionCheck,
): Promise<Release | undefined> {
  const odd = [...onRecord.mismatches, ...onRecord.incomplete];
  let nearly: Release | undefined;
  for (const release of releases) {
    const objects = await loadManifest(context, release);
    // A version that lacks the objects which do not fit would pass without explaining them.
    const declares = ({ kind, name }: ObjectRef): boolean =>
      objects.some((each) => each.kind === kind && each.metadata.name === name);
    if (!odd.every(declares)) continue;
    const check = await compare(release);
    if (check.mismatches.length > 0) continue;
    if (check.missing + check.incomplete.length === 0) return release;
    nearly ??= release;
  }
  // A person may have removed a field, so that alone does not give way to a version which fits no better.
  return onRecord.mismatches.length > 0 ? nearly : undefined;
}

async function dropInference(context: ConnectedContext, run: CheckRun): Promise<boolean> {
  run.check = (await applyToCheck(context, run.check, { type: "inferenceDropped" })) ?? run.check;
  return true;
}

async function correct(
  context: ConnectedContext,
  run: CheckRun,
  { version }: Release,
  published: Release[],
): Promise<boolean> {
  const from = versionsIn(run.check)?.running;
  const publishedEarlier = publishedBefore(version, published);
  const event = { type: "versionFound", from, version, publishedEarlier, now: context.now() } as const;
  run.check = (await applyToCheck(context, run.check, event)) ?? run.check;
  const rollout = rolloutOf(run.check);
  run.moduleRollout = rollout ? await ensureRollout(context, rollout) : undefined;
  return true;
}
