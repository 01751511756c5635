// Who owns what in one object, and what the next upgrade will do with it.

import type { Method } from "../appliers/applier.ts";
import { profileOf } from "../appliers/profiles.ts";
import type { Release } from "../appliers/release.ts";
import { listed } from "../basics/words.ts";
import { type KubeObject, type ObjectRef, refOf } from "../fields/object.ts";
import { formatPath, formatStep, isItem, type Step } from "../fields/path.ts";
import { childrenOf, type FieldNode, isKeyField } from "../fields/tree.ts";
import { UNDECLARED } from "./desired-state.ts";
import { FATES, type Fate, fateOf, outlookOf } from "./fates.ts";
import type { OwnerClass } from "./finding.ts";
import { isBookkeeping } from "./leftovers/claims.ts";
import { type LiveObject, liveObjectOf, otherDeployersOf } from "./live-object.ts";
import { holdersOf, namesOf } from "./owners.ts";
import type { Policy } from "./policy/policy.ts";
import { showValue } from "./redaction.ts";
import { skipOf } from "./skips.ts";

export interface ExplainedField {
  /** One step of the path. */
  name: string;
  path: string;
  value?: string;
  owners: { manager: string; class: OwnerClass }[];
  /** None for a field whose parts differ in fate or owners. */
  fate?: Fate;
  fields: ExplainedField[];
}

export interface Explanation {
  object: ObjectRef;
  release?: Release | undefined;
  /** `declaredIn` says where the running version was read, if it is known. */
  applier?: { deployer: string; manager: string; method: Method; declaredIn?: LiveObject["source"] } | undefined;
  owners: { manager: string; class: OwnerClass; operation?: string; subresource?: string; time?: string }[];
  fields: ExplainedField[];
  outlook: { fate: Fate; text: string; paths: string[] }[];
  notes: string[];
}

const MAY_BE_DEFAULTS =
  "Some fields that look orphaned may be mere defaults: only a dry run of their removal can tell.";

type FateAt = (node: FieldNode) => Fate;

/** Without a cluster there are no release records and no files, so the applier's hold stands for what it declares. */
export function explainSaved(object: KubeObject, policy: Policy): Explanation {
  const live = liveObjectOf(object, UNDECLARED, { policy, attended: true });
  const keepRecords = namesOf(live.owners).filter((manager) => profileOf(manager).isRecord);
  const appliers = policy.appliers.length > 0 ? policy.appliers : keepRecords;
  if (appliers.length === 0 || (live.applier && policy.appliers.length > 0)) return explain(live);
  // An applier that is named counts only where there is a manifest, so the object stands in for one.
  const options = { policy: { ...policy, appliers }, attended: true };
  const named = liveObjectOf(object, { ...UNDECLARED, current: object }, options);
  return explain(named.with({ current: undefined, source: undefined }));
}

/** `orphans` are the paths that a dry run has shown to be no defaults. Without a cluster that cannot be told. */
export function explain(given: LiveObject, orphans?: string[]): Explanation {
  // A field's fate is told from the running version, whatever the coming one declares.
  const live = given.with({ upgradeTo: undefined });
  const { object, owners, applier } = live;
  const isWithin = (path: string, outer: string): boolean =>
    path.startsWith(outer) && /^($|[.[])/.test(path.slice(outer.length));
  const fateAt: FateAt = (node) => {
    const fate = fateOf(live, node);
    const isDefault = fate === "orphaned" && orphans?.every((orphan) => !isWithin(formatPath(node.path), orphan));
    return isDefault ? "default" : fate;
  };
  const fields = explainChildren(live, live.root, fateAt);
  const uniform = (field: ExplainedField): ExplainedField[] => (field.fate ? [field] : field.fields.flatMap(uniform));
  const outlook = FATES.flatMap((fate) => {
    const those = fields.flatMap(uniform).filter((field) => field.fate === fate);
    const others = new Set(
      those.flatMap((field) => field.owners.filter((owner) => owner.class !== "applier").map(({ manager }) => manager)),
    );
    const text = outlookOf(fate, listed([...others]), live);
    return those.length > 0 ? [{ fate, text, paths: those.map(({ path }) => path) }] : [];
  });
  return {
    object: refOf(object),
    release: applier?.release,
    applier: applier && {
      deployer: applier.profile.deployer,
      manager: applier.manager,
      method: applier.method,
      declaredIn: live.source,
    },
    owners: owners.map(({ manager, class: role, entry: { operation, subresource, time } }) => ({
      manager,
      class: role,
      operation,
      subresource,
      time,
    })),
    fields,
    outlook,
    notes: [...notesOn(live), ...(!orphans && outlook[0]?.fate === "orphaned" ? [MAY_BE_DEFAULTS] : [])],
  };
}

function notesOn(live: LiveObject): string[] {
  const { object, owners, applier, desired, isUpgrading } = live;
  if (owners.length === 0) {
    return [
      "The object has no managedFields, so its owners cannot be told. kubectl leaves them out unless it is given --show-managed-fields.",
    ];
  }
  const skip = skipOf(object.metadata)?.detail;
  const rivals = otherDeployersOf(live);
  const whyNoApplier = desired.unreadableRecord
    ? `Its release's record cannot be read (${desired.unreadableRecord}), so what it declares is not known.`
    : `No known applier has applied this object, so fieldwarden leaves it alone. If one of ${listed(namesOf(owners))} deploys it, name that with --applier.`;
  return [
    skip && `fieldwarden leaves this object alone: ${skip}.`,
    !applier && whyNoApplier,
    rivals.length > 0 && `${listed(rivals)} seems to deploy it too, so every repair is held.`,
    isUpgrading && "An unfinished upgrade changes this object, so it may have values of two versions.",
  ].flatMap((note) => note || []);
}

function explainChildren(live: LiveObject, parent: FieldNode, fateAt: FateAt): ExplainedField[] {
  const all = childrenOf(parent).filter(({ path, value }) => !isBookkeeping(path) && value !== null);
  // An item's key is in its name already.
  const telling = all.filter(({ path }) => !isKeyField(path));
  // The server and kubectl order a map's keys differently.
  if (!Array.isArray(parent.value)) telling.sort((a, b) => (a.path.join() < b.path.join() ? -1 : 1));
  return telling
    .map((node) => explainField(live, node, fateAt))
    .filter((field) => field.fate || field.fields.length > 0);
}

function explainField(live: LiveObject, node: FieldNode, fateAt: FateAt): ExplainedField {
  const { path, value } = node;
  const named = { name: formatStep(path.at(-1) as Step).replace(/^\./, ""), path: formatPath(path) };
  const fields = explainChildren(live, node, fateAt);
  const [first] = fields;
  if (!first) {
    const holders = holdersOf(live.owners, path);
    const isHollow = path.join() === "f:metadata" || (childrenOf(node).length > 0 && !isItem(path.at(-1)));
    const owners = holders.map(({ manager, class: role }) => ({ manager, class: role }));
    const shown = isItem(path.at(-1)) ? {} : { value: showValue(live.object, path, value) };
    return { ...named, ...shown, owners, fields, ...(isHollow ? {} : { fate: fateAt(node) }) };
  }
  const isAlike = (field: ExplainedField): boolean =>
    field.fate === first.fate && JSON.stringify(field.owners) === JSON.stringify(first.owners);
  return first.fate && fields.every(isAlike)
    ? { ...named, owners: first.owners, fate: first.fate, fields }
    : { ...named, owners: [], fields };
}
