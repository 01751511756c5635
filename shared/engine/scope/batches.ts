// Reads one kind's objects with as little load as will do: metadata first, and bodies only where they are needed.

import type { Address, KubeApi, ListOptions, Resource } from "../../cluster/kube-api.ts";
import { pagesOf, readPage } from "../../cluster/pages.ts";
import { isSecret, type KubeObject } from "../../fields/object.ts";
import type { Skip } from "../../ownership/skips.ts";

/** A page's bodies come in one list if at least this share of them is needed, and otherwise one by one. */
const WORTH_A_LIST = 1 / 20;
/** Fewer named objects of one kind than this are read one by one. */
export const MIN_TO_LIST = 4;
/** A first page this small finds out cheaply whether most bodies will be needed. */
const FIRST_PAGE = 100;
const PAGE = 500;
/** Metadata alone is small, and each page costs the server a fixed time. */
const CLEAN_PAGE = 1000;

export interface Batch {
  resource: Resource;
  namespace?: string | undefined;
  /** Only these, sorted; otherwise all. */
  names?: string[];
}

/** How an object counts that needs no more work. */
export interface Settled {
  /** Why it was not checked, if it was not. */
  skip?: Skip | undefined;
  /** It is outside the scope, or is a release record, which is no deployed object. */
  isUncounted?: boolean | undefined;
  /** The state in which it was found clean, for a later pass to compare. */
  verifiedAs?: string | undefined;
}

export interface Sighting {
  address: Address;
  /** With its body, unless `isPartial`. None if it has yet to be read. */
  object?: KubeObject;
  isPartial?: boolean;
  /** What its metadata alone has settled. With none, it needs work. */
  settled?: Settled | undefined;
  /** The token of its page. */
  page?: string | undefined;
}

export interface Reading {
  labelSelector: string | undefined;
  continueFrom: string | undefined;
  triage(address: Address, metadata: KubeObject): Promise<Settled | undefined>;
}

/** Yields each page's sightings. */
export async function* listBatch(
  api: KubeApi,
  { resource, namespace, names }: Batch,
  reading: Reading,
): AsyncGenerator<Sighting[]> {
  const wanted = names && new Set(names);
  const options = {
    namespace,
    labelSelector: reading.labelSelector,
    continueFrom: reading.continueFrom,
    metadataOnly: true,
    limit: FIRST_PAGE,
  };
  let wasClean = false;
  for await (const page of pagesOf(api, resource, options, () => wasClean)) {
    const sightings: Sighting[] = [];
    for (const object of page.items.filter(({ metadata }) => wanted?.has(metadata.name) ?? true)) {
      const address = { resource, namespace: object.metadata.namespace, name: object.metadata.name };
      const settled = await reading.triage(address, object);
      sightings.push({ address, object, isPartial: page.isPartial, settled, page: page.startsAt });
    }
    const needed = sightings.filter(({ settled }) => !settled);
    const bodies = page.isPartial ? optionsForBodies(resource, page.items, needed, options) : undefined;
    if (bodies) {
      const { items } = await readPage(api, resource, { ...bodies, continueFrom: page.startsAt, metadataOnly: false });
      const byUid = new Map(items.map((object) => [object.metadata.uid, object]));
      for (const sighting of needed) {
        const object = byUid.get(sighting.object?.metadata.uid);
        if (object) Object.assign(sighting, { object, isPartial: false });
      }
    }
    options.metadataOnly = isSecret(resource) || !isWorthAList(page.items, needed);
    wasClean = needed.length === 0;
    options.limit = wasClean ? CLEAN_PAGE : PAGE;
    yield sightings;
  }
}

const isWorthAList = (page: KubeObject[], needed: Sighting[]): boolean =>
  needed.length > 0 && needed.length >= page.length * WORTH_A_LIST;

/** How to list the bodies that are needed of a page, if a list will do. */
function optionsForBodies(
  resource: Resource,
  page: KubeObject[],
  needed: Sighting[],
  options: ListOptions,
): ListOptions | undefined {
  if (!isSecret(resource) || needed.length === page.length) return isWorthAList(page, needed) ? options : undefined;
  // No Secret is downloaded for its neighbour's sake, so a list needs a label that only the needed ones have.
  const wanted = new Set(needed.map(({ object }) => object));
  const label = Object.entries(needed[0]?.object?.metadata.labels ?? {}).find(([key, value]) =>
    page.every((object) => (object.metadata.labels?.[key] === value) === wanted.has(object)),
  );
  return (
    label && {
      ...options,
      labelSelector: [options.labelSelector ?? [], label.join("=")].flat().join(),
      limit: needed.length,
    }
  );
}
