// `kubectl apply`. The user's own kubectl reads the files and builds the kustomization.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { UpgradeOptions } from "../../../shared/appliers/upgrade-options.ts";
import { listAt, textAt } from "../../../shared/basics/json.ts";
import { LIMITS } from "../../../shared/formats/limits.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import { readInput } from "../../input/read-input.ts";
import { runTool, ToolError } from "../../input/run-tool.ts";
import { rereadable, scratchFile } from "../../input/scratch.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { CommandLine, type FlagTable } from "./flags.ts";
import type { Destination, Program, Upgrade } from "./program.ts";
import { objectsIn } from "./rendered.ts";

const FLAGS: FlagTable = {
  files: ["filename,f="],
  reading: ["kustomize,k=", "recursive,R"],
  selecting: ["selector,l="],
  cluster: [
    ...["namespace,n=", "kubeconfig=", "context=", "as=", "as-group=", "token=*", "server,s="],
    ...["certificate-authority=", "insecure-skip-tls-verify", "tls-server-name=", "cache-dir=", "request-timeout="],
  ],
  modelled: [
    ...["server-side", "force-conflicts", "field-manager=", "force", "validate", "kuberc="],
    ...["prune", "prune-allowlist=", "all", "overwrite", "openapi-patch"],
  ],
  noEffect: [
    ...["wait", "timeout=", "cascade", "grace-period=", "disable-compression", "log-flush-frequency="],
    ...["allow-missing-template-keys", "show-managed-fields"],
  ],
  // The command is judged as without these, and kubectl does not get them.
  printing: ["dry-run~none|client|server", "output,o=~json|yaml|name", "v,v=~\\d+", "vmodule="],
  notModelled: [
    ...["subresource=", "applyset=", "record", "warnings-as-errors", "match-server-version", "help,h"],
    ...["template=", "profile=", "profile-output="],
    ...["cluster=", "user=", "username=", "password=*", "client-certificate=", "client-key=", "as-uid="],
  ],
};

const NO_ANSWER = /Unable to connect|connection to the server|couldn't get current server API|must be logged in/;

export const kubectl: Program = {
  flags: FLAGS,
  async steps(typed) {
    if (typed.operands.join(" ") !== "apply") throw new Error("of kubectl's commands, fieldwarden reads kubectl apply");
    const command = await withPreferences(typed);
    for (const name of ["overwrite", "openapi-patch"].filter((each) => command.value(each) && !command.isOn(each)))
      throw new Error(`fieldwarden does not know what --${name}=false would do`);
    const files = await Promise.all(command.all("filename").flatMap((each) => each.split(",").map(rereadable)));
    const login = {
      as: command.value("as"),
      groups: command.all("as-group"),
      token: command.value("token"),
      server: command.value("server"),
      authorityFile: command.value("certificate-authority"),
      serverName: command.value("tls-server-name"),
      isInsecure: command.isOn("insecure-skip-tls-verify"),
    };
    const [kubeconfig, context, namespace] = ["kubeconfig", "context", "namespace"].map((name) => command.value(name));
    return [
      {
        destination: { kubeconfig, context, namespace, login },
        upgrades: async (destination, cluster) => [
          {
            defaultNamespace: destination.namespace ?? cluster.namespace,
            serverSide: command.isOn("server-side"),
            options: optionsOf(command),
            ...(await read(command, files, destination)),
          },
        ],
      },
    ];
  },
};

/** A kuberc file may give `apply` other defaults, and the official example makes it server-side. */
async function withPreferences(typed: CommandLine): Promise<CommandLine> {
  const { KUBERC, KUBECTL_KUBERC } = process.env;
  const file = typed.value("kuberc") ?? (KUBERC || join(homedir(), ".kube", "kuberc"));
  if (KUBECTL_KUBERC === "false" || !existsSync(file)) return typed;
  const [{ value } = { value: null }] = parseYamlDocuments(String(await readInput(file, LIMITS.manifestBytes)), file);
  const defaults = listAt(value, "defaults")
    .filter((each) => textAt(each, "command") === "apply")
    .flatMap((each) => listAt(each, "options"))
    .filter((option) => typed.all(textAt(option, "name") ?? "").length === 0)
    .map((option) => `--${textAt(option, "name")}=${textAt(option, "default")}`);
  return new CommandLine([typed.program, "apply", ...defaults, ...typed.wordsOf(...Object.keys(FLAGS))], FLAGS);
}

function optionsOf(command: CommandLine): UpgradeOptions {
  const kinds = command.all("prune-allowlist").map((text) => {
    const [group = "", , kind = ""] = text.split("/");
    return { group: group === "core" ? "" : group, kind };
  });
  const prunes = { selector: command.value("selector"), kinds: kinds.length > 0 ? kinds : undefined };
  return {
    deployer: "kubectl",
    manager: command.value("field-manager"),
    forcesConflicts: command.isOn("force-conflicts"),
    recreates: command.isOn("force"),
    isLenient: /^(false|ignore|warn)$/.test(command.value("validate") ?? ""),
    prunes: command.isOn("prune") ? prunes : undefined,
  };
}

/** kubectl checks its flags before it looks for objects, so a dry run with none says whether it takes them. */
async function checkFlags(command: CommandLine, aim: string[]): Promise<void> {
  const dryRun = `--dry-run=${command.isOn("server-side") ? "server" : "client"}`;
  const flags = command.wordsOf("selecting", "cluster", "modelled", "noEffect");
  const args = ["apply", dryRun, `--filename=${scratchFile("")}`, ...flags, ...aim];
  await runTool({ tool: command.program, args, source: "the manifest" }).catch((error: Error) => {
    if (!error.message.includes("no objects passed to apply")) throw error;
  });
}

/** `create` reads its input as `apply` does, and its client-side dry run prints that with nothing merged in. */
async function read(command: CommandLine, filename: string[], destination: Destination): Promise<Upgrade> {
  const { kubeconfig, context, namespace } = destination;
  const aim = flagsOf({ kubeconfig, context, namespace });
  const args = [
    ...["create", "--dry-run=client", "--validate=false", "--output=yaml", "--show-managed-fields"],
    ...command.wordsOf("reading", "selecting", "cluster"),
    ...flagsOf({ filename }),
    ...aim,
  ];
  try {
    const [printed] = await Promise.all([
      runTool({ tool: command.program, args, source: "the manifest" }),
      checkFlags(command, aim),
    ]);
    return await objectsIn(String(printed), "what kubectl has read");
  } catch (error) {
    if (!(error instanceof ToolError) || NO_ANSWER.test(error.said)) throw error;
    return { refused: `kubectl stops with: ${error.said.replace("passed to create", "passed to apply")}` };
  }
}
