import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addDirectCommands, spreadValues } from "./direct/commands.ts";
import { printable } from "./terminal/style.ts";

const ERROR = 2;

type AddCommands = (parent: Command) => void;

/** Sets the exit status, and never throws. */
export async function run(args: string[], addFleetCommands?: AddCommands): Promise<void> {
  try {
    await parse(args, addFleetCommands);
  } catch (error) {
    if (process.env.FIELDWARDEN_DEBUG) console.error(error);
    else if (!(error instanceof CommanderError)) console.error(`fieldwarden: ${printable((error as Error).message)}`);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : ERROR;
  }
}

async function parse(typed: string[], addFleetCommands?: AddCommands): Promise<void> {
  const all = typed[0] === "helm-plugin" ? (await import("./direct/helm-plugin.ts")).fromHelm(typed.slice(1)) : typed;
  const end = all[0] === "preflight" || all[0] === "fix" ? all.indexOf("--") : -1;
  const [args, words] = end < 0 ? [all] : [all.slice(0, end), all.slice(end + 1)];
  if (end < 0 && /^(preflight|fix) (helm|helmfile|kubectl|argocd)$/.test(all.slice(0, 2).join(" ")))
    throw new Error(`put -- before the command: fieldwarden ${all[0]} -- ${all[1]} …`);
  const program = new Command("fieldwarden")
    .description("Finds and repairs Kubernetes field-ownership faults, on one cluster or across a fleet.")
    .version(manifest.version)
    .exitOverride()
    .showHelpAfterError("Run it with --help for its options and an example.")
    .addHelpText(
      "after",
      "\nExamples:\n  fieldwarden preflight -- helm upgrade web ./chart -n shop\n  fieldwarden scan --namespace shop\n\nExit status: 0 when nothing is left to do, 1 when findings remain, 2 on an error.",
    );
  addDirectCommands(program, words);

  const fleet = program.command("fleet").description("Operate the deployed stack.");
  addFleetCommands?.(fleet);
  // Our own --version counts only before a command. Set last, so that the commands do not inherit it.
  await program.enablePositionalOptions().parseAsync(spreadValues(args), { from: "user" });
}
