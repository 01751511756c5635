// All that the engine asks of a deployer about one cluster. A deployer only reads.

import type { JsonObject } from "../basics/json.ts";
import type { KindLists } from "../cluster/kind-lists.ts";
import type { KubeApi } from "../cluster/kube-api.ts";
import type { Resources } from "../cluster/resources.ts";
import type { Edit } from "../fields/edit.ts";
import type { KubeObject, ObjectRef } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import type { Config } from "./applier.ts";
import type { DeployedRelease, Release, ReleaseRecord, WayOut } from "./release.ts";
import type { Question, Upgrade } from "./upgrade.ts";

/** What one pass has read of a cluster, and need not read twice. */
export interface ClusterView {
  api: Pick<KubeApi, "catalogue" | "get" | "list">;
  resources: Resources;
  lists: KindLists;
  /** Deployers' resources that the user has brought, as from a hub. They outrank the cluster's own. */
  sources: KubeObject[];
  /** Every release of this namespace, or of the cluster, will be needed. */
  sweep?: { namespace?: string | undefined } | undefined;
  /** Milliseconds since 1970. */
  now(): number;
}

/** One deployer's releases in one cluster. */
export interface Releases {
  /** The live releases that belong in `namespace` or list an object there. Without one, all. With a `name`, only those of it. */
  list(namespace?: string, name?: string): Promise<Accounts>;
  /** Nothing if there is no such release. Throws `UnreadableRecordError` if that cannot be told. */
  find(release: Release): Promise<Account | undefined>;
  /** What its record declares of `object`, of which the metadata is enough. `listers` are the releases that list it. */
  desired?(object: KubeObject, listers: readonly Release[]): Promise<Desired>;
  /** What the deployer has been told about `object`. `files` are its own configuration, if the user has given that. */
  settings(object: KubeObject, files: JsonObject[] | undefined, declared?: KubeObject): Promise<Settings>;
  /** What is amiss with a release whose last attempt succeeded. */
  warningsAbout?(release: Release, manifestOf: (live: KubeObject) => KubeObject | undefined): Promise<string[]>;
  /** The release of `object`, where its own marks do not have the name. */
  releaseOf?(object: KubeObject): Promise<Release | undefined>;
  /** Whether `object` is the record or the resource of one of its releases. */
  isAnchor(object: KubeObject): boolean;
  /** What is wrong with the release of `anchor` as a whole. */
  status(anchor: KubeObject): Promise<Fault[]>;
  /** For an object that no release lists: whether it was one of this deployer's, and is not kept on purpose. */
  abandoned(object: KubeObject): Promise<Fault | undefined>;
  /** Why `adopter` must not adopt `object`, if another of its releases is the reason. `giver` will let it go. */
  rivalOf?(adopter: Release, object: KubeObject, giver?: Release): Promise<string | undefined>;
  /** The change to a release's record by which it gives `objects` up, if it lists any of them. */
  giveUp?(anchor: KubeObject, objects: ObjectRef[]): Promise<Fault[]>;
  /** What it will do to upgrade one release. */
  upgrade(question: Question): Promise<Upgrade>;
}

export interface Accounts {
  accounts: Account[];
  /** Why there may be more. */
  problems: string[];
}

/** A release's own account of itself. */
export interface Account {
  release: DeployedRelease;
  /** Its records, the newest first, or its resource. */
  anchors: [ObjectRef, ...ObjectRef[]];
  /** The namespace into which it deploys, if it has one. */
  home: string | undefined;
  /** Absent if the deployer keeps no list, or has not made one yet. */
  objects: Listed[] | undefined;
  /** Asks the server afresh whether the account still stands. */
  isCurrent(): Promise<boolean>;
  /** How to have one of its objects created again. */
  recreate(object: ObjectRef): Promise<WayOut | undefined>;
  /** What it has listed before, and may have left behind. */
  formerly?(): Promise<ObjectRef[]>;
}

export function concerns({ home, anchors, objects = [] }: Account, namespace: string): boolean {
  return home === namespace || [...anchors, ...objects].some((each) => each.namespace === namespace);
}

/** The namespace counts only if the kind has namespaces. */
export interface Listed extends ObjectRef {
  /** Only an upgrade that has not finished lists it. */
  isComing?: boolean;
  /** It need not exist, as with a Job that has been cleaned up. */
  isOptional?: boolean;
  /** The list may be ahead of what runs, so its absence is in doubt. */
  mayBeNew?: boolean;
}

export interface Desired {
  record?: ReleaseRecord | undefined;
  /** Why a record that may list the object cannot be read. */
  unreadableRecord?: string | undefined;
}

/** A setting that could not be read. */
export interface Unseen {
  /** Such as "Whether its Application ignores this field: …". */
  message: string;
  /** The changes that depend on it. */
  holds: "any write" | "values" | "overwrites";
}

export interface Settings {
  /** Whether a resource in this cluster has the deployer deploy the object. */
  isConfigured: boolean;
  /** Why that cannot be told. */
  problem?: string | undefined;
  config?: Config | undefined;
  optOut?: string | undefined;
  ignoredPaths: Path[];
  unseen: Unseen[];
}

export const NO_SETTINGS: Settings = { isConfigured: false, ignoredPaths: [], unseen: [] };

/** A fault that only a release's list or status shows. */
export interface Fault {
  rule: "stuck-release" | "failed-release" | "missing-object" | "abandoned-object" | "missed-change" | "helm-adoption";
  release: Release;
  object: ObjectRef;
  paths?: string[];
  message: string;
  wayOut?: WayOut | undefined;
  /** The edits of the release's record that end it, if any do. */
  repair?(record: KubeObject): Promise<Edit[]>;
}

export class UnreadableRecordError extends Error {
  override readonly name = "UnreadableRecordError";
}
