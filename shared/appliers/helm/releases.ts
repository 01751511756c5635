import { listed } from "../../basics/words.ts";
import type { Edit } from "../../fields/edit.ts";
import {
  controllerOf,
  describeRef,
  groupOf,
  identityOf,
  type KubeObject,
  type ObjectRef,
  refOf,
} from "../../fields/object.ts";
import type { Applier } from "../applier.ts";
import { abandonedObject } from "../faults.ts";
import { hasOptedOut } from "../ignore.ts";
import { type Release, releaseKey } from "../release.ts";
import {
  type Account,
  type Accounts,
  type ClusterView,
  concerns,
  type Desired,
  type Fault,
  type Listed,
  NO_SETTINGS,
  type Releases,
  type Settings,
  UnreadableRecordError,
} from "../releases.ts";
import type { Question, Upgrade } from "../upgrade.ts";
import { declaredIn, deployedReleaseOf, type LiveRelease, type Revision, releaseAt } from "./history.ts";
import { helmEntriesOf, isHook, isKept, isRunByController, KEEP_MARK, markedRelease } from "./marks.ts";
import { headOf, refOfRecord } from "./record.ts";
import { ReleaseRecords } from "./records.ts";
import { statusAt, uninstallThatNeverEnded } from "./status.ts";
import { withObjects } from "./stuck.ts";
import { recreation } from "./ways-out.ts";

/** Helm's releases, from its records. */
export class HelmReleases implements Releases {
  readonly #profile: Applier;
  readonly #view: ClusterView;
  readonly #records: ReleaseRecords;

  constructor(profile: Applier, view: ClusterView) {
    this.#profile = profile;
    this.#view = view;
    this.#records = new ReleaseRecords(view.api, view.sweep);
  }

  /** A record may lie in any namespace and list objects in any, so a sweep reads them all if it may. */
  async list(namespace?: string, name?: string): Promise<Accounts> {
    const isWide = namespace && this.#view.sweep && !(await this.#records.list()).unreadable;
    const { releases, damaged, unreadable } = await this.#records.readAll(isWide ? undefined : namespace, name);
    const leaving = await this.#uninstalling(isWide ? undefined : namespace, name);
    const accounts = [...releases, ...leaving].map((release) => this.#accountOf(release));
    return {
      accounts: isWide ? accounts.filter((account) => concerns(account, namespace)) : accounts,
      problems: [
        ...(unreadable ? [`release records cannot be read: ${unreadable}`] : []),
        ...damaged.map(({ problem }) => problem),
      ],
    };
  }

  async find({ namespace = "", name }: Release): Promise<Account | undefined> {
    const release = (await this.#records.find({ namespace, name })) ?? (await this.#uninstalling(namespace, name))[0];
    return release && this.#accountOf(release);
  }

  /** An object's marks say where to look first. Only a record shows whether they are true. */
  async desired(object: KubeObject, listers: readonly Release[]): Promise<Desired> {
    const hasEntry = helmEntriesOf(object).length > 0;
    const marked = hasEntry || !controllerOf(object) ? markedRelease(object) : undefined;
    const listing = listers.filter(({ deployer }) => deployer === this.#profile.deployer);
    if (isHook(object) || (!marked && !hasEntry && listing.length === 0)) return {};
    try {
      for (const { namespace = "", name } of [...(marked ? [marked] : []), ...listing]) {
        const release = await this.#records.find({ namespace, name }, isRunByController(object));
        const record = release && this.#records.recordOf(release, object);
        if (record) return { record };
      }
      return marked || !hasEntry ? {} : await this.#amongAll(object);
    } catch (error) {
      if (!(error instanceof UnreadableRecordError)) throw error;
      return { unreadableRecord: error.message };
    }
  }

  async settings(): Promise<Settings> {
    return NO_SETTINGS;
  }

  isAnchor(object: KubeObject): boolean {
    return headOf(object) !== undefined;
  }

  async status(anchor: KubeObject): Promise<Fault[]> {
    const head = headOf(anchor);
    if (head?.status !== "uninstalling") return head ? statusAt(head, this.#records, this.#view) : [];
    const [own] = await this.#uninstalling(head.namespace, head.release);
    if (own?.newest.head.name !== head.name) return [];
    const { accounts } = await this.list((await this.#records.list()).unreadable ? head.namespace : undefined);
    const others = accounts.filter(({ release }) => releaseKey(release) !== releaseKey(releaseAt(own.newest)));
    const shared: ObjectRef[] = [];
    for (const { apiVersion, kind, name, namespace } of others.flatMap(({ objects = [] }) => objects)) {
      if (!own.newest.manifestOf({ apiVersion, kind, metadata: { name } })) continue;
      const resource = await this.#view.resources.findIfServed({ type: kind, group: groupOf(apiVersion) });
      const object = { apiVersion, kind, metadata: { name, namespace: resource?.namespaced ? namespace : undefined } };
      if (own.newest.manifestOf(object)) shared.push(refOf(object));
    }
    return [uninstallThatNeverEnded(own.newest, shared)];
  }

  async abandoned(object: KubeObject): Promise<Fault | undefined> {
    const marked = markedRelease(object);
    if (!marked || isKept(object) || helmEntriesOf(object).length === 0) return undefined;
    const stored = await this.#records.find(marked, isRunByController(object));
    if (stored && (stored.newest !== stored.deployed || declaredIn(stored, object))) return undefined;
    if (!(await (stored ? this.#records.isStillNewest(stored.newest.head) : this.#records.isGone(marked))))
      return undefined;
    const why = stored
      ? "This is marked for the release, whose running revision does not list it. An upgrade that failed leaves such objects."
      : "This is marked for a release of which the cluster has no record.";
    const adopting = "If it is being adopted, run the install or upgrade.";
    return abandonedObject({ deployer: this.#profile.deployer, ...marked }, object, `${why} ${adopting}`, KEEP_MARK);
  }

  /** An uninstall deletes all that a release lists, whatever the object's marks say. */
  async rivalOf(adopter: Release, object: KubeObject, giver?: Release): Promise<string | undefined> {
    const isConfined = (await this.#records.list()).unreadable !== undefined;
    const marked = markedRelease(object);
    if (isConfined && marked && marked.namespace !== adopter.namespace)
      return `it is marked as part of release ${marked.namespace}/${marked.name}, whose record cannot be read`;
    const { releases, unreadable, damaged } = await this.#records.readAll(isConfined ? adopter.namespace : undefined);
    const excused = [adopter, giver ?? adopter].map(releaseKey);
    const rival = [...releases, ...(await this.#uninstalling(isConfined ? adopter.namespace : undefined))].find(
      (each) => declaredIn(each, object) && !excused.includes(releaseKey(releaseAt(each.newest))),
    )?.newest;
    if (rival)
      return `the live release ${rival.namespace}/${rival.name} lists it, and would delete it on its next upgrade or uninstall. To move it, pass --from-release ${rival.namespace}/${rival.name}, and accept the change to that release's record`;
    const nearby = damaged.find(
      ({ newest }) => newest.namespace === object.metadata.namespace || newest.release === marked?.name,
    );
    const problem = unreadable ?? nearby?.problem;
    return problem && `a release whose record cannot be read may list it (${problem})`;
  }

  async giveUp(anchor: KubeObject, objects: ObjectRef[]): Promise<Fault[]> {
    const head = headOf(anchor);
    if (!head) return [];
    const revision = await this.#records.revision(head);
    const leaving = objects.filter(({ apiVersion, kind, ...metadata }) =>
      revision.manifestOf({ apiVersion, kind, metadata }),
    );
    if (leaving.length === 0) return [];
    const isLeaving = (object: KubeObject): boolean =>
      leaving.some(
        (ref) =>
          identityOf(ref) ===
          identityOf({
            ...refOf(object),
            namespace: ref.namespace && (object.metadata.namespace ?? revision.namespace),
          }),
      );
    const message = `Revision ${head.revision} lists ${listed(leaving.map(describeRef))}. The repair takes that out of its record, so that no upgrade or uninstall of this release deletes it. Take it out of the chart too, and do not roll back past this revision.`;
    const repair = (record: KubeObject): Promise<Edit[]> =>
      withObjects(record, (object) => (isLeaving(object) ? undefined : object));
    return [{ rule: "helm-adoption", release: releaseAt(revision), object: refOfRecord(head), message, repair }];
  }

  async upgrade(question: Question): Promise<Upgrade> {
    const { helmUpgrade } = await import("./next-upgrade.ts");
    return helmUpgrade(this.#profile, this.#records, question, this.#view.lists);
  }

  /** Whoever finishes such an uninstall deletes all that it lists. */
  async #uninstalling(namespace: string | undefined, name?: string): Promise<LiveRelease[]> {
    const heads = (await this.#records.list(namespace, name)).uninstalling.filter(
      ({ release }) => (name ?? release) === release,
    );
    const { revisions } = await this.#records.revisions(heads);
    return revisions.map((newest) => ({
      newest,
      deployed: newest,
      history: { name: newest.name, newest: newest.head, deployed: newest.head, earlier: [] },
    }));
  }

  /** For an object that Helm has written, and whose marks have been taken off. */
  async #amongAll(object: KubeObject): Promise<Desired> {
    const { namespace } = object.metadata;
    const { releases, unreadable, damaged } = await this.#records.readAll(namespace);
    const record = releases.map((release) => this.#records.recordOf(release, object)).find(Boolean);
    const nearby = damaged.find(({ newest }) => newest.namespace === namespace);
    return record ? { record } : { unreadableRecord: unreadable ?? nearby?.problem };
  }

  #accountOf(release: LiveRelease): Account {
    const { history, deployed, newest } = release;
    const listedIn = ({ objects, namespace }: Revision, isComing: boolean): Listed[] =>
      objects.map((object) => ({
        namespace,
        ...refOf(object),
        isComing,
        isOptional: hasOptedOut(object.metadata) || newest.head.status === "uninstalling",
      }));
    const base = deployed ?? newest;
    return {
      release: deployedReleaseOf(release),
      anchors: [refOfRecord(newest.head), ...(base === newest ? [] : [refOfRecord(base.head)])],
      home: newest.namespace,
      objects: [...(deployed ? listedIn(deployed, false) : []), ...(newest === deployed ? [] : listedIn(newest, true))],
      isCurrent: () => this.#records.isStillNewest(newest.head),
      recreate: async (object) => recreation(base, await this.#records.whole(base.head), object),
      formerly: async () => {
        const { revisions } = await this.#records.revisions(
          history.earlier.filter(({ status }) => status === "failed"),
        );
        return revisions.flatMap((revision) => listedIn(revision, false));
      },
    };
  }
}
