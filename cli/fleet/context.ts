// What the fleet's commands share. Defining a command loads no AWS SDK: running one does.
import { type Command, Option } from "commander";
import { DEFAULT_STACK_NAME } from "../../shared/fleet/model/deployment.ts";
import { confirm } from "../terminal/confirm.ts";
import type { FleetContext } from "./open-stack.ts";

/** `name` may list arguments, as in `status [cluster]`. An example is what follows `fieldwarden fleet`. */
export function fleetCommand(parent: Command, name: string, summary: string, ...examples: string[]): Command {
  const lines = examples.map((example) => `  fieldwarden fleet ${example}`);
  return parent
    .command(name)
    .description(summary)
    .addOption(new Option("--stack <name>", "the deployed stack").env("FIELDWARDEN_STACK").default(DEFAULT_STACK_NAME))
    .addOption(
      new Option("-o, --output <format>", "how to print the result").choices(["table", "json"]).default("table"),
    )
    .addHelpText("after", `\n${lines.length === 1 ? "Example" : "Examples"}:\n${lines.join("\n")}`);
}

/** `path` is as it is typed, such as `policy set`. */
export function commandAt(parent: Command, path: string): Command {
  return path.split(" ").reduce((group, name) => {
    const found = group.commands.find((command) => command.name() === name);
    if (!found) throw new Error(`there is no command ${path}`);
    return found;
  }, parent);
}

export async function openFleet(command: Command): Promise<FleetContext> {
  const { openStack } = await import("./open-stack.ts");
  return openStack(command.opts<{ stack: string }>().stack);
}

export interface QueueDepths {
  waiting: number;
  deadLetters: number;
}

export async function queueDepths({ queues: { work, notifications } }: FleetContext): Promise<QueueDepths> {
  const [waiting, deadWork, deadNotifications] = await Promise.all([
    work.source.depth(),
    work.deadLetters.depth(),
    notifications.deadLetters.depth(),
  ]);
  return { waiting, deadLetters: deadWork + deadNotifications };
}

/** `text` must have passed what it quotes from outside through `printable`. */
export function print(command: Command, json: object, text: () => string): void {
  const isJson = command.opts<{ output: string }>().output === "json";
  console.log(isJson ? JSON.stringify({ version: 1, ...json }, null, 2) : text());
}

/** Throws unless `--yes` was given or the person agrees. */
export async function requireConsent(command: Command, question: string): Promise<void> {
  if (!command.opts<{ yes?: boolean }>().yes && !(await confirm(question))) throw new Error("nothing was changed");
}
