import { helm } from "../../appliers/helm/helm.ts";
import type { ReleaseRecords } from "../../appliers/helm/records.ts";
import { ownValuesInRecord, ownValuesInSource } from "../../appliers/own-values.ts";
import { PROFILES } from "../../appliers/profiles.ts";
import { type Release, releaseKey } from "../../appliers/release.ts";
import { UnreadableRecordError } from "../../appliers/releases.ts";
import type { Unchecked } from "../../appliers/upgrade.ts";
import type { JsonObject } from "../../basics/json.ts";
import { KindLists } from "../../cluster/kind-lists.ts";
import type { KubeApi } from "../../cluster/kube-api.ts";
import { Resources } from "../../cluster/resources.ts";
import type { Question } from "./documents.ts";
import { describeOwnValues, differingKeys } from "./values.ts";

type Reading = { values: JsonObject; problem?: never } | { values?: never; problem: string };

/** Why the question's manifest may not be the one that this release would get. */
export async function doubtsAbout(
  api: KubeApi,
  records: ReleaseRecords,
  release: Release,
  question: Question,
): Promise<Unchecked[]> {
  const { values, problem } = await (release.deployer === helm.deployer
    ? fromRecord(records, release)
    : fromSource(api, release));
  if (!values) return [{ release, message: `The cluster may render this release with values of its own: ${problem}.` }];
  const keys = differingKeys(values, question);
  return keys.length > 0 ? [{ release, message: describeOwnValues(keys) }] : [];
}

async function fromRecord(records: ReleaseRecords, { namespace = "", name }: Release): Promise<Reading> {
  try {
    const stored = await records.find({ namespace, name });
    return { values: stored ? ownValuesInRecord(await records.whole((stored.deployed ?? stored.newest).head)) : {} };
  } catch (error) {
    if (!(error instanceof UnreadableRecordError)) throw error;
    return { problem: error.message };
  }
}

async function fromSource(api: KubeApi, release: Release): Promise<Reading> {
  const source = PROFILES.find(({ deployer }) => deployer === release.deployer)?.source;
  if (!source) return { values: {} };
  const { objects, problem } = await new KindLists(api, new Resources(api)).get(source);
  const own = objects.find((object) =>
    source.releasesIn(object).some((each) => releaseKey(each) === releaseKey(release)),
  );
  return !own && problem ? { problem } : { values: own ? ownValuesInSource(own) : {} };
}
