// The order in which findings are shown: by release, worst first, with those that say the same shown once.

import { describeRelease, type Release, releaseKey } from "../../shared/appliers/release.ts";
import { distinct, groupBy } from "../../shared/basics/collections.ts";
import { identityOf } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import type { ShownFinding } from "./shown-finding.ts";

/** Fewer findings than this are easier to read under their own objects. */
const MIN_ALIKE = 3;

/** An undo's findings have no release either, although their objects may be part of one. */
export const NO_RELEASE = "Single objects";

/** One finding, or several that say the same of different objects. */
export type Alike = [ShownFinding, ...ShownFinding[]];

export interface Section {
  cluster: string;
  title: string;
  /** Each holds the findings of one object, or one set of alike findings. */
  blocks: Alike[][];
}

export const isHeld = ({ reason }: Finding): boolean => reason === "held";

const STOPPERS: readonly string[] = ["upgrade-blocker", "stuck-release", "failed-release"];

export const stopsUpgrade = ({ fatal, rule }: Finding): boolean => Boolean(fatal) || STOPPERS.includes(rule);

export function changesOnlyOwners({ rule, outcome, changes = [], risks = [], irreversible }: Finding): boolean {
  const isAboutOwners =
    outcome === "planned" || outcome === "repaired" || (rule === "stale-owner" && outcome === "reported");
  return isAboutOwners && changes.length === 0 && risks.length === 0 && !irreversible;
}

/** Worst first. */
export const CONCERNS = ["failed", "stops", "differs", "owners", "repaired", "excepted"] as const;
export type Concern = (typeof CONCERNS)[number];

export function concernOf(finding: Finding): Concern {
  const { outcome, reason, rule, changes = [] } = finding;
  if (outcome === "failed" || outcome === "repaired") return outcome;
  if (reason === "excepted") return "excepted";
  if (stopsUpgrade(finding)) return "stops";
  return changesOnlyOwners(finding) || (rule === "stale-owner" && changes.length === 0) ? "owners" : "differs";
}

/** Within a concern, what needs a person comes before what `fix` makes unasked. */
const rankOf = (finding: Finding): number =>
  2 * CONCERNS.indexOf(concernOf(finding)) + Number(finding.outcome === "planned");

export const worstFirst = <Each extends Finding>(findings: readonly Each[]): Each[] =>
  findings.toSorted((a, b) => rankOf(a) - rankOf(b));

export function sectionsOf(findings: readonly Finding[]): Section[] {
  // A group keeps the place of its first member, so one sort orders clusters, releases and objects.
  return [...groupBy(worstFirst(findings), ({ cluster }) => cluster)].flatMap(([cluster, own]) => {
    const alike = groupBy(own, likenessOf);
    const isRepeated = (finding: Finding): boolean => (alike.get(likenessOf(finding))?.length ?? 0) >= MIN_ALIKE;
    const entries = groupBy(own, (finding) => (isRepeated(finding) ? likenessOf(finding) : finding));
    return [...groupBy(entries.values(), titleOf)].map(([title, members]) => ({
      cluster,
      title,
      blocks: [...groupBy(members, (each) => (each.length > 1 ? each : identityOf(each[0].object))).values()],
    }));
  });
}

function titleOfRelease(release: Release | undefined): string {
  if (!release) return NO_RELEASE;
  return describeRelease(release) + (release.revision ? `, revision ${release.revision}` : "");
}

function titleOf(findings: Alike): string {
  const releases = distinct(findings.map(({ release }) => release && releaseKey(release)));
  return releases.length > 1 ? `In ${releases.length} releases` : titleOfRelease(findings[0].release);
}

/** Where only owners change, neither the paths nor the release make a difference to the reader. */
function likenessOf(finding: ShownFinding): string {
  const {
    id: _,
    object: _object,
    journalEntry: _entry,
    command: _command,
    commandTemplate: _template,
    wayOut: _wayOut,
    release,
    paths,
    ...said
  } = finding;
  return JSON.stringify(changesOnlyOwners(finding) ? said : [said, release, paths]);
}
