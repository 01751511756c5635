// What fieldwarden must be allowed to do in a cluster, and what it cannot do without each right.
import type { V1PolicyRule } from "@kubernetes/client-node";
import { distinct } from "../../../shared/basics/collections.ts";
import { dig } from "../../../shared/basics/json.ts";
import type { Resource } from "../../../shared/cluster/kube-api.ts";
import { groupOf, type KubeObject } from "../../../shared/fields/object.ts";

export const RBAC_GROUP = "rbac.authorization.k8s.io";
const CRD_GROUP = "apiextensions.k8s.io";
/** A dry run takes the rights of the real thing, so observing needs `patch` too. */
const REPAIR_VERBS = ["get", "list", "patch"];

export interface Needs {
  /** The modules' objects. Without them, every kind is in scope. */
  objects?: KubeObject[] | undefined;
  /** Helm keeps its releases in Secrets, so reading them means reading every Secret. */
  readsHelm?: boolean | undefined;
  /** For a pre-flight's dry runs of new objects. RBAC cannot tell those from real writes. */
  creates?: boolean | undefined;
  /** To change more of a role or binding than its owners, one needs all that it grants, or these verbs. */
  escalates?: boolean | undefined;
  /** The cluster's own word on plurals, where it can be asked. */
  served?: Resource[] | undefined;
}

export interface RbacRule extends V1PolicyRule {
  apiGroups: string[];
  resources: string[];
}

/** Rights for a check. Without them, a repair that depends on the check is held. */
export interface CheckRights {
  /** Follows "it cannot". */
  purpose: string;
  rules: RbacRule[];
}

const rule = (group: string, resources: string[], verbs: string[]): RbacRule => ({
  apiGroups: [group],
  resources,
  verbs,
});

const REFERRERS: CheckRights = {
  purpose: "check what else needs a field before removing it",
  rules: [
    rule("", ["pods", "serviceaccounts", "services"], ["get", "list"]),
    rule("", ["configmaps", "secrets"], ["get"]),
    rule(
      "admissionregistration.k8s.io",
      ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
      ["list"],
    ),
    rule("apiregistration.k8s.io", ["apiservices"], ["list"]),
    rule("apps", ["daemonsets", "deployments", "statefulsets"], ["list"]),
    rule("autoscaling", ["horizontalpodautoscalers"], ["list"]),
    rule("batch", ["cronjobs", "jobs"], ["list"]),
    rule("gateway.networking.k8s.io", ["grpcroutes", "httproutes", "tcproutes", "tlsroutes", "udproutes"], ["list"]),
    rule("keda.sh", ["scaledobjects"], ["list"]),
    rule("networking.k8s.io", ["ingresses", "networkpolicies"], ["list"]),
    rule("policy", ["poddisruptionbudgets"], ["list"]),
    rule("route.openshift.io", ["routes"], ["list"]),
  ],
};

/** RBAC cannot tell a dry run from a real request. The admission policy of `guard.ts` can. */
const POD_DRY_RUN: CheckRights = {
  purpose: "try whether the server would admit a workload's pods",
  rules: [rule("", ["pods"], ["create"])],
};

const DEPLOYERS: CheckRights = {
  purpose: "read versions and opt-outs from Flux, Argo CD and Kyma",
  rules: [
    rule("argoproj.io", ["applications", "appprojects"], ["get", "list"]),
    rule("helm.toolkit.fluxcd.io", ["helmreleases"], ["get", "list"]),
    rule("kustomize.toolkit.fluxcd.io", ["kustomizations"], ["get", "list"]),
    rule("operator.kyma-project.io", ["kymas"], ["get", "list"]),
  ],
};

const HELM_RECORDS: CheckRights = {
  purpose: "read Helm's release records",
  // A pre-flight asks whether a quota has room for the next one.
  rules: [rule("", ["configmaps", "resourcequotas", "secrets"], ["get", "list"])],
};

/** The whole role. */
export function rulesFor(needs: Needs): RbacRule[] {
  const { objects, creates, escalates } = needs;
  return [
    ...repairRules(needs),
    // The rule for every kind covers all that only read.
    ...(objects ? checkRights(needs) : [POD_DRY_RUN]).flatMap(({ rules }) => rules),
    ...(creates ? createRights(needs).rules : []),
    ...(escalates ? [rule(RBAC_GROUP, ["clusterroles", "roles"], ["bind", "escalate"])] : []),
  ];
}

export function repairRules(needs: Needs): RbacRule[] {
  const { objects } = needs;
  const rules = rulesOnKinds(needs, REPAIR_VERBS);
  if (!objects) return rules;
  if (objects.some(isDefinition)) rules.push(rule(CRD_GROUP, ["customresourcedefinitions/status"], ["patch"]));
  // For the UID of kube-system, and the annotation that opts a namespace out.
  return [...rules, rule("", ["namespaces"], ["get"])];
}

export function checkRights({ objects, readsHelm }: Needs): CheckRights[] {
  return [REFERRERS, POD_DRY_RUN, DEPLOYERS, ...(readsHelm || !objects ? [HELM_RECORDS] : [])];
}

export function createRights(needs: Needs): CheckRights {
  // kapp replaces an object where other deployers patch it, so a dry run of its upgrade needs `update`.
  return { purpose: "try a new object in a pre-flight", rules: rulesOnKinds(needs, ["create", "update"]) };
}

function rulesOnKinds({ objects, served = [] }: Needs, verbs: string[]): RbacRule[] {
  if (!objects) return [rule("*", ["*"], verbs)];
  const defined = objects.filter(isDefinition).map(definedType);
  const known = [...defined, ...served.map((resource) => ({ ...resource, group: groupOf(resource.apiVersion) }))];
  const used = objects.map(({ apiVersion, kind }) => {
    const group = groupOf(apiVersion);
    return known.find((type) => type.group === group && type.kind === kind) ?? { group, plural: pluralOf(kind) };
  });
  // A CRD's migration rewrites its objects, whether or not the module ships any.
  const types = [...used, ...defined];
  const pluralsOf = (group: string): string[] =>
    distinct(types.filter((type) => type.group === group).map(({ plural }) => plural)).sort();
  return distinct(types.map(({ group }) => group))
    .sort()
    .map((group) => rule(group, pluralsOf(group), verbs));
}

function isDefinition({ kind }: KubeObject): boolean {
  return kind === "CustomResourceDefinition";
}

function definedType(crd: KubeObject): { group: string; kind: string; plural: string } {
  // The API server requires a CRD's name to be its plural and its group.
  const [plural = "", ...group] = crd.metadata.name.split(".");
  return { group: group.join("."), plural, kind: String(dig(crd.spec, "names", "kind")) };
}

/** The convention that every built-in kind follows, and nearly every other. `fleet doctor` checks it on the cluster. */
function pluralOf(kind: string): string {
  const singular = kind.toLowerCase();
  if (singular === "endpoints") return singular;
  if (/(?:s|x|ch|sh)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}
