import pMap from "p-map";
import { distinct } from "../../../shared/basics/collections.ts";
import { dig } from "../../../shared/basics/json.ts";
import { firstFew } from "../../../shared/basics/words.ts";
import { isAnnounced } from "../../../shared/fleet/model/check.ts";
import type { Cluster } from "../../../shared/fleet/model/cluster.ts";
import { NO_MODULE } from "../../../shared/fleet/model/names.ts";
import { identify, whoAmI } from "../../../shared/fleet/remediate/identity.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { loadUserKubeconfig } from "../../../shared/kube/credentials/user-kubeconfig.ts";
import { shellWord } from "../../terminal/shell.ts";
import { userOf } from "../connect/rbac.ts";
import { checkRights, createRights, type Needs, type RbacRule, repairRules } from "../connect/rights.ts";
import { scopeOfModules } from "../connect/scope.ts";
import type { FleetContext } from "../open-stack.ts";
import { failed, ok, type Result, warning } from "./result.ts";

/** How the API server words a refusal. */
const FORBIDDEN = /\bforbidden\b/i;
/** How the engine words the lack of a right for a check. */
const CHECK_REFUSED = /no right to|HTTP 403/;

/** A role that an earlier version printed lacks the rights that were added since. */
function howToUpdate(user: string | undefined): string {
  const binding = user && user !== userOf(undefined) ? ` --user ${shellWord(user)}` : "";
  const command = `fieldwarden fleet connect${binding} --only rbac | kubectl apply -f -`;
  return `Update the role, with the options that you made it with (without --module or -f, it is for every kind): ${command}`;
}

type Right = { verb: string; group: string; resource: string; subresource?: string | undefined };

/** What the last checks ran into. It cannot tell of a right that they had no use for. */
export async function examineRefusals(
  { store }: FleetContext,
  { name, unreachable, ownUser }: Cluster,
): Promise<Result> {
  const [checks, findings] = await Promise.all([store.checksOf(name), store.findingsOf(name)]);
  const refusals = [
    ...checks.flatMap(({ module, warnings, setback: requeue }) =>
      [...warnings, requeue?.reason ?? ""].map((message) => ({ module, message })),
    ),
    ...findings.flatMap(({ module, open }) => open.map(({ message }) => ({ module, message }))),
  ].filter(({ message }) => FORBIDDEN.test(message));
  const remedy = howToUpdate(ownUser);
  const inModules = refusals.filter(({ module }) => module !== NO_MODULE).map(({ message }) => message);
  if (inModules.length > 0) return failed(`${firstFew(distinct(inModules), 2, "; ")}. ${remedy}`);

  const leftOut = [
    ...checks.flatMap(({ warnings, gaps = [] }) => [...warnings, ...gaps]),
    ...findings
      .flatMap(({ open, repaired }) => [...open, ...repaired])
      .flatMap(({ unchecked = [], risks = [] }) => [...unchecked, ...risks.map(({ message }) => message)]),
  ].filter((message) => CHECK_REFUSED.test(message));
  if (leftOut.length > 0) {
    const checks = firstFew(distinct(leftOut), 2, "; ");
    return warning(`a repair is held if it depends on a check that was refused: ${checks}. ${remedy}`);
  }
  if (refusals.length > 0) {
    const choice = "grant the role for every kind, or set outsideModules: false in the policy";
    return warning(`some objects outside modules are forbidden to it: ${choice}`);
  }
  if (unreachable || !checks.some(({ checkedAt }) => checkedAt)) return warning("unknown until the stack reaches it");
  return ok("the last checks were refused nothing; with --context, each right is reviewed");
}

/** The published modules that the cluster runs. With none, it needs the role for every kind. */
async function scopeOf(fleet: FleetContext, cluster: string): Promise<{ modules: string[]; needs: Needs }> {
  const installed = (await fleet.store.checksOf(cluster)).filter(
    (check) => isAnnounced(check) && check.progress?.latest.phase !== "removed",
  );
  const releases = await pMap(installed, ({ module }) => fleet.store.releasesOf(module), { concurrency: 8 });
  const modules = distinct(releases.flat().map(({ module }) => module));
  return { modules, needs: modules.length > 0 ? await scopeOfModules(fleet, modules) : {} };
}

/** Asks the cluster about each right that its modules need, through the operator's own kubeconfig. */
export async function reviewRights(
  fleet: FleetContext,
  cluster: Cluster,
  { kubeconfig, context }: { kubeconfig?: string; context?: string },
): Promise<Result> {
  const config = loadUserKubeconfig(kubeconfig);
  const connection = config.connect(config.choose(context));
  try {
    return await reviewOn(new KubeClient(connection), fleet, cluster);
  } finally {
    connection.close();
  }
}

async function reviewOn(api: KubeClient, fleet: FleetContext, { name, uid, ownUser }: Cluster): Promise<Result> {
  await identify(api, uid);
  if (!ownUser) return warning("it is not known yet as whom the stored credential authenticates");
  const { modules, needs: scope } = await scopeOf(fleet, name);
  const needs = { ...scope, served: (await api.catalogue()).resources };
  const isSelf = (await whoAmI(api)) === ownUser;
  const lackingOf = async (rules: RbacRule[]): Promise<string> => {
    const rights = rightsOf(rules);
    const answers = await pMap(rights, (right) => isAllowed(api, right, isSelf ? undefined : ownUser), {
      concurrency: 8,
    });
    return firstFew(rights.filter((_, index) => !answers[index]).map(describeRight), 5, "; ");
  };
  const groupsNote = isSelf || accountNamespace(ownUser) ? "" : ". Rights through its groups were not counted";
  const needer = modules.length > 0 ? modules.join(", ") : "every kind";

  const remedy = howToUpdate(ownUser);
  const lacking = await lackingOf(repairRules(needs));
  if (lacking) {
    const detail = `for ${needer}, ${ownUser} may not ${lacking}${groupsNote}. ${remedy}`;
    return modules.length > 0 && !groupsNote ? failed(detail) : warning(detail);
  }
  const gaps: string[] = [];
  for (const { purpose, rules } of checkRights(needs)) {
    const extra = await lackingOf(rules);
    if (extra) gaps.push(`It cannot ${purpose}, since it may not ${extra}`);
  }
  if (gaps.length > 0)
    return warning(
      `${ownUser} can repair ${needer}. ${gaps.join(". ")}${groupsNote}. Repairs that depend on that are held. ${remedy}`,
    );
  const { purpose, rules } = createRights(needs);
  const onRequest = (await lackingOf(rules)) && `. It cannot ${purpose}: "fleet connect --create" allows that`;
  return ok(`${ownUser} has all that it needs for ${needer}${onRequest}`);
}

function rightsOf(rules: RbacRule[]): Right[] {
  return rules.flatMap(({ apiGroups: [group = ""], resources, verbs }) =>
    resources.flatMap((path) => {
      const [resource = "", subresource] = path.split("/");
      return verbs.map((verb) => ({ verb, group, resource, subresource }));
    }),
  );
}

function describeRight({ verb, group, resource, subresource }: Right): string {
  if (resource === "*") return `${verb} everything`;
  return `${verb} ${[[resource, group].filter(Boolean).join("."), subresource].filter(Boolean).join("/")}`;
}

/** For `user`, or else for the caller. */
async function isAllowed(api: KubeClient, resourceAttributes: Right, user: string | undefined): Promise<boolean> {
  const kind = user ? "SubjectAccessReview" : "SelfSubjectAccessReview";
  const spec = { resourceAttributes, ...(user && { user, groups: groupsOf(user) }) };
  const apiVersion = "authorization.k8s.io/v1";
  const answer = await api.send("POST", `/apis/${apiVersion}/${kind.toLowerCase()}s`, { apiVersion, kind, spec });
  return dig(answer, "status", "allowed") === true;
}

/** Only a service account's groups follow from its name. */
function groupsOf(user: string): string[] {
  const namespace = accountNamespace(user);
  const ofAccount = namespace ? ["system:serviceaccounts", `system:serviceaccounts:${namespace}`] : [];
  return ["system:authenticated", ...ofAccount];
}

function accountNamespace(user: string): string | undefined {
  return /^system:serviceaccount:([^:]+):/.exec(user)?.[1];
}
