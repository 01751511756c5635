// Reads release records for one pass. They are listed by metadata, and each is fetched and decoded at most once.

import { remember } from "../../basics/collections.ts";
import { type JsonObject, textAt } from "../../basics/json.ts";
import { type Address, ApiError, type Resource } from "../../cluster/kube-api.ts";
import { pagesOf } from "../../cluster/pages.ts";
import { CONFIG_MAPS, SECRETS } from "../../cluster/resources.ts";
import type { KubeObject } from "../../fields/object.ts";
import { InputError } from "../../formats/input-error.ts";
import type { ReleaseName, ReleaseRecord } from "../release.ts";
import { type ClusterView, UnreadableRecordError } from "../releases.ts";
import {
  declaredIn,
  describeHead,
  earlierRevisionsOf,
  type History,
  historiesOf,
  type LiveRelease,
  type Revision,
  revisionOf,
  uninstallingIn,
} from "./history.ts";
import { decodeRecord, headOf, LIVE_RECORD_SELECTOR, RECORD_SELECTOR, type RecordHead } from "./record.ts";

/** A record may be 1 MiB. */
const RECORDS_IN_A_PAGE = 50;
const WHOLE_CLUSTER = "";
/** A name comes from an annotation, which anybody may have written. */
const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

export interface Listing {
  histories: History[];
  uninstalling: RecordHead[];
  /** Why there may be more. */
  unreadable?: string | undefined;
}

interface Read {
  releases: LiveRelease[];
  damaged: (History & { problem: string })[];
}

const keyOf = ({ kind, namespace, name }: RecordHead): string => `${kind}/${namespace}/${name}`;

export const addressOfRecord = ({
  kind,
  namespace,
  name,
}: Pick<RecordHead, "kind" | "namespace" | "name">): Address => ({
  resource: kind === SECRETS.kind ? SECRETS : CONFIG_MAPS,
  namespace,
  name,
});

export class ReleaseRecords {
  readonly #api: ClusterView["api"];
  readonly #sweep: { namespace?: string | undefined } | undefined;
  readonly #listings = new Map<string, Promise<Listing>>();
  readonly #revisions = new Map<string, Promise<Revision>>();
  #prefetched: Promise<void> | undefined;

  /** With `sweep`, every release will be needed, or every one of its namespace if the rights end there. They come in pages. */
  constructor(api: ClusterView["api"], sweep?: { namespace?: string | undefined }) {
    this.#api = api;
    this.#sweep = sweep;
  }

  /** The live releases whose records lie in `namespace`, or anywhere. With a `name`, no others need be listed. */
  list(namespace: string = WHOLE_CLUSTER, name?: string): Promise<Listing> {
    const isOfName = name !== undefined && !this.#sweep && !this.#listings.has(namespace) && LABEL_VALUE.test(name);
    if (isOfName)
      return remember(this.#listings, `${namespace} ${name}`, () =>
        this.#readListing(namespace, `${RECORD_SELECTOR},name=${name}`),
      );
    return remember(this.#listings, namespace, async () => {
      const all = namespace && this.#sweep ? await this.list() : undefined;
      if (!all || all.unreadable) return this.#readListing(namespace, RECORD_SELECTOR);
      return {
        histories: all.histories.filter(({ newest }) => newest.namespace === namespace),
        uninstalling: all.uninstalling.filter((head) => head.namespace === namespace),
      };
    });
  }

  /**
   * Nothing if there is no such release. Throws `UnreadableRecordError` if that cannot be told. A damaged record of the
   * same name in another namespace is taken for another release's, unless `mayBeElsewhere`.
   */
  async find({ namespace, name }: ReleaseName, mayBeElsewhere = false): Promise<LiveRelease | undefined> {
    // A controller may store a record outside the release's namespace.
    for (const place of [namespace, WHOLE_CLUSTER]) {
      const { histories, unreadable } = await this.list(place, name);
      const { releases, damaged } = await this.#readEach(histories.filter((each) => each.name === name));
      const release = releases.find(({ newest }) => newest.namespace === namespace);
      if (release) return release;
      const problem = (place === namespace || mayBeElsewhere ? damaged[0]?.problem : undefined) ?? unreadable;
      if (problem) throw new UnreadableRecordError(problem);
    }
    return undefined;
  }

  /** As `find`. A pipeline's rights often end at its namespace, whose records are then all that it could upgrade. */
  async findOwn(name: ReleaseName): Promise<LiveRelease | undefined> {
    const [own, found] = await Promise.allSettled([this.list(name.namespace, name.name), this.find(name)]);
    if (found.status === "fulfilled") return found.value;
    const isAbsent =
      own.status === "fulfilled" &&
      !own.value.unreadable &&
      own.value.histories.every((each) => each.name !== name.name);
    if (isAbsent && found.reason instanceof UnreadableRecordError) return undefined;
    throw found.reason;
  }

  /** Nothing if `release` does not list `object`. */
  recordOf(release: LiveRelease, object: KubeObject): ReleaseRecord | undefined {
    const declared = declaredIn(release, object);
    return (
      declared && {
        ...declared,
        isCurrent: () => this.isStillNewest(release.newest.head),
        readEarlier: async () => {
          const { revisions, problems } = await this.revisions(release.history.earlier);
          return { earlier: earlierRevisionsOf(object, revisions, release.deployed), problems };
        },
      }
    );
  }

  /** Those that can be read, and why the others cannot. */
  async revisions(heads: RecordHead[]): Promise<{ revisions: Revision[]; problems: string[] }> {
    const [revisions, problems]: [Revision[], string[]] = [[], []];
    for (const head of heads) {
      try {
        revisions.push(await this.revision(head));
      } catch (error) {
        if (!(error instanceof UnreadableRecordError)) throw error;
        problems.push(error.message);
      }
    }
    return { revisions, problems };
  }

  /** A record that cannot be read stops no other release. */
  async readAll(namespace?: string, name?: string): Promise<Read & { unreadable?: string | undefined }> {
    const { histories, unreadable } = await this.list(namespace, name);
    return { ...(await this.#readEach(histories.filter((each) => (name ?? each.name) === each.name))), unreadable };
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
    return { history, newest, deployed: history.deployed && (await this.revision(history.deployed)) };
  }

  revision(head: RecordHead): Promise<Revision> {
    return remember(this.#revisions, keyOf(head), async () => decodeRevision(head, await this.#fetch(head)));
  }

  /** Asks the server afresh. If the answer is no, or cannot be had, all that was known of the release is forgotten. */
  async isStillNewest(newest: RecordHead): Promise<boolean> {
    const heads = await this.#headsIn(
      addressOfRecord(newest).resource,
      newest.namespace,
      `${RECORD_SELECTOR},name=${newest.release}`,
    ).catch((error: unknown) => (error instanceof ApiError ? [] : Promise.reject(error)));
    const [history] = historiesOf(heads);
    if (history && describeHead(history.newest) === describeHead(newest)) return true;
    for (const place of [newest.namespace, WHOLE_CLUSTER])
      for (const key of [place, `${place} ${newest.release}`]) this.#listings.delete(key);
    for (const head of heads) this.#revisions.delete(keyOf(head));
    return false;
  }

  /** Asks the server afresh whether there is no record at all of this name. */
  async isGone({ namespace, name }: ReleaseName): Promise<boolean> {
    if (!LABEL_VALUE.test(name)) return true;
    const heads = await this.#headsIn(SECRETS, namespace, `${LIVE_RECORD_SELECTOR},name=${name}`);
    const { uninstalling } = await this.list(WHOLE_CLUSTER, name);
    return heads.length === 0 && uninstalling.every(({ release }) => release !== name);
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

  async #readListing(namespace: string, selector: string): Promise<Listing> {
    const heads: RecordHead[] = [];
    let unreadable: string | undefined;
    for (const store of [SECRETS, CONFIG_MAPS]) {
      try {
        heads.push(...(await this.#headsIn(store, namespace || undefined, selector)));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // ConfigMaps seldom hold records, and are not worth a right of their own.
        if (store === SECRETS || error.status !== 403)
          unreadable = `listing ${store.plural} fails with HTTP ${error.status}`;
      }
    }
    return { histories: historiesOf(heads), uninstalling: uninstallingIn(heads), unreadable };
  }

  async #headsIn(store: Resource, namespace: string | undefined, labelSelector: string): Promise<RecordHead[]> {
    const heads: RecordHead[] = [];
    for await (const { items } of pagesOf(this.#api, store, { namespace, labelSelector, metadataOnly: true }))
      heads.push(...items.flatMap((item) => headOf(item) ?? []));
    return heads;
  }

  async #prefetch(): Promise<void> {
    if (!this.#sweep) return;
    const namespace = (await this.list()).unreadable ? this.#sweep.namespace : undefined;
    const { histories, uninstalling } = await this.list(namespace);
    const heads = [...histories.flatMap(({ deployed, newest }) => [deployed ?? newest, newest]), ...uninstalling];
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
