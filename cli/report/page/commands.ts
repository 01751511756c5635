import { distinct } from "../../../shared/basics/collections.ts";
import { listed } from "../../../shared/basics/words.ts";
import { groupOf, identityOf } from "../../../shared/fields/object.ts";
import { shellLine } from "../../terminal/shell.ts";
import { type NextStep, stepsOf } from "../../terminal/shown-finding.ts";
import type { ReportCause, ReportRegression, ReportRollout } from "../input.ts";
import type { Report, Row } from "./model.ts";

function step(purpose: string, ...words: string[]): NextStep {
  return { purpose, command: shellLine(["fieldwarden", ...words]) };
}

/** Each value is joined to its flag, so that a name that starts with a dash is not read as another flag. */
function objectArguments({ cluster, object: { apiVersion, kind, namespace, name } }: Row): string[] {
  const type = [kind, groupOf(apiVersion)].filter(Boolean).join(".");
  return [`${type}/${name}`, ...(namespace ? [`--namespace=${namespace}`] : []), `--context=${cluster.name}`];
}

/**
 * One write makes all the repairs of an object, and an undo takes back the whole write. So the words before the command
 * name the other repairs that go with this one, and say whether any of them restarts pods.
 */
function describeUndo(row: Row, together: Row[]): string {
  const others = together.filter((other) => other !== row).map(({ diagnosis }) => diagnosis.rule);
  const also = others.length > 0 ? `, and with it the ${listed(distinct(others))} repair of this object` : "";
  const restarts = together.some(({ diagnosis }) => diagnosis.restartsPods);
  return `Undo this repair${also}.${restarts ? " This restarts pods." : ""}`;
}

function undoStep(row: Row, isTogether: (other: Row) => boolean, ...words: string[]): NextStep[] {
  const together = row.cluster.rows.filter((other) => other.status === "repaired" && isTogether(other));
  if (together.some(({ diagnosis }) => diagnosis.irreversible)) return [];
  return [step(describeUndo(row, together), ...words)];
}

function directSteps(row: Row, { run, repeatArguments = [] }: Report): NextStep[] {
  const { status, diagnosis, object } = row;
  const evidence = repeatArguments.filter((argument) => !argument.startsWith("--from-release="));
  const explain = step("See who owns what", "explain", ...objectArguments(row), ...evidence);
  if (status === "repaired" && run) {
    const kubeconfig = repeatArguments.filter((argument) => argument.startsWith("--kubeconfig="));
    const isSameObject = (other: Row): boolean => identityOf(other.object) === identityOf(object);
    return [explain, ...undoStep(row, isSameObject, "undo", run, ...objectArguments(row), ...kubeconfig)];
  }
  const waysOut = stepsOf({ ...diagnosis, command: row.command, commandTemplate: row.commandTemplate });
  return waysOut.length > 0 ? waysOut : [explain];
}

function fleetSteps(row: Row, { repeatArguments = [], verdict }: Report): NextStep[] {
  const { cluster, journalEntry, status, command, diagnosis } = row;
  const waysOut = stepsOf({ ...diagnosis, command });
  const withOwnAccess = (each: NextStep): NextStep => ({ ...each, purpose: `${each.purpose} (with your own context)` });
  if (waysOut.length > 0) return waysOut.map(withOwnAccess);
  const isSameWrite = (other: Row): boolean => other.journalEntry === journalEntry;
  const entry = `--entry=${journalEntry}`;
  const canUndo = status === "repaired" && journalEntry !== undefined;
  const undo = canUndo ? undoStep(row, isSameWrite, "fleet", "undo", cluster.name, entry, ...repeatArguments) : [];
  if (undo.length > 0) return undo;
  if (!verdict && (status === "planned" || status === "failed")) {
    return [step("See why it has not been repaired", "fleet", "status", cluster.name, ...repeatArguments)];
  }
  return [step("See who owns what, with your own context for this cluster", "explain", ...objectArguments(row))];
}

export function stepsForFinding(row: Row, report: Report): NextStep[] {
  return report.source === "fleet" ? fleetSteps(row, report) : directSteps(row, report);
}

export function stepsForCause({ id, state, stalled }: ReportCause, { repeatArguments = [], rows }: Report): NextStep[] {
  const approve = (purpose: string): NextStep => step(purpose, "fleet", "approve", id, ...repeatArguments);
  const deny = step("Stop it on every cluster", "fleet", "deny", id, ...repeatArguments);
  const undo = step("Stop it, and undo it wherever it was made", "fleet", "deny", id, "--undo", ...repeatArguments);
  const isWritten = rows.some(({ status, diagnosis }) => status === "repaired" && diagnosis.cause === id);
  if (state === "needs-approval") return [approve("Approve it, for every cluster that needs it"), deny];
  if (state === "planned") return [approve("Approve it, if the fleet only observes it"), deny];
  if (state === "denied" || state === "stopped")
    return [...(isWritten ? [undo] : []), approve("Let it go on after all")];
  if (state === "halted") return [undo, deny, approve("Or let it go on, although workloads lost health")];
  if (state === "unproven") return [approve("Let it spread, although no pod has run it"), undo];
  return stalled ? [approve("Try it on another cluster"), deny] : [deny];
}

export function stepsForRollout({ id, state, regressions = [] }: ReportRollout, report: Report): NextStep[] {
  const rollout = (purpose: string, action: string): NextStep =>
    step(purpose, "fleet", "rollout", action, id, ...(report.repeatArguments ?? []));
  const undo = rollout("Undo its repairs", "undo");
  if (state === "halted") return [undo, rollout("Or carry on", "resume")];
  const isHarmed = ({ cluster }: ReportRegression): boolean =>
    report.clusters.some(({ name, regressions: open = [] }) => name === cluster && open.length > 0);
  return state !== "undoing" && regressions.some(isHarmed) ? [undo] : [];
}
