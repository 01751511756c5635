// What a pass over one module on one cluster is told.

import { distinct } from "../../basics/collections.ts";
import type { PassRequest } from "../../engine/pass-request.ts";
import { identityOf, type KubeObject, type ObjectRef } from "../../fields/object.ts";
import { RULES } from "../../ownership/finding.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { type Check, isFailureRecent, versionsIn } from "../model/check.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { keyPart } from "../model/names.ts";
import { compareReleases } from "../model/progress.ts";
import type { Settings } from "../model/settings.ts";
import type { Release } from "../store/records.ts";
import { loadManifest, recallRelease } from "../store/release-cache.ts";
import type { CheckRun, WorkContext } from "./context.ts";

export interface PassInputs {
  request: Pick<
    PassRequest,
    "policy" | "manifests" | "defaultNamespace" | "upgradeIsOnlyPlanned" | "helmRelease" | "isVersionShown"
  >;
  /** Differs when the manifests or the policy do. */
  basis: string;
  /** The objects of the running and the coming version. */
  declared: KubeObject[];
}

export async function passInputsOf(context: WorkContext, run: CheckRun): Promise<PassInputs> {
  const { check } = run;
  const policy = withApprovedRules(run, context.settings);
  const versions = versionsIn(check);
  if (!versions) return { request: { policy, defaultNamespace: "default" }, basis: basisOf([policy]), declared: [] };

  const { running, upcoming, target } = versions;
  const earlierVersions = distinct([...versions.earlier, ...check.publishedEarlier]);
  const [current, upgradeTo, ...others] = await releasesOf(context, check, [
    running,
    upcoming,
    ...earlierVersions.filter((version) => version !== running && version !== upcoming),
  ]);
  // A version between the running and the coming one has left nothing behind: its fields here are somebody's own.
  const isAhead = (release: Release): boolean =>
    current !== undefined && compareReleases(release, current) > 0 && !versions.earlier.includes(release.version);
  const earlier = others.filter((release) => release && !isAhead(release));
  const load = (release: Release | undefined): Promise<KubeObject[]> | undefined =>
    release && loadManifest(context, release);
  const manifests = {
    current: await load(current),
    upgradeTo: await load(upgradeTo),
    others: await declaredByOthers(context, check),
    previous: (await Promise.all(earlier.map(load))).flatMap((objects) => objects ?? []),
  };
  // A failure that nobody has confirmed for hours may long since have been given up.
  const isFailing = target.phase === "failing" && (run.showsFailure || isFailureRecent(check, context.now()));
  const upgradeIsOnlyPlanned = upcoming !== undefined && !isFailing;
  const digests = [current, upgradeTo, ...earlier].map((release) => release?.digest);
  return {
    request: {
      ...traitsOf(policy, current, upgradeTo),
      manifests,
      upgradeIsOnlyPlanned,
      isVersionShown: run.isVersionShown,
    },
    basis: basisOf([
      policy,
      target.version,
      target.phase,
      digests,
      ...(target.phase === "failing" && !isFailing ? ["lapsed"] : []),
    ]),
    declared: [...(manifests.current ?? []), ...(manifests.upgradeTo ?? [])],
  };
}

/** How a module is applied, as its running and its coming version were published. */
export function traitsOf(
  policy: FleetPolicy,
  current: Release | undefined,
  coming: Release | undefined,
): Pick<PassRequest, "policy" | "defaultNamespace" | "helmRelease"> {
  const { applier, helmRelease, namespace = "default" } = coming ?? current ?? {};
  const appliers = distinct([applier ?? [], current?.applier ?? [], policy.appliers].flat());
  return { policy: { ...policy, appliers }, defaultNamespace: namespace, helmRelease };
}

/** Tells which of `checks` is that of the module that declares an object. */
export async function claimsOf(
  context: WorkContext,
  checks: Check[],
): Promise<(object: ObjectRef) => Check | undefined> {
  const claims = new Map<string, Check>();
  for (const check of checks) {
    const versions = versionsIn(check);
    for (const release of await releasesOf(context, check, [versions?.running, versions?.upcoming])) {
      for (const { apiVersion, kind, metadata } of release ? await loadManifest(context, release) : []) {
        // A manifest does not say which kinds have namespaces, so each object is filed both ways.
        for (const namespace of [metadata.namespace || release?.namespace || "default", undefined]) {
          const key = identityOf({ apiVersion, kind, name: metadata.name, ...(namespace ? { namespace } : {}) });
          if (!claims.has(key)) claims.set(key, check);
        }
      }
    }
  }
  return (object) => claims.get(identityOf(object));
}

/** What the cluster's other announced modules run. A field that one of them declares is no orphan. */
async function declaredByOthers(context: WorkContext, own: Check): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  for (const check of await context.store.checksOf(own.cluster)) {
    const { running, upcoming } = (check.module !== own.module && versionsIn(check)) || {};
    for (const release of await releasesOf(context, check, [running, upcoming])) {
      // The engine would put an object that names no namespace into this module's.
      for (const object of release ? await loadManifest(context, release) : []) {
        const namespace = object.metadata.namespace || release?.namespace || "default";
        objects.push({ ...object, metadata: { ...object.metadata, namespace } });
      }
    }
  }
  return objects;
}

/** The engine plans no repair under a rule that only observes, so it would never see an approved one. The gate keeps the others back. */
function withApprovedRules({ check, policy }: CheckRun, { decisions = {} }: Settings): FleetPolicy {
  const approved = Object.values(decisions).filter(
    ({ verdict, module }) => verdict === "approved" && (!check.progress || module === check.module),
  );
  const lifted = RULES.filter(
    (rule) => modeOf(policy, rule) === "observe" && approved.some((each) => each.rule === rule),
  );
  return { ...policy, rules: { ...policy.rules, ...Object.fromEntries(lifted.map((rule) => [rule, "enforce"])) } };
}

/** A notification's `from` may name a version that was never published, which then tells nothing. */
function releasesOf(
  context: WorkContext,
  { module }: Check,
  versions: (string | undefined)[],
): Promise<(Release | undefined)[]> {
  return Promise.all(versions.map((version) => (version ? recallRelease(context, { module, version }) : undefined)));
}

function basisOf(parts: unknown[]): string {
  return keyPart(JSON.stringify(parts));
}
