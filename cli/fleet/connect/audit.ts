import { posix } from "node:path";
import { KIB } from "../../../shared/formats/limits.ts";
import { kubeconfigOf } from "../../../shared/kube/credentials/kubeconfig.ts";
import type { RbacRule } from "./rbac.ts";

export const AUDIT_POLICY_FILE = "audit-policy.yaml";
export const WEBHOOK_FILE = "audit-webhook.kubeconfig";

/** Lambda takes 6 MiB, and a body can double in size when it is quoted into the invocation. */
const BATCH_BYTES = 3000 * KIB;
const WRITES = ["create", "update", "patch", "delete"];

const NEVER_OF_INTEREST = [
  { group: "", resources: ["events", "endpoints", "nodes", "pods", "pods/*", "serviceaccounts/token", "*/status"] },
  { group: "apps", resources: ["replicasets", "controllerrevisions", "*/status"] },
  { group: "batch", resources: ["*/status"] },
  { group: "autoscaling", resources: ["*/status"] },
  ...["authentication", "authorization", "coordination", "discovery", "events"].map((name) => ({
    group: `${name}.k8s.io`,
  })),
];

/** Logs writes to the kinds that `rules` let fieldwarden repair, and nothing else. */
export function auditPolicy(rules: RbacRule[], { withBodies }: { withBodies: boolean }): object {
  const repairable = rules.filter(({ verbs }) => verbs.includes("get") && verbs.includes("patch"));
  const isGeneral = repairable.some(({ apiGroups }) => apiGroups.includes("*"));
  const resources = repairable.map(({ apiGroups: [group], resources }) => ({ group, resources }));
  const ofInterest = { verbs: WRITES, ...(!isGeneral && { resources }) };
  const confidential = [{ group: "", resources: ["secrets", "configmaps"] }];
  return {
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    omitStages: ["RequestReceived", "ResponseStarted"],
    rules: [
      ...(isGeneral ? [{ level: "None", resources: NEVER_OF_INTEREST }] : []),
      ...(withBodies ? [{ level: "Metadata", verbs: WRITES, resources: confidential }] : []),
      { level: withBodies ? "RequestResponse" : "Metadata", ...ofInterest },
    ],
  };
}

export function webhookKubeconfig(url: string, token: string, authority: Buffer | undefined): object {
  return kubeconfigOf({
    cluster: { server: url, ...(authority && { "certificate-authority-data": authority.toString("base64") }) },
    user: { token },
  });
}

/**
 * `folder` is where the API server finds the two files. It truncates before it batches, so its own
 * `--audit-webhook-truncate-max-batch-size` never applies: only the count times the size of an event bounds a batch.
 */
export function apiServerFlags(folder: string, { withBodies }: { withBodies: boolean }): string[] {
  const eventsPerBatch = withBodies ? 50 : 200;
  return [
    `--audit-policy-file=${posix.join(folder, AUDIT_POLICY_FILE)}`,
    `--audit-webhook-config-file=${posix.join(folder, WEBHOOK_FILE)}`,
    "--audit-webhook-mode=batch",
    `--audit-webhook-batch-max-size=${eventsPerBatch}`,
    // Each batch is a request to pay for: at 5 s, they would be most of a large fleet's bill.
    "--audit-webhook-batch-max-wait=30s",
    "--audit-webhook-truncate-enabled=true",
    `--audit-webhook-truncate-max-event-size=${BATCH_BYTES / eventsPerBatch}`,
  ];
}
