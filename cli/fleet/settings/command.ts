// The commands that keep the fleet's settings in a file.
import type { Command } from "commander";
import { distinct } from "../../../shared/basics/collections.ts";
import { firstFew } from "../../../shared/basics/words.ts";
import { namesSetAside } from "../../../shared/fleet/operate/clusters.ts";
import { applyPlan } from "../../../shared/fleet/settings/apply.ts";
import { exported, settingsFileSchema } from "../../../shared/fleet/settings/file.ts";
import { type Forecast, forecastOf } from "../../../shared/fleet/settings/forecast.ts";
import { countChanges, type Plan, planOf, readPresent } from "../../../shared/fleet/settings/plan.ts";
import { readSettings } from "../../../shared/fleet/store/shared-state.ts";
import { MIB } from "../../../shared/formats/limits.ts";
import { toYaml } from "../connect/yaml.ts";
import { fleetCommand, openFleet, print } from "../context.ts";
import { keep, withReason } from "../decisions.ts";
import type { FleetContext } from "../open-stack.ts";
import { jsonOfPlan, renderPlan } from "./render.ts";

/** Room for 50,000 clusters with a dozen labels each. */
const MAX_FILE_BYTES = 32 * MIB;
const FILE = ["-f, --filename <file>", "the settings, as export prints them; - for standard input"] as const;
const FOR_EDITORS = "# yaml-language-server: $schema=./node_modules/fieldwarden/fleet.schema.json";

interface Planned {
  fleet: FleetContext;
  plan: Plan;
  forecast: Forecast;
}

export function addSettingsCommands(parent: Command): void {
  fleetCommand(
    parent,
    "export",
    "print the policy, each cluster's labels and mode, and the decisions on causes",
    "export > fleet.yaml",
  ).action(async (_options: object, command: Command) => {
    const { store } = await openFleet(command);
    const file = exported(
      ...(await Promise.all([readSettings(store), store.listClusters().all(), namesSetAside({ store })])),
    );
    print(command, file, () => `${FOR_EDITORS}\n${toYaml(file).trimEnd()}`);
  });

  fleetCommand(parent, "plan", "show what a file would change, and which repairs that allows", "plan -f fleet.yaml")
    .requiredOption(...FILE)
    .addHelpText("after", "\nExit status: 0 if nothing would change, 1 if something would, and 2 on an error.")
    .action(async (_options: object, command: Command) => {
      const { plan, forecast } = await planned(command);
      print(command, jsonOfPlan(plan, forecast), () => renderPlan(plan, forecast, "to make"));
      if (countChanges(plan) > 0) process.exitCode = 1;
    });

  withReason(
    fleetCommand(
      parent,
      "apply",
      "make the changes that plan shows, without asking",
      'apply -f fleet.yaml --reason "pull request 212"',
    ).requiredOption(...FILE),
  )
    .option("--at-once", "skip the waves, and give a new policy to every cluster now")
    .action(applyAction);
}

async function planned(command: Command): Promise<Planned> {
  const { readYamlFile } = await import("../../input/policy-file.ts");
  const file = await readYamlFile(command.opts().filename, settingsFileSchema, MAX_FILE_BYTES);
  const fleet = await openFleet(command);
  const present = await readPresent(fleet);
  const plan = planOf(file, present);
  return { fleet, plan, forecast: await forecastOf(fleet, plan, present) };
}

async function applyAction({ atOnce = false }: { atOnce?: boolean }, command: Command): Promise<void> {
  const { fleet, plan, forecast } = await planned(command);
  const [subjects, details]: [string[], string[]] = [[], []];
  const onDone = (subject: string, change: string): void => {
    subjects.push(subject);
    details.push(change);
  };
  const set = await applyPlan(fleet, plan, { atOnce, onDone })
    .catch((cause: Error) => {
      const made = `${details.length} of ${countChanges(plan)} changes were made, and "fieldwarden fleet plan" shows the rest`;
      throw new Error(`${cause.message}. ${made}`, { cause });
    })
    .finally(async () => {
      if (details.length > 0)
        await keep(fleet, command, { action: "apply", subject: firstFew(distinct(subjects), 5), details });
    });

  const rollout = set?.rollout?.id;
  const waves = rollout
    ? `\nWhat the policy newly allows comes in waves: see "fieldwarden fleet rollout show ${rollout}".`
    : "";
  print(command, { ...jsonOfPlan(plan, forecast), rollout }, () => renderPlan(plan, forecast, "made") + waves);
}
