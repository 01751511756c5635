// What a deployer's program has to say about the words after `--`. Each has a module, listed in `dispatch.ts`.
import type { PreflightRequest } from "../../../shared/engine/preflight/request.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import type { Cluster, Login } from "../clusters.ts";
import type { CommandLine, FlagTable } from "./flags.ts";

type OfOneRelease = "upgradeTo" | "helmRelease" | "serverSide" | "options" | "refused" | "leftOut" | "installedFirst";

/** What a command would do to one release. */
export interface Upgrade
  extends Partial<Pick<PreflightRequest, OfOneRelease | "defaultNamespace" | "sources" | "origin">> {
  /** What a reader should know of how it was rendered. The verdict ignores them. */
  notes?: string[] | undefined;
  /** What could not be followed. Any makes the verdict `unknown`. */
  doubts?: string[] | undefined;
  /** The command stops at the release's record, which `fix` may be able to mend. */
  isStuck?: boolean | undefined;
  /** The command finds nothing to do for this release. */
  isSkipped?: boolean | undefined;
}

/** Where a command points. What it leaves open is up to our own flags, and then to the kubeconfig. */
export interface Destination {
  kubeconfig?: string | undefined;
  context?: string | undefined;
  namespace?: string | undefined;
  login?: Login | undefined;
}

/** A command's work on one cluster. */
export interface Step {
  destination: Destination;
  /** Values that the program itself hands on as flags, and that no output may hold. */
  secrets?: string[];
  /** Starts what `upgrades` will wait for, so that it runs while our own code loads. */
  begin?(destination: Destination): void;
  /** `destination` has our own flags filled in. Throws if the upgrades cannot be worked out. */
  upgrades(destination: Destination, cluster: Cluster, api: KubeClient): Promise<Upgrade[]>;
}

export interface Program {
  flags: FlagTable;
  /** `given` is what our own flags say. Must write nothing to any cluster. */
  steps(command: CommandLine, given: Destination): Promise<Step[]>;
}

/** The words after `--`, once they are understood. */
export interface DeployCommand {
  /** To be printed: without secret values. */
  shown: string[];
  /** Values that no output may hold. */
  secrets: string[];
  steps: Step[];
}
