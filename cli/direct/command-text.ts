// Commands that are printed for a person to run next. Each repeats what it needs to see what this run saw.

import { helm } from "../../shared/appliers/helm/helm.ts";
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { groupOf, type ObjectRef } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { isOpen } from "../../shared/ownership/policy/policy-exceptions.ts";
import { STARTS_PODS, startsPods } from "../terminal/finding-details.ts";
import { flagsOf, shellLine } from "../terminal/shell.ts";
import { AS_BEFORE, hasRepair, type ShownFinding, textOf } from "../terminal/shown-finding.ts";
import type { DirectOptions } from "./options.ts";
import { HIDDEN } from "./secrets.ts";

const nameOf = (release: ReleaseName | undefined): string | undefined =>
  release && `${release.namespace}/${release.name}`;

/** The flags that say what to compare the cluster with, and how to reach it. */
export function evidenceArguments(options: DirectOptions): string[] {
  return flagsOf({
    kubeconfig: options.kubeconfig,
    filename: options.filename,
    previous: options.previous,
    "upgrade-to": options.upgradeTo,
    "helm-release": nameOf(options.helmRelease),
    "from-release": nameOf(options.fromRelease),
    kustomization: nameOf(options.kustomization),
    argocd: options.argocd,
    "server-side": options.serverSide,
    "no-server-side": options.serverSide === false,
    values: options.values,
    set: options.set && AS_BEFORE,
    "reuse-values": options.reuseValues,
    applier: options.applier,
    stale: options.stale,
    policy: options.policy,
    "audit-log": options.auditLog,
    "revert-edits": options.revertEdits,
  });
}

/** `fieldwarden VERB`, with the scope and the evidence of `options`, quoted for a shell. */
export function commandLine(verb: string, options: DirectOptions, objects: string[] = []): string {
  const { context, allContexts, namespace, allNamespaces, selector, only, accept } = options;
  const scope = flagsOf({ context, "all-contexts": allContexts, namespace, "all-namespaces": allNamespaces, selector });
  const choice = flagsOf({ only, accept });
  const deploy = options.command ? ["--", ...options.command.shown] : [];
  return shellLine(["fieldwarden", verb, ...objects, ...scope, ...evidenceArguments(options), ...choice, ...deploy]);
}

/** Gives an open finding its way out. Every format prints this command, and none builds its own. */
export function shown({ repairs, ...given }: ShownFinding, options: DirectOptions): ShownFinding {
  const finding = startsPods(given) ? { ...given, message: `${given.message} ${STARTS_PODS}` } : given;
  if (!isOpen(finding)) return finding;
  const wayOut = finding.wayOut && {
    ...finding.wayOut,
    commands: finding.wayOut.commands.map((words) => aimedAt(finding.cluster, words, options)),
  };
  const command = hasRepair(finding) ? repairCommand(finding, repairs ?? [finding], options) : wayOut && textOf(wayOut);
  const isWhole = ![AS_BEFORE, HIDDEN].some((mark) => command?.includes(mark));
  return { ...finding, wayOut, [isWhole ? "command" : "commandTemplate"]: command };
}

export function shownUndo(finding: Finding, run: string, { kubeconfig, output }: DirectOptions): ShownFinding {
  const { id, cluster, object, reason } = finding;
  if (reason !== "held" || !id) return finding;
  const flags = { kubeconfig, output, context: [cluster], namespace: object.namespace, accept: [id] };
  return { ...finding, command: commandLine("undo", flags, [run, objectArgument(object, object.namespace)]) };
}

/** The `fix` that makes this repair and no other. */
function repairCommand(finding: Finding, repairs: NonNullable<Finding["repairs"]>, options: DirectOptions): string {
  const { cluster, object, rule, outcome, reason } = finding;
  const evidence = evidenceFor(finding, options);
  // With manifests, --namespace also says where those of their objects go that name none.
  const hasManifests = evidence.filename ?? evidence.previous ?? evidence.upgradeTo ?? evidence.command;
  const namespace = hasManifests ? (evidence.helmRelease?.namespace ?? options.namespace) : object.namespace;
  const flags: DirectOptions = {
    ...evidence,
    ...{ context: [cluster], allContexts: false, namespace, allNamespaces: false, selector: undefined },
    revertEdits: evidence.revertEdits || reason === "needs-revert-edits",
    // An attempt that failed may not have got far enough to know what it would change.
    only: repairs.map(({ id }) => (id && outcome !== "failed" ? id : rule)),
    accept: repairs.flatMap(({ id, risks }) => (id && risks?.length ? id : [])),
  };
  // The old release's record is only the first half of a move.
  const isMove = options.fromRelease && rule === "helm-adoption" && reason === "held";
  if (isMove) return commandLine("fix", { ...flags, only: [rule] });
  return commandLine("fix", flags, [objectArgument(object, namespace)]);
}

function evidenceFor({ rule, release, fatal }: Finding, options: DirectOptions): DirectOptions {
  const { kubeconfig, policy, output, upgradeTo, helmRelease } = options;
  if (rule === "stuck-release") return { kubeconfig, policy, output };
  // A preflight finds out whose upgrade it is, and `fix` has to be told.
  const isFound = upgradeTo && fatal && !options.kustomization && !helmRelease && release?.deployer === helm.deployer;
  return isFound ? { ...options, helmRelease: { namespace: release.namespace ?? "", name: release.name } } : options;
}

/** KIND/NAME, or KIND/NAMESPACE/NAME for an object outside the command's own namespace. */
export function objectArgument({ apiVersion, kind, namespace, name }: ObjectRef, home: string | undefined): string {
  const type = [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join(".");
  return [type, namespace !== home && namespace, name].filter(Boolean).join("/");
}

/** Points a command at this run's cluster, in its program's own spelling. Argo CD has a login of its own. */
function aimedAt(context: string, words: string[], { kubeconfig, policy }: DirectOptions): string[] {
  const access: Record<string, Parameters<typeof flagsOf>[0]> = {
    helm: { "kube-context": context, kubeconfig },
    kubectl: { context, kubeconfig },
    flux: { context, kubeconfig },
    fieldwarden: { context, kubeconfig, policy },
  };
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  return words.toSpliced(end, 0, ...flagsOf(access[words[0] ?? ""] ?? {}));
}
