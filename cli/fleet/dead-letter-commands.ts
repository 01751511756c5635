import { type Command, Option } from "commander";
import {
  type DeadLetter,
  deleteDeadLetters,
  listDeadLetters,
  redriveDeadLetters,
} from "../../shared/aws/dead-letters.ts";
import { counted } from "../../shared/basics/words.ts";
import { printable, shortTime } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { positiveNumber } from "./arguments.ts";
import { fleetCommand, openFleet, print, requireConsent } from "./context.ts";
import type { FleetContext, QueueName } from "./open-stack.ts";

const QUEUES: QueueName[] = ["work", "notifications"];

type Listed = DeadLetter & { queue: QueueName };

interface Choice {
  queue?: QueueName;
  all?: boolean;
}

export function addDeadLetterCommands(parent: Command): void {
  const group = parent.command("dead-letters").description("list, redrive or delete the messages that failed for good");
  group.addHelpText("after", "\nExample:\n  fieldwarden fleet dead-letters list");
  const queueOption = (): Option => new Option("--queue <name>", "by default, both").choices(QUEUES);

  fleetCommand(group, "list", "list them with their reasons", "dead-letters list")
    .addOption(queueOption())
    .addOption(new Option("--limit <number>", "of each queue").argParser(positiveNumber).default(100))
    .action(async (options: { queue?: QueueName; limit: number }, command: Command) => {
      let total = 0;
      const deadLetters = await onQueues(await openFleet(command), options, async (pair) => {
        total += await pair.deadLetters.depth();
        return listDeadLetters(pair.deadLetters, options.limit);
      });
      print(command, { deadLetters, total }, () => renderDeadLetters(deadLetters, total));
    });

  fleetCommand(group, "redrive [ids...]", "send them back to their queue", "dead-letters redrive --all")
    .addOption(queueOption())
    .option("--all", "every one")
    .action(async (ids: string[], options: Choice, command: Command) => {
      const isChosen = chooser(ids, options);
      const redriven = await onQueues(await openFleet(command), options, ({ deadLetters, source }) =>
        redriveDeadLetters(deadLetters, source, isChosen),
      );
      print(command, { redriven }, () => `Redrove ${counted(redriven.length, "dead letter")}.`);
      requireFound(ids, redriven);
    });

  fleetCommand(group, "delete [ids...]", "discard them for good", "dead-letters delete --all --queue work --yes")
    .addOption(queueOption())
    .option("--all", "every one")
    .option("-y, --yes", "do not ask")
    .action(async (ids: string[], options: Choice, command: Command) => {
      const isChosen = chooser(ids, options);
      const fleet = await openFleet(command);
      await requireConsent(
        command,
        `Delete ${options.all ? "every dead letter" : counted(ids.length, "dead letter")} for good?`,
      );
      const deleted = await onQueues(fleet, options, ({ deadLetters }) => deleteDeadLetters(deadLetters, isChosen));
      print(command, { deleted }, () => `Deleted ${counted(deleted.length, "dead letter")}.`);
      requireFound(ids, deleted);
    });
}

function chooser(ids: string[], { all = false }: Choice): (letter: DeadLetter) => boolean {
  if (all === ids.length > 0) throw new Error("either name dead letters by id, or pass --all");
  return ({ id }) => all || ids.includes(id);
}

async function onQueues(
  { queues }: FleetContext,
  options: Choice,
  act: (pair: FleetContext["queues"][QueueName]) => Promise<DeadLetter[]>,
): Promise<Listed[]> {
  const listed: Listed[] = [];
  for (const queue of options.queue ? [options.queue] : QUEUES) {
    listed.push(...(await act(queues[queue])).map((letter) => ({ queue, ...letter })));
  }
  return listed;
}

function requireFound(ids: string[], letters: Listed[]): void {
  const missing = ids.filter((id) => !letters.some((letter) => letter.id === id));
  if (missing.length > 0) throw new Error(`not found: ${missing.join(", ")}; see fieldwarden fleet dead-letters list`);
}

function renderDeadLetters(letters: Listed[], total: number): string {
  if (total === 0 && letters.length === 0) return "There are no dead letters.";
  const rows = letters.map(({ id, queue, sentAt, reason }) => [id, queue, shortTime(sentAt), printable(reason)]);
  const rest = total > letters.length ? `\n…and about ${total - letters.length} more.` : "";
  return renderTable(["ID", "QUEUE", "SENT", "REASON"], rows) + rest;
}
