// Walks over all objects of a definition, page by page. A walk can pause, and a later pass goes on from its bookmark.
import pMap from "p-map";
import type { Resource } from "../../cluster/kube-api.ts";
import { pagesOf } from "../../cluster/pages.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Reason } from "../../ownership/finding.ts";
import type { PassRequest } from "../pass-request.ts";

const PAGE_SIZE = 100;

export interface Walk {
  /** Stored in bookmarks, so it must not change. */
  name: string;
  resource: Resource;
  metadataOnly?: boolean;
  /** A walk that writes can pause before each object. Any other pauses only between pages. */
  writes?: boolean;
  /** Resolves to why the migration must stop, if it must. */
  visit(object: KubeObject): Promise<Stop | undefined>;
}

export interface Stop {
  reason: Reason;
  why: string;
  paths?: string[];
}

export interface Bookmark {
  /** The definition's generation. After a change the migration starts over, since the storage version may be another. */
  generation: number | undefined;
  walk: string;
  page?: string | undefined;
  /** The last object of that page that is done, as NAMESPACE/NAME. */
  after?: string | undefined;
}

export type Ending = { stop: Stop } | { pausedAt: Omit<Bookmark, "generation"> };

/** Says when a migration has to pause. Each pass takes at least one step, so that late passes still get to the end. */
export class Pace {
  readonly #wrapUp: AbortSignal | undefined;
  #hasStepped = false;

  constructor(wrapUp: AbortSignal | undefined) {
    this.#wrapUp = wrapUp;
  }

  get mustPause(): boolean {
    return this.#hasStepped && this.#wrapUp?.aborted === true;
  }

  step(): void {
    this.#hasStepped = true;
  }
}

export interface Progress {
  pace: Pace;
  bookmark: Bookmark | undefined;
}

/** Takes `walks` in turn, from the one that the bookmark names. Resolves to nothing if all came to their end. */
export async function walkObjects(
  { api, concurrency = 4 }: PassRequest,
  walks: Walk[],
  { pace, bookmark }: Progress,
): Promise<Ending | undefined> {
  const resumed = walks.findIndex(({ name }) => name === bookmark?.walk);
  for (const walk of walks.slice(Math.max(0, resumed))) {
    const { name, resource, metadataOnly } = walk;
    let { page, after } = (name === bookmark?.walk && bookmark) || {};
    if (pace.mustPause) return { pausedAt: { walk: name, page, after } };
    for await (const { items, startsAt, continueFrom } of pagesOf(api, resource, {
      limit: PAGE_SIZE,
      continueFrom: page,
      metadataOnly,
    })) {
      // The server lists objects in the order of these keys.
      const remaining = items.filter((object) => after === undefined || keyOf(object) > after);
      const { stop, visited } = await visitAll(walk, remaining, pace, concurrency);
      if (stop) return { stop };
      const last = visited.at(-1);
      if (visited.length < remaining.length)
        return { pausedAt: { walk: name, page: startsAt, after: last ? keyOf(last) : after } };
      [page, after] = [continueFrom, undefined];
      if (page && pace.mustPause) return { pausedAt: { walk: name, page } };
    }
  }
  return undefined;
}

/** After a stop or a pause no further object is begun. Those that were begun are finished. */
async function visitAll(
  { visit, writes }: Walk,
  objects: KubeObject[],
  pace: Pace,
  concurrency: number,
): Promise<{ stop: Stop | undefined; visited: KubeObject[] }> {
  const visited: KubeObject[] = [];
  let hasStopped = false;
  const stops = await pMap(
    objects,
    async (object) => {
      if (hasStopped || (writes && pace.mustPause)) return undefined;
      pace.step();
      visited.push(object);
      const stop = await visit(object);
      if (stop) hasStopped = true;
      return stop;
    },
    { concurrency },
  );
  return { stop: stops.find(Boolean), visited };
}

function keyOf({ metadata: { namespace = "", name } }: KubeObject): string {
  return `${namespace}/${name}`;
}
