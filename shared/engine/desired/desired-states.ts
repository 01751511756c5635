// What a pass's files, release records and audit events say of each object.

import { NO_SETTINGS } from "../../appliers/releases.ts";
import { remember } from "../../basics/collections.ts";
import type { Address, Resource } from "../../cluster/kube-api.ts";
import type { Target } from "../../cluster/resources.ts";
import { resourceKey } from "../../cluster/resources.ts";
import { asDeclared } from "../../fields/manifest.ts";
import { describeRef, type KubeObject, refOf, versionOf } from "../../fields/object.ts";
import { type DesiredState, UNDECLARED } from "../../ownership/desired-state.ts";
import { type LiveObject, liveObjectOf, releasesBeside } from "../../ownership/live-object.ts";
import type { ObservedWrite } from "../../ownership/observed-write.ts";
import { needsEarlierRevisions } from "../../ownership/suspicion.ts";
import type { PassContext } from "../pass-context.ts";
import { type Manifests, targetOf } from "../pass-request.ts";
import { releasesOf } from "./accounts.ts";

const addressKey = ({ resource, namespace = "", name }: Address): string =>
  `${resourceKey(resource)}/${namespace}/${name}`;

export class DesiredStates {
  /** The objects of the files of the running and the coming version. */
  readonly declared: Address[] = [];
  /** Objects of the running version whose kind is not served. */
  readonly unserved: Target[] = [];
  readonly #desired = new Map<string, DesiredState>();
  readonly #writes = new Map<string, ObservedWrite[]>();
  readonly #resources = new Map<string, Promise<Resource | undefined>>();
  readonly #context: PassContext;

  private constructor(context: PassContext) {
    this.#context = context;
  }

  static async of(context: PassContext): Promise<DesiredStates> {
    const desiredStates = new DesiredStates(context);
    const { manifests = {}, writes = [] } = context.request;
    for (const role of ["current", "upgradeTo", "previous", "others"] as const) {
      for (const object of manifests[role] ?? []) await desiredStates.#declare(object, role);
    }
    for (const { target, writes: observed } of writes) {
      const address = await desiredStates.addressOf(target);
      if (address) desiredStates.#writes.set(addressKey(address), observed);
    }
    return desiredStates;
  }

  /** Nothing if the kind is not served. */
  async addressOf(target: Target, version?: string): Promise<Address | undefined> {
    const { resources, request } = this.#context;
    const namespace = target.namespace || request.defaultNamespace;
    const key = `${target.group}/${version}/${target.type}`;
    const resource = await (target.group === undefined
      ? resources.findHolder({ ...target, namespace })
      : remember(this.#resources, key, () => resources.find(target, version)));
    return resource && { resource, namespace: resource.namespaced ? namespace : undefined, name: target.name };
  }

  inFiles(address: Address): DesiredState {
    return this.#desired.get(addressKey(address)) ?? UNDECLARED;
  }

  writesTo(address: Address): ObservedWrite[] {
    return this.#writes.get(addressKey(address)) ?? [];
  }

  /** `object` with its applier, and with what that declares now. Its metadata is enough. */
  async lookUp(address: Address, object: KubeObject): Promise<LiveObject> {
    const { deployers, accounts, request } = this.#context;
    const listers = await accounts.listersOf(refOf(object));
    const listedBy = listers && releasesOf(listers);
    const { record, unreadableRecord } = await deployers.desired(object, listedBy);
    const files = this.inFiles(address);
    const isKnown = record || unreadableRecord || listers?.length;
    const live = liveObjectOf(object, isKnown ? { ...files, record, unreadableRecord, listedBy } : files, request);
    const otherReleases = listedBy?.length ? releasesBeside(live, listedBy) : [];
    const profile = files.upgradeTo && live.applier?.profile;
    const { config } = profile?.upgrade ? await deployers.of(profile).settings(object, undefined) : NO_SETTINGS;
    return otherReleases.length > 0 || config
      ? live.with({ desired: { ...live.desired, otherReleases, config } })
      : live;
  }

  /** Adds the release's earlier revisions, if they could be evidence against one of the object's fields. */
  async withEarlierRevisions(live: LiveObject): Promise<LiveObject> {
    const { object, desired, options } = live;
    if (!desired.record || !needsEarlierRevisions(live)) return live;
    const { earlier, problems } = await desired.record.readEarlier();
    for (const problem of problems)
      this.#context.warnings.add(`${problem}, so what only that revision declared is not found`);
    return liveObjectOf(object, { ...desired, record: { ...desired.record, earlier } }, options);
  }

  async #declare(object: KubeObject, role: keyof Manifests): Promise<void> {
    const target = targetOf(refOf(object));
    const address = await this.addressOf(target, versionOf(object.apiVersion));
    if (!address) {
      if (role === "current") this.unserved.push(target);
      return;
    }
    const key = addressKey(address);
    const hasEarlier = Boolean(this.#context.request.manifests?.previous?.length);
    const known = this.#desired.get(key) ?? { ...UNDECLARED, hasEarlier };
    const manifest = asDeclared(object, address.namespace);
    if (role === "previous" || role === "others") {
      this.#desired.set(key, { ...known, [role]: [...(known[role] ?? []), manifest] });
      return;
    }
    if (known[role])
      this.#context.warnings.add(`${describeRef(refOf(manifest))} is declared twice; the last counts, as with kubectl`);
    if (!known.current && !known.upgradeTo) this.declared.push(address);
    this.#desired.set(key, { ...known, [role]: manifest });
  }
}
