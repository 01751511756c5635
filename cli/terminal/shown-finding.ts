// A finding as the commands print it, in every format. The report page imports this too.

import type { WayOut } from "../../shared/appliers/release.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { shellLine } from "./shell.ts";

/** Stands in a command for a value that may be secret. Helm refuses it, so it cannot be run by mistake. */
export const AS_BEFORE = "<as before>";

export interface ShownFinding extends Finding {
  /** The way out, ready for a shell. */
  command?: string | undefined;
  /** In place of `command`, when the person has to put values back in. */
  commandTemplate?: string | undefined;
  /** `--baseline` holds it. */
  inBaseline?: boolean;
}

export interface NextStep {
  purpose: string;
  command: string;
}

/** Whether `fix` has a repair for it, if need be with more flags. */
export const hasRepair = ({ outcome, reason }: Pick<Finding, "outcome" | "reason">): boolean =>
  outcome === "planned" || outcome === "failed" || reason === "held" || reason === "needs-revert-edits";

export const textOf = ({ commands, isPipeline }: WayOut): string =>
  commands.map(shellLine).join(isPipeline ? " | " : " && ");

type Subject = Pick<ShownFinding, "outcome" | "reason" | "risks" | "fatal" | "wayOut" | "command" | "commandTemplate">;

/** The finding's command first, and then any other way out. */
export function stepsOf(finding: Subject): NextStep[] {
  const { command, commandTemplate, wayOut } = finding;
  const other = wayOut ? [{ purpose: wayOut.purpose.replace(/\.$/, ""), command: textOf(wayOut) }] : [];
  if (!hasRepair(finding)) return (command ?? commandTemplate) ? other : [];
  const purpose = purposeOf(finding);
  if (command) return [{ purpose, command }, ...other];
  if (!commandTemplate) return [];
  return [
    { purpose: `${purpose}, repeat your command with fix, and your own values`, command: commandTemplate },
    ...other,
  ];
}

function purposeOf({ outcome, reason, risks, fatal }: Subject): string {
  if (outcome === "failed") return "To try again";
  const verb = fatal ? "To clear the way" : reason === "needs-revert-edits" ? "To revert" : "To repair";
  return verb + (risks?.length ? " all the same" : "");
}
