import { distinct } from "../basics/collections.ts";
import { KindLists } from "../cluster/kind-lists.ts";
import type { KubeApi } from "../cluster/kube-api.ts";
import { Resources } from "../cluster/resources.ts";
import { mainEntriesOf } from "../fields/entries.ts";
import type { KubeObject } from "../fields/object.ts";
import type { AppliedBy, Applier } from "./applier.ts";
import { PROFILES, profileOf } from "./profiles.ts";
import type { Release } from "./release.ts";
import type { Accounts, ClusterView, Desired, Fault, Releases } from "./releases.ts";
import { SourceReleases } from "./source-releases.ts";
import { unknownApplier } from "./unknown.ts";

/** Every deployer, opened on one cluster. */
export class Deployers {
  readonly view: ClusterView;
  readonly #opened = new Map<Applier, Releases>();
  readonly #all: Releases[];

  constructor(view: ClusterView) {
    this.view = view;
    this.#all = PROFILES.map((profile) => this.of(profile));
  }

  of(profile: Applier): Releases {
    const releases = this.#opened.get(profile) ?? profile.open?.(this.view) ?? new SourceReleases(profile, this.view);
    this.#opened.set(profile, releases);
    return releases;
  }

  /** Those that keep each release's manifest, so that it can be tried again without any file. */
  get withRecords(): Releases[] {
    return this.#all.filter((releases) => releases.desired);
  }

  /** The one that keeps `release`. A controller that runs Helm has Helm's releases. */
  keeping({ deployer }: Pick<Release, "deployer">): Releases {
    return this.of(PROFILES.find((profile) => profile.deployer === deployer) ?? unknownApplier);
  }

  /** The releases that a cluster's own records and resources tell of. Those of kubectl, or of a hub, leave none. */
  async list(namespace?: string, name?: string): Promise<Accounts> {
    const lists = await Promise.all(this.#all.map((releases) => releases.list(namespace, name)));
    return { accounts: lists.flatMap(({ accounts }) => accounts), problems: lists.flatMap(({ problems }) => problems) };
  }

  async desired(object: KubeObject, listers: readonly Release[] = []): Promise<Desired> {
    for (const releases of this.#all) {
      const desired = releases.desired && (await releases.desired(object, listers));
      if (desired?.record || desired?.unreadableRecord) return desired;
    }
    return {};
  }

  /** The deployer of whose release `object` is the record or the resource. */
  anchoredBy(object: KubeObject): Releases | undefined {
    return this.#all.find((releases) => releases.isAnchor(object));
  }

  /** With no `applier`, any deployer that has written to `object` may have left it. */
  async abandoned(object: KubeObject, applier: AppliedBy | undefined): Promise<Fault | undefined> {
    if (applier) return applier.profile.isRecord ? undefined : this.of(applier.profile).abandoned(object);
    for (const deployer of distinct(mainEntriesOf(object).map(({ manager = "" }) => profileOf(manager).deployer))) {
      const fault = await this.keeping({ deployer }).abandoned(object);
      if (fault) return fault;
    }
    return undefined;
  }
}

export function viewOf(api: KubeApi, rest: Partial<Pick<ClusterView, "sweep" | "now" | "sources">> = {}): ClusterView {
  const resources = new Resources(api);
  return {
    api,
    resources,
    lists: new KindLists(api, resources),
    sources: rest.sources ?? [],
    sweep: rest.sweep,
    now: rest.now ?? Date.now,
  };
}
