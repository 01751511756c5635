import { type Command, Option } from "commander";
import { distinct } from "../../shared/basics/collections.ts";
import { counted } from "../../shared/basics/words.ts";
import { findEntries, type JournalQuery } from "../../shared/fleet/operate/journal.ts";
import { undoAll, undoable, undoRepairs } from "../../shared/fleet/operate/undo.ts";
import type { JournalRecord } from "../../shared/fleet/store/records.ts";
import { time } from "./arguments.ts";
import { fleetCommand, openFleet, print, requireConsent } from "./context.ts";
import { renderEntry, renderJournal } from "./render/journal.ts";

/** Before the question. `--dry-run` lists them all. */
const ENTRIES_SHOWN = 200;

interface UndoOptions {
  all?: boolean;
  accept?: string[];
  entry?: string;
  since?: string;
  dryRun?: boolean;
  yes?: boolean;
}

export function addJournalCommands(parent: Command): void {
  fleetCommand(
    parent,
    "journal [cluster]",
    "list what was written to a cluster, or to all",
    "journal eu-1 --since 2h",
    "journal --since 1d --diff",
  )
    .option("--since <time>", "a time, or how long ago", time)
    .option("--module <name>", "only this module's")
    .option("--cause <id>", "only the repairs of this cause")
    .option("--entry <id>", "only this entry, with its diff")
    .option("--diff", "show what each entry changed, and what started it")
    .action(
      async (cluster: string | undefined, { diff, ...query }: JournalQuery & { diff?: boolean }, command: Command) => {
        const entries = await findEntries(await openFleet(command), { ...query, cluster });
        print(command, { entries }, () => {
          if (entries.length === 0) return "Nothing was written.";
          return diff || query.entry ? entries.map(renderEntry).join("\n\n") : renderJournal(entries);
        });
      },
    );

  fleetCommand(
    parent,
    "undo [cluster]",
    "undo one repair, a cluster's or the fleet's, ahead of other work; also while paused",
    "undo eu-1 --since 2h",
    "undo --all --since 2h",
  )
    .addOption(new Option("--entry <id>", "only this entry of the journal").conflicts(["since", "all"]))
    .option("--all", "on every cluster, and stop those repairs from spreading; needs --since")
    .option("--accept <id...>", "make this undo although it is held for a risk; or all")
    .option("--since <time>", "only the repairs since a time, or since so long ago", time)
    .option("--dry-run", "only list them")
    .option("-y, --yes", "do not ask")
    .action(undoAction);
}

async function undoAction(cluster: string | undefined, options: UndoOptions, command: Command): Promise<void> {
  const { all = false, entry, since, accept, dryRun, yes } = options;
  if (all === (cluster !== undefined)) throw new Error("name one cluster, or pass --all");
  if (all && !since) throw new Error("--all needs --since, as in --since 2h");
  const fleet = await openFleet(command);
  const shown = await undoable(fleet, { cluster, entry, since });
  if (shown.length === 0) return print(command, { entries: shown, queued: false }, () => "There is nothing to undo.");
  if (dryRun) return print(command, { entries: shown, queued: false }, () => renderJournal(shown));
  if (!yes) console.error(renderJournal(shown.slice(-ENTRIES_SHOWN)));
  const extent = (entries: JournalRecord[]): string =>
    `${counted(entries.length, "repair")} on ${cluster ?? counted(distinct(entries.map((each) => each.cluster)).length, "cluster")}`;
  await requireConsent(command, `Undo ${extent(shown)}? Pods restart where they did for the repair.`);

  const job = `${cluster ?? "all"}/${fleet.now()}`;
  const entries = all && since ? await undoAll(fleet, shown, since, { job, accept }) : shown;
  if (!all) await undoRepairs(fleet, entries, { job, accept });
  print(command, { entries, queued: true, job }, () =>
    [
      `Queued the undo of ${extent(entries)}.`,
      ...(all
        ? [
            'They spread no further until you approve them. To stop all other repairs too, run "fieldwarden fleet pause".',
          ]
        : []),
      `"fieldwarden fleet status" counts what is pending, and "fieldwarden fleet journal${cluster ? ` ${cluster}` : ""}" will show the result.`,
    ].join("\n"),
  );
}
