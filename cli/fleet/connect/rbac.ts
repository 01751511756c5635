import type { RbacV1Subject, V1ClusterRole, V1ClusterRoleBinding } from "@kubernetes/client-node";
import { RBAC_GROUP, type RbacRule } from "./rights.ts";

const NAME = "fieldwarden";
export const ACCOUNT = { namespace: "fieldwarden-system", name: NAME };
/** Most clusters grant this to every user, and some do not. A pre-flight reads from it how lists are merged. */
const OPEN_API = { nonResourceURLs: ["/openapi/v3", "/openapi/v3/*"], verbs: ["get"] };

/** As whom the fleet acts in a cluster that has these objects. */
export const userOf = (user: string | undefined): string =>
  user ?? `system:serviceaccount:${ACCOUNT.namespace}:${ACCOUNT.name}`;

/** The role, bound to `user`, or else to a service account that comes with it. */
export function rbacObjects(rules: RbacRule[], user: string | undefined): object[] {
  const apiVersion = `${RBAC_GROUP}/v1`;
  const subject: RbacV1Subject = user
    ? { apiGroup: RBAC_GROUP, kind: "User", name: user }
    : { kind: "ServiceAccount", ...ACCOUNT };
  const role: V1ClusterRole = {
    apiVersion,
    kind: "ClusterRole",
    metadata: { name: NAME },
    rules: [...rules, OPEN_API],
  };
  const binding: V1ClusterRoleBinding = {
    apiVersion,
    kind: "ClusterRoleBinding",
    metadata: { name: NAME },
    roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: NAME },
    subjects: [subject],
  };
  const account = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: ACCOUNT.namespace } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: ACCOUNT },
  ];
  return [...(user ? [] : account), role, binding];
}
