import type { LiveRelease } from "../../../shared/appliers/helm/history.ts";
import type { RecordHead } from "../../../shared/appliers/helm/record.ts";
import { ReleaseRecords } from "../../../shared/appliers/helm/records.ts";
import type { ReleaseName } from "../../../shared/appliers/release.ts";
import type { JsonObject } from "../../../shared/basics/json.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";

export interface StoredRelease extends Pick<LiveRelease, "deployed" | "newest"> {
  /** Of the revision that an upgrade starts from. */
  head: RecordHead;
  whole: JsonObject;
}

export async function recordOf(api: KubeClient, release: ReleaseName): Promise<StoredRelease | undefined> {
  const records = new ReleaseRecords(api);
  const stored = await records.findOwn(release);
  const head = stored && (stored.deployed ?? stored.newest).head;
  return head && { ...stored, head, whole: await records.whole(head) };
}
