import { groupBy } from "../../shared/basics/collections.ts";
import { counted } from "../../shared/basics/words.ts";
import { describeRef } from "../../shared/fields/object.ts";
import type { Finding, Outcome } from "../../shared/ownership/finding.ts";
import { detailsOf, type Line, labelOf, type Wording } from "./finding-details.ts";
import { type Alike, isHeld, sectionsOf, worstFirst } from "./finding-groups.ts";
import type { ShownFinding } from "./shown-finding.ts";
import { colours, printable } from "./style.ts";

type Paint = (text: string) => string;

const OUTCOME_PAINT: Record<Outcome, Paint> = {
  planned: colours.cyan,
  repaired: colours.green,
  reported: colours.yellow,
  blocked: colours.red,
  failed: colours.red,
};

export const TONE_PAINT: Record<Line["tone"], Paint> = {
  plain: String,
  removed: colours.red,
  added: colours.green,
  warning: colours.yellow,
  aside: colours.dim,
};

export const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** Findings by release and object, worst first, each with its diff. */
export function renderFindings(findings: readonly Finding[], wording: Wording = {}): string {
  return sectionsOf(findings)
    .map(({ cluster, title, blocks }) => {
      const heading = `${colours.bold(printable(title))} ${colours.dim(`(${printable(cluster)})`)}`;
      return [heading, ...blocks.map((block) => indented(renderBlock(block, wording)).join("\n"))].join("\n\n");
    })
    .join("\n\n");
}

/** Such as "3 findings: 2 safe to repair, 1 for you to decide". */
export function countFindings(findings: readonly ShownFinding[]): string {
  const stateOf = ({ outcome, reason, inBaseline }: ShownFinding): string => {
    if (reason === "excepted") return inBaseline ? "in the baseline" : "excepted";
    if (outcome === "planned") return "safe to repair";
    return outcome === "repaired" || outcome === "failed" ? outcome : "for you to decide";
  };
  const parts = [...groupBy(worstFirst(findings), stateOf)].map(([state, each]) => `${each.length} ${state}`);
  return `${counted(findings.length, "finding")}: ${parts.join(", ")}`;
}

function renderBlock(block: Alike[], wording: Wording): string[] {
  const lines = block.flatMap((findings) => [
    renderHeading(findings, wording),
    ...indented(detailsOf(findings, wording).map(({ tone, text }) => TONE_PAINT[tone](text))),
  ]);
  const [finding, another] = block[0] ?? [];
  return finding && !another ? [colours.bold(printable(describeRef(finding.object))), ...indented(lines)] : lines;
}

function renderHeading(findings: Alike, wording: Wording): string {
  const [finding] = findings;
  const { outcome, rule, evidence, id } = finding;
  const isChoosable = findings.length === 1 && (outcome === "planned" || isHeld(finding));
  const notes = [isChoosable && id && `id ${id}`, evidence && `evidence: ${evidence}`].filter(Boolean).join(", ");
  return [
    OUTCOME_PAINT[outcome]((wording.labelOf ?? labelOf)(finding)),
    colours.bold(rule),
    findings.length > 1 && `on ${counted(findings.length, "object")}`,
    notes && colours.dim(`(${printable(notes)})`),
  ]
    .filter(Boolean)
    .join(" ");
}
