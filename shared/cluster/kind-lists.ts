import { remember } from "../basics/collections.ts";
import type { KubeObject } from "../fields/object.ts";
import { ApiError, type KubeApi } from "./kube-api.ts";
import { pagesOf } from "./pages.ts";
import type { Resources } from "./resources.ts";

export interface KindQuery {
  group: string;
  kind: string;
  namespace?: string | undefined;
  labelSelector?: string | undefined;
}

export interface KindList {
  objects: KubeObject[];
  /** Why the kind could not be listed. One that the cluster does not have is merely empty. */
  problem?: string;
}

/** The objects that a pass consults about others, such as Kustomizations and Services. Each list is read once. */
export class KindLists {
  /** How many of the listed objects we have changed. */
  changes = 0;
  readonly #api: KubeApi;
  readonly #resources: Resources;
  readonly #lists = new Map<string, Promise<KindList>>();

  constructor(api: KubeApi, resources: Resources) {
    this.#api = api;
    this.#resources = resources;
  }

  get({ group, kind, namespace, labelSelector }: KindQuery): Promise<KindList> {
    return remember(this.#lists, [group, kind, namespace, labelSelector].join("/"), async () => {
      const resource = await this.#resources.findIfServed({ type: kind, group });
      const objects: KubeObject[] = [];
      try {
        for await (const { items } of resource ? pagesOf(this.#api, resource, { namespace, labelSelector }) : []) {
          // Nobody asks who owns these, and that is half of their size.
          for (const item of items) objects.push({ ...item, metadata: { ...item.metadata, managedFields: undefined } });
        }
        return { objects };
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.missingRoute) return { objects: [] };
        return {
          objects: [],
          problem:
            error.status === 403
              ? `no right to list ${resource?.plural}`
              : `listing ${resource?.plural} fails with HTTP ${error.status}`,
        };
      }
    });
  }

  /** Keeps the lists true after a write of our own. */
  async replace(written: KubeObject): Promise<void> {
    for (const [key, list] of this.#lists) {
      if (key.split("/")[1] !== written.kind) continue;
      const { objects } = await list;
      const index = objects.findIndex(({ metadata }) => metadata.uid === written.metadata.uid);
      if (index < 0) continue;
      objects[index] = written;
      this.changes++;
    }
  }
}
