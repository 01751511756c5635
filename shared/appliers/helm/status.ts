// What keeps a release from being upgraded, and what else its records say is wrong with it.

import { groupBy } from "../../basics/collections.ts";
import { firstFew, listed } from "../../basics/words.ts";
import type { Resources } from "../../cluster/resources.ts";
import type { Edit } from "../../fields/edit.ts";
import { describeRef, groupOf, type KubeObject, type ObjectRef, refOf, versionOf } from "../../fields/object.ts";
import { isCustom, kindOf } from "../../kinds/kinds.ts";
import { failedRelease } from "../faults.ts";
import type { ClusterView, Fault } from "../releases.ts";
import { staleDefinitions } from "./bundled-definitions.ts";
import { type Revision, releaseAt } from "./history.ts";
import { isKept } from "./marks.ts";
import { type RecordHead, refOfRecord } from "./record.ts";
import type { ReleaseRecords } from "./records.ts";
import { type GoneVersion, inServedVersion, isAbandoned, markedAsFailed, withObjects } from "./stuck.ts";
import { whileUninstalling } from "./upgrade.ts";

/** For the newest and the deployed record of a release. The others tell of nothing. */
export async function statusAt(head: RecordHead, records: ReleaseRecords, view: ClusterView): Promise<Fault[]> {
  const { histories } = await records.list(head.namespace, head.release);
  const isThis = (each: RecordHead | undefined): boolean =>
    each?.name === head.name && each.kind === head.kind && each.status === head.status;

  const history = histories.find(({ deployed, newest }) => isThis(deployed) || isThis(newest));
  if (!history) return [];
  const release = await records.read(history);
  // An upgrade begins by reading the deployed revision's manifest, or with none, the newest one's.
  const { newest, deployed: base = newest } = release;
  return [
    ...(isThis(newest.head) ? unfinished(newest, view.now()) : []),
    ...(isThis(base.head) ? await namingGoneVersions(base, view.resources) : []),
    ...(isThis(base.head) ? await staleDefinitions(release, records, view) : []),
  ];
}

/** `shared` are those of its objects that another release lists. */
export function uninstallThatNeverEnded(revision: Revision, shared: ObjectRef[]): Fault {
  const { head, objects } = revision;
  const fault = { rule: "stuck-release", release: releaseAt(revision), object: refOfRecord(head) } as const;
  if (shared.length > 0) {
    const message = `An uninstall has not finished. Do not run it again: it would delete ${firstFew(shared.map(describeRef), 3)}, which another release lists. First move that with fix --from-release ${revision.namespace}/${revision.name}.`;
    return { ...fault, message };
  }
  const data = objects
    .filter((object) => kindOf(object).dataIn?.(object) && !isKept(object))
    .map((object) => describeRef(refOf(object)));
  const loss = data.length > 0 ? `, and the data of ${firstFew(data, 3)}` : "";
  const purpose = `Finishes the uninstall, which deletes the rest of the release's objects${loss}. First make sure that it is not still running.`;
  return {
    ...fault,
    message: whileUninstalling(head),
    wayOut: { purpose, commands: [["helm", "uninstall", head.release, "--namespace", head.namespace]] },
  };
}

function unfinished(newest: Revision, now: number): Fault[] {
  const { head, name, description, startedAt } = newest;
  const [release, object] = [releaseAt(newest), refOfRecord(head)];
  if (head.status === "failed")
    return [failedRelease(release, object, description, `helm history ${name} -n ${head.namespace}`)];
  if (!isAbandoned(newest, now)) return [];
  const message = `Revision ${head.revision} has been ${head.status} since ${startedAt?.slice(0, 16)}, so every upgrade stops with "another operation is in progress". The repair marks it as failed: first make sure that nothing is still deploying it.`;
  return [{ rule: "stuck-release", release, object, message, repair: async (record) => markedAsFailed(record) }];
}

async function namingGoneVersions(base: Revision, resources: Resources): Promise<Fault[]> {
  const gone = await goneVersions(resources, base);
  if (gone.length === 0) return [];
  const message = `Revision ${base.head.revision} names ${listed(gone.map(({ apiVersion, kind }) => `${kind} in ${apiVersion}`))}, which the server no longer serves, so every upgrade stops before it begins. The repair moves these objects to a served version in the record, and drops those that have none. The chart must use served versions too.`;
  const repair = (record: KubeObject): Promise<Edit[]> =>
    withObjects(record, (object) => inServedVersion(object, gone));
  return [{ rule: "stuck-release", release: releaseAt(base), object: refOfRecord(base.head), message, repair }];
}

async function goneVersions(resources: Resources, { objects }: Revision): Promise<GoneVersion[]> {
  const gone: GoneVersion[] = [];
  for (const [{ apiVersion, kind }] of groupBy(objects, (object) => `${object.apiVersion} ${object.kind}`).values()) {
    const group = groupOf(apiVersion);
    const served = await resources.find({ type: kind, group }, versionOf(apiVersion));
    if (served?.apiVersion === apiVersion || (await resources.isGroupDown(group))) continue;
    // The kinds of the group `extensions` have moved to other built-in groups.
    const moved = group === "extensions" ? await resources.find({ type: kind }) : undefined;
    gone.push({ apiVersion, kind, successor: (served ?? (moved && !isCustom(moved) ? moved : undefined))?.apiVersion });
  }
  return gone;
}
