import type { Json } from "../basics/json.ts";
import type { Difference } from "../fields/diff.ts";
import type { KubeObject } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import type { Dependency } from "./dependencies.ts";
import type { Health } from "./health.ts";

export interface GroupKind {
  group: string;
  kind: string;
}

/** An object as it is and as a write would leave it. */
export interface Transition {
  before: KubeObject;
  after: KubeObject;
  /** Whether the module has a use for a field. */
  isWanted(path: Path): boolean;
  /** The value that the module wants there, in its coming version if there is one. */
  wantedAt(path: Path): Json | undefined;
}

/** A field whose loss no evidence can justify. */
export interface Precious {
  path: Path;
  /** Such as "a Secret's value". */
  what: string;
}

export interface Allocation {
  /** Such as "node port 30080". */
  what: string;
  /** The field that asks for it. */
  path: Path;
}

/** What is special about a kind. To add one, write a file and list it in `kinds.ts`. */
export interface Kind extends GroupKind {
  /** Where its pod's `metadata` and `spec` are. */
  podTemplate?: Path;
  /** How an object stands. Without this, its `Ready` or `Available` condition tells. */
  health?(object: KubeObject): Health;
  /** Its objects end by themselves, and are then often cleaned up. */
  runsToCompletion?: boolean;
  /** What is lost for good when the object is deleted, if anything is. */
  dataIn?(object: KubeObject): string | undefined;
  /** What a change of one of its fields deletes for good. */
  lostByUpdate?(before: KubeObject, after: KubeObject): Precious[];
  /** What the object takes that no other in the cluster can have. */
  allocationsOf?(object: KubeObject): Allocation[];
  /** What it counts towards a quota, besides `count/…`. */
  usageOf?(object: KubeObject): Record<string, number>;
  /** Path patterns of fields that are never removed or overwritten. */
  protected?: readonly string[];
  /** As `protected`, but only for an object that has the top-level field `onlyWith`. */
  protectedIf?: { onlyWith: string; paths: readonly string[] };
  /** Path patterns of fields that the server hands out. One goes with what it belongs to, and never by itself. */
  allocated?: readonly string[];
  precious?(object: KubeObject): Precious[];
  /** A whole manifest declares one path of each of these groups, if the object has any. */
  essentials?: readonly (readonly Path[])[];
  /** The plain field that `path` is or lies in. Ownership alone is evidence enough to remove a plain field whole. */
  plainFieldAt?(path: Path, object: KubeObject): Path | undefined;
  /** Whether a strategic merge patch removes the field at `path` unless the manifest names it. */
  isClearedByPatch?(path: Path): boolean;
  /** Whether a change outside the metadata restarts, starts or stops pods. */
  restartsPods?(change: Difference): boolean;
  /** Whether the server, or what follows from the change, allows no way back. */
  isIrreversible?(change: Difference): boolean;
  /** Why `change` makes no sense without another that the write does not make. */
  belongsTogether?(change: Difference, transition: Transition): string | undefined;
  /** Whether its creator holds this field without ever having declared it. */
  isFilledInOnCreation?(object: KubeObject, path: Path): boolean;
  /** What an object of this kind needs of others. */
  dependencies?(object: KubeObject): Dependency[];
  /** Whether its dependencies may lie in other namespaces than its own. */
  refersAcrossNamespaces?: boolean;
  /** The kinds that may depend on the field at `path`. */
  referrersOf?(path: Path): readonly GroupKind[];
}
