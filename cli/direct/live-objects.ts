import { remember } from "../../shared/basics/collections.ts";
import { KindLists } from "../../shared/cluster/kind-lists.ts";
import type { KubeApi } from "../../shared/cluster/kube-api.ts";
import { Resources } from "../../shared/cluster/resources.ts";
import { groupOf, identityOf, type KubeObject, type ObjectRef, versionOf } from "../../shared/fields/object.ts";

export interface LiveObjects {
  /** Nothing if it does not exist, or its kind is not served. It is read in the version given, if that is served. */
  get(ref: ObjectRef): Promise<KubeObject | undefined>;
  lists: KindLists;
}

/** Reads each object once. */
export function liveObjectsOf(api: KubeApi): LiveObjects {
  const resources = new Resources(api);
  const read = new Map<string, Promise<KubeObject | undefined>>();
  return {
    lists: new KindLists(api, resources),
    get: ({ apiVersion, kind, namespace, name }) =>
      remember(read, identityOf({ apiVersion, kind, namespace, name }), async () => {
        const resource = await resources.find({ type: kind, group: groupOf(apiVersion) }, versionOf(apiVersion));
        return resource && api.get({ resource, namespace: resource.namespaced ? namespace : undefined, name });
      }),
  };
}
