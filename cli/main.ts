#!/usr/bin/env node
import module from "node:module";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addDirectCommands, spreadValues } from "./direct/commands.ts";
import { printable } from "./terminal/style.ts";

const ERROR = 2;

async function main(typed: string[]): Promise<void> {
  const all = typed[0] === "helm-plugin" ? (await import("./direct/helm-plugin.ts")).fromHelm(typed.slice(1)) : typed;
  const end = all[0] === "preflight" || all[0] === "fix" ? all.indexOf("--") : -1;
  const [args, words] = end < 0 ? [all] : [all.slice(0, end), all.slice(end + 1)];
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
  // The direct commands never load the AWS SDK.
  if (args[0] === "fleet" || (args[0] === "help" && args[1] === "fleet")) {
    (await import("./fleet/command.ts")).addFleetCommands(fleet);
  }
  // Our own --version counts only before a command. Set last, so that the commands do not inherit it.
  await program.enablePositionalOptions().parseAsync(spreadValues(args), { from: "user" });
}

// Node 20 has no such cache. Commands are loaded after this, so the next run need not compile them again.
module.enableCompileCache?.();

// A reader such as `head` may close the pipe; the work and its exit status stand.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await main(process.argv.slice(2));
} catch (error) {
  if (process.env.FIELDWARDEN_DEBUG) console.error(error);
  else if (!(error instanceof CommanderError)) console.error(`fieldwarden: ${printable((error as Error).message)}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : ERROR;
}
