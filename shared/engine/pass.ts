// One pass over a cluster: walk the objects, try what only a whole upgrade shows, and account for each release.

import pMap from "p-map";
import { describeRelease, type ReleaseName, releaseKey, releaseNamed } from "../appliers/release.ts";
import type { Account } from "../appliers/releases.ts";
import { distinct, groupBy } from "../basics/collections.ts";
import { RecordedDryRuns } from "../cluster/dry-run-api.ts";
import { refAt } from "../cluster/kube-api.ts";
import { identityOf, type KubeObject, refOf } from "../fields/object.ts";
import type { Finding } from "../ownership/finding.ts";
import { liveObjectOf } from "../ownership/live-object.ts";
import { DesiredStates } from "./desired/desired-states.ts";
import { faultsAtEnd, findingsOf, withoutExplainedFailures } from "./faults.ts";
import { PassContext } from "./pass-context.ts";
import { isOutside, type PassRequest, type PassResult, type Scope, targetOf } from "./pass-request.ts";
import { NO_WRITES } from "./ports.ts";
import { walkScope } from "./walk.ts";

export async function runPass(asked: PassRequest): Promise<PassResult> {
  const givenUp = asked.fromRelease ? await giveUp(asked, asked.fromRelease) : [];
  const recording = asked.dryRuns && asked.attended ? new RecordedDryRuns(asked.dryRuns) : undefined;
  const context = new PassContext({
    ...asked,
    dryRuns: recording ?? asked.dryRuns,
    // Whoever asks for a namespace to be repaired does not expect a write beyond it.
    selects: (finding) => !isOutside(asked.scope, finding.object) && (asked.selects?.(finding) ?? true),
  });
  const { met, ...result } = await walkScope(context);
  const findings = [...givenUp, ...result.findings];
  const failed = met.flatMap(({ release }) => (release.upgrade?.state === "failed" ? [release] : []));
  if (recording && (asked.manifests?.upgradeTo || failed.length > 0)) {
    const { failuresBeyond } = await import("./preflight/beyond-a-walk.ts");
    findings.push(...(await failuresBeyond(context, recording, failed, findings)));
  }
  findings.push(...(await findingsOf(context, await faultsAtEnd(context, met, findings))));
  for (const warning of await warningsAbout(context, met)) context.warnings.add(warning);
  for (const gap of context.releaseGaps.values()) context.tally.countOnce(gap);
  // Objects are worked on several at a time, and finish in any order.
  const byObject = groupBy(withoutExplainedFailures(findings), ({ object }) => identityOf(object));
  return {
    ...result,
    coverage: context.tally.coverage,
    findings: [...byObject.keys()].sort().flatMap((identity) => byObject.get(identity) ?? []),
    warnings: distinct([...context.warnings, ...result.failures]),
  };
}

/** Takes the coming version's objects out of another release's records. Until then, none of them can be adopted. */
async function giveUp(request: PassRequest, from: ReleaseName): Promise<Finding[]> {
  const release = releaseNamed(from);
  if (request.helmRelease && releaseKey(releaseNamed(request.helmRelease)) === releaseKey(release))
    throw new Error(`${describeRelease(release)} cannot move objects to itself`);
  const asScan = {
    ...request,
    ...NO_WRITES,
    scope: { of: "manifests" },
    onProgress: undefined,
    onFinding: undefined,
  } as const;
  const reading = new PassContext({ ...asScan, accepts: undefined, selects: undefined });
  reading.giver = release;
  const account = await reading.deployers.keeping(release).find(release);
  if (!account) throw new Error(`${describeRelease(release)} does not exist`);
  const scope: Scope = { of: "objects", targets: account.anchors.map(targetOf) };
  const context = new PassContext({ ...request, scope, manifests: {}, onProgress: undefined }, reading.deployers);
  // An object that cannot be adopted stays where it is.
  const refused = (await walkScope(reading)).findings
    .filter(({ outcome }) => outcome === "blocked" || outcome === "failed")
    .map(({ object }) => identityOf(object));
  context.givenUp = (await DesiredStates.of(reading)).declared
    .map(refAt)
    .filter((each) => !refused.includes(identityOf(each)));
  if (context.givenUp.length === 0) return [];
  const { findings, failures } = await walkScope(context);
  if (failures[0]) throw new Error(failures[0]);
  return findings;
}

/** What deployers report of their releases that is no finding, such as an Application that stays OutOfSync. */
async function warningsAbout({ deployers, request }: PassContext, met: Account[]): Promise<string[]> {
  if (!request.attended || request.manifests?.upgradeTo) return [];
  const manifestOf = (live: KubeObject): KubeObject | undefined =>
    liveObjectOf(
      live,
      {
        previous: [],
        current: request.manifests?.current?.find((each) => identityOf(refOf(each)) === identityOf(refOf(live))),
      },
      request,
    ).current;
  const all = await pMap(met, ({ release }) => deployers.keeping(release).warningsAbout?.(release, manifestOf) ?? [], {
    concurrency: 4,
  });
  return all.flat();
}
