import { twoWayMergePatch } from "../../fields/patches/merge-patch.ts";
import { isCompiledIn } from "../../fields/patches/patch-schema.ts";
import { threeWayStrategicPatch } from "../../fields/patches/strategic-merge-patch.ts";
import { createRequest, type Folding, type Requests } from "../requests/requests.ts";

/** Helm 3, and Helm 4 for a release that is still client-side. */
export function helmClientSideRequests(manager: string, replaces = false): Requests {
  return {
    usesPatchSchema: (coming) => !replaces && isCompiledIn(coming),
    create: (coming) => createRequest(manager, coming),
    // An object that is new to the release is compared with itself, so nothing is removed from it.
    update({ live, coming, current = coming, schema }) {
      if (replaces) {
        const metadata = { ...coming.metadata, resourceVersion: live.metadata.resourceVersion };
        return { method: "replace", body: { ...coming, metadata }, manager };
      }
      // For a custom resource, Helm does not look at the live object at all.
      const body = schema ? threeWayStrategicPatch(current, coming, live, schema) : twoWayMergePatch(current, coming);
      if (Object.keys(body).length === 0) return undefined;
      return { method: schema ? "strategic-merge-patch" : "merge-patch", body, manager };
    },
  };
}

/** The upgrade that moves a release to server-side apply first turns Helm's Update entry into its Apply entry. */
export function helmFolding(manager: string): Folding {
  return {
    when: "before",
    entriesOf: ({ metadata }) =>
      (metadata.managedFields ?? []).filter(
        (entry) => entry.manager === manager && entry.operation === "Update" && !entry.subresource,
      ),
  };
}
