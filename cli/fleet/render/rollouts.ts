import { describeRegression } from "../../../shared/fleet/model/regression.ts";
import { MEMBER_STATES } from "../../../shared/fleet/model/requeue.ts";
import { isPlan } from "../../../shared/fleet/model/rollout.ts";
import type { Member } from "../../../shared/fleet/operate/rollout-views.ts";
import type { RolloutView } from "../../../shared/fleet/operate/status.ts";
import type { UndoJob } from "../../../shared/fleet/operate/undo.ts";
import { colours, printable } from "../../terminal/style.ts";
import { renderTable } from "../../terminal/table.ts";

const MEMBERS_SHOWN = 30;
const PLAN_NOTE =
  'In a plan, "passed" means that the repairs ahead of the upgrade did no harm. "fieldwarden fleet preflight" says whether the upgrade will go through.';
const STATE_COLOURS = { running: colours.cyan, halted: colours.red, aborted: colours.yellow, complete: colours.green };

export function renderRollout(rollout: RolloutView): string {
  const { id, note, wave, waves } = rollout;
  const headline = `${colours.bold(`Rollout ${id}`)} is ${stateOf(rollout)}${note ? `: ${printable(note)}` : ""}`;
  const rows = waves.map((counts) => [
    `${counts.name === wave ? "▸" : " "} ${counts.name}`,
    ...MEMBER_STATES.map((state) => counts[state] || colours.dim("-")),
  ]);
  return [
    headline,
    ...rollout.regressions.map((each) => `  ${each.cluster}: ${printable(describeRegression(each))}`),
    ...(rollout.undo ? [`  Undo: ${describeUndo(rollout.undo)}`] : []),
    renderTable(["  WAVE", ...MEMBER_STATES.map((state) => state.toUpperCase())], rows),
    ...(isPlan(rollout) ? [PLAN_NOTE] : []),
  ].join("\n");
}

export function describeUndo({ done, pending, refused }: Pick<UndoJob, "done" | "pending" | "refused">): string {
  return `${done} done, ${pending} pending, ${refused} refused`;
}

export function renderRollouts(rollouts: RolloutView[]): string {
  if (rollouts.length === 0) return "There are no rollouts.";
  const rows = rollouts.map((rollout) => {
    const sum = (states: readonly Member["state"][]): number =>
      rollout.waves.flatMap((wave) => states.map((state) => wave[state])).reduce((total, count) => total + count);
    return [
      rollout.id,
      stateOf(rollout),
      rollout.wave,
      `${sum(["passed"])}/${sum(MEMBER_STATES)}`,
      printable(rollout.note ?? ""),
    ];
  });
  const table = renderTable(["ROLLOUT", "STATE", "WAVE", "PASSED", "NOTE"], rows);
  return rollouts.some(isPlan) ? `${table}\n\n${PLAN_NOTE}` : table;
}

/** Those that have not passed. */
export function renderMembers(
  members: (Pick<Member, "cluster" | "module" | "state" | "note"> & { wave: string })[],
): string {
  const open = members.filter(({ state }) => state !== "passed");
  if (open.length === 0) return "";
  const rows = open
    .slice(0, MEMBERS_SHOWN)
    .map(({ cluster, module, wave, state, note = "" }) => [cluster, module, wave, state, printable(note)]);
  const rest = open.length > MEMBERS_SHOWN ? `\n…and ${open.length - MEMBERS_SHOWN} more: see --output json.` : "";
  return renderTable(["CLUSTER", "MODULE", "WAVE", "STATE", "NOTE"], rows) + rest;
}

function stateOf({ state, undoing }: RolloutView): string {
  return STATE_COLOURS[state](undoing ? "being undone" : state);
}
