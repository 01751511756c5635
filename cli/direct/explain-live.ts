// Explains objects of a cluster: a scan finds their faults, and each is then read as the rules read it.
import pMap from "p-map";
import { headOf } from "../../shared/appliers/helm/record.ts";
import { describeRelease, type Release, releaseKey } from "../../shared/appliers/release.ts";
import { distinct } from "../../shared/basics/collections.ts";
import { firstFew, listed } from "../../shared/basics/words.ts";
import { DesiredStates } from "../../shared/engine/desired/desired-states.ts";
import { releaseOf } from "../../shared/engine/desired/surroundings.ts";
import { PassContext } from "../../shared/engine/pass-context.ts";
import { type PassRequest, type Scope, targetOf } from "../../shared/engine/pass-request.ts";
import { NO_WRITES } from "../../shared/engine/ports.ts";
import { readLiveObject } from "../../shared/engine/read.ts";
import { batchesOf, entriesOf } from "../../shared/engine/scope/scope.ts";
import { identityOf, type ObjectRef, refOf } from "../../shared/fields/object.ts";
import { type Explanation, explain } from "../../shared/ownership/explanation.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import type { LiveObject } from "../../shared/ownership/live-object.ts";
import { modeOf } from "../../shared/ownership/policy/policy.ts";
import type { Cluster } from "./clusters.ts";
import type { ClusterResult } from "./result.ts";
import { type Job, preview, requestFor } from "./run.ts";

const OBJECTS_AT_ONCE = 4;

/** Explains the job's one target, or else the objects of the release. */
export function explainLive(
  job: Job,
  cluster: Cluster,
  releaseName: string | undefined,
): Promise<{ explanations: Explanation[]; result: ClusterResult }> {
  return cluster.use(async (api) => {
    const namespace = job.options.allNamespaces ? undefined : cluster.namespace;
    const [upgrade] = (await job.inputs.coming?.on(cluster, api)) ?? [];
    const wide = { ...requestFor(job, cluster, api, { of: "cluster", namespace }, upgrade), ...NO_WRITES };
    const scope: Scope = releaseName
      ? await scopeOfRelease(wide, releaseName, namespace)
      : { of: "objects", targets: job.inputs.targets };
    const [result] = (await preview(job, { scopeFor: () => scope })) as [ClusterResult];

    const context = new PassContext({ ...wide, scope });
    const desiredStates = await DesiredStates.of(context);
    const explainOne = async (ref: ObjectRef): Promise<Explanation[]> => {
      const address = await desiredStates.addressOf(targetOf(ref));
      const read = address && (await readLiveObject(context, desiredStates, address, undefined));
      if (!read || (releaseName && headOf(read.live.object))) return [];
      const live = await desiredStates.withEarlierRevisions(read.live);
      const own = result.findings.filter(({ object }) => identityOf(object) === identityOf(ref));
      return [explain(live, provenOrphans(live, own))];
    };
    const refs = (result.settled ?? []).toSorted((a, b) => (identityOf(a) < identityOf(b) ? -1 : 1));
    return { explanations: (await pMap(refs, explainOne, { concurrency: OBJECTS_AT_ONCE })).flat(), result };
  });
}

/** Looks for the release among the objects, since some deployers leave no other trace of one in the cluster. */
async function scopeOfRelease(request: PassRequest, name: string, namespace: string | undefined): Promise<Scope> {
  const members = await deployedObjects(request);
  const named = members.filter(({ release }) => release.name === name);
  const [release, ...others] = new Map(named.map((each) => [releaseKey(each.release), each.release])).values();
  if (!release) {
    const known = firstFew(distinct(members.map((each) => each.release.name)).sort(), 8);
    const instead = known ? `it has ${known}` : "it has none, or you may not read their records";
    const place = namespace ? `namespace ${namespace}` : request.cluster;
    throw new Error(`${JSON.stringify(name)} is not KIND/NAME, a file, or a release in ${place} (${instead})`);
  }
  if (others.length > 0 && !namespace)
    throw new Error(`${name} could be ${listed([release, ...others].map(describeRelease))}: pass --namespace`);
  // A record also lists the release's objects outside this namespace.
  if (others.length === 0 && named.some(({ isRecorded }) => isRecorded)) return { of: "release", release };
  return { of: "objects", targets: named.map(({ object }) => targetOf(object)) };
}

interface Member {
  object: ObjectRef;
  release: Release;
  isRecorded: boolean;
}

async function deployedObjects(request: PassRequest): Promise<Member[]> {
  const context = new PassContext(request);
  const desiredStates = await DesiredStates.of(context);
  const { batches } = await batchesOf(context, desiredStates);
  const members: Member[] = [];
  for await (const entries of entriesOf(context, desiredStates, batches, undefined)) {
    for (const { address, object } of entries) {
      if (!object || headOf(object)) continue;
      const live = await desiredStates.lookUp(address, object);
      const release = await releaseOf(context, live);
      if (release) members.push({ object: refOf(object), release, isRecorded: live.desired.record !== undefined });
    }
  }
  return members;
}

/** Returns nothing unless a dry run has tried every field that looks orphaned. Those that no finding names are defaults. */
function provenOrphans({ options, upgradeTo }: LiveObject, findings: Finding[]): string[] | undefined {
  const wasTried =
    findings.some(({ rule }) => rule === "orphaned-field" || rule === "stale-owner") &&
    !findings.some(({ outcome, reason }) => outcome === "failed" || reason === "no-rights");
  // A field that the coming version declares is no orphan, and no default either.
  if (!wasTried || modeOf(options.policy, "orphaned-field") === "off" || upgradeTo) return undefined;
  return findings.filter(({ rule }) => rule !== "stale-owner").flatMap(({ paths }) => paths);
}
