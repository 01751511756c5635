// The files that `fleet connect` can print.
import { eksFilterPattern, gkeLogFilter } from "../../../shared/fleet/intake/source-filters.ts";
import {
  AUDIT_POLICY_FILE,
  type AuditChoices,
  apiServerFlags,
  auditPolicy,
  WEBHOOK_FILE,
  webhookKubeconfig,
} from "./audit.ts";
import { argoSecretPatch, argoSettingsPatch, fluxObjects, releaseWebhookUrl } from "./deployers.ts";
import { guardObjects } from "./guard.ts";
import { rbacObjects, userOf } from "./rbac.ts";
import type { RbacRule } from "./rights.ts";
import { toYaml } from "./yaml.ts";

export interface PartInputs extends AuditChoices {
  cluster: string;
  rules: RbacRule[];
  user: string | undefined;
  serverFolder: string;
  fluxNamespaces: string[] | undefined;
  /** Of the webhook's certificate, if that is a private one. */
  authority: Buffer | undefined;
  webhookUrl(): Promise<string>;
  /** The same on each call. The first may issue it. */
  token(): Promise<string>;
}

export interface Part {
  file: string;
  purpose: string;
  needsCluster?: boolean;
  /** Printed only with `--only`. */
  onRequest?: boolean;
  content(inputs: PartInputs): string | Promise<string>;
}

export const PARTS = {
  rbac: {
    file: "rbac.yaml",
    purpose: "apply it to the cluster",
    content: ({ rules, user }) => toYaml(...rbacObjects(rules, user)),
  },
  guard: {
    file: "guard.yaml",
    purpose: "apply it on Kubernetes 1.30 or later, so that the role creates objects only as a dry run",
    content: ({ user }) => toYaml(...guardObjects(userOf(user))),
  },
  "audit-policy": {
    file: AUDIT_POLICY_FILE,
    purpose: "for the API server; a policy that logs writes will do instead",
    content: (inputs) => toYaml(auditPolicy(inputs.rules, inputs)),
  },
  webhook: {
    file: WEBHOOK_FILE,
    purpose: "for the API server; it holds the cluster's token",
    needsCluster: true,
    content: async ({ webhookUrl, token, authority }) =>
      toYaml(webhookKubeconfig(await webhookUrl(), await token(), authority)),
  },
  flags: {
    file: "kube-apiserver.flags",
    purpose: "add them to the API server's command",
    content: (inputs) => `${apiServerFlags(inputs.serverFolder, inputs).join("\n")}\n`,
  },
  flux: {
    file: "flux.yaml",
    purpose: "apply it if Flux runs in the cluster; it holds the cluster's token",
    needsCluster: true,
    content: async ({ webhookUrl, token, authority, fluxNamespaces }) =>
      toYaml(...fluxObjects(releaseWebhookUrl(await webhookUrl()), await token(), authority, fluxNamespaces)),
  },
  argocd: {
    file: "argocd-notifications-cm.patch.yaml",
    purpose: "if Argo CD runs in the cluster, merge it into that ConfigMap with kubectl patch",
    needsCluster: true,
    content: async ({ webhookUrl }) => toYaml(argoSettingsPatch(releaseWebhookUrl(await webhookUrl()))),
  },
  "argocd-secret": {
    file: "argocd-notifications-secret.patch.yaml",
    purpose: "merge it into that Secret in the same way; it holds the cluster's token",
    needsCluster: true,
    content: async ({ token }) => toYaml(argoSecretPatch(await token())),
  },
  "eks-filter": {
    file: "eks-filter-pattern.txt",
    purpose: "the pattern of the log group's subscription filter",
    onRequest: true,
    content: ({ skippedUsers }) => `${eksFilterPattern(skippedUsers)}\n`,
  },
  "gke-filter": {
    file: "gke-log-filter.txt",
    purpose: "the filter of the log sink",
    needsCluster: true,
    onRequest: true,
    content: ({ cluster, skippedUsers }) => `${gkeLogFilter(cluster, skippedUsers)}\n`,
  },
} satisfies Record<string, Part>;
export type PartName = keyof typeof PARTS;
