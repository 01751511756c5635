// `dry-run-role`. A dry run takes the right to write, so RBAC grants that and an admission policy takes it back.
import { createHash } from "node:crypto";
import { distinct, groupBy } from "../../shared/basics/collections.ts";
import { dig, listAt, textAt } from "../../shared/basics/json.ts";
import { groupOf } from "../../shared/fields/object.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { guardObjects } from "../fleet/connect/guard.ts";
import { toYaml } from "../fleet/connect/yaml.ts";
import { type Cluster, openClusters } from "./clusters.ts";

export interface RoleOptions {
  serviceAccount?: string;
  user?: string;
  namespace?: string[];
  allNamespaces?: boolean;
  kubeconfig?: string;
  context?: string;
}

const RBAC = "rbac.authorization.k8s.io";
const READ = ["get", "list"];
/** No admission policy is asked about these, so a write to one would be real. */
const UNGUARDED = ["admissionregistration.k8s.io", "authentication.k8s.io", "authorization.k8s.io"];

const WARNING = `# With the policy, this account can send writes only as dry runs. Without it, it is an administrator: keep them together.
# It can still read everything in its scope: Secrets, and Helm's records with all their values.
`;

export async function printDryRunRole(options: RoleOptions): Promise<void> {
  const { user, subject } = accountOf(options);
  const { kubeconfig, context, allNamespaces = false, namespace: namespaces = [] } = options;
  if (!allNamespaces && namespaces.length === 0)
    throw new Error("say where it may try: --namespace, or --all-namespaces");
  const [cluster] = openClusters({ kubeconfig, context: context ? [context] : undefined, output: "table" }) as [
    Cluster,
  ];
  const rules = await cluster.use((api) => rulesFor(api, allNamespaces));
  // Each account has a policy of its own, so that printing another's never frees this one.
  const name = `fieldwarden-preflight-${createHash("sha256").update(user).digest("hex").slice(0, 8)}`;
  const kind = allNamespaces ? "ClusterRole" : "Role";
  const rights = (allNamespaces ? [undefined] : namespaces).flatMap((namespace) => {
    const common = { apiVersion: `${RBAC}/v1`, metadata: { name, namespace } };
    return [
      { kind, ...common, rules },
      { kind: `${kind}Binding`, ...common, roleRef: { apiGroup: RBAC, kind, name }, subjects: [subject] },
    ];
  });
  process.stdout.write(WARNING + toYaml(...guardObjects(user, { name, operations: ["*"] }), ...rights));
}

function accountOf({ serviceAccount = "", user }: RoleOptions): { user: string; subject: object } {
  if (user) return { user, subject: { kind: "User", apiGroup: RBAC, name: user } };
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(serviceAccount) ?? [];
  if (!name) throw new Error("name the account: --service-account NAMESPACE/NAME, or --user NAME");
  return { user: `system:serviceaccount:${namespace}:${name}`, subject: { kind: "ServiceAccount", namespace, name } };
}

/** Kinds are named one by one: `*` would include exec, proxy and tokens. */
async function rulesFor(api: KubeClient, isClusterWide: boolean): Promise<object[]> {
  const [{ resources }, services] = await Promise.all([
    api.catalogue(),
    api.send("GET", "/apis/apiregistration.k8s.io/v1/apiservices"),
  ]);
  // Another server answers for these, and need not ask any admission policy.
  const aggregated = listAt(services, "items").flatMap(
    (each) => (dig(each, "spec", "service") && textAt(each, "spec", "group")) || [],
  );
  const inScope = resources.filter(({ namespaced }) => namespaced || isClusterWide);
  return [
    ...[...groupBy(inScope, ({ apiVersion }) => groupOf(apiVersion))].map(([group, own]) => ({
      apiGroups: [group],
      resources: distinct(own.map(({ plural }) => plural)).sort(),
      verbs: [...UNGUARDED, ...aggregated].includes(group) ? READ : [...READ, "create", "update", "patch"],
    })),
    // A chart's own Role may grant what this account lacks.
    { apiGroups: [RBAC], resources: ["roles", "clusterroles"], verbs: ["bind", "escalate"] },
    { apiGroups: [""], resources: ["namespaces"], verbs: ["get"] },
  ];
}
