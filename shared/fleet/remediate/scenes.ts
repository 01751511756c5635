// Reads the workloads and the pods around a written object. The workloads of a namespace are listed once.

import { dig } from "../../basics/json.ts";
import { KindLists, type KindQuery } from "../../cluster/kind-lists.ts";
import { ApiError, type KubeApi } from "../../cluster/kube-api.ts";
import { Resources } from "../../cluster/resources.ts";
import { describeRef, groupOf, identityOf, type KubeObject, type ObjectRef, refOf } from "../../fields/object.ts";
import type { GroupKind } from "../../kinds/kind.ts";
import { keysAmong, makesPods, POD_MAKERS } from "../../kinds/readers.ts";
import { mayReachPods, type Scene, stateOfReaders } from "../model/sample.ts";
import type { Soak, Tried } from "../model/soak.ts";
import type { Turn } from "../model/spread.ts";
import { readObject } from "./context.ts";

const POD: GroupKind = { group: "", kind: "Pod" };

export class Scenes {
  readonly #api: KubeApi;
  readonly #resources: Resources;
  readonly #lists: KindLists;

  constructor(api: KubeApi) {
    this.#api = api;
    this.#resources = new Resources(api);
    this.#lists = new KindLists(api, this.#resources);
  }

  async readers(live: KubeObject, change: Tried): Promise<Turn["readers"]> {
    const object = refOf(live);
    const scene = await this.#around(object, live, [change], []);
    return stateOfReaders({ object, ...change }, scene);
  }

  /** The pods are read afresh: one that was there before the write must not pass for a new one. */
  beforeWrite(live: KubeObject, changes: Tried[], others: KindQuery[]): Promise<Scene> {
    return this.#around(refOf(live), live, changes, others, new KindLists(this.#api, this.#resources));
  }

  async of({ object, changes, watched }: Soak): Promise<Scene> {
    const others = watched
      .map((each) => each.object)
      .filter(makesPods)
      .map(queryFor);
    try {
      return await this.#around(object, await readObject(this.#api, object), changes, others, this.#lists);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const scene = await this.#around(object, undefined, changes, others, this.#lists);
      scene.unread.set(object.kind, `reading ${describeRef(object)} fails with HTTP ${error.status}`);
      return scene;
    }
  }

  async #around(
    object: ObjectRef,
    live: KubeObject | undefined,
    changes: Tried[],
    others: KindQuery[],
    podLists?: KindLists,
  ): Promise<Scene> {
    const { namespace } = object;
    const unread = new Map<string, string>();
    const read = async (lists: KindLists, query: KindQuery): Promise<KubeObject[]> => {
      const { objects, problem } = await lists.get(query);
      if (problem) unread.set(query.kind, problem);
      return objects;
    };
    const hasKeys = changes.some(({ paths }) => keysAmong(object, paths).length > 0);
    const queries = [...others, ...(hasKeys ? workloadsIn(namespace) : [])];
    const unique = new Map(queries.map((query) => [`${query.kind}/${query.namespace}`, query]));
    const workloads = (await Promise.all([...unique.values()].map((query) => read(this.#lists, query)))).flat();

    const labels = Object.entries(Object(dig(live, "spec", "selector", "matchLabels")));
    const labelSelector = labels.map((pair) => pair.join("=")).join(",") || undefined;
    const needsPods =
      podLists && object.kind !== "CronJob" && changes.some(({ paths }) => mayReachPods({ object, paths }));
    const pods = needsPods ? await read(podLists, { ...POD, namespace, labelSelector }) : [];
    const neighbours = workloads.filter((each) => identityOf(refOf(each)) !== identityOf(object));
    return { objects: live ? [live, ...neighbours] : neighbours, pods, unread };
  }
}

export function workloadsIn(namespace: string | undefined): KindQuery[] {
  return namespace ? POD_MAKERS.map((kind) => ({ ...kind, namespace })) : [];
}

export function queryFor({ apiVersion, kind, namespace }: ObjectRef): KindQuery {
  return { group: groupOf(apiVersion), kind, namespace };
}
