// A dry run cannot follow another, so the server cannot say whether an apply would pass after a repair. Instead we
// lay the manifest over the fields that the owners would keep alive, and ask whether that whole object is valid. It
// is only ever a question: the next pass dry-runs the real request again.

import type { Json } from "../basics/json.ts";
import { listed } from "../basics/words.ts";
import { usesApply } from "../fields/entries.ts";
import { asStored, declaredChild, declares, isSecretData } from "../fields/manifest.ts";
import type { KubeObject } from "../fields/object.ts";
import { layOver } from "../fields/patches/lay-over.ts";
import { formatPath, isItem, type Path, type Step, samePath } from "../fields/path.ts";
import { childrenOf, descendantsOf, type FieldNode, isCollection, isKeyField } from "../fields/tree.ts";
import { kindOf } from "../kinds/kinds.ts";
import { isRewrittenByAppliers } from "./drift.ts";
import { type Claim, claimOn } from "./leftovers/claims.ts";
import { isApplied, type LiveObject, revertsEdits } from "./live-object.ts";
import { leavesOwnEntry, upgradesServerSide } from "./next-upgrade.ts";
import { holdersOf, holdersWithin, namesOf, ofClass } from "./owners.ts";

/** The applier's own values stand against the manifest that is `running`, and give way to one that is `coming`. */
export type Role = "running" | "coming";

/** A field that outlives an apply which does not declare it. */
export interface Survivor {
  path: Path;
  /** Why it may not be cleared, if it may not. */
  kept: string | undefined;
}

export function overlay(live: LiveObject, manifest: KubeObject, role: Role, without: readonly Path[]): KubeObject {
  return layOver(live.root, manifest, {
    survives: (node) => !without.some((path) => samePath(path, node.path)) && survives(live, node, role),
    prevails: (node) => standsAgainst(live, node, role),
  });
}

function standsAgainst(live: LiveObject, { path }: FieldNode, role: Role): boolean {
  if (role !== "running" || !live.applier || !isApplied(live, path)) return false;
  // Without server-side apply the applier also holds every default, and we want to see where those differ.
  return usesApply(live.applier.entry) || isRewrittenByAppliers(live.object, path);
}

function survives(live: LiveObject, node: FieldNode, role: Role): boolean {
  if (role === "running") return true;
  // Without server-side apply, the applier itself removes what its last manifest had, whoever owns it.
  const { applier, current } = live;
  if (applier && current && !upgradesServerSide(live)) {
    if (declares(current, node.path)) return false;
    // Its patch says nothing of the rest, such as the defaults that it holds.
    if (applier.method !== "replace" && !kindOf(live.object).isClearedByPatch?.(node.path)) return true;
  }
  if (!isApplied(live, node.path)) return true;
  // A dropped list item outlives its applier only if someone holds the item itself.
  const holders = isItem(node.path.at(-1)) ? holdersOf(live.owners, node.path) : holdersWithin(live.owners, node.path);
  return holders.some((holder) => holder.class !== "applier" || (!usesApply(holder.entry) && leavesOwnEntry(live)));
}

/** Every survivor, with its parts before it. A list item is not taken apart. */
export function survivorsOf(live: LiveObject, manifest: KubeObject, role: Role): Survivor[] {
  const visit = (node: FieldNode, declared: Json | undefined): Survivor[] => {
    if (declared === undefined && (isKeyField(node.path) || !survives(live, node, role))) return [];
    const isWholeItem = declared === undefined && isItem(node.path.at(-1));
    const children = isWholeItem ? [] : childrenOf(node);
    const parts = children.flatMap((child) => visit(child, declaredChild(declared, child.path.at(-1) as Step)));
    if (declared !== undefined || (isCollection(node) && parts.length > 0)) return parts;
    const kept = reasonToStay(live, node, role);
    // A map cannot lose its only field and stay, so that field is no candidate of its own.
    const isOnlyField = ({ path }: Survivor): boolean => children.length === 1 && path.length === node.path.length + 1;
    return [...parts.filter((part) => kept || !isOnlyField(part)), { path: node.path, kept }];
  };
  return visit(live.root, asStored(manifest));
}

function reasonToStay(live: LiveObject, node: FieldNode, role: Role): string | undefined {
  const isDropped = isApplied(live, node.path);
  if (isDropped && role === "running") return "the applier holds it";
  const inside = descendantsOf(node);
  const mayBeOverruled = (claim: Claim, path: Path): boolean => {
    if (claim === "ignored" || (claim === "protected" && path === node.path)) return false;
    // The one exception: whatever lies in a parent that the coming version drops goes with it.
    if (isDropped && inside.length > 0) return true;
    if (claim === "manual") return revertsEdits(live.options);
    return claim !== "controller" && claim !== "protected";
  };
  for (const { path, claim } of [node, ...inside].map((each) => ({ path: each.path, claim: claimOn(live, each) }))) {
    if (isSecretData(live.object, path) && claim !== "dropped") return "it is a Secret's data";
    if (mayBeOverruled(claim, path)) continue;
    const holders = listed(namesOf(ofClass(holdersOf(live.owners, path), "controller", "manual")));
    if (claim === "manual") return `${holders} set it by hand, and edits are taken back only with --revert-edits`;
    return claim === "controller" ? `${holders} holds ${formatPath(path)}` : `${formatPath(path)} is ${claim}`;
  }
  return undefined;
}
