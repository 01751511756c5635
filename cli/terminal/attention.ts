// The first screen: which releases need attention and why, a line each, the worst first.
import { releaseKey } from "../../shared/appliers/release.ts";
import { distinct, groupBy } from "../../shared/basics/collections.ts";
import { counted, firstFew } from "../../shared/basics/words.ts";
import { identityOf } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { isOpen } from "../../shared/ownership/policy/policy-exceptions.ts";
import { type Concern, concernOf, worstFirst } from "./finding-groups.ts";
import { colours, printable } from "./style.ts";
import { renderTable } from "./table.ts";

/** Each rule in plain words, to follow the name of an object. */
const FAULTS: Record<string, string> = {
  "orphaned-field": "keeps fields that were dropped",
  "stale-owner": "has a former owner",
  "manual-edit": "was changed by hand",
  "upgrade-blocker": "blocks the upgrade",
  "missed-change": "lacks a declared change",
  "contested-field": "is fought over",
  "helm-adoption": "has to be adopted",
  "crd-version": "holds on to an old version",
  "stuck-release": "is stuck",
  "failed-release": "failed to deploy",
  "missing-object": "is missing",
  "shared-object": "is in two releases",
  "abandoned-object": "was left behind",
};

const STATES: Record<Concern, string> = {
  failed: colours.red("error"),
  stops: colours.red("cannot upgrade"),
  differs: colours.yellow("differs"),
  owners: colours.cyan("owners only"),
  repaired: "",
  excepted: "",
};

/** Such as "Deployment web was changed by hand". A release's record means nothing to the reader. */
export function describeFault({ rule, object, release, risks = [] }: Finding): string {
  if (rule.endsWith("-release")) return `The release ${FAULTS[rule]}`;
  if (object.apiVersion === "") return "The command stops before it writes";
  if (rule === "helm-adoption" && risks.some(({ code }) => code === "rewrites-record"))
    return "The release's record has to give objects up";
  const place = object.namespace && object.namespace !== release?.namespace ? `${object.namespace}/` : "";
  return `${object.kind} ${place}${object.name} ${FAULTS[rule]}`;
}

/** The findings of each release, worst first. Objects that are in none go by their namespace. */
export function byRelease<Each extends Finding>(findings: readonly Each[]): [Each, ...Each[]][] {
  const keyOf = ({ cluster, release, object }: Finding): string =>
    `${cluster} ${release ? releaseKey(release) : object.namespace}`;
  return [...groupBy(worstFirst(findings), keyOf).values()];
}

export function nameOfRelease({ release, object }: Finding): string {
  if (!release) return `${object.namespace ?? "cluster"} (no release)`;
  return `${release.namespace ? `${release.namespace}/` : ""}${release.name} (${release.deployer})`;
}

export const spansClusters = (findings: readonly Finding[]): boolean =>
  findings.some(({ cluster }) => cluster !== findings[0]?.cluster);

export function renderAttention(findings: readonly Finding[]): string {
  const hasSeveral = spansClusters(findings);
  const rows = byRelease(findings.filter(isOpen)).map((own) => [
    ...(hasSeveral ? [printable(own[0].cluster)] : []),
    printable(nameOfRelease(own[0])),
    STATES[concernOf(own[0])],
    printable(whyOf(own)),
  ]);
  return rows.length === 0 ? "" : renderTable([...(hasSeveral ? ["CLUSTER"] : []), "RELEASE", "STATE", "WHY"], rows);
}

function whyOf(findings: [Finding, ...Finding[]]): string {
  const [worst] = findings;
  if (concernOf(worst) !== "owners")
    return describeFault(worst) + (findings.length > 1 ? `, and ${findings.length - 1} more` : "");
  const objects = new Set(findings.map(({ object }) => identityOf(object))).size;
  const owners = firstFew(distinct(findings.flatMap(({ managers }) => managers)), 2);
  return `Fields of ${counted(objects, "object")} still belong to ${owners || "a former owner"}`;
}
