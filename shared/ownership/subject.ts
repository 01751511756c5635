import { type FieldSet, touches, unionOf } from "./field-set.ts";
import type { Evidence } from "./finding.ts";
import type { HelmRelease } from "./helm-marks.ts";
import { declares, spellingsOf } from "./manifest.ts";
import type { KubeObject } from "./object.ts";
import { classifyOwners, type Owner, ofClass, timeOf } from "./owners.ts";
import type { Path } from "./path.ts";
import { modeOf, type Policy } from "./policy.ts";
import { type Guard, guardsFor } from "./protected.ts";
import { type FieldNode, rootOf } from "./tree.ts";

/** What the manifests say of one object. */
export interface Declarations {
  current?: KubeObject | undefined;
  previous: KubeObject[];
  upgradeTo?: KubeObject | undefined;
}

export const UNDECLARED: Declarations = { previous: [] };

/** What a pass may do. The pass request explains each field. */
export interface Mandate {
  policy: Policy;
  attended: boolean;
  upgradeIsOnlyPlanned?: boolean | undefined;
  helmRelease?: HelmRelease | undefined;
}

/** A live object, with all that the rules need to know of it. */
export interface Subject extends Declarations {
  object: KubeObject;
  mandate: Mandate;
  root: FieldNode;
  owners: Owner[];
  /** The one whose name we rehearse under, and to whom we hand values. */
  applier: Owner | undefined;
  /** The fields of all appliers. */
  applied: FieldSet;
  guardOf(path: Path): Guard | undefined;
}

export function subjectOf(object: KubeObject, declarations: Declarations, mandate: Mandate): Subject {
  const manifest = declarations.current ?? declarations.upgradeTo;
  const owners = classifyOwners(object, mandate.policy, declarations);
  const appliers = ofClass(owners, "applier");
  const fitsManifest = ({ entry }: Owner): number => Number(entry.apiVersion === manifest?.apiVersion);
  return {
    ...declarations,
    object,
    mandate,
    root: rootOf(object, unionOf(owners.map((owner) => owner.fields))),
    owners,
    applier: appliers.toSorted((a, b) => fitsManifest(b) - fitsManifest(a) || timeOf(b.entry) - timeOf(a.entry))[0],
    applied: unionOf(appliers.map((owner) => owner.fields)),
    guardOf: guardsFor(object, mandate.policy),
  };
}

/** Whether an applier holds `path`, or anything beneath it. */
export function isApplied({ object, applied }: Subject, path: Path): boolean {
  return spellingsOf(object, path).some((spelling) => touches(applied, spelling));
}

/** Whether the module has a use for `path`, now or in its coming version. */
export function isWanted(subject: Subject, path: Path): boolean {
  return isApplied(subject, path) || declares(subject.current, path) || declares(subject.upgradeTo, path);
}

export function accepts({ policy, attended }: Mandate, evidence: Evidence): boolean {
  if (evidence === "manifest") return true;
  return policy.evidence?.includes(evidence) ?? (attended || evidence === "blocker");
}

export function revertsEdits({ policy }: Mandate): boolean {
  return policy.revertEdits && modeOf(policy, "manual-edit") === "enforce";
}
