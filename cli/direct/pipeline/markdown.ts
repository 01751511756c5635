// A comment for a pull request. All text from a cluster or a file stands in code spans and fences: escaping would
// still leave @mentions, issue numbers and links alive.
import { counted } from "../../../shared/basics/words.ts";
import { describeRef } from "../../../shared/fields/object.ts";
import { detailsOf, diffOf, labelOf, type Wording } from "../../terminal/finding-details.ts";
import { type Alike, sectionsOf } from "../../terminal/finding-groups.ts";
import { printable, wrap } from "../../terminal/style.ts";
import type { ClusterReport, PipelineReport } from "./report.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_LENGTH = 60_000;

const ACTIONS = { create: "Creates", update: "Updates", recreate: "Deletes and creates", delete: "Deletes" };

export function renderMarkdown({ command, headline, clusters }: PipelineReport, wording: Wording): string {
  const blocks = [
    `## fieldwarden ${command}: ${headline}`,
    ...clusters.map(({ cluster, summary }) => `- ${code(cluster)}: ${summary}`),
    ...clusters.flatMap((cluster) => blocksOf(cluster, wording)),
    ...clusters.flatMap(changesOf),
  ];
  let room = MAX_LENGTH;
  const kept = blocks.filter((block) => {
    const fits = block.length + 2 <= room;
    if (fits) room -= block.length + 2;
    return fits;
  });
  const left = blocks.length - kept.length;
  const note = `**This is too long for a comment, and lacks ${counted(left, "part")}.** \`--output json\` has all.`;
  return [...kept, ...(left > 0 ? [note] : [])].join("\n\n");
}

function blocksOf(report: ClusterReport, wording: Wording): string[] {
  const { cluster, findings, sideEffects, losses, notChecked, warnings } = report;
  const list = (title: string, items: string[]): string[] =>
    items.length === 0 ? [] : [`### ${title} in ${code(cluster)}\n\n${fenced("text", items.flatMap(bullet))}`];
  return [
    ...list("Data that would be lost", losses),
    ...sectionsOf(findings).flatMap(({ title, blocks }) => [
      `### ${code(title)} in ${code(cluster)}`,
      ...blocks.flat().map((each) => findingOf(each, wording)),
    ]),
    ...list("Side effects", sideEffects),
    ...list(
      "Not checked",
      notChecked.map(({ message }) => message),
    ),
    ...list("Warnings", warnings),
  ];
}

/** Last, so that these are what a comment that is too long goes without. */
function changesOf({ cluster, changes }: ClusterReport): string[] {
  const blocks = changes.map(({ object, action, fields }) => {
    const title = `${ACTIONS[action]} <code>${html(describeRef(object))}</code>`;
    if (fields.length === 0) return `<p>${title}</p>`;
    const lines = fields.flatMap(diffOf).map(({ text }) => text);
    return `<details><summary>${title}: ${counted(fields.length, "field")}</summary>\n\n${fenced("diff", lines)}\n\n</details>`;
  });
  return blocks.length === 0 ? [] : [`### Changes in ${code(cluster)}`, ...blocks];
}

const html = (text: string): string => printable(text).replace(/[^\w ./:-]/gu, (each) => `&#${each.codePointAt(0)};`);

function findingOf(findings: Alike, wording: Wording): string {
  const [finding] = findings;
  const subject = findings.length > 1 ? counted(findings.length, "object") : code(describeRef(finding.object));
  const lines = detailsOf(findings, wording).map(({ text }) => text);
  return `**${(wording.labelOf ?? labelOf)(finding)}** ${code(finding.rule)} on ${subject}\n\n${fenced("diff", lines)}`;
}

const bullet = (text: string): string[] =>
  wrap(printable(text)).map((line, index) => `${index === 0 ? "-" : " "} ${line}`);

/** More backticks than `text` has in a row, so that nothing in it can end the span or the fence. */
function backticksAround(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function code(text: string): string {
  const ticks = backticksAround(text, 1);
  const space = text.includes("`") ? " " : "";
  return `${ticks}${space}${printable(text)}${space}${ticks}`;
}

function fenced(language: string, lines: string[]): string {
  const text = lines.join("\n");
  const fence = backticksAround(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}
