// Keeps each decision with who made it and why, and shows them.
import { type Command, InvalidArgumentError } from "commander";
import { findDecisions, type LoggedDecision, logDecision } from "../../shared/fleet/operate/decision-log.ts";
import { describeChange, differences } from "../../shared/fleet/settings/changes.ts";
import { readSettings } from "../../shared/fleet/store/shared-state.ts";
import { printable, shortTime } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { time } from "./arguments.ts";
import { commandAt, fleetCommand, openFleet, print } from "./context.ts";
import type { FleetContext } from "./open-stack.ts";

const MAX_REASON_LENGTH = 2000;
const DETAILS_SHOWN = 3;

const ON_THE_POLICY = ["policy set", "enforce", "observe"];
const ON_THEIR_ARGUMENT = [
  ...["pause", "resume", "hold", "release"],
  ...["mode", "label", "remove"],
  ...["approve", "deny", "undo"],
  ...["resume", "promote", "abort", "undo"].map((step) => `rollout ${step}`),
];
/** They say how a command runs, and not what is decided. */
const INCIDENTAL_OPTIONS = ["stack", "output", "yes", "reason"];

type Decided = Pick<LoggedDecision, "action" | "subject" | "details">;

/** A command that refuses throws, and so leaves no entry. */
export function recordDecisions(fleet: Command): void {
  for (const action of ON_THEIR_ARGUMENT) {
    withReason(commandAt(fleet, action)).hook("postAction", async (command) => {
      if (!command.opts().dryRun) await keep(await openFleet(command), command, { action, ...argumentsOf(command) });
    });
  }
  for (const action of ON_THE_POLICY) {
    let before: object;
    withReason(commandAt(fleet, action))
      .hook("preAction", async (command) => {
        before = await policyOf(await openFleet(command));
      })
      .hook("postAction", async (command) => {
        const opened = await openFleet(command);
        const changes = differences(before, await policyOf(opened)).map(describeChange);
        await keep(opened, command, { action, subject: "policy", details: [...optionsOf(command), ...changes] });
      });
  }
}

export function withReason(command: Command): Command {
  if (!command.options.some(({ long }) => long === "--reason"))
    command.option("--reason <text>", 'why; "fleet decisions" shows it');
  // A pause and a hold shorten their own copy.
  return command.on("option:reason", (text: string) => {
    if (text.length > MAX_REASON_LENGTH)
      throw new InvalidArgumentError(`A reason has at most ${MAX_REASON_LENGTH} characters.`);
    command.setOptionValue("wholeReason", text);
  });
}

/** It comes after the deed, so that no trouble with STS or the log can stand in the way of a pause. */
export async function keep(fleet: FleetContext, command: Command, decided: Decided): Promise<void> {
  const by = await fleet.caller().catch(({ message }: Error) => `unknown (${message})`);
  await logDecision(fleet, { ...decided, by, reason: command.opts().wholeReason ?? null }).catch((cause: Error) => {
    throw new Error(`${decided.action} has taken effect, but it is not on record: ${cause.message}`, { cause });
  });
}

/** Settings that cannot be read can still be replaced. */
function policyOf({ store }: FleetContext): Promise<object> {
  return readSettings(store).then(
    ({ policy }) => policy,
    () => ({}),
  );
}

function argumentsOf(command: Command): Omit<Decided, "action"> {
  const [first, ...others] = command.args;
  const { cluster, module } = command.opts<{ cluster?: string; module?: string }>();
  const subject = first ?? ([cluster, module].filter(Boolean).join(" ") || "fleet");
  return { subject, details: [...others, ...optionsOf(command)] };
}

function optionsOf(command: Command): string[] {
  return command.options.flatMap((option) => {
    const name = option.attributeName();
    if (command.getOptionValueSource(name) !== "cli" || INCIDENTAL_OPTIONS.includes(name)) return [];
    const value = command.getOptionValue(name);
    // A duration has been parsed into seconds.
    return value === true
      ? `${option.long}`
      : `${option.long}=${value}${option.flags.includes("<duration>") ? "s" : ""}`;
  });
}

export function addDecisionsCommand(parent: Command): void {
  fleetCommand(
    parent,
    "decisions [subject]",
    "list who decided what, why and when",
    "decisions --since 7d",
    "decisions 3f9a61c07b2e",
    "decisions policy",
  )
    .option("--since <time>", "a time, or how long ago", time)
    .action(async (about: string | undefined, { since }: { since?: string }, command: Command) => {
      const decisions = await findDecisions(await openFleet(command), { about, since });
      print(command, { decisions }, () => renderDecisions(decisions, about !== undefined));
    });
}

function renderDecisions(decisions: LoggedDecision[], isWhole: boolean): string {
  if (decisions.length === 0) return "No such decision is on record.";
  const rows = decisions.map(({ time, action, subject, details, by, reason }) => {
    const shown = isWhole ? details : details.slice(0, DETAILS_SHOWN);
    const more = shown.length < details.length ? [`and ${details.length - shown.length} more`] : [];
    const what = [`${action} ${subject}`, ...[...shown, ...more].map((line) => `  ${line}`)];
    return [shortTime(time), what.map(printable).join("\n"), printable(by), printable(reason ?? "")];
  });
  return renderTable(["TIME", "DECISION", "BY", "REASON"], rows);
}
