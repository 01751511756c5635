// One release's upgrade, as the list of what its deployer will do.

import type { DryRunApi } from "../cluster/dry-run-api.ts";
import type { Address, ApiError } from "../cluster/kube-api.ts";
import type { Edit } from "../fields/edit.ts";
import type { KubeObject, ObjectRef } from "../fields/object.ts";
import type { AppliedBy, Config, Deployer, Origin } from "./applier.ts";
import type { Release, ReleaseRecord } from "./release.ts";
import type { ClusterView } from "./releases.ts";
import type { UpgradeOptions } from "./upgrade-options.ts";

/** A manifest's object, as the cluster has it. */
export interface Located {
  /** In its namespace, if its kind has namespaces. */
  manifest: KubeObject;
  /** Absent if the server does not serve the manifest's API version. */
  address?: Address | undefined;
  /** Another API version that serves the kind. */
  servedAs?: string | undefined;
  live?: KubeObject | undefined;
  /** Why it could not be read. */
  error?: ApiError | undefined;
}

/** What a deployer is asked about an upgrade, and the means that it has to answer. */
export interface Question {
  release: Release;
  /** The deployer, as most of the release's objects show it. */
  applier?: AppliedBy | undefined;
  /** The coming version. Without it, the release is tried with what it declares now. */
  coming?: KubeObject[] | undefined;
  /** The running version, for a deployer that has left no manifest of it. */
  running?: KubeObject[] | undefined;
  /** Some of the coming version could not be read, so what it seems to drop may stay. */
  isPartial: boolean;
  origin?: Origin | undefined;
  defaultNamespace: string;
  options?: UpgradeOptions | undefined;
  serverSide?: boolean | undefined;
  retriesFailed?: boolean | undefined;
  installedFirst?: KubeObject[] | undefined;
  dryRuns: DryRunApi;
  /** Each object is read once, however often it is located. */
  locate(manifests: KubeObject[], namespace: string): Promise<Located[]>;
  applierOf(live: KubeObject, clues: { manifest?: KubeObject; record?: ReleaseRecord }): AppliedBy | undefined;
}

/** What a deployer that is configured in the cluster works its upgrade out from. */
export interface Draft {
  view: ClusterView;
  question: Question;
  /** Absent if its resource cannot be seen. */
  config: Config | undefined;
  writeOf(located: Located): Write;
}

/** One object that the deployer writes. `manifest` has the marks that the deployer adds. */
export interface Write extends Located {
  current?: KubeObject | undefined;
  /** What a failed upgrade since then has declared. */
  failed?: KubeObject | undefined;
  deployer: Deployer;
  /** The deployer refuses an existing object that lacks these. */
  requiredMarks?: Edit[] | undefined;
  hook?: HookRun | undefined;
  /** The object is another release's, or nobody's, so even what is held under the deployer's own name is not its own. */
  takesOver?: boolean | undefined;
  /** It is a definition that is served before the deployer looks the other kinds up. */
  comesFirst?: boolean;
}

/** Unless the last hook is deleted first or is applied over, it may still be in the way of the next. */
export interface HookRun {
  isDeletedFirst: boolean;
  isAppliedOver?: boolean;
  /** It runs after the other objects have been written. */
  comesLast: boolean;
}

/** An object that the coming version lacks. */
export interface Dropped {
  live: KubeObject;
  /** Set if it is another release's, which the upgrade removes. */
  release?: Release;
  isDeleted: boolean;
  message: string;
}

/** What stops an upgrade, whatever its objects are. */
export interface Obstacle {
  rule: "stuck-release" | "upgrade-blocker";
  /** By default, the release itself. */
  object?: ObjectRef;
  message: string;
}

/** Something that could not be tried. */
export interface Unchecked {
  release?: Release;
  object?: ObjectRef;
  /** The cause, and what to do about it. */
  message: string;
  /** It cannot be tried before the upgrade, as with an object whose CRD the upgrade brings. The verdict ignores it. */
  unavoidable?: boolean;
}

export interface Upgrade {
  release: Release | undefined;
  writes: Write[];
  /**
   * - `looked-up-first`: every kind must be served before the first write, so a definition in the upgrade is too late.
   * - `looked-up-in-turn`: a definition in the upgrade is in time for its objects.
   * - `may-be-installed`: the deployer may also install definitions that the manifest does not show.
   */
  kinds: "looked-up-first" | "looked-up-in-turn" | "may-be-installed";
  /** It writes in the order given, so a namespace has to come before its objects. */
  isInOrder?: boolean;
  /** It fails on a new object that is declared twice. */
  refusesTwins?: boolean;
  /** A namespace that it creates, though no manifest has it. */
  createsNamespace?: string | undefined;
  /** The record that it stores first, which counts against a quota. */
  record?: KubeObject | undefined;
  /** It deletes these after its last write. */
  dropped?: Dropped[];
  obstacles?: Obstacle[];
  unchecked?: Unchecked[];
}

export function untriedUpgrade(release: Release | undefined, message: string): Upgrade {
  return { release, writes: [], kinds: "looked-up-first", unchecked: [{ message }] };
}

export function refusedUpgrade(release: Release | undefined, obstacle: Obstacle): Upgrade {
  return { release, writes: [], kinds: "looked-up-first", obstacles: [obstacle] };
}
