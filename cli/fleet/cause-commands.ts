import type { Command } from "commander";
import { distinct } from "../../shared/basics/collections.ts";
import { counted, firstFew } from "../../shared/basics/words.ts";
import { type Decided, decide } from "../../shared/fleet/operate/decide.ts";
import { hasMade } from "../../shared/fleet/operate/journal.ts";
import { undoEverywhere } from "../../shared/fleet/operate/undo.ts";
import { printable } from "../terminal/style.ts";
import { fleetCommand, openFleet, print, requireConsent } from "./context.ts";

export function addCauseCommands(parent: Command): void {
  fleetCommand(
    parent,
    "approve <cause>",
    "let a repair through that is held, unproven, halted, denied or only observed",
    "approve 3f9a61c07b2e",
  ).action(async (id: string, _options: object, command: Command) => {
    const decided = await decide(await openFleet(command), id, "approved");
    print(command, { decided }, () => describeApproval(decided));
  });

  fleetCommand(
    parent,
    "deny <cause>",
    "never make a repair, on any cluster",
    "deny 3f9a61c07b2e",
    "deny 3f9a61c07b2e --undo",
  )
    .option("--undo", "also undo it wherever it was made")
    .option("-y, --yes", "do not ask before undoing")
    .action(async (id: string, { undo }: { undo?: boolean }, command: Command) => {
      const fleet = await openFleet(command);
      if (undo)
        await requireConsent(
          command,
          `Deny cause ${id} and undo its repairs? Pods restart where they did for the repair.`,
        );
      const decided = await decide(fleet, id, "denied");
      const entries = undo
        ? await undoEverywhere(fleet, (entry) => hasMade(entry, decided.changes), { cause: id })
        : [];
      const undoing = [...new Map(entries.map(({ cluster, module }) => [cluster, { cluster, module }])).values()];
      print(command, { decided, undoing }, () =>
        [
          `Denied: cause ${id} is repaired on no cluster from now on.`,
          ...describeChanges(decided),
          ...(undo
            ? [`It is being undone on ${counted(undoing.length, "cluster")}: see "fieldwarden fleet status".`]
            : []),
          ...describeHalts(decided),
        ].join("\n"),
      );
    });
}

function describeApproval(decided: Decided): string {
  const { id, open, observing, isWaived } = decided;
  const how = isWaived
    ? "It goes on without proof, in steps."
    : "It goes to them in steps, each of which must stay healthy.";
  return [
    `Approved: cause ${id} is open on ${counted(distinct(open.map(({ cluster }) => cluster)).length, "cluster")}. ${how}`,
    ...describeChanges(decided),
    ...(observing.length > 0 ? [`Clusters that are set to observe are left out: ${firstFew(observing, 5)}.`] : []),
    ...describeHalts(decided),
  ].join("\n");
}

function describeChanges({ changes }: Decided): string[] {
  const titles = changes.map(({ title }) => printable(title));
  return titles.length > 0 ? [`  ${firstFew(titles, 10, "\n  ")}`] : [];
}

function describeHalts({ haltedRollouts }: Decided): string[] {
  return haltedRollouts.map(
    (id) => `Rollout ${id} is still halted: "fieldwarden fleet rollout resume ${id}" lets it go on.`,
  );
}
