// The releases' own lists, as far as a pass's scope makes them worth reading.

import type { Deployers } from "../../appliers/deployers.ts";
import { type Release, releaseKey } from "../../appliers/release.ts";
import type { Account, Listed } from "../../appliers/releases.ts";
import { groupBy, remember } from "../../basics/collections.ts";
import { groupOf, type ObjectRef } from "../../fields/object.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { PassRequest } from "../pass-request.ts";

export interface Lister {
  account: Account;
  entry: Listed;
}

/** By group, kind and name. */
type Index = Map<string, Lister[]>;

const WHOLE_CLUSTER = "";

const kindKey = ({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): string =>
  `${groupOf(apiVersion)}/${kind}`;
const nameKey = (ref: ObjectRef): string => `${kindKey(ref)}/${ref.name}`;

const listersIn = (accounts: Account[]): Lister[] =>
  accounts.flatMap((account) => (account.objects ?? []).map((entry) => ({ account, entry })));

/** An unfinished upgrade may have deleted some objects, and not yet created others. */
export const mustExist = ({ account, entry }: Lister): boolean =>
  !account.release.upgrade && !entry.isOptional && !kindOf(entry).runsToCompletion;

export class ScopeAccounts {
  readonly #deployers: Deployers;
  readonly #request: PassRequest;
  readonly #indexes = new Map<string, Promise<Index>>();
  #inScope: Promise<Account[]> | undefined;
  #byKind: Promise<Map<string, Lister[]>> | undefined;

  constructor(deployers: Deployers, request: PassRequest) {
    this.#deployers = deployers;
    this.#request = request;
  }

  /** The releases that the scope takes in as a whole. One of single objects takes in none. */
  inScope(): Promise<Account[]> {
    const { scope } = this.#request;
    const { sweep } = this.#deployers.view;
    this.#inScope ??= (async () => {
      if (scope.of === "release")
        return [(await this.#deployers.keeping(scope.release).find(scope.release)) ?? []].flat();
      return scope.of === "cluster" && sweep ? (await this.#deployers.list(sweep.namespace)).accounts : [];
    })();
    return this.#inScope;
  }

  /** The objects of one kind that the releases in scope need. */
  async needed(type: Pick<ObjectRef, "apiVersion" | "kind">): Promise<Lister[]> {
    this.#byKind ??= this.inScope().then((accounts) =>
      groupBy(listersIn(accounts).filter(mustExist), ({ entry }) => kindKey(entry)),
    );
    return (await this.#byKind).get(kindKey(type)) ?? [];
  }

  /** Nothing if the scope does not look at lists: the cost of an event must not grow with the cluster. */
  async listersOf(ref: ObjectRef): Promise<Lister[] | undefined> {
    const { scope, attended } = this.#request;
    if (scope.of === "release" && attended && scope.release.namespace) {
      const all = [...(await this.#inScopeListing(ref)), ...(await this.listersFrom(scope.release.namespace, ref))];
      return [
        ...new Map(all.map((each) => [`${releaseKey(each.account.release)} ${each.entry.isComing}`, each])).values(),
      ];
    }
    if (scope.of === "release") return this.#inScopeListing(ref);
    if (scope.of === "cluster" && !scope.selector)
      return this.#lookUp("(sweep)", ref, () => this.#aroundSweep(scope.namespace));
    return attended && scope.of === "objects" ? this.listersFrom(ref.namespace, ref) : undefined;
  }

  /** Among the releases of `namespace`, or of the cluster, whatever the scope. */
  listersFrom(namespace: string | undefined, ref: ObjectRef): Promise<Lister[]> {
    return this.#lookUp(namespace ?? WHOLE_CLUSTER, ref, async () => (await this.#deployers.list(namespace)).accounts);
  }

  /** A cluster-scoped object of a namespace's release may be listed by a release that has nothing in that namespace. */
  async #aroundSweep(namespace: string | undefined): Promise<Account[]> {
    const accounts = [...(await this.inScope()), ...(namespace ? (await this.#deployers.list()).accounts : [])];
    return [...new Map(accounts.map((account) => [releaseKey(account.release), account])).values()];
  }

  #inScopeListing(ref: ObjectRef): Promise<Lister[]> {
    return this.#lookUp("(scope)", ref, () => this.inScope());
  }

  async #lookUp(place: string, ref: ObjectRef, read: () => Promise<Account[]>): Promise<Lister[]> {
    const index = await remember(this.#indexes, place, async () =>
      groupBy(listersIn(await read()), ({ entry }) => nameKey(entry)),
    );
    return (index.get(nameKey(ref)) ?? []).filter(({ entry }) => !ref.namespace || entry.namespace === ref.namespace);
  }
}

/** The releases whose running version has the object. */
export const releasesOf = (listers: Lister[]): Release[] =>
  listers.flatMap(({ account, entry }) => (entry.isComing ? [] : [account.release]));
