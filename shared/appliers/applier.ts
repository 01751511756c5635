import type { JsonObject } from "../basics/json.ts";
import type { Edit } from "../fields/edit.ts";
import type { KubeObject, ManagedFieldsEntry, Metadata, ObjectRef } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import type { DeployedRelease, Release, ReleaseRecord, WayOut } from "./release.ts";
import type { ClusterView, Listed, Releases } from "./releases.ts";
import type { Requests } from "./requests/requests.ts";
import type { Draft, Located, Question, Upgrade } from "./upgrade.ts";
import type { UpgradeOptions } from "./upgrade-options.ts";

/** `three-way` patches an object by its last manifest; `replace` sends the whole object. */
export type Method = "server-side" | "three-way" | "replace";

/** A deployer's way of applying. To add one, write a profile and list it in `profiles.ts`. */
export interface Applier {
  /** As findings name it in `release.deployer`. */
  deployer: string;
  /** As messages name it. */
  title: string;
  /** Its names in managedFields, the usual one first. `*` is a wildcard. */
  managers: readonly [string, ...string[]];
  /** How it applies without server-side apply, if it can. */
  clientSide?: Exclude<Method, "server-side">;
  /** Whether its server-side apply takes fields from other owners, or stops at the conflict. */
  forces: boolean;
  /** The setting with which it takes the fields, if it stops at a conflict by default. */
  howToForce?: string;
  /** The setting with which it sends a whole object, where it can work out no patch. */
  howToReplace?: string;
  /** The setting with which it adopts an object that lacks its marks, and what follows from that. */
  howToAdopt?: string;
  /** The annotation with which an object stays when its release drops it. */
  keepMark?: KeepMark;
  /** Its releases in one cluster. Without this, they are those that its `source` tells of. */
  open?(view: ClusterView): Releases;
  /** The objects that its command deletes because the coming version lacks them. */
  prunes?(view: ClusterView, question: Question, coming: Located[]): Promise<Pick<Upgrade, "dropped" | "unchecked">>;
  /** What it will do to upgrade one release, where that is more than to write each object. */
  upgrade?(draft: Draft): Promise<Upgrade>;
  /** The method by which it will write `manifest`, if it can be told another than the `usual` one. */
  methodFor?(told: Told, manifest: KubeObject, usual: Method): Method;
  /** The method that a manager's name stands for, if it has a name for each. */
  methodOf?(manager: string): Method;
  /** Set if it keeps each release's manifest in a record. Only that record then shows that it deploys an object. */
  isRecord?(object: KubeObject): boolean;
  /** People run it too, so it counts only where no other deployer does. */
  isRunByHand?: boolean;
  /**
   * - `whole`: it is only ever given whole objects, so a field that it does not hold is none of the module's.
   * - `part`: it often applies only a part of an object.
   */
  declares?: "whole" | "part";
  /** It takes existing objects over, and unlocks a pending release, without being asked. */
  helpsItself?: boolean;
  /** Text in its source files that it replaces before it applies them. */
  placeholder?: RegExp;
  /** The labels and annotations that it adds, which no manifest shows. */
  marks?: RegExp;
  /** The annotation in which a client-side apply leaves its manifest. An incomplete one may lack a missed change. */
  record?: { annotation: string; isComplete: boolean };
  /** Whether its marks name `object` itself. Controllers and people copy marks to other objects. */
  hasMarked?(object: KubeObject): boolean;
  releaseOf(object: KubeObject): Release | undefined;
  /** Why it does not manage the whole object, if the metadata of the object or of its manifest says so. */
  optOut?(metadata: Metadata): string | undefined;
  source?: Source;
  /** The fields that documents among its manifests tell it to leave alone. The cluster has no copy of those. */
  ignoredByFiles?(documents: JsonObject[], object: KubeObject): Path[];
  /** What it adds to a manifest before applying it, as far as the live object shows. */
  additions?(object: KubeObject, manifest: KubeObject): Edit[];
  /** What it changes in a manifest before it sends it. */
  adapt?(deployer: Deployer, manifest: KubeObject, live: KubeObject | undefined): KubeObject;
  /** What it will make of an object that the server has `stored` otherwise than `manifest` says. */
  remarkOn?(deployer: Deployer, manifest: KubeObject, stored: KubeObject): string | undefined;
  /** Whether it leaves a controller's value at `path` alone without being told to. */
  keeps?(object: KubeObject, path: Path, isDeclared: boolean): boolean;
  /** How it writes `coming`, where that differs from the usual requests of its method. */
  requests?(deployer: Deployer, coming: KubeObject, live: KubeObject | undefined): Requests;
  /** How to make it leave `paths` to the controller that sets them. */
  advise(object: KubeObject, paths: readonly Path[], method: Method): string;
}

/** The kind of object in the cluster that configures a release and holds its status, such as a Kustomization. */
export interface Source {
  group: string;
  kind: string;
  labelSelector?: string;
  /** Whether `source` is the one that deploys `object`. */
  deploys(source: KubeObject, object: KubeObject): boolean;
  releasesIn(source: KubeObject): DeployedRelease[];
  /** The objects that it lists. Nothing if it keeps no list, or has not made one yet. */
  listedIn?(source: KubeObject): Listed[] | undefined;
  /** Whether it has been told that it need not list `live`. */
  isTolerated?(live: KubeObject): boolean;
  /** The namespace into which it deploys. */
  homeOf?(source: KubeObject): string | undefined;
  /** The deployer's own words, if its last attempt failed. */
  failureIn?(source: KubeObject): string | undefined;

  /** The command that shows them, where kubectl cannot. */
  describe?(source: KubeObject): string | undefined;
  /** The command that has it create one of its objects again. */
  recreate?(source: KubeObject, object: ObjectRef): WayOut;
  /** Set if an object's own marks do not have the name of its release. */
  namesRelease?: boolean;
  optOut?(source: KubeObject): string | undefined;
  /** The settings of `source` whose effect on `object`, or on any object, is not modelled. */
  notModelled?(config: Config, object?: KubeObject): string[];
  /** What the user can do about files that lack what `source` adds to them, such as values or patches. */
  howToRender?(source: KubeObject, coming: KubeObject[], origin: Origin): string | undefined;
  /** The release that is removed if `source` is deleted, or changed to `coming`. */
  removes?(source: KubeObject, coming: KubeObject | undefined): Removal | undefined;
  /** What else is amiss, though the last attempt succeeded. `read` gives a listed object with its manifest. */
  warningsAbout?(config: Config, read: (ref: ObjectRef) => Promise<Compared | undefined>): Promise<string[]>;
  sharedSettings?(source: KubeObject): SharedSettings;
  /** How a user can show us a source that is in another cluster. */
  howToSee?: string;
  /** The fields of `object` that `source` or the shared settings tell the deployer to leave alone. */
  ignoredIn?(config: Config, object: KubeObject, declared?: KubeObject): Path[];
}

/** What a deployer has been told about one release. */
export interface Config {
  source: KubeObject;
  /** Its settings for all releases, unless there is a reason why they cannot be read. */
  shared?: JsonObject | undefined;
  whyNotShared?: string | undefined;
}

/** The ConfigMap with settings for all of a deployer's releases, and which of its keys matter. Each is YAML. */
export interface SharedSettings {
  namespace: string;
  name: string;
  keys: RegExp;
  isElsewhere: boolean;
}

/** A coming version that the deployer has not rendered itself: the user's files, with subfolders or not, or a build. */
export type Origin = "files" | "nested files" | "built";

export interface Compared {
  live: KubeObject;
  manifest: KubeObject | undefined;
}

export interface Removal {
  release: Release;
  /** Such as "HelmRelease shop/web is deleted". */
  why: string;
  /** Its objects are on another cluster. */
  isElsewhere: boolean;
  /** `isRewritten` says that the upgrade which removes the release writes the object itself. */
  spares(live: KubeObject, isRewritten: boolean): boolean;
}

export interface KeepMark {
  key: string;
  value: string;
}

/** A deployer at work on one object. */
export interface AppliedBy {
  profile: Applier;
  method: Method;
  /** It may have gone back to client-side apply since. */
  isMethodInDoubt?: boolean;
  /** The entry to which values are handed. It is a new, empty one if the deployer holds nothing. */
  entry: ManagedFieldsEntry;
  /** All of the object's entries that are the deployer's own. */
  entries: ManagedFieldsEntry[];
  release: Release | undefined;
  /** The record that shows it, for a deployer that keeps records. */
  record?: ReleaseRecord | undefined;
}

/** A deployer as it will make one upgrade. */
export interface Deployer {
  profile: Applier;
  manager: string;
  method: Method;
  /** The running version was applied client-side. */
  wasClientSide: boolean;
  config?: Config | undefined;
  options?: UpgradeOptions | undefined;
}

export type Told = Pick<Deployer, "config" | "options">;

/** The value of a label or an annotation that a deployer reads from either. */
export function markIn({ labels, annotations }: Metadata, key: string): string {
  return (annotations?.[key] ?? labels?.[key] ?? "").toLowerCase();
}
