// The commands that work on any kubeconfig. Each loads its code only when it is run.

import { setImmediate } from "node:timers/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { helmRelease } from "../input/helm-release.ts";
import type { RoleOptions } from "./dry-run-role.ts";
import type { DirectOptions, Format } from "./options.ts";

const TAKE_SEVERAL = ["--context", "--applier", "--stale"];

/** `--stale a b` means `--stale a --stale b`. A word with a slash ends the list: a KIND/NAME must never be swallowed. */
export function spreadValues(args: string[]): string[] {
  if (args[0] !== "scan" && args[0] !== "fix") return args;
  let flag: string | undefined;
  return args.flatMap((arg, index) => {
    if (TAKE_SEVERAL.includes(args[index - 1] ?? "")) flag = args[index - 1];
    else if (flag && !arg.startsWith("-") && !arg.includes("/")) return [flag, arg];
    else flag = undefined;
    return [arg];
  });
}

/** Those after `--`, which are a deployer's command. */
type Words = string[] | undefined;

/** What a deployer's command says for itself. */
const SAID_BY_COMMAND = [
  "upgradeTo",
  "kustomization",
  "argocd",
  "helmRelease",
  "serverSide",
  "values",
  "set",
  "reuseValues",
  "allNamespaces",
];

function withWords(options: DirectOptions, words: Words): DirectOptions {
  const twice = SAID_BY_COMMAND.find((key) => words && key in options);
  const flag = twice?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  if (flag) throw new Error(`--${flag} cannot go with a command after --, which says all that itself`);
  return { ...options, words };
}

function nonEmpty(value: string): string {
  // An unset shell variable must not widen the scope.
  if (value === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, nonEmpty(value)];

function namespaced(text: string): ReleaseName {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(text) ?? [];
  if (!namespace || !name) throw new InvalidArgumentError("Expected NAMESPACE/NAME.");
  return { namespace, name };
}

function positive(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(text);
}

function withCluster(command: Command, formats: Format[], examples: string[]): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig (default: as kubectl finds it)", nonEmpty)
    .option("--context <name>", "a context to work on (repeatable)", collect)
    .option("--request-timeout <seconds>", "how long one request may take (default: 30)", positive)
    .addOption(new Option("-o, --output <format>", "the form of the result").choices(formats).default("table"))
    .addHelpText("after", `\nExamples:\n${examples.map((example) => `  fieldwarden ${example}`).join("\n")}`);
}

function withUpgrade(command: Command): Command {
  return command
    .option("-n, --namespace <name>", "the namespace (default: the context's)", nonEmpty)
    .option("--upgrade-to <path>", "the coming version: a file, a folder, a chart or - (repeatable)", collect)
    .option("--helm-release <namespace/name>", "the Helm release to check, or to install or upgrade", helmRelease)
    .option(
      "--kustomization <namespace/name>",
      "the Flux Kustomization that will build and apply --upgrade-to",
      namespaced,
    )
    .option("--server-side", "the upgrade will be made with helm upgrade --server-side=true")
    .option("--no-server-side", "it will be made with Helm 3, or with --server-side=false")
    .option("--values <file>", "values for the chart of --upgrade-to, as for helm upgrade (repeatable)", collect)
    .option("--set <key=value>", "a value for that chart, as for helm upgrade (repeatable)", collect)
    .option("--reuse-values", "add --values and --set to the release's own values, as for helm upgrade")
    .option(
      "--applier <name>",
      "count only this manager as an applier (repeatable; default: found in the cluster)",
      collect,
    )
    .option("--stale <name>", "another manager that no longer writes (repeatable)", collect)
    .option("--policy <file>", "a policy file", nonEmpty);
}

function withEvidence(command: Command): Command {
  return withUpgrade(command)
    .option("-f, --filename <path>", "the running version, if the deployer keeps no record of it (repeatable)", collect)
    .option("--previous <path>", "an earlier version, as evidence (repeatable)", collect)
    .option("--revert-edits", "take back manual edits, which are otherwise only reported")
    .option("--audit-log <file>", "audit events, which show who made an edit and who fights over a field", nonEmpty);
}

function withBreadth(command: Command): Command {
  return command
    .option("-A, --all-namespaces", "every namespace, and the objects outside them")
    .addOption(new Option("--all-contexts", "every context of the kubeconfig").conflicts("context"))
    .option("--concurrency <count>", "objects in work at once in each cluster", positive)
    .option("--rate <count>", "most requests a second to each cluster (default: no limit)", positive);
}

function withScope(command: Command): Command {
  return withBreadth(withEvidence(command))
    .argument("[objects...]", "KIND/NAME, as for kubectl (default: the manifests' objects, or else the namespace)")
    .option("-l, --selector <labels>", "only objects with these labels", nonEmpty)
    .option("--from-release <namespace/name>", "the Helm release that gives objects up to --helm-release", helmRelease)
    .option("--argocd", "also ask Argo CD, through your login, for its Applications and their manifests")
    .option("--verbose", "show every finding in full");
}

function addScan(program: Command): void {
  const command = withScope(
    program.command("scan").description("Find faults and preview their repairs. Never writes."),
  ).option("--baseline <file>", "an earlier scan -o json, whose findings do not fail this one", nonEmpty);
  const examples = ["scan -A", "scan --namespace shop -o markdown", "scan -A --all-contexts -o html > report.html"];
  withCluster(command, ["table", "json", "html", "markdown", "junit"], examples).action(
    async (objects: string[], options: DirectOptions) => (await import("./scan.ts")).scan(objects, options),
  );
}

function addFix(program: Command, words: Words): void {
  const command = withScope(program.command("fix").description("Show the repairs, ask, and make them."))
    .usage("[options] [objects...] [-- DEPLOY-COMMAND]")
    .option("-y, --yes", "do not ask")
    .option("--accept <id|all>", "also make this held repair, in spite of its risks (repeatable)", collect)
    .option("--only <id|rule>", "make only this repair, or this rule's (repeatable)", collect);
  const examples = [
    "fix --namespace shop",
    "fix -- helm upgrade web ./chart -n shop",
    "fix deployment/web --revert-edits",
    "fix -A --only stale-owner --yes",
  ];
  withCluster(command, ["table", "json", "html"], examples).action(async (objects: string[], options: DirectOptions) =>
    (await import("./fix.ts")).fix(objects, withWords(options, words)),
  );
}

function addPreflight(program: Command, words: Words): void {
  const command = withBreadth(
    withUpgrade(program.command("preflight").description("Say whether an upgrade will go through. Never writes.")),
  )
    .usage("[options] [-- DEPLOY-COMMAND]")
    .option("--accept <id>", "go on in spite of this side effect, which loses data (repeatable)", collect)
    .addOption(new Option("--version [version]").hideHelp())
    .on("option:version", () => {
      throw new Error("--version is Helm's flag. Pass your whole command: fieldwarden preflight -- helm upgrade …");
    })
    .addHelpText("after", "\nExit status: 0 if it will, 1 if it will fail or lose data, 2 if that cannot be told.");
  const examples = [
    "preflight -- helm upgrade --install web bitnami/nginx --version 18.1.0 -n shop -f values.yaml",
    "preflight -o markdown -- helmfile -e prod apply",
    "preflight -- kubectl apply --server-side -k overlays/prod",
    "preflight -- argocd app sync web --revision 3f2c1ab --prune",
    "preflight --kustomization flux-system/apps --upgrade-to ./apps/prod",
    "preflight --namespace shop --upgrade-to manifests/ -o markdown",
    "preflight -A --server-side   # which Helm releases are ready for server-side apply",
  ];
  withCluster(command, ["table", "json", "html", "markdown", "junit"], examples).action(
    async (given: DirectOptions) => {
      const options = withWords(given, words);
      // The deployer's program gets going before the rest is loaded.
      const read = await (await import("./programs/dispatch.ts")).withCommand(options).catch((error: Error) => error);
      await setImmediate();
      await (await import("./preflight.ts")).preflight(options, read);
    },
  );
}

function addExplain(program: Command): void {
  const command = withEvidence(
    program.command("explain").description("Show who owns what, and what that will do to the next upgrade."),
  )
    .argument("[subject]", "KIND/NAME, the name of a release, or a file with saved objects")
    .option("-A, --all-namespaces", "look for the release's objects in every namespace");
  const examples = [
    "explain deployment/web --namespace shop",
    "explain shop --namespace shop   # every object of the release shop",
    "explain -f saved.yaml   # from kubectl get -o yaml --show-managed-fields",
  ];
  withCluster(command, ["table", "json"], examples).action(
    async (subject: string | undefined, options: DirectOptions) =>
      (await import("./explain.ts")).explainCommand(subject, options),
  );
}

function addUndo(program: Command): void {
  const command = program
    .command("undo")
    .description("Restore the values and owners from before a fix, and mark them to be kept.")
    .argument("[run]", "the run that fix printed; without it, past runs are listed")
    .argument("[objects...]", "only these objects of the run, as KIND/NAME")
    .option("-n, --namespace <name>", "only the run's objects in this namespace", nonEmpty)
    .option("--accept <id|all>", "also make this held undo, in spite of its risks (repeatable)", collect)
    .option("-y, --yes", "do not ask");
  const examples = ["undo", "undo 20260301-142233-9f3a1c", "undo 20260301-142233-9f3a1c deployment/web"];
  withCluster(command, ["table", "json"], examples).action(
    async (run: string | undefined, objects: string[], options: DirectOptions) =>
      run === undefined
        ? (await import("./past-runs.ts")).showPastRuns(options)
        : (await import("./undo.ts")).undo(run, objects, options),
  );
}

function addDryRunRole(program: Command): void {
  program
    .command("dry-run-role")
    .description("Print the rights for a pipeline's account that can run preflight, and never write.")
    .option("--service-account <namespace/name>", "the account", nonEmpty)
    .addOption(new Option("--user <name>", "the account, if it is a user").conflicts("serviceAccount"))
    .option("-n, --namespace <name>", "a namespace that it may try upgrades in (repeatable)", collect)
    .addOption(
      new Option("-A, --all-namespaces", "every namespace, and the objects outside them").conflicts("namespace"),
    )
    .option("--kubeconfig <file>", "the kubeconfig (default: as kubectl finds it)", nonEmpty)
    .option("--context <name>", "the cluster whose kinds the role names", nonEmpty)
    .addHelpText("after", "\nExample:\n  fieldwarden dry-run-role --service-account ci/preflight -n shop > role.yaml")
    .action(async (options: RoleOptions) => (await import("./dry-run-role.ts")).printDryRunRole(options));
}

export function addDirectCommands(program: Command, words?: Words): void {
  for (const add of [addPreflight, addScan, addFix, addExplain, addUndo, addDryRunRole]) add(program, words);
}
