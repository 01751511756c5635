// The short form of findings: what is wrong, the values, the risks and the way out. `--verbose` has the rest.
import { counted } from "../../shared/basics/words.ts";
import type { FieldChange } from "../../shared/ownership/finding.ts";
import { contrasted } from "../../shared/ownership/redaction.ts";
import { byRelease, describeFault, nameOfRelease, spansClusters } from "./attention.ts";
import { adviceOf, type Line, line, prose, startsPods, warning } from "./finding-details.ts";
import { changesOnlyOwners, concernOf } from "./finding-groups.ts";
import { indented, TONE_PAINT } from "./findings.ts";
import { hasRepair, type ShownFinding, stepsOf } from "./shown-finding.ts";
import { colours, printable, shortTime } from "./style.ts";

const FIELDS_SHOWN = 4;
const VALUE_LENGTH = 60;
/** Of the findings that only differ, any more than this take one line each. */
const SHOWN_IN_FULL = 8;

export function renderBriefly(findings: readonly ShownFinding[]): string {
  const hasSeveral = spansClusters(findings);
  // Where only owners change, the release's line on the first screen, or the summary, has said it all.
  const isWorthLines = (finding: ShownFinding): boolean =>
    concernOf(finding) === "stops" || (concernOf(finding) !== "excepted" && !changesOnlyOwners(finding));
  const releases = byRelease(findings.filter(isWorthLines));
  const abridged = new Set(
    releases
      .flat()
      .filter((each) => concernOf(each) === "differs" && !each.heldBack)
      .slice(SHOWN_IN_FULL),
  );
  const sections = releases.map((own) => {
    const title = nameOfRelease(own[0]) + (hasSeveral ? ` in ${own[0].cluster}` : "");
    const lines = own.flatMap((each) => (abridged.has(each) ? headingOf(each) : linesOf(each)));
    return [colours.bold(printable(title)), ...indented(lines)].join("\n");
  });
  const note = `For the values and ways out of the last ${abridged.size}, add --verbose or scan one release.`;
  return [...sections, ...(abridged.size > 0 ? [colours.dim(note)] : [])].join("\n");
}

function linesOf(finding: ShownFinding): string[] {
  const { outcome, message, changes = [], risks = [], heldBack } = finding;
  const steps = stepsOf(finding);
  const isPlain =
    (hasRepair(finding) || outcome === "repaired") && changes.length > 0 && finding.rule !== "helm-adoption";
  const concern = concernOf(finding);
  const details = [
    ...(isPlain && (concern === "differs" || concern === "repaired") ? [] : prose("plain", message)),
    ...fieldsOf(finding),
    ...risks.flatMap((risk) => warning(risk.message)),
    ...(heldBack ? warning(`Not written: ${heldBack}`) : []),
    ...steps.map(({ purpose, command }) => line("aside", `${purpose}: ${command}`)),
    ...(steps.length > 0 || outcome === "repaired" ? [] : adviceOf(finding)),
  ];
  return [headingOf(finding), ...indented(details.map(({ tone, text }) => TONE_PAINT[tone](text)))];
}

function headingOf(finding: ShownFinding): string {
  const { outcome, editors: [editor] = [], restartsPods, irreversible } = finding;
  const by = editor
    ? ` (${[editor.user, editor.manager, editor.time && shortTime(editor.time)].filter(Boolean).join(", ")})`
    : "";
  const isDone = outcome === "repaired";
  const pods = startsPods(finding) ? "start" : restartsPods && "restart";
  const cautions = [
    pods && (isDone ? `Its pods ${pods} now.` : `With the repair its pods will ${pods}.`),
    irreversible && "The repair cannot be undone.",
  ].flatMap((text) => (text ? colours.yellow(text) : []));
  return [
    ...(isDone ? [colours.green("Repaired:")] : []),
    printable(`${describeFault(finding)}${by}.`),
    ...cautions,
  ].join(" ");
}

function fieldsOf({ paths, changes = [] }: ShownFinding): Line[] {
  const unchanged = paths.filter((path) => path !== "." && !changes.some((change) => change.path === path));
  const all = [...changes.map(lineOf), ...unchanged.map((path) => line("plain", `  ${path}`))];
  if (all.length <= FIELDS_SHOWN + 1) return all;
  return [...all.slice(0, FIELDS_SHOWN), line("aside", `  and ${counted(all.length - FIELDS_SHOWN, "more field")}`)];
}

function lineOf({ path, before, after }: FieldChange): Line {
  const [now, then] = contrasted(before, after, VALUE_LENGTH);
  if (then === undefined) return line("removed", `- ${path}: ${now}`);
  return now === undefined ? line("added", `+ ${path}: ${then}`) : line("plain", `~ ${path}: ${now} → ${then}`);
}
