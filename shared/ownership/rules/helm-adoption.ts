import { helm } from "../../appliers/helm/helm.ts";
import { HELM_MANAGER, helmMarks, isHook, MANAGED_BY, RELEASE_NAME } from "../../appliers/helm/marks.ts";
import { profileOf } from "../../appliers/profiles.ts";
import { unknownApplier } from "../../appliers/unknown.ts";
import { listed } from "../../basics/words.ts";
import { usesApply } from "../../fields/entries.ts";
import { has, setOf } from "../../fields/field-set.ts";
import { declaredAt } from "../../fields/manifest.ts";
import { controllerOf } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import type { Diagnosis, Facts, Rule } from "../diagnosis.ts";
import { driftFrom } from "../drift.ts";
import type { LiveObject } from "../live-object.ts";
import { namesOf, type Owner, ofClass } from "../owners.ts";
import { contest } from "./contested-field.ts";
import { formerOwners, handover } from "./helm-handover.ts";
import { upgradeBlocker } from "./upgrade-blocker.ts";

/** Tools that put their name in `managed-by` and then go away. */
const INSTALLERS = /^(helm|tiller|kustomize|kubectl|kapp|terraform|pulumi|ansible)\b/i;
const UNINSTALL_WARNING =
  "From then on, `helm uninstall` deletes this definition, and every object of its kind with it.";

/** Whether an object of the chart lacks a mark, or has been marked by hand and is still its installer's. */
export function awaitsAdoption({ object, owners, applier, adopter, current, upgradeTo, desired }: LiveObject): boolean {
  const chart = upgradeTo ?? current;
  if (!adopter || !chart || isHook(chart)) return false;
  // Helm checks the marks only of objects that are new to the release.
  const { release, current: deployed } = desired.record ?? {};
  if (deployed && release?.name === adopter.name && release.namespace === adopter.namespace) return false;
  const isKnownToHelm = applier !== undefined || owners.some(({ manager }) => manager === HELM_MANAGER);
  return !isKnownToHelm || helmMarks(adopter).some(({ path, value }) => valueAt(object, path) !== value);
}

/** Whether an object is marked for the release, and Helm has yet to change it. */
export function awaitsInstall({ object, applier, adopter }: LiveObject): boolean {
  return !applier && adopter !== undefined && valueAt(object, RELEASE_NAME) === adopter.name;
}

/** Existing objects that Helm refuses to take into a release. */
export const helmAdoption: Rule = (live, facts) => {
  const { object, options, adopter } = live;
  if (!adopter || (!awaitsAdoption(live) && !awaitsInstall(live))) return [];
  // Once adopted, all that is left to say is what will still stop Helm.
  if (!awaitsAdoption(live))
    return [...upgradeBlocker(live, facts).filter(({ blocked }) => blocked), ...contests(live, facts, [])];
  const marks = helmMarks(adopter);
  const release = `${adopter.namespace}/${adopter.name}`;
  const found = { rule: "helm-adoption" as const, paths: marks.map(({ path }) => path) };
  const objection = otherMaster(live) ?? facts.helmObjection;
  if (objection) {
    const message = `Release ${release} cannot adopt this: ${objection}.`;
    return [{ ...found, managers: namesOf(live.owners), blocked: true, reason: "other-owner", message }];
  }

  const wouldBeReverted = options.upgradeIsOnlyPlanned && (declaredAt(live.current, MANAGED_BY) ?? "Helm") !== "Helm";
  const former = formerOwners(live);
  const entry = live.owners.find((owner) => owner.manager === HELM_MANAGER && !owner.entry.subresource)?.entry;
  const to = entry ?? { manager: HELM_MANAGER, operation: "Update", apiVersion: object.apiVersion };
  const warning = object.kind === "CustomResourceDefinition" ? ` ${UNINSTALL_WARNING}` : "";
  const adoption: Diagnosis = {
    ...found,
    managers: namesOf(former),
    message: `Helm refuses this object until it is marked as part of release ${release}, and its former owners let go.${warning}`,
    reason: "awaits-upgrade",
    withheld: wouldBeReverted
      ? "The running version would set its own label again, so this waits for the upgrade."
      : undefined,
    remedy: { edits: marks, grant: { to, fields: setOf(found.paths) } },
  };
  if (wouldBeReverted) return [adoption];
  const blockers = live.applier ? [] : upgradeBlocker(live, facts);
  return [adoption, ...handover(live, former, facts.coming), ...blockers, ...contests(live, facts, former)];
};

function otherMaster({ object, owners, options }: LiveObject): string | undefined {
  const controller = controllerOf(object);
  if (controller) return `${controller.kind} ${controller.name} controls it`;
  // Whether another release is live, only its record tells.
  const isDeployer = ({ manager, entry, class: role }: Owner): boolean => {
    const profile = profileOf(manager);
    if (role === "stale" || entry.subresource || profile.isRecord || profile.isRunByHand) return false;
    return profile === unknownApplier ? usesApply(entry) && options.policy.appliers.includes(manager) : true;
  };
  // An operator's manager is seldom named like its label: most are just `manager`.
  const claimsIt = (owner: Owner): boolean =>
    owner.class === "controller" &&
    has(owner.fields, MANAGED_BY) &&
    !INSTALLERS.test(String(valueAt(object, MANAGED_BY)));
  const masters = namesOf(owners.filter((owner) => isDeployer(owner) || claimsIt(owner)));
  return masters.length > 0 ? `${listed(masters)} manages it; if that has ended, name it with --stale` : undefined;
}

function contests(live: LiveObject, { coming }: Facts, former: Owner[]): Diagnosis[] {
  const drift = driftFrom(live, live.upgradeTo ?? live.current, coming);
  return ofClass(live.owners, "controller")
    .filter((owner) => !former.includes(owner) && owner.manager !== HELM_MANAGER)
    .flatMap((rival) => {
      const paths = drift.filter(({ holders }) => holders.includes(rival)).map(({ path }) => path);
      const message = `The chart and ${rival.manager} both set this, so Helm 4 stops at the conflict and Helm 3 takes it back.`;
      return contest(live, [HELM_MANAGER, rival.manager], paths, message, { profile: helm, method: "three-way" });
    });
}
