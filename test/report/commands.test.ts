import { execFileSync } from "node:child_process";
import { Command } from "commander";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { addFleetCommands } from "../../cli/fleet/command.ts";
import { stepsForCause, stepsForFinding, stepsForRollout } from "../../cli/report/page/commands.ts";
import { unpack } from "../../cli/report/page/model.ts";
import { packPageData } from "../../cli/report/page-data.ts";
import { shellWord } from "../../cli/terminal/shell.ts";
import { blocker, haltedRollout, held, orphan, report } from "./sample-fleet.ts";

function commandsFor(finding, rest = {}) {
  const shown = unpack(packPageData(report({ findings: [{ cluster: "paris", ...finding }], ...rest })));
  return stepsForFinding(shown.rows[0], shown).map((step) => step.command);
}

test("a shell reads each word back as it was, and a terminal sees no control character", async () => {
  const awkward = fc.constantFrom(..."'\"\\$`!*?~=#&;|<>(){}[] \n\t\r\u001b\u202eé😀a-");
  const words = await fc.sample(fc.string({ unit: awkward }), { seed: 1, numRuns: 500 });
  const quoted = words.map(shellWord).join(" ");
  expect(quoted).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  const printed = execFileSync("bash", ["-c", `printf '%s\\0' ${quoted}`], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test.each([orphan, held])("a finding's own command is the one that is shown", (finding) => {
  expect(commandsFor({ ...finding, command: "fieldwarden fix a/b --only=1" })).toEqual([
    "fieldwarden fix a/b --only=1",
  ]);
});

test("what only a person can mend is explained, not fixed", () => {
  expect(commandsFor(blocker)).toEqual([
    "fieldwarden explain ClusterRoleBinding.rbac.authorization.k8s.io/gateway --context=paris",
  ]);
});

test.each(["direct", "fleet"])("undo is offered only where it can work (%s)", (source) => {
  const repaired = { ...orphan, outcome: "repaired", journalEntry: "entry-1" };
  expect(commandsFor(repaired, { source, run: "run-1" }).join()).toContain(" undo ");
  expect(commandsFor({ ...repaired, irreversible: true }, { source, run: "run-1" }).join()).not.toContain(" undo ");
});

test.each(["direct", "fleet"])("an undo says what else it takes back, and that this restarts pods (%s)", (source) => {
  const restarting = { ...orphan, cluster: "paris", outcome: "repaired", journalEntry: "entry-1" };
  const quiet = { ...restarting, rule: "stale-owner", restartsPods: false };
  const unrelated = { ...quiet, object: held.object, journalEntry: "entry-2" };
  const shown = unpack(packPageData(report({ source, run: "run-1", findings: [quiet, restarting, unrelated] })));
  expect(shown.rows.map((row) => stepsForFinding(row, shown).at(-1).purpose)).toEqual([
    "Undo this repair, and with it the orphaned-field repair of this object. This restarts pods.",
    "Undo this repair, and with it the stale-owner repair of this object. This restarts pods.",
    "Undo this repair.",
  ]);
});

test("in a fleet, no suggested command goes around the gate", () => {
  for (const outcome of ["planned", "repaired", "reported", "blocked", "failed"]) {
    const commands = commandsFor({ ...orphan, rule: "manual-edit", outcome }, { source: "fleet" });
    expect(commands).toEqual([expect.stringMatching(/^fieldwarden (fleet status|explain) /)]);
  }
});

test("the fleet's own parser takes each fleet command that is suggested", async () => {
  const fleet = { source: "fleet", repeatArguments: ["--stack", "Staging"] };
  const commands = [
    ...commandsFor(orphan, fleet),
    ...commandsFor({ ...orphan, outcome: "repaired", journalEntry: "entry-1" }, fleet),
    ...stepsForCause({ id: "c0ffee", state: "needs-approval" }, { ...fleet, rows: [] }).map((step) => step.command),
    ...stepsForRollout(haltedRollout, fleet).map((step) => step.command),
  ];
  const parsed = [];
  const defuse = (command) => {
    // An action that ends well would go on to record its decision in AWS.
    command.action(() => Promise.reject([command.name(), ...command.args, command.opts().stack].join(" ")));
    for (const child of command.commands) defuse(child);
  };
  for (const command of commands) {
    const parser = new Command().exitOverride();
    addFleetCommands(parser);
    defuse(parser);
    await parser.parseAsync(command.split(" ").slice(2), { from: "user" }).catch((words) => parsed.push(words));
  }
  expect(parsed).toEqual([
    "status paris Staging",
    "undo paris Staging",
    "approve c0ffee Staging",
    "deny c0ffee Staging",
    "undo ledger@2.0.0 Staging",
    "resume ledger@2.0.0 Staging",
  ]);
});
