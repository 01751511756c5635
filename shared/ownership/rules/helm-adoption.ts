import { LAST_APPLIED } from "../claims.ts";
import { driftFrom } from "../comparison.ts";
import { type Answers, type Diagnosis, listed, type Rule } from "../diagnosis.ts";
import { isEmpty, membersOf, NO_FIELDS, setOf, touches } from "../field-set.ts";
import { HELM_MANAGER, helmMarks, MANAGED_BY } from "../helm-marks.ts";
import { surveyLeftovers } from "../leftovers.ts";
import { declares } from "../manifest.ts";
import { holdersOf, KNOWN_APPLIERS, namesOf, type Owner, ofClass, timeOf, usesApply } from "../owners.ts";
import { type Path, valueAt } from "../path.ts";
import { releasable } from "../release.ts";
import { releaseWithin } from "../removal.ts";
import type { Subject } from "../subject.ts";
import { contest } from "./contested-field.ts";
import { upgradeBlocker } from "./upgrade-blocker.ts";

const UNINSTALL_WARNING =
  "From then on, `helm uninstall` deletes this definition, and every object of its kind with it.";

/** Whether an object of the chart lacks a mark, or has been marked by hand and is still its installer's. */
export function awaitsAdoption({ object, owners, applier, mandate, current, upgradeTo }: Subject): boolean {
  const chart = upgradeTo ?? current;
  // Helm does not check hooks: it deletes and recreates them.
  if (!mandate.helmRelease || !chart || chart.metadata.annotations?.["helm.sh/hook"]) return false;
  const isKnownToHelm = applier !== undefined || owners.some(({ manager }) => manager === HELM_MANAGER);
  return !isKnownToHelm || helmMarks(mandate.helmRelease).some(({ path, value }) => valueAt(object, path) !== value);
}

/** Existing objects that Helm refuses to take into a release. */
export const helmAdoption: Rule = (subject, answers) => {
  const { object, mandate } = subject;
  if (!mandate.helmRelease || !awaitsAdoption(subject)) return [];
  const marks = helmMarks(mandate.helmRelease);
  const release = `${mandate.helmRelease.namespace}/${mandate.helmRelease.name}`;
  const found = { rule: "helm-adoption" as const, paths: marks.map(({ path }) => path) };
  const objection = otherMaster(subject) ?? answers.helmObjection;
  if (objection) {
    const message = `Release ${release} cannot adopt this: ${objection}.`;
    return [{ ...found, managers: namesOf(subject.owners), blocked: true, message }];
  }

  const former = formerOwners(subject);
  const helm = subject.owners.find(({ manager, entry }) => manager === HELM_MANAGER && !entry.subresource)?.entry;
  const to = helm ?? { manager: HELM_MANAGER, operation: "Update", apiVersion: object.apiVersion };
  const warning = object.kind === "CustomResourceDefinition" ? ` ${UNINSTALL_WARNING}` : "";
  const adoption: Diagnosis = {
    ...found,
    managers: namesOf(former),
    message: `Helm refuses this object until it is marked as part of release ${release}, and its former owners let go.${warning}`,
    remedy: { edits: marks, grant: { to, fields: setOf(found.paths) } },
  };
  const blockers = subject.applier ? [] : upgradeBlocker(subject, answers);
  return [adoption, ...handover(subject, former), ...blockers, ...contests(subject, answers, former)];
};

function otherMaster({ object, owners, mandate }: Subject): string | undefined {
  const controller = object.metadata.ownerReferences?.find((reference) => reference.controller);
  if (controller) return `${controller.kind} ${controller.name} controls it`;
  const isDeployer = ({ manager, entry, class: role }: Owner): boolean =>
    manager !== HELM_MANAGER &&
    role !== "stale" &&
    usesApply(entry) &&
    [...KNOWN_APPLIERS, ...mandate.policy.appliers].includes(manager);
  const claimsIt = (owner: Owner): boolean =>
    owner.class === "controller" && owner.manager !== HELM_MANAGER && owner.manager === valueAt(object, MANAGED_BY);
  const masters = namesOf(owners.filter((owner) => isDeployer(owner) || claimsIt(owner)));
  return masters.length > 0 ? `${listed(masters)} manages it; if that has ended, name it with --stale` : undefined;
}

/** With no stale owner or applier in sight, the first to write the object was its installer, whatever its name. */
function formerOwners({ owners }: Subject): Owner[] {
  const known = ofClass(owners, "stale", "unknown");
  if (known.length > 0 || owners.some(({ manager }) => manager === HELM_MANAGER)) return known;
  const writers = owners.filter(({ entry }) => !entry.subresource);
  const size = (owner: Owner): number => membersOf(owner.fields).length;
  return writers.toSorted((a, b) => timeOf(a.entry) - timeOf(b.entry) || size(b) - size(a)).slice(0, 1);
}

/**
 * Helm 4 conflicts with every other owner of a value that it changes, so the former owners let go. They keep only what
 * the chart does not declare and is no default: that hold is the evidence by which it can go once Helm has installed.
 */
function handover(subject: Subject, former: Owner[]): Diagnosis[] {
  const quiet = { rule: "helm-adoption" as const, paths: [], managers: [], message: "", silent: true };
  const owners = subject.owners.map((owner): Owner => (former.includes(owner) ? { ...owner, class: "stale" } : owner));
  const retired = ofClass(owners, "stale");
  const { leftovers } = surveyLeftovers({ ...subject, owners, previous: [] }, NO_FIELDS);
  const undeclared = leftovers.flatMap(({ paths }) => paths);
  const isCharted = (path: Path): boolean => declares(subject.upgradeTo ?? subject.current, path);

  const releases = ofClass(owners, "stale", "manual").flatMap((owner): Diagnosis[] => {
    const fields =
      owner.class === "stale"
        ? releasable(subject, owner, undeclared)
        : setOf(membersOf(owner.fields).filter(isCharted));
    const edits =
      touches(fields, LAST_APPLIED) && holdersOf(owners, LAST_APPLIED).length === 1 ? [{ path: LAST_APPLIED }] : [];
    return isEmpty(fields) ? [] : [{ ...quiet, remedy: { edits, release: { from: [owner.entry], fields } } }];
  });
  const trials = leftovers
    .filter(({ claim, pinned }) => claim === "stale" && !pinned)
    .map(({ paths }): Diagnosis => {
      const ifOnlyDefaults = [{ ...quiet, remedy: { release: releaseWithin(subject, retired, paths) } }];
      const remedy = { edits: paths.map((path) => ({ path })) };
      return { ...quiet, remedy, withheld: "Helm has yet to install.", ifOnlyDefaults };
    });
  return [...releases, ...trials];
}

function contests(subject: Subject, { coming }: Answers, former: Owner[]): Diagnosis[] {
  const drift = driftFrom(subject, subject.upgradeTo ?? subject.current, coming);
  return ofClass(subject.owners, "controller")
    .filter((owner) => !former.includes(owner) && owner.manager !== HELM_MANAGER)
    .flatMap((rival) => {
      const paths = drift.filter(({ holders }) => holders.includes(rival)).map(({ path }) => path);
      const message = `The chart and ${rival.manager} both set this, so Helm 4 stops at the conflict and Helm 3 takes it back.`;
      return contest(subject, [HELM_MANAGER, rival.manager], paths, message);
    });
}
