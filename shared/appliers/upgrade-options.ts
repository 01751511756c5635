import type { GroupKind } from "../kinds/kind.ts";
import type { Applier } from "./applier.ts";
import type { Release } from "./release.ts";

/** What the flags of a deployer's command change about an upgrade. A flag that was not given is left out. */
export interface UpgradeOptions {
  /** Whose command it is, as in `release.deployer`. */
  deployer: string;
  /** The release that the command names, unless that is Helm's. */
  release?: Release | undefined;
  /** The controller that runs Helm, if it is not a person's command. */
  runBy?: Applier | undefined;
  /** Argo CD's, in place of the Application's. */
  syncOptions?: string[] | undefined;
  /** `--field-manager`. */
  manager?: string | undefined;
  /** `--install`: a release that does not exist is installed. */
  mayInstall?: boolean | undefined;
  createsNamespace?: boolean | undefined;
  forcesConflicts?: boolean | undefined;
  /** Helm's `--force` or `--force-replace`: each object is sent whole. */
  replaces?: boolean | undefined;
  /** `--force` of kubectl and Argo CD: an object whose patch is refused is deleted and created anew. */
  recreates?: boolean | undefined;
  takesOwnership?: boolean | undefined;
  skipsHooks?: boolean | undefined;
  /** An unknown field is dropped, and not refused. */
  isLenient?: boolean | undefined;
  /** How many revisions are kept. With 0, all are. */
  historyMax?: number | undefined;
  /** `--prune`. Without `kinds`, kubectl looks at its usual ones. */
  prunes?: { selector?: string | undefined; kinds?: GroupKind[] | undefined } | undefined;
}
