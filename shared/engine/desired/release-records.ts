// Reads release records for one pass. They are listed by metadata, and each is fetched and decoded at most once.

import { isRunByController } from "../../appliers/helm/helm-controller.ts";
import {
  describeHead,
  type History,
  historiesOf,
  type LiveRelease,
  type Revision,
  recordOf,
  revisionOf,
} from "../../appliers/helm/history.ts";
import { type HelmRelease, isHook, markedRelease } from "../../appliers/helm/marks.ts";
import {
  decodeRecord,
  headOf,
  LIVE_RECORD_SELECTOR,
  RECORD_SELECTOR,
  type RecordHead,
  UnreadableRecordError,
} from "../../appliers/helm/record.ts";
import { mayBeInRelease } from "../../appliers/recognise.ts";
import type { ReleaseRecord } from "../../appliers/release.ts";
import { remember } from "../../basics/collections.ts";
import { type JsonObject, textAt } from "../../basics/json.ts";
import type { KubeObject } from "../../fields/object.ts";
import { InputError } from "../../formats/input-error.ts";
import { type Address, ApiError, type KubeApi, type Resource } from "../kube-api.ts";
import { pagesOf } from "../pages.ts";
import { CONFIG_MAPS, SECRETS } from "../resources.ts";

/** A record may be 1 MiB. */
const RECORDS_IN_A_PAGE = 50;
const WHOLE_CLUSTER = "";

export interface Listing {
  histories: History[];
  /** Why there may be more. */
  unreadable?: string | undefined;
}

export interface Lookup {
  record?: ReleaseRecord | undefined;
  release?: LiveRelease | undefined;
  /** Why a record that may list the object cannot be read. */
  unreadable?: string | undefined;
}

interface Read {
  releases: LiveRelease[];
  damaged: (History & { problem: string })[];
}

const keyOf = ({ kind, namespace, name }: RecordHead): string => `${kind}/${namespace}/${name}`;

export const addressOfRecord = ({ kind, namespace, name }: RecordHead): Address => ({
  resource: kind === SECRETS.kind ? SECRETS : CONFIG_MAPS,
  namespace,
  name,
});

export class ReleaseRecords {
  /** The releases that have been read so far. */
  readonly known = new Map<string, LiveRelease>();
  readonly #api: KubeApi;
  readonly #sweep: { namespace?: string | undefined } | undefined;
  readonly #listings = new Map<string, Promise<Listing>>();
  readonly #revisions = new Map<string, Promise<Revision>>();
  #prefetched: Promise<void> | undefined;

  /** With `sweep`, every release of that namespace or of the cluster will be needed, so they are fetched in pages. */
  constructor(api: KubeApi, sweep?: { namespace?: string | undefined }) {
    this.#api = api;
    this.#sweep = sweep;
  }

  /** The live releases whose records lie in `namespace`, or anywhere. */
  list(namespace: string = WHOLE_CLUSTER): Promise<Listing> {
    return remember(this.#listings, namespace, async () => {
      const all = namespace && this.#sweep && !this.#sweep.namespace ? await this.list() : undefined;
      if (!all || all.unreadable) return this.#readListing(namespace);
      return { histories: all.histories.filter(({ newest }) => newest.namespace === namespace) };
    });
  }

  /**
   * Nothing if there is no such release. Throws `UnreadableRecordError` if that cannot be told. A damaged record of the
   * same name in another namespace is taken for another release's, unless `mayBeElsewhere`.
   */
  async find({ namespace, name }: HelmRelease, mayBeElsewhere = false): Promise<LiveRelease | undefined> {
    // A controller may store a record outside the release's namespace.
    for (const place of [namespace, WHOLE_CLUSTER]) {
      const { histories, unreadable } = await this.list(place);
      const { releases, damaged } = await this.#readEach(histories.filter((each) => each.name === name));
      const release = releases.find(({ newest }) => newest.namespace === namespace);
      if (release) return release;
      const problem = (place === namespace || mayBeElsewhere ? damaged[0]?.problem : undefined) ?? unreadable;
      if (problem) throw new UnreadableRecordError(problem);
    }
    return undefined;
  }

  /** Finds the release that lists `object`, of which the metadata is enough. */
  async lookUp(object: KubeObject): Promise<Lookup> {
    if (!mayBeInRelease(object) || isHook(object)) return {};
    const marked = markedRelease(object);
    if (!marked) {
      const { releases, unreadable } = await this.listers(object, object.metadata.namespace);
      return releases[0] ? { release: releases[0], record: recordOf(releases[0], object) } : { unreadable };
    }
    try {
      const release = await this.find(marked, isRunByController(object));
      return { release, record: release && recordOf(release, object) };
    } catch (error) {
      if (!(error instanceof UnreadableRecordError)) throw error;
      return { unreadable: error.message };
    }
  }

  /** Every release in `namespace`, or anywhere, that lists `object` whatever its marks say. */
  async listers(
    object: KubeObject,
    namespace: string | undefined,
  ): Promise<{ releases: LiveRelease[]; unreadable?: string | undefined }> {
    const { releases, unreadable, damaged } = await this.readAll(namespace);
    const nearby = damaged.find(
      ({ newest }) => newest.namespace === object.metadata.namespace || newest.release === markedRelease(object)?.name,
    );
    return {
      releases: releases.filter((release) => recordOf(release, object)),
      unreadable: unreadable ?? nearby?.problem,
    };
  }

  /** A record that cannot be read stops no other release. */
  async readAll(namespace?: string): Promise<Read & { unreadable?: string | undefined }> {
    const { histories, unreadable } = await this.list(namespace);
    return { ...(await this.#readEach(histories)), unreadable };
  }

  async #readEach(histories: History[]): Promise<Read> {
    const { releases, damaged }: Read = { releases: [], damaged: [] };
    for (const history of histories) {
      try {
        releases.push(await this.read(history));
      } catch (error) {
        if (!(error instanceof UnreadableRecordError)) throw error;
        damaged.push({ ...history, problem: error.message });
      }
    }
    return { releases, damaged };
  }

  /** Throws `UnreadableRecordError`, as do the next two. */
  async read(history: History): Promise<LiveRelease> {
    this.#prefetched ??= this.#prefetch();
    await this.#prefetched;
    const newest = await this.revision(history.newest);
    const release = { history, newest, deployed: history.deployed && (await this.revision(history.deployed)) };
    this.known.set(keyOf(history.newest), release);
    return release;
  }

  revision(head: RecordHead): Promise<Revision> {
    return remember(this.#revisions, keyOf(head), async () => decodeRevision(head, await this.#fetch(head)));
  }

  /** Asks the server afresh. If the answer is no, or cannot be had, all that was known of the release is forgotten. */
  async isStillNewest({ release, store, newest }: ReleaseRecord): Promise<boolean> {
    const resource = store.kind === SECRETS.kind ? SECRETS : CONFIG_MAPS;
    const heads = await this.#headsIn(resource, store.namespace, `${RECORD_SELECTOR},name=${release.name}`).catch(
      (error: unknown) => (error instanceof ApiError ? [] : Promise.reject(error)),
    );
    const [history] = historiesOf(heads);
    if (history && describeHead(history.newest) === newest) return true;
    for (const place of [store.namespace, WHOLE_CLUSTER]) this.#listings.delete(place);
    for (const head of heads) {
      this.#revisions.delete(keyOf(head));
      this.known.delete(keyOf(head));
    }
    return false;
  }

  /** With its chart, values and hooks, which are too large to keep. */
  async whole(head: RecordHead): Promise<JsonObject> {
    const record = await this.#fetch(head);
    return naming(head, async () => decodeRecord(record));
  }

  #fetch(head: RecordHead): Promise<KubeObject> {
    return naming(head, async () => {
      const record = await this.#api.get(addressOfRecord(head));
      if (!record) throw new UnreadableRecordError("it has just been deleted");
      return record;
    });
  }

  async #readListing(namespace: string): Promise<Listing> {
    const heads: RecordHead[] = [];
    let unreadable: string | undefined;
    for (const store of [SECRETS, CONFIG_MAPS]) {
      try {
        heads.push(...(await this.#headsIn(store, namespace || undefined, RECORD_SELECTOR)));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // ConfigMaps seldom hold records, and are not worth a right of their own.
        if (store === SECRETS || error.status !== 403)
          unreadable = `listing ${store.plural} fails with HTTP ${error.status}`;
      }
    }
    return { histories: historiesOf(heads), unreadable };
  }

  async #headsIn(store: Resource, namespace: string | undefined, labelSelector: string): Promise<RecordHead[]> {
    const heads: RecordHead[] = [];
    for await (const { items } of pagesOf(this.#api, store, { namespace, labelSelector, metadataOnly: true }))
      heads.push(...items.flatMap((item) => headOf(item) ?? []));
    return heads;
  }

  async #prefetch(): Promise<void> {
    if (!this.#sweep) return;
    const { namespace } = this.#sweep;
    const heads = (await this.list(namespace)).histories.flatMap(({ deployed, newest }) => [
      deployed ?? newest,
      newest,
    ]);
    const wanted = new Set(heads.map(keyOf));
    for (const store of [SECRETS, CONFIG_MAPS].filter(({ kind }) => heads.some((head) => head.kind === kind))) {
      const options = { namespace, labelSelector: LIVE_RECORD_SELECTOR, limit: RECORDS_IN_A_PAGE };
      for await (const { items } of pagesOf(this.#api, store, options)) {
        for (const record of items) {
          const head = headOf(record);
          // Whoever needs a damaged record hears of the error then.
          if (head && wanted.has(keyOf(head)))
            await remember(this.#revisions, keyOf(head), () => decodeRevision(head, record)).catch(() => {});
        }
      }
    }
  }
}

function decodeRevision(head: RecordHead, record: KubeObject): Promise<Revision> {
  return naming(head, async () => {
    // A cluster with no releases does not load the YAML parser.
    const { parseReleaseManifest } = await import("../../formats/manifests.ts");
    const release = decodeRecord(record);
    return revisionOf(head, release, parseReleaseManifest(textAt(release, "manifest") ?? "", head.name));
  });
}

/** Turns any trouble with one record into an error that names it, and quotes none of it. */
async function naming<Result>({ kind, namespace, name }: RecordHead, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    const problem =
      error instanceof UnreadableRecordError
        ? error.message
        : error instanceof InputError
          ? "its manifest is damaged or too large"
          : error instanceof ApiError
            ? `the server answers HTTP ${error.status}`
            : undefined;
    throw problem ? new UnreadableRecordError(`${kind} ${namespace}/${name} cannot be read: ${problem}`) : error;
  }
}
