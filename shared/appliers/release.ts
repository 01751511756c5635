import type { KubeObject } from "../fields/object.ts";

/** One deployed unit: a Helm release, an Application, a Kustomization, a kapp app, a Kyma module, a namespace's objects. */
export interface Release {
  /** `helm`, `argocd`, `flux`, `kapp`, `kubectl`, `kyma`, `terraform`, `pulumi` or `eks`. */
  deployer: string;
  namespace?: string;
  name: string;
  revision?: string;
}

/** A release as a person names it, whose deployer keeps records. */
export interface ReleaseName {
  namespace: string;
  name: string;
}

export const releaseNamed = ({ namespace, name }: ReleaseName): Release => ({ deployer: "helm", namespace, name });

/** A release as its deployer's own record or status shows it. */
export interface DeployedRelease extends Release {
  /** A chart's or a module's version, or a source's revision. */
  version?: string;
  /** The deployer is applying another version, or has failed to. */
  upgrade?: { state: "pending" | "failed"; version?: string };
}

/** What a release's record in the cluster says of one of its objects. */
export interface ReleaseRecord {
  release: Release;
  /** Whether the next upgrade will be applied server-side, unless it is told otherwise. */
  isServerSide: boolean;
  current: KubeObject | undefined;
  /** Whether a failed or pending revision changes the object. `coming` is then what that revision declares. */
  isUpgrading: boolean;
  coming: KubeObject | undefined;
  /** The newest revision and its status, such as `3 (failed)`. */
  newest: string;

  isPending: boolean;
  hasEarlier: boolean;
  /** An earlier revision was left half applied. */
  hasFailedBefore: boolean;
  /** The objects that a failed or pending revision deletes once it goes through, as the running one declares them. */
  doomed(): KubeObject[];
  /** Asks the server afresh whether the newest revision is still the same. */
  isCurrent(): Promise<boolean>;
  /** Reads the revisions before the running one. `problems` name those that cannot be read. */
  readEarlier(): Promise<{ earlier: EarlierRevision[]; problems: string[] }>;
}

/** What a revision before the running one declared of an object. */
export interface EarlierRevision {
  manifest: KubeObject;
  hasFailed: boolean;
  /** When the deployer began with it, and with the next revision, in milliseconds. */
  startedAt: number;
  replacedAt: number;
}

/** Commands as argument lists, to be run in turn. None names a kubeconfig or a context. */
export interface WayOut {
  /** What they do, as a sentence. */
  purpose: string;
  commands: string[][];
  /** Each reads what the one before it prints. */
  isPipeline?: boolean;
}

/** The same for every revision of a release. */
export const releaseKey = ({ deployer, namespace = "", name }: Release): string => `${deployer}/${namespace}/${name}`;

export function describeRelease({ deployer, namespace, name }: Release): string {
  return `${deployer} release ${namespace ? `${namespace}/` : ""}${name}`;
}
