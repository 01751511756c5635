// `helmfile apply` and `helmfile sync`, as one `helm upgrade` a release. Only `helmfile build` and `template` are run.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isHook } from "../../../shared/appliers/helm/marks.ts";
import { groupBy } from "../../../shared/basics/collections.ts";
import { dig, listAt, sameJson, textAt } from "../../../shared/basics/json.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import { runTool, ToolError } from "../../input/run-tool.ts";
import { scratchFolder } from "../../input/scratch.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { valuesGiven } from "../secrets.ts";
import { CommandLine } from "./flags.ts";
import { helmStep } from "./helm.ts";
import { HELM_FLAGS } from "./helm-flags.ts";
import { recordOf } from "./helm-record.ts";
import { UNSERVED } from "./helm-run.ts";
import { type Declared, gapsIn, HELMFILE_FLAGS, settingOf, upgradeFlags } from "./helmfile-settings.ts";
import type { Destination, Program, Step, Upgrade } from "./program.ts";
import { objectsIn } from "./rendered.ts";

/** Stands in for Helm, and notes down the call for each release. With --output-dir, helmfile is patching a chart. */
const NOTE_TAKER = `#!/bin/sh
case " $* " in
  *" --output-dir"*) ;;
  " template "* | " --kube"*" template "*) printf '%s\\0' "$PWD" "$@" >"$(mktemp "$FIELDWARDEN_CALLS/call.XXXXXX")"; exit ;;
esac
exec "$FIELDWARDEN_HELM" "$@"
`;

/** An upgrade takes these from the cluster. */
const CALL_FLAGS = { ...HELM_FLAGS, capabilities: ["api-versions,a=", "kube-version="] };

interface Call {
  folder: string;
  command: CommandLine;
}

export const helmfile: Program = {
  flags: HELMFILE_FLAGS,
  async steps(command, given) {
    const verb = command.operands.join(" ");
    if (verb !== "apply" && verb !== "sync")
      throw new Error("of helmfile's commands, fieldwarden reads apply and sync");
    const kubeconfig = command.value("kubeconfig") ?? given.kubeconfig;
    if (given.namespace) throw new Error("give --namespace to helmfile itself, where it moves every release");
    try {
      const steps = await stepsOf(command, flagsOf({ kubeconfig }));
      return [...groupBy(steps, ({ destination }) => destination.context).values()].map((each) =>
        joined(each, kubeconfig),
      );
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      // It goes on to list Helm's arguments, and what its templates hold.
      const refused = `helmfile stops with: ${error.said.replace(/ (PATH|ARGS):.*(STDERR:)|(COMBINED OUTPUT|---+ | 0: ).*/g, " ")}`;
      return [{ destination: { kubeconfig }, upgrades: async () => [{ refused }] }];
    }
  },
};

async function stepsOf(command: CommandLine, more: string[]): Promise<Step[]> {
  const folder = scratchFolder();
  const run = (args: string[], env = {}): Promise<Buffer> =>
    runTool({
      tool: command.program,
      source: "its releases",
      args: [...command.wordsOf("state"), ...more, "--log-level=error", "--no-color", ...args],
      env: { TMPDIR: folder, HELMFILE_TEMPDIR: folder, ...env },
    });
  // With --help it runs nothing, and still refuses a flag that this version lacks, or a bad value.
  await run([...command.operands, "--help", ...command.wordsOf("rendering", "modelled", "noEffect")]);
  const ownHelm = flagsOf({ "helm-binary": command.value("helm-binary") });
  const built = parseYamlDocuments(String(await run([...ownHelm, "build"])), "the output of helmfile build");
  const declared = built.flatMap(({ value: state }) =>
    listAt(state, "releases").map((release) => ({ release, state })),
  );
  const [helm = "helm", another] = new Set(built.flatMap(({ value }) => textAt(value, "helmBinary") ?? []));
  if (another) throw new Error("these helmfiles name different Helm binaries; check each by itself");

  writeFileSync(join(folder, "helm"), NOTE_TAKER, { mode: 0o700 });
  await run([`--helm-binary=${join(folder, "helm")}`, "template", "--skip-cleanup", ...command.wordsOf("rendering")], {
    FIELDWARDEN_HELM: helm,
    FIELDWARDEN_CALLS: folder,
  });
  const calls = readdirSync(folder)
    .filter((name) => name.startsWith("call."))
    .map((name): Call => {
      const [cwd = "", ...args] = readFileSync(join(folder, name), "utf8").split("\0").slice(0, -1);
      return { folder: cwd, command: new CommandLine([helm, ...args], CALL_FLAGS) };
    });
  const placeOf = (call: Call): number => declared.findIndex((each) => isCallOf(each, call));
  return [
    ...calls
      .toSorted((a, b) => placeOf(a) - placeOf(b))
      .map((call) => upgrading(call, declared[placeOf(call)], command)),
    ...declared.filter(({ release }) => dig(release, "installed") === false).map(uninstalling),
  ];
}

function destinationOf(declared: Declared): Destination {
  const { release, state } = declared;
  const context = textAt(state, "kubeContext") ?? settingOf(declared, "kubeContext");
  const namespace = textAt(state, "namespace") ?? textAt(release, "namespace");
  return { namespace, context: typeof context === "string" ? context : undefined };
}

function isCallOf(declared: Declared, { command }: Call): boolean {
  const { namespace, context } = destinationOf(declared);
  return (
    command.operands[1] === textAt(declared.release, "name") &&
    command.value("namespace") === namespace &&
    (context === undefined || command.value("kube-context") === context)
  );
}

function upgrading({ folder, command: call }: Call, declared: Declared | undefined, typed: CommandLine): Step {
  const [, ...operands] = call.operands;
  if (!declared) throw new Error(`helmfile build does not list ${operands[0]}; name it with --selector`);
  const flags = [...call.wordsOf(...Object.keys(HELM_FLAGS)), ...upgradeFlags(declared, typed)];
  const step = helmStep(new CommandLine([call.program, "upgrade", ...flags, "--", ...operands], HELM_FLAGS), folder);
  return {
    destination: step.destination,
    secrets: valuesGiven(call.secretFlags),
    async upgrades(destination, cluster, api) {
      const [upgrade = {}] = await step.upgrades(destination, cluster, api);
      const isSkipped = typed.operands[0] === "apply" && (await isUnchanged(upgrade, api));
      return [{ ...upgrade, isSkipped, leftOut: [...(upgrade.leftOut ?? []), ...gapsIn(declared)] }];
    },
  };
}

/** `helmfile apply` upgrades a release only if its manifest differs from that of its newest revision. */
async function isUnchanged({ helmRelease, upgradeTo }: Upgrade, api: KubeClient): Promise<boolean> {
  const stored = helmRelease && upgradeTo ? await recordOf(api, helmRelease) : undefined;
  if (stored?.newest.head.status !== "deployed" || upgradeTo?.some(isHook)) return false;
  const running = await objectsIn(textAt(stored.whole, "manifest") ?? "", stored.head.name);
  return listAt(stored.whole, "hooks").length === 0 && sameJson(running.upgradeTo, upgradeTo);
}

function uninstalling(declared: Declared): Step {
  return {
    destination: destinationOf(declared),
    async upgrades({ namespace }, cluster, api) {
      const helmRelease = { namespace: namespace ?? cluster.namespace, name: textAt(declared.release, "name") ?? "" };
      const leftOut = ["With installed: false, helmfile uninstalls this release. An uninstall is not tried."];
      return (await recordOf(api, helmRelease)) ? [{ helmRelease, upgradeTo: [], leftOut }] : [];
    },
  };
}

/** The releases of one cluster. Each is tried on the cluster as it is, without what the others bring. */
function joined(steps: [Step, ...Step[]], kubeconfig: string | undefined): Step {
  return {
    destination: { ...steps[0].destination, kubeconfig, namespace: undefined },
    secrets: steps.flatMap(({ secrets = [] }) => secrets),
    async upgrades(destination, cluster, api) {
      const upgrades: Upgrade[] = [];
      for (const step of steps)
        upgrades.push(
          ...(await step.upgrades({ ...destination, namespace: step.destination.namespace }, cluster, api)),
        );
      const brought = upgrades.flatMap(({ upgradeTo = [], installedFirst = [] }) => [...upgradeTo, ...installedFirst]);
      const kinds = brought.flatMap(({ spec }) => textAt(spec, "names", "kind") ?? []);
      return upgrades.map(({ refused, ...upgrade }) =>
        refused && UNSERVED.test(refused) && kinds.some((kind) => refused.includes(`kind "${kind}"`))
          ? { ...upgrade, upgradeTo: [], leftOut: [`It needs a kind that another release brings. ${refused}`] }
          : { ...upgrade, refused },
      );
    },
  };
}
