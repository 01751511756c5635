// One release's upgrade, as the list of what its deployer will do.

import type { Deployer } from "../../appliers/applier.ts";
import type { HookRun } from "../../appliers/helm/upgrade.ts";
import type { Release } from "../../appliers/release.ts";
import type { Edit } from "../../fields/edit.ts";
import type { KubeObject, ObjectRef } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import type { Located } from "./locate.ts";
import type { Effect, Unchecked } from "./result.ts";

/** One object that the deployer writes. `manifest` has the marks that the deployer adds. */
export interface Write extends Located {
  current?: KubeObject | undefined;
  /** What a failed upgrade since then has declared. */
  failed?: KubeObject | undefined;
  deployer: Deployer;
  /** The deployer refuses an existing object that lacks these. */
  requiredMarks?: Edit[] | undefined;
  hook?: HookRun | undefined;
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
  /** What is known before any write is tried. */
  known?: Report | undefined;
}

/** Put off, so that the objects of a cluster's releases are not all in memory at once. */
export type PendingUpgrade = () => Promise<Upgrade>;

export type Failure = Pick<Finding, "rule" | "paths" | "managers" | "message" | "reason" | "deployerAdvice">;

export interface Report {
  failures: (Failure & { object: ObjectRef })[];
  sideEffects: Effect[];
  unchecked: Unchecked[];
}

export function untriedUpgrade(release: Release | undefined, message: string): Upgrade {
  return {
    release,
    writes: [],
    kinds: "looked-up-first",
    known: { failures: [], sideEffects: [], unchecked: [{ message }] },
  };
}
