import type { Command } from "commander";
import { addCauseCommands } from "./cause-commands.ts";
import { addClusterCommands } from "./cluster-commands.ts";
import { addConnectCommand } from "./connect/command.ts";
import { addDeadLetterCommands } from "./dead-letter-commands.ts";
import { addDecisionsCommand, recordDecisions } from "./decisions.ts";
import { addDoctorCommand } from "./doctor/command.ts";
import { addGateCommands } from "./gate-commands.ts";
import { groupHelp } from "./help.ts";
import { addImportCommand } from "./import/command.ts";
import { addJournalCommands } from "./journal-commands.ts";
import { addModuleCommands } from "./module-commands.ts";
import { addPreflightCommand } from "./preflight/command.ts";
import { addReplayCommand } from "./replay-command.ts";
import { addRolloutCommands } from "./rollout-commands.ts";
import { addSettingsCommands } from "./settings/command.ts";
import { addVersionsCommand } from "./versions-command.ts";
import { addViewCommands } from "./view-commands.ts";

export function addFleetCommands(fleet: Command): void {
  addViewCommands(fleet);
  addVersionsCommand(fleet);
  addClusterCommands(fleet);
  addImportCommand(fleet);
  addConnectCommand(fleet);
  addDoctorCommand(fleet);
  addPreflightCommand(fleet);
  addModuleCommands(fleet);
  addRolloutCommands(fleet);
  addGateCommands(fleet);
  addCauseCommands(fleet);
  addSettingsCommands(fleet);
  addDecisionsCommand(fleet);
  addJournalCommands(fleet);
  addReplayCommand(fleet);
  addDeadLetterCommands(fleet);

  recordDecisions(fleet);
  groupHelp(fleet);
}
