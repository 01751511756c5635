// Users with less than an administrator's rights.
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";

const RBAC = "rbac.authorization.k8s.io";
const on = (apiGroups: string[], resources = ["*"]) => ({ apiGroups, resources, verbs: ["get", "list", "patch"] });
const POD_DRY_RUN = { apiGroups: [""], resources: ["pods"], verbs: ["create", "list"] };
const CONFIGURATION = ["namespaces", "configmaps", "secrets", "serviceaccounts"];

const RULES = {
  "no-pod-dry-run": [on(["*"])],
  "no-autoscalers": [on(["", "apps", "batch", "policy", "networking.k8s.io"]), POD_DRY_RUN],
  "no-services": [on([""], CONFIGURATION), on(["apps", "batch", "autoscaling"]), POD_DRY_RUN],
  "no-workloads": [on([""], CONFIGURATION)],
  "no-secrets": [on([""], ["namespaces", "configmaps", "services"]), on(["apps", "autoscaling"]), POD_DRY_RUN],
};

export type Rights = keyof typeof RULES;

export const RIGHTS = Object.keys(RULES) as Rights[];

export const userWith = (rights: Rights): string => `twins-${rights}`;

export async function grantRights(access: ClusterAccess): Promise<void> {
  const actors = new Actors(access, "default");
  for (const rights of RIGHTS) {
    const name = userWith(rights);
    const head = { apiVersion: `${RBAC}/v1`, metadata: { name } };
    const roleRef = { apiGroup: RBAC, kind: "ClusterRole", name };
    await actors.apply({ ...head, kind: "ClusterRole", rules: RULES[rights] });
    await actors.apply({ ...head, kind: "ClusterRoleBinding", roleRef, subjects: [{ kind: "User", name }] });
  }
}
