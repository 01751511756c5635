import type { ReleaseName } from "../../shared/appliers/release.ts";
import type { DeployCommand } from "./programs/program.ts";

export type Format = "table" | "json" | "html" | "markdown" | "junit";

/** The flags of the direct commands, as commander parses them. */
export interface DirectOptions {
  kubeconfig?: string;
  context?: string[];
  allContexts?: boolean;
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  applier?: string[];
  stale?: string[];
  revertEdits?: boolean;
  policy?: string;
  filename?: string[];
  previous?: string[];
  upgradeTo?: string[];
  helmRelease?: ReleaseName;
  fromRelease?: ReleaseName;
  kustomization?: ReleaseName;
  argocd?: boolean;
  baseline?: string;
  verbose?: boolean;
  serverSide?: boolean;
  values?: string[];
  set?: string[];
  reuseValues?: boolean;
  auditLog?: string;
  concurrency?: number;
  rate?: number;
  requestTimeout?: number;
  output: Format;
  yes?: boolean;
  accept?: string[];
  only?: string[];
  /** Those after `--`. */
  words?: string[] | undefined;
  /** What they mean, once `withCommand` has read them. */
  command?: DeployCommand | undefined;
}
