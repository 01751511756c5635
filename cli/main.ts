#!/usr/bin/env node
import module from "node:module";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addDirectCommands, spreadValues } from "./direct/commands.ts";
import { printable } from "./terminal/style.ts";

const ERROR = 2;

async function main(args: string[]): Promise<void> {
  const program = new Command("fieldwarden")
    .description("Finds and repairs Kubernetes field-ownership faults, on one cluster or across a fleet.")
    .version(manifest.version)
    .exitOverride()
    .showHelpAfterError("Run it with --help for its options and an example.")
    .addHelpText(
      "after",
      "\nExample:\n  fieldwarden scan --namespace shop\n\nExit status: 0 when nothing is left to do, 1 when findings remain, 2 on an error.",
    );
  addDirectCommands(program);

  const fleet = program.command("fleet").description("Operate the deployed stack.");
  // The direct commands never load the AWS SDK.
  if (args[0] === "fleet" || (args[0] === "help" && args[1] === "fleet")) {
    (await import("./fleet/command.ts")).addFleetCommands(fleet);
  }
  await program.parseAsync(spreadValues(args), { from: "user" });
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
