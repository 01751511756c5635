import { Deployers, viewOf } from "../../appliers/deployers.ts";
import type { DeployedRelease } from "../../appliers/release.ts";
import type { KubeApi } from "../../cluster/kube-api.ts";

export interface Discovery {
  releases: DeployedRelease[];
  /** Why the list may be incomplete. */
  warnings: string[];
}

/** `only` narrows it to the releases of one name, and with `isRecorded` to the deployers that keep records. */
export async function discoverReleases(
  api: KubeApi,
  only?: { name: string; isRecorded?: boolean },
): Promise<Discovery> {
  const deployers = new Deployers(viewOf(api, only ? {} : { sweep: {} }));
  const asked = only?.isRecorded ? deployers.withRecords : [deployers];
  const lists = await Promise.all(asked.map((each) => each.list(undefined, only?.name)));
  return {
    releases: lists.flatMap(({ accounts }) => accounts.map(({ release }) => release)),
    warnings: lists.flatMap(({ problems }) => problems),
  };
}
