import type { Origin } from "../../appliers/applier.ts";
import type { ReleaseName } from "../../appliers/release.ts";
import type { UpgradeOptions } from "../../appliers/upgrade-options.ts";
import type { DryRunApi } from "../../cluster/dry-run-api.ts";
import type { KubeApi } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Policy } from "../../ownership/policy/policy.ts";

export interface PreflightRequest {
  cluster: string;
  /** Used for reads and dry runs only. */
  api: KubeApi;
  dryRuns: DryRunApi;
  policy: Policy;
  /** The coming version of one release. Without it, each release in scope is tried with what it declares now. */
  upgradeTo?: KubeObject[] | undefined;
  /** The running version, for a deployer that has left no manifest of it. */
  running?: KubeObject[] | undefined;
  /** The flags of the command that is about to be run. Without them, the cluster tells who deploys, and how. */
  options?: UpgradeOptions | undefined;
  origin?: Origin | undefined;
  /** Deployers' resources that the user has brought, as from a hub. */
  sources?: KubeObject[] | undefined;
  /** Why the command stops before it writes anything, as with a chart that does not render. The verdict is `fail`. */
  refused?: string | undefined;
  /** Whether the result is to have `changes`. */
  showsChanges?: boolean | undefined;
  /** What the reader of `upgradeTo` had to leave out, each with its cause. Any makes the verdict `unknown`. */
  leftOut?: string[] | undefined;
  /** The release to upgrade. By default it is found from the objects of `upgradeTo` that exist. */
  helmRelease?: ReleaseName | undefined;
  /** Without `upgradeTo`: try the newest revision, even if it has failed, and not the running one. */
  retriesFailed?: boolean | undefined;
  /** For a first install from a chart: the definitions that are created before its other objects. */
  installedFirst?: KubeObject[] | undefined;
  /** The namespace of objects that name none. Without `upgradeTo` or `helmRelease`, its releases are the scope. */
  defaultNamespace: string;
  /** Without `upgradeTo` or `helmRelease`: every release of the cluster is in scope. */
  allNamespaces?: boolean | undefined;
  /** As `helm upgrade --server-side`. By default a release keeps its method, and a new one is applied server-side. */
  serverSide?: boolean | undefined;
  /** Objects in work at once. The default is 8. */
  concurrency?: number | undefined;
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}
