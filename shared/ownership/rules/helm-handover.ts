// Helm 4 conflicts with every other owner of a value that it changes, so on adoption the former owners let go.

import { HELM_MANAGER } from "../../appliers/helm/marks.ts";
import { LAST_APPLIED } from "../../appliers/last-applied.ts";
import { profileOf } from "../../appliers/profiles.ts";
import { usesApply } from "../../fields/entries.ts";
import { isEmpty, membersOf, NO_FIELDS, setOf, touches, unionOf } from "../../fields/field-set.ts";
import { declares, isSecretData } from "../../fields/manifest.ts";
import { overlaps, type Path, samePath } from "../../fields/path.ts";
import { fieldsOf, nodeAt } from "../../fields/tree.ts";
import type { Blocker, Diagnosis, DryRunApply } from "../diagnosis.ts";
import { driftFrom } from "../drift.ts";
import { type Leftover, surveyLeftovers } from "../leftovers/leftovers.ts";
import { releaseWithin } from "../leftovers/removal.ts";
import type { LiveObject } from "../live-object.ts";
import { holdersOf, holdersWithin, namesOf, Owner, ofClass } from "../owners.ts";
import { releasable } from "../releasable.ts";

const SILENT = { rule: "helm-adoption" as const, paths: [], managers: [], message: "", silent: true };

const isCharted = ({ upgradeTo, current }: LiveObject, path: Path): boolean => declares(upgradeTo ?? current, path);

const isAppliedByHand = ({ manager, entry }: Owner): boolean =>
  usesApply(entry) && profileOf(manager).isRunByHand === true;

/** With no Helm in sight, whoever holds most of the chart was the installer, whatever its name. */
export function formerOwners(live: LiveObject): Owner[] {
  const { owners } = live;
  const known = ofClass(owners, "stale", "unknown");
  if (owners.some(({ manager }) => manager === HELM_MANAGER)) return known;
  const share = (owner: Owner): number => membersOf(owner.fields).filter((path) => isCharted(live, path)).length;
  const writers = owners.filter((owner) => !owner.entry.subresource && share(owner) > 0);
  const [installer] = [...known, ...writers].toSorted((a, b) => share(b) - share(a));
  return installer && !known.includes(installer) ? [...known, installer] : known;
}

export function handover(live: LiveObject, former: Owner[], coming: DryRunApply | undefined): Diagnosis[] {
  const changed = driftFrom(live, live.upgradeTo ?? live.current, coming).map(({ path }) => path);
  const owners = live.owners.map((owner): Owner => (former.includes(owner) ? new Owner(owner.entry, "stale") : owner));
  const leftovers = surveyLeftovers(live.with({ owners, previous: [] }), NO_FIELDS).leftovers.filter(
    ({ claim }) => claim === "stale",
  );
  const undeclared = leftovers.flatMap(({ paths }) => paths);

  const releases = ofClass(owners, "stale", "manual").flatMap((owner): Diagnosis[] => {
    const charted = membersOf(owner.fields).filter((path) => isCharted(live, path));
    // The adoption is held if the chart changes something precious. Once that is accepted, no hold may be in its way.
    const contested = charted.filter((path) => changed.some((each) => overlaps(each, path)));
    const fields =
      owner.class === "stale" ? unionOf([releasable(live, owner, undeclared), setOf(contested)]) : setOf(charted);
    const dropsRecord = touches(fields, LAST_APPLIED) && holdersOf(owners, LAST_APPLIED).length === 1;
    const remedy = { edits: dropsRecord ? [{ path: LAST_APPLIED }] : [], release: { from: [owner.entry], fields } };
    return isEmpty(fields) ? [] : [{ ...SILENT, remedy }];
  });
  return [
    ...releases,
    ...leftovers.filter(({ pinned }) => !pinned).map((each) => trialOf(live, former, each, coming?.blockers ?? [])),
  ];
}

/**
 * What the chart does not declare is still in use until Helm installs, so its removal is only dry-run. An orphan that
 * could go is then given to Helm, whose first apply prunes it.
 */
function trialOf(live: LiveObject, former: Owner[], { paths, withheld }: Leftover, blockers: Blocker[]): Diagnosis {
  const holders = former.filter((owner) => paths.some((path) => touches(owner.fields, path)));
  const release = releaseWithin(holders, paths);
  const released = [{ ...SILENT, remedy: { release } }];
  const hasEvidence = paths.every(
    (path) =>
      !isSecretData(live.object, path) &&
      holdersWithin(holders, path).every((owner) => owner.class === "stale" || isAppliedByHand(owner)),
  );
  const to = { manager: HELM_MANAGER, operation: "Apply", apiVersion: live.object.apiVersion };
  const fields = unionOf(paths.flatMap((path) => nodeAt(live.root, path) ?? []).map((node) => fieldsOf(node)));
  const pruned: Diagnosis = {
    rule: "helm-adoption",
    paths,
    managers: namesOf(holders),
    evidence: paths.every((path) => blockers.some((each) => !each.kept && samePath(each.path, path)))
      ? "blocker"
      : "ownership",
    message:
      "The chart does not declare this. It stays for now, and goes when Helm 4 installs; after Helm 3, run fix again.",
    remedy: { release, grant: { to, fields } },
  };
  const ifReal = hasEvidence ? (withheld ? [] : [pruned]) : released;
  return { ...SILENT, remedy: { edits: paths.map((path) => ({ path })) }, ifOnlyDefaults: released, ifReal };
}
