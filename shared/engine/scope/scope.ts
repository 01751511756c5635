// Turns a pass's scope into a stream of objects, in an order that a cursor can point into.

import { pMapIterable } from "p-map";
import { distinct, groupBy, partition } from "../../basics/collections.ts";
import type { Resource } from "../../cluster/kube-api.ts";
import { type Address, ApiError, ClusterUnreachableError } from "../../cluster/kube-api.ts";
import type { Target } from "../../cluster/resources.ts";
import { resourceKey } from "../../cluster/resources.ts";
import { type KubeObject, type ObjectRef, versionOf } from "../../fields/object.ts";
import type { Bookmark } from "../crd/stored-objects.ts";
import type { DesiredStates } from "../desired/desired-states.ts";
import type { PassContext } from "../pass-context.ts";
import { targetOf } from "../pass-request.ts";
import { lacksRights } from "../refusal.ts";
import { type Batch, listBatch, MIN_TO_LIST, type Sighting } from "./batches.ts";
import { triage } from "./triage.ts";

/** The first object that a pass has not dealt with. */
export interface Cursor {
  version: 1;
  batch: string;
  page?: string | undefined;
  object: string;
  bookmark?: Bookmark | undefined;
}

export interface Entry extends Sighting {
  cursor: Cursor;
}

const batchKey = ({ resource, namespace = "" }: Batch): string => `${resourceKey(resource)} ${namespace}`;
/** The order in which the server lists. */
const objectKey = ({ namespace = "", name }: Address): string => `${namespace}/${name}`;

/** The scope's batches in order, and the targets whose kind is not served. */
export async function batchesOf(
  context: PassContext,
  desiredStates: DesiredStates,
): Promise<{ batches: Batch[]; unserved: Target[] }> {
  const { scope, api } = context.request;
  const inOrder = (batches: Batch[]): Batch[] => batches.toSorted((a, b) => (batchKey(a) < batchKey(b) ? -1 : 1));
  const accounts = await context.accounts.inScope();
  const isListed = scope.of === "release" && (accounts[0]?.objects || context.deployers.keeping(scope.release).desired);
  if (scope.of === "cluster" || (scope.of === "release" && !isListed)) {
    const namespace = scope.of === "cluster" ? scope.namespace : undefined;
    for (const apiVersion of (await api.catalogue()).unavailable) noteGroupDown(context, apiVersion);
    const resources = (await context.resources.repairable()).filter(({ namespaced }) => namespaced || !namespace);
    // A release that is at home in the namespace is clean only if its objects elsewhere are too.
    const parts = namespace
      ? accounts.flatMap(({ anchors, home, objects = [] }) => [...anchors, ...(home === namespace ? objects : [])])
      : [];
    const outside = (await addressesOf(desiredStates, parts)).filter((address) => address.namespace !== namespace);
    return {
      batches: inOrder([...resources.map((resource) => ({ resource, namespace })), ...byName(outside)]),
      unserved: [],
    };
  }
  const addresses = scope.of === "manifests" ? [...desiredStates.declared] : [];
  for (const { anchors, objects = [], formerly } of accounts)
    addresses.push(...(await addressesOf(desiredStates, [...anchors, ...objects, ...((await formerly?.()) ?? [])])));
  const unserved = scope.of === "manifests" ? desiredStates.unserved : [];
  for (const target of scope.of === "objects" ? scope.targets : []) {
    const address = await desiredStates.addressOf(target);
    if (address) addresses.push(address);
    else unserved.push(target);
  }
  return { batches: inOrder(byName(addresses)), unserved };
}

function byName(addresses: Address[]): Batch[] {
  return [...groupBy(addresses, batchKey).values()].map((group) => ({
    resource: group[0].resource,
    namespace: group[0].namespace,
    names: distinct(group.map(({ name }) => name)).sort(),
  }));
}

async function addressesOf(desiredStates: DesiredStates, refs: ObjectRef[]): Promise<Address[]> {
  const addresses = await Promise.all(
    refs.map((ref) => desiredStates.addressOf(targetOf(ref), versionOf(ref.apiVersion))),
  );
  return addresses.filter((address) => address !== undefined);
}

export function noteGroupDown({ warnings, tally }: PassContext, group: string): void {
  if (!warnings.has(`${group} does not answer, and is skipped`)) tally.count({ reason: "not-listed", detail: group });
  warnings.add(`${group} does not answer, and is skipped`);
}

export async function* entriesOf(
  context: PassContext,
  desiredStates: DesiredStates,
  batches: Batch[],
  from: Cursor | undefined,
): AsyncGenerator<Entry[]> {
  // The first pages of the next few kinds are fetched ahead: most kinds have no second.
  const begun = pMapIterable(
    batches.filter((batch) => !from || batchKey(batch) >= from.batch),
    async (batch) => {
      const resumed = batchKey(batch) === from?.batch ? from : undefined;
      const pages = readBatch(context, desiredStates, batch, resumed);
      return { batch, resumed, pages, first: await pages.next() };
    },
    { concurrency: context.request.concurrency ?? 4 },
  );
  for await (const { batch, resumed, pages, first } of begun) {
    for (let page = first; !page.done; page = await pages.next()) {
      yield page.value
        .filter(({ address }) => !resumed || objectKey(address) >= resumed.object)
        .map((each) => ({
          ...each,
          cursor: { version: 1, batch: batchKey(batch), page: each.page, object: objectKey(each.address) },
        }));
    }
  }
}

async function* readBatch(
  context: PassContext,
  desiredStates: DesiredStates,
  batch: Batch,
  from: Cursor | undefined,
): AsyncGenerator<Sighting[]> {
  const { api, scope, verified } = context.request;
  const { resource, namespace, names } = batch;
  const labelSelector = "selector" in scope ? scope.selector : undefined;
  const unseen = new Set(names);
  if (!names || labelSelector || (scope.of !== "objects" && (names.length >= MIN_TO_LIST || verified))) {
    const reading = {
      labelSelector,
      continueFrom: from?.page,
      triage: (address: Address, object: KubeObject) => triage(context, desiredStates, address, object),
    };
    try {
      const pages = listBatch(api, batch, reading);
      for await (const sightings of names ? pages : withAbsent(pages, await neededIn(context, batch))) {
        for (const { address } of sightings) unseen.delete(address.name);
        yield sightings;
      }
      if (labelSelector) return;
    } catch (error) {
      await excuse(context, error);
      // Named objects can still be read one by one, which needs only `get`.
      if (!names || labelSelector) {
        context.unlisted.add(resource);
        if ((error as ApiError).missingRoute) yield* readReplaced(context, desiredStates, batch);
        else noteUnlisted(context, resource, error as Error);
        return;
      }
    }
  }
  yield [...unseen].map((name) => ({ address: { resource, namespace, name } }));
}

/** In the order in which the server lists them. */
async function neededIn({ accounts }: PassContext, { resource, namespace }: Batch): Promise<Address[]> {
  const addresses = (await accounts.needed(resource))
    .filter(({ entry }) => !namespace || entry.namespace === namespace)
    .map(
      ({ entry }): Address => ({
        resource,
        namespace: resource.namespaced ? entry.namespace : undefined,
        name: entry.name,
      }),
    );
  return [...new Map(addresses.map((address) => [objectKey(address), address])).values()].sort(inListOrder);
}

const inListOrder = (a: Address, b: Address): number => (objectKey(a) < objectKey(b) ? -1 : 1);

/** Puts each needed object that the list lacks on the page where it would have been, so that a cursor can point at it. */
async function* withAbsent(pages: AsyncIterable<Sighting[]>, needed: Address[]): AsyncGenerator<Sighting[]> {
  let [awaited, page]: [Address[], string | undefined] = [needed, undefined];
  for await (const sightings of pages) {
    const last = awaited.length > 0 ? sightings.at(-1) : undefined;
    if (!last) {
      yield sightings;
      continue;
    }
    page = last.page;
    const present = new Set(sightings.map(({ address }) => objectKey(address)));
    const [due, later] = partition(awaited, (address) => objectKey(address) <= objectKey(last.address));
    const absent = due.filter((address) => !present.has(objectKey(address))).map((address) => ({ address, page }));
    awaited = later;
    yield absent.length > 0 ? [...sightings, ...absent].sort((a, b) => inListOrder(a.address, b.address)) : sightings;
  }
  yield awaited.map((address) => ({ address, page }));
}

/** A role that lacks many rights gets one line of coverage, not a warning for each. */
function noteUnlisted({ warnings, tally }: PassContext, { plural, apiVersion }: Resource, error: Error): void {
  tally.count({ reason: "not-listed", detail: plural });
  if (!lacksRights(error)) warnings.add(`cannot list ${plural} in ${apiVersion}: ${error.message}`);
}

/** A kind whose definition has been replaced since discovery may now be served in another version. */
async function* readReplaced(
  context: PassContext,
  desiredStates: DesiredStates,
  batch: Batch,
): AsyncGenerator<Sighting[]> {
  const resource = await context.resources.inVersion(batch.resource, batch.resource.apiVersion);
  if (resource && resource.apiVersion !== batch.resource.apiVersion)
    yield* readBatch(context, desiredStates, { ...batch, resource }, undefined);
}

/** Rethrows unless the trouble is one kind's alone. */
async function excuse({ request }: PassContext, error: unknown): Promise<void> {
  // A bad selector is the user's to hear of.
  if (error instanceof ApiError && error.status !== 400) return;
  if (!(error instanceof ClusterUnreachableError && error.reason === "timeout")) throw error;
  // An aggregated API can hang behind a healthy server. If the server itself hangs, this throws.
  await request.api.catalogue({ refresh: true });
}
