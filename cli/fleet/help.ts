// The fleet's help, by what an operator has come to do.
import type { Command } from "commander";
import { commandAt } from "./context.ts";

const TASKS = {
  "Add clusters:": ["connect", "register", "import", "doctor"],
  "See what is wrong, and what runs:": ["status", "findings", "report", "versions", "clusters"],
  "Let repairs through:": ["approve", "deny", "enforce", "observe", "rollout"],
  "Stop repairs, and take them back:": ["pause", "resume", "hold", "release", "undo"],
  "See what was done, and by whom:": ["journal", "decisions"],
  "Keep the settings in git:": ["export", "plan", "apply", "policy"],
  "Ship a version:": ["preflight", "publish", "notify", "withdraw"],
  "Look after a cluster:": ["label", "mode", "check", "rotate-token", "remove"],
  "Recover lost work:": ["replay", "dead-letters"],
};

const FIRST_REPAIR = `
Example: from an empty stack to a first repair
  fieldwarden fleet connect --only rbac | kubectl apply -f -
  fieldwarden fleet register dev-1 --service-account --canary
  fieldwarden fleet findings
  fieldwarden fleet approve CAUSE
  fieldwarden fleet status`;

export function groupHelp(fleet: Command): void {
  const listed = Object.entries(TASKS).flatMap(([task, names]) =>
    names.map((name) => commandAt(fleet, name).helpGroup(task)),
  );
  // Help follows this list's order. A command that no task names comes last.
  const place = (command: Command): number => (listed.includes(command) ? listed.indexOf(command) : listed.length);
  (fleet.commands as Command[]).sort((a, b) => place(a) - place(b));
  fleet.addHelpText("after", FIRST_REPAIR);
}
