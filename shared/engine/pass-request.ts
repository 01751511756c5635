import type { Release, ReleaseName } from "../appliers/release.ts";
import type { UpgradeOptions } from "../appliers/upgrade-options.ts";
import type { JsonObject } from "../basics/json.ts";
import type { DryRunApi } from "../cluster/dry-run-api.ts";
import type { KubeApi } from "../cluster/kube-api.ts";
import type { Target } from "../cluster/resources.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../fields/object.ts";
import type { Finding } from "../ownership/finding.ts";
import type { Ledger } from "../ownership/ledger.ts";
import type { ObservedWrite } from "../ownership/observed-write.ts";
import type { Policy } from "../ownership/policy/policy.ts";
import type { Coverage } from "./coverage.ts";
import type { Gate, Journal } from "./ports.ts";

export function targetOf({ apiVersion, kind, namespace, name }: ObjectRef): Target {
  return { type: kind, group: groupOf(apiVersion), namespace, name };
}

export type Scope =
  /** These objects. Manifests that declare them still count. */
  | { of: "objects"; targets: Target[] }
  /** The objects of the `current` and `upgradeTo` manifests. */
  | { of: "manifests"; selector?: string | undefined }
  /** The objects of one release. Without a record that lists them, every kind has to be listed to find them. */
  | { of: "release"; release: Release }
  /** Every object of a namespace, or of the whole cluster. */
  | { of: "cluster"; namespace?: string | undefined; selector?: string | undefined };

/** Whether the scope is a namespace, and the object lies beyond it. */
export const isOutside = (scope: Scope, { namespace }: { namespace?: string | undefined }): boolean =>
  scope.of === "cluster" && scope.namespace !== undefined && namespace !== scope.namespace;

export interface Manifests {
  /** The version that the applier has applied. */
  current?: KubeObject[] | undefined;
  /** Earlier versions, as evidence. One object may occur more than once. */
  previous?: KubeObject[] | undefined;
  /** The version that the applier is about to apply, or fails to. */
  upgradeTo?: KubeObject[] | undefined;
  /** What other modules on the cluster declare. A field that one of them declares is no orphan. */
  others?: KubeObject[] | undefined;
}

export interface PassRequest {
  run: string;
  cluster: string;
  api: KubeApi;
  gate: Gate;
  journal: Journal;
  policy: Policy;
  /** Whether a person confirms the writes. Without one, `ownership` evidence needs the policy's opt-in. */
  attended: boolean;
  scope: Scope;
  manifests?: Manifests;
  /** The caller has shown that the scope's objects are of `current`, so its other objects need not be read for that. */
  isVersionShown?: boolean | undefined;
  /** The deployer's own configuration among the files of the running version, if those were read whole. */
  deployerConfig?: JsonObject[] | undefined;
  /** The namespace of manifest objects and targets that name none. */
  defaultNamespace: string;
  /** The applier still re-applies `current`, so write only what that will neither revert nor choke on. */
  upgradeIsOnlyPlanned?: boolean;
  /** The release that is to adopt the objects of the manifests. */
  helmRelease?: ReleaseName | undefined;
  /** The release that gives those objects up to `helmRelease`. */
  fromRelease?: ReleaseName | undefined;
  /** The flags of the command that will make the coming upgrade. */
  options?: UpgradeOptions | undefined;
  /** Deployers' resources that the user has brought, as from a hub. */
  sources?: KubeObject[] | undefined;
  /** The definitions of a chart's `crds/`, which a first install writes before its other objects. */
  installedFirst?: KubeObject[] | undefined;
  /** What the reader of `upgradeTo` had to leave out, each with its cause. */
  leftOut?: string[] | undefined;
  /** The coming upgrade moves to server-side apply. */
  serverSide?: boolean | undefined;
  /** For dry runs of the very request that a deployer would send. */
  dryRuns?: DryRunApi | undefined;
  /** Milliseconds since 1970. The default is the machine's clock. */
  now?(): number;
  /** Recent writes to objects, oldest first, in which to look for fights. `type` is the resource's plural. */
  writes?: { target: Target; writes: ObservedWrite[] }[];
  /** `PassResult.verified` of the last pass with the same manifests and policy. Unchanged objects cost no dry run. */
  verified?: Record<string, string>;
  /** Objects in work at once. The default is 4. */
  concurrency?: number;
  /** Once this aborts, no further object is begun, and the result has a `cursor`. */
  wrapUp?: AbortSignal;
  /** `PassResult.cursor` of a pass with the same scope that had to wrap up. */
  cursor?: string | undefined;
  /** Each repair that can be made by itself is a finding of its own, so that one field can be chosen and another not. */
  itemises?: boolean;
  /** Whether a person has accepted this held repair. By default none is. */
  accepts?(held: Finding): boolean | Promise<boolean>;
  /** Whether to make this safe or accepted repair. By default each is. The others stay `planned`. */
  selects?(planned: Finding): boolean | Promise<boolean>;
  onProgress?(progress: { done: number; total: number }): void;
  /** Called as each finding is final, so a caller keeps those that came before an error. */
  onFinding?(finding: Finding): void;
}

export interface PassResult {
  findings: Finding[];
  /** How many objects were looked at. */
  examined: number;
  coverage: Coverage;
  /** Unless the scope is `cluster`: every object with a verdict, so its other findings can be closed. */
  settled: ObjectRef[];
  /** Targets, and objects of `current`, that do not exist. Those that have a known kind are in `settled` too. */
  missing: Target[];
  /** Objects on which the applier's last apply was not of `current`. Nothing was written to them. */
  versionMismatches: ObjectRef[];
  /** What could not be looked at, such as an API group that is down or forbidden. */
  warnings: string[];
  /** Those of the warnings that are about an object which the scope names. */
  failures: string[];
  /** By uid, the state in which each declared object had no finding: its resourceVersion, and its release's revision. */
  verified: Record<string, string>;
  /** What became of the declared values of the objects that were compared with a manifest. */
  values: Ledger;
  /** Present if the pass wrapped up before the end of its scope. */
  cursor?: string;
}
