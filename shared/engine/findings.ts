import { createHash } from "node:crypto";
import type { Release } from "../appliers/release.ts";
import { distinct, groupBy } from "../basics/collections.ts";
import { stringifyJson } from "../basics/json.ts";
import type { Difference } from "../fields/diff.ts";
import { timeOf } from "../fields/entries.ts";
import { identityOf, isSecret, type KubeObject, refOf } from "../fields/object.ts";
import { formatPath } from "../fields/path.ts";
import type { Diagnosis } from "../ownership/diagnosis.ts";
import type { Editor, Finding, Outcome, Reason, Risk } from "../ownership/finding.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import type { ObservedWrite } from "../ownership/observed-write.ts";
import { holdersWithin, ofClass } from "../ownership/owners.ts";
import { withException } from "../ownership/policy/policy-exceptions.ts";
import { showChanges } from "../ownership/redaction.ts";
import { uncheckedIn } from "../ownership/safety/checked.ts";
import { isIrreversible, restartsPods } from "../ownership/safety/disruption.ts";
import type { Proposal } from "./ports.ts";

/** A diagnosis with what has become of it. */
export interface Item {
  diagnosis: Diagnosis;
  outcome: Outcome;
  /** Its share of what the dry run changed. */
  effect: Difference[];
  reason?: Reason | undefined;
  /** Why it is not planned, in words. */
  note?: string | undefined;
  risks?: Risk[];
}

/** What all findings of one object have in common. */
export interface Setting {
  cluster: string;
  release: Release | undefined;
  writes: ObservedWrite[];
}

export interface Described {
  finding: Finding;
  items: Item[];
}

export function unplanned(diagnosis: Diagnosis): Item {
  const { blocked, withheld, reason } = diagnosis;
  const usual = withheld ? "policy" : blocked ? "server-refuses" : "needs-deployer";
  return { diagnosis, outcome: blocked ? "blocked" : "reported", effect: [], reason: reason ?? usual, note: withheld };
}

/** Diagnoses that say the same of one object make one finding. */
export function describe(live: LiveObject, items: Item[], setting: Setting): Described[] {
  const groups = groupBy(
    items.filter(({ diagnosis }) => !diagnosis.silent),
    ({ diagnosis: { rule, evidence, message, exception }, outcome, note, risks = [] }) =>
      [rule, outcome, evidence, message, exception, note, ...risks.map((risk) => risk.message)].join("\n"),
  );
  return [...groups.values()].map((group) => ({
    finding: withException(
      withId(findingOf(live, group, setting), live.object, valuesIn(live, group)),
      group[0].diagnosis.exception,
    ),
    items: group,
  }));
}

/** A finding cuts long values and hides a Secret's. A digest of a secret could be guessed at, so its last write stands in. */
function valuesIn({ object, owners }: LiveObject, items: Item[]): string[] {
  return items
    .flatMap(({ effect }) => effect)
    .map(({ path, before, after }) =>
      isSecret(object)
        ? String(timeOf(...holdersWithin(owners, path).map(({ entry }) => entry)))
        : stringifyJson([before ?? null, after ?? null]),
    );
}

function findingOf(
  { object, owners, root }: LiveObject,
  group: [Item, ...Item[]],
  { cluster, release, writes }: Setting,
): Finding {
  const { diagnosis, outcome, note, reason = "not-made", risks = [] } = group[0];
  const { rule, message, evidence, deployerAdvice, remedy } = diagnosis;
  const shownOf = (item: Item): Difference[] =>
    item.effect.length > 0 ? item.effect : (item.diagnosis.differences ?? []);
  const effect = group.flatMap((item) => item.effect);
  const shown = new Map(group.flatMap(shownOf).map((change) => [change.path.join("\n"), change]));
  const changes = showChanges(object, owners, root.shape, [...shown.values()]);
  const unchanged = group.flatMap((item) => (shownOf(item).length === 0 ? item.diagnosis.paths : []));
  const managers = distinct(group.flatMap((item) => item.diagnosis.managers));
  const unchecked = uncheckedIn(risks);
  const editors = ofClass(rule === "manual-edit" ? owners : [], "manual")
    .filter(({ manager }) => managers.includes(manager))
    .map(
      ({ manager, entry }): Editor => ({
        manager,
        time: entry.time,
        user: writes.findLast((write) => write.manager === manager)?.user,
      }),
    );
  return {
    cluster,
    object: refOf(object),
    ...(release ? { release } : {}),
    rule,
    outcome,
    reason,
    paths: distinct([...changes.map(({ path }) => path), ...unchanged.map((path) => formatPath(path) || ".")]),
    managers,
    restartsPods: restartsPods(object, effect),
    message: note ? `${message} ${note}` : message,
    ...(diagnosis.fatal ? { fatal: true } : {}),
    ...(evidence ? { evidence } : {}),
    ...(changes.length > 0 ? { changes } : {}),
    ...(risks.length > 0 ? { risks } : {}),
    ...(unchecked.length > 0 ? { unchecked } : {}),
    ...(editors.length > 0 ? { editors } : {}),
    ...(deployerAdvice ? { deployerAdvice } : {}),
    // Putting an owner back under a removed version would break the object again.
    ...(remedy?.relabel || isIrreversible(object, effect) ? { irreversible: true } : {}),
  };
}

/** How weak the evidence is can change with the object's other repairs, and that makes this no other repair. */
const ABOUT_EVIDENCE: readonly Risk["code"][] = ["weak-evidence", "partial-applier", "never-declared"];

/** To accept an id is to accept these changes of this object with these risks. Any other has another id. */
export function withId(
  finding: Finding,
  { metadata: { uid } }: Pick<KubeObject, "metadata">,
  exact: string[] = [],
): Finding {
  const { object, rule, paths, changes = [], risks = [] } = finding;
  const values = distinct([...changes.map(({ path, before, after }) => [path, before, after].join()), ...exact]).sort();
  const dangers = distinct(risks.map(({ code }) => code).filter((code) => !ABOUT_EVIDENCE.includes(code))).sort();
  return { id: digestOf([uid ?? identityOf(object), rule, paths.toSorted(), values, dangers]).slice(0, 8), ...finding };
}

export const digestOf = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

/** The planned findings of one object, as the gate sees them. */
export function proposalOf(object: KubeObject, planned: Finding[]): Proposal {
  const uid = object.metadata.uid ?? "";
  const gist = planned.map(({ rule, paths, managers, changes }) => [
    rule,
    paths,
    managers,
    changes?.map(({ before }) => before),
  ]);
  return {
    cluster: planned[0]?.cluster ?? "",
    object: refOf(object),
    uid,
    rules: distinct(planned.map(({ rule }) => rule)),
    paths: distinct(planned.flatMap(({ paths }) => paths)),
    restartsPods: planned.some((finding) => finding.restartsPods),
    irreversible: planned.some((finding) => finding.irreversible),
    fingerprint: digestOf([uid, gist]).slice(0, 32),
  };
}
