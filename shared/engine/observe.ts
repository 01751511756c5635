// Asks the cluster what the rules need to know about one object.

import { isReleaseRecord } from "../appliers/profiles.ts";
import { releaseNamed } from "../appliers/release.ts";
import { sameJson } from "../basics/json.ts";
import type { Address, KubeApi } from "../cluster/kube-api.ts";
import { usesApply } from "../fields/entries.ts";
import { type FieldSet, NO_FIELDS, setOf } from "../fields/field-set.ts";
import { type Path, valueAt } from "../fields/path.ts";
import { isDefinition, storedVersionsOf, versionsOf } from "../kinds/custom-resource-definition.ts";
import { type Facts, NO_FACTS } from "../ownership/diagnosis.ts";
import { estimatedApply, unlanded } from "../ownership/drift.ts";
import { surveyLeftovers } from "../ownership/leftovers/leftovers.ts";
import { type LiveObject, liveObjectOf } from "../ownership/live-object.ts";
import { comingManifestOf } from "../ownership/next-upgrade.ts";
import type { ObservedWrite } from "../ownership/observed-write.ts";
import { awaitsAdoption, awaitsInstall } from "../ownership/rules/helm-adoption.ts";
import { versionMismatches } from "../ownership/version-mismatch.ts";
import { guardedWrite } from "../ownership/write/plan.ts";
import { dryRunComing } from "./blockers/coming-version.ts";
import { dryRunApply } from "./blockers/dry-run-apply.ts";
import { dryRun } from "./dry-run.ts";
import { statusAt } from "./faults.ts";
import type { PassContext } from "./pass-context.ts";
import type { Read } from "./read.ts";
import { lacksRights } from "./refusal.ts";

export interface Observation {
  live: LiveObject;
  facts: Facts;
}

export async function observe(
  context: PassContext,
  { address, live, outdated }: Read,
  writes: ObservedWrite[],
): Promise<Observation> {
  const { object } = live;
  const facts: Facts = { ...NO_FACTS, writes, outdatedVersions: outdated };
  // No apply can be dry-run until such owners are relabelled.
  if (outdated.length > 0) return { live, facts };
  if (isReleaseRecord(object)) {
    const fault = (await statusAt(context, object))?.find(({ repair }) => repair);
    return { live, facts: { ...facts, record: fault?.repair && { ...fault, edits: await fault.repair(object) } } };
  }
  const mismatches = versionMismatches(live);
  if (mismatches.length > 0 && !awaitsAdoption(live)) {
    if (!live.upgradeTo) return { live, facts: { ...facts, mismatches: mismatches.map(({ path }) => path) } };
    // Midway through an upgrade, some objects are ahead of the running version. Their own entries are then the guide.
    const ahead = liveObjectOf(object, { ...live.desired, current: undefined, previous: [] }, live.options);
    return observe(context, { address, live: ahead, outdated }, writes);
  }
  try {
    return { live, facts: { ...facts, ...(await askServer(context, address, live)) } };
  } catch (error) {
    if (!lacksRights(error)) throw error;
    return {
      live,
      facts: {
        ...facts,
        isEstimated: true,
        running: live.applier && live.current && estimatedApply(live, live.current),
      },
    };
  }
}

async function askServer(context: PassContext, address: Address, live: LiveObject): Promise<Partial<Facts>> {
  const { api } = context.request;
  const { object, applier, adopter, current, upgradeTo } = live;
  const chart = upgradeTo ?? current;
  if (adopter && chart && (awaitsAdoption(live) || awaitsInstall(live))) {
    const release = releaseNamed(adopter);
    const helmObjection = awaitsAdoption(live)
      ? await context.deployers.keeping(release).rivalOf?.(release, object, context.giver)
      : undefined;
    return { helmObjection, coming: helmObjection ? undefined : await dryRunComing(context, address, live, chart) };
  }
  if (!applier) return {};
  const next = comingManifestOf(live);
  const coming = next && (await dryRunComing(context, address, live, next));
  if (live.isUpgrading) return { coming };

  const mustCompare =
    current?.apiVersion === object.apiVersion && unlanded(live, current).length > 0 && !isMigratedAhead(live);
  const running = current && mustCompare ? await dryRunApply(api, address, live, current, "running") : undefined;
  return { running, coming, defaults: await findDefaults(api, address, live) };
}

/** A definition that already stores the coming version refuses the running one, and that is no missed change. */
function isMigratedAhead({ object, applier, current, upgradeTo }: LiveObject): boolean {
  if (!isDefinition(object) || !current || !upgradeTo || (applier && usesApply(applier.entry))) return false;
  return storedVersionsOf(object).some((stored) => !versionsOf(current).some(({ name }) => name === stored));
}

/** A default is what comes straight back when it is removed. Only evidence from manifests leaves such doubts. */
async function findDefaults(api: KubeApi, address: Address, live: LiveObject): Promise<FieldSet> {
  const { object, previous, owners } = live;
  if (previous.length === 0 && !owners.some((owner) => owner.class !== "applier" && owner.class !== "controller"))
    return NO_FIELDS;
  const among = async (paths: Path[]): Promise<Path[]> => {
    if (paths.length === 0) return [];
    const { patch } = guardedWrite(
      object,
      paths.map((path) => ({ path })),
    );
    const { after } = await dryRun(api, address, patch);
    if (after) return paths.filter((path) => sameJson(valueAt(after, path), valueAt(object, path)));
    const half = Math.floor(paths.length / 2);
    return half === 0 ? [] : [...(await among(paths.slice(0, half))), ...(await among(paths.slice(half)))];
  };
  return setOf(await among(surveyLeftovers(live, NO_FIELDS).doubts));
}
