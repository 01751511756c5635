import type { Command } from "commander";
import type { Rollout } from "../../shared/fleet/model/rollout.ts";
import { membersOf, overviewOf, rolloutView, rolloutViews } from "../../shared/fleet/operate/rollout-views.ts";
import {
  abortRollout,
  promoteRollout,
  requireRollout,
  resumeRollout,
  undoRollout,
} from "../../shared/fleet/operate/steer.ts";
import type { Fleet } from "../../shared/fleet/ports.ts";
import { fleetCommand, openFleet, print, requireConsent } from "./context.ts";
import { renderMembers, renderRollout, renderRollouts } from "./render/rollouts.ts";

type Step = (fleet: Fleet, id: string) => Promise<Rollout>;

export function addRolloutCommands(parent: Command): void {
  const group = parent.command("rollout").description("follow and steer rollouts");
  group.addHelpText("after", "\nExample:\n  fieldwarden fleet rollout list");

  fleetCommand(group, "list", "list the latest rollouts", "rollout list").action(
    async (_options: object, command: Command) => {
      const rollouts = await rolloutViews(await openFleet(command));
      print(command, { rollouts }, () => renderRollouts(rollouts));
    },
  );

  fleetCommand(
    group,
    "show <id>",
    "show a rollout by wave, and the clusters that have not passed",
    "rollout show keda@2.20.0",
  ).action(async (id: string, _options: object, command: Command) => {
    const fleet = await openFleet(command);
    const rollout = await requireRollout(fleet, id);
    const overview = await overviewOf(fleet);
    const members = membersOf(rollout, overview);
    const view = await rolloutView(fleet, rollout, overview);
    print(command, { rollout: view, members }, () =>
      [renderRollout(view), renderMembers(members)].filter(Boolean).join("\n\n"),
    );
  });

  const addStep = (name: string, summary: string, step: Step, question?: (id: string) => string): void => {
    const added = fleetCommand(group, `${name} <id>`, summary, `rollout ${name} keda@2.20.0`);
    if (question) added.option("-y, --yes", "do not ask");
    added.action(async (id: string, _options: object, command: Command) => {
      const fleet = await openFleet(command);
      await requireRollout(fleet, id);
      if (question) await requireConsent(command, question(id));
      const rollout = await rolloutView(fleet, await step(fleet, id), await overviewOf(fleet));
      print(command, { rollout }, () => renderRollout(rollout));
    });
  };
  addStep("resume", "go on after a halt or an abort, forgiving the regressions so far", resumeRollout);
  addStep("promote", "stop waiting for the clusters that hold up its next wave", promoteRollout);
  addStep("abort", "write nothing more under it, and leave what was written", abortRollout);
  addStep("undo", "abort it, and undo every repair that was made under it", undoRollout, (id) => {
    return `Undo every repair of ${id}? Pods restart where they did for the repair.`;
  });
}
