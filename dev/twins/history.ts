// A history is plain JSON, so one that fails can be pasted into a test.
import type { DeployerName } from "../differential/deployers.ts";
import type { Kind, Settings } from "./module.ts";
import type { Neighbour } from "./neighbours.ts";
import type { Moment } from "./relay.ts";
import type { Rights } from "./rights.ts";

/** `applier` sends server-side applies as a controller does, and `create` is `kubectl create`. */
export type Deployer = DeployerName | "applier" | "create";

export interface Deploy {
  do: "deploy";
  by: Deployer;
  version: Settings;
  /** What this site has changed in its copy of the manifests. */
  site?: Settings;
  /** The version also has an object that the server refuses. */
  broken?: boolean;
  flags?: string[];
}

/** To the last revision that succeeded before the newest one. */
export interface Rollback {
  do: "rollback";
  by: DeployerName;
}

export type Step =
  | Deploy
  | Rollback
  /** `by` is a field manager. `kubectl-client-side-apply` is the real `kubectl apply` of an edited manifest. */
  | { do: "edit"; by: string; set: Settings }
  /** A server-side apply of these features alone. */
  | { do: "apply-part"; by: string; set: Settings }
  /** The autoscaler sets the replicas. */
  | { do: "autoscale" }
  | { do: "add"; neighbour: Neighbour }
  | { do: "delete-certificate" };

/** How `fix --yes` is run. */
export interface Repair {
  revertEdits?: boolean;
  /** It is given the running version with `-f`, and the earlier ones with `--previous`. */
  manifests?: boolean;
  upgradeTo?: Deploy;
  rights?: Rights;
  /** A deployer acts in the middle of it. The other twin gets that step too. */
  during?: { at: Moment; step: Deploy | Rollback };
  /** It is undone, after these steps. */
  undoAfter?: Step[];
}

export interface History {
  kinds: Kind[];
  /** The server or the deployer may refuse any step, and the history goes on. */
  past: Step[];
  repair: Repair;
  next: Deploy | Rollback;
}

export const isHelm = (deployer: Deployer): boolean => deployer.startsWith("helm");
