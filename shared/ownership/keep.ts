// The mark of an undo: an annotation with a line for each field and each owner that it has restored.

import { LAST_APPLIED } from "../appliers/last-applied.ts";
import { distinct } from "../basics/collections.ts";
import { stringifyJson } from "../basics/json.ts";
import { heldBy } from "../fields/entries.ts";
import { difference, type FieldSet, isEmpty, leavesOf, setOf } from "../fields/field-set.ts";
import type { ManagedFieldsEntry, Metadata } from "../fields/object.ts";
import { fields, formatPath, type Path, samePath } from "../fields/path.ts";
import { isStringMap } from "../fields/tree.ts";
import { IGNORE_MARK, skipOf } from "./skips.ts";

export const KEEP_ANNOTATION = "fieldwarden/keep";
export const KEEP_MARK = fields("metadata", "annotations", KEEP_ANNOTATION);

/** The fields that stay under our own name. Before there was `KEEP_MARK`, an undo marked the whole object as ignored. */
export const OWN_MARKS = setOf([KEEP_MARK, IGNORE_MARK]);

/** An object's annotations may have 256 KiB in all. */
const MAX_PATHS = 100;

export const ownerLine = (manager = ""): string => `.metadata.managedFields[manager=${stringifyJson(manager)}]`;

export function keptIn({ annotations }: Metadata): Set<string> {
  const lines = annotations?.[KEEP_ANNOTATION]?.split("\n") ?? [];
  return new Set(lines.map((line) => line.trim()).filter(Boolean));
}

/** The annotation's value with these added. Too many paths give way to those that contain them. */
export function keeping(metadata: Metadata, paths: Path[], managers: string[]): string {
  const lines = distinct(paths.map(formatPath));
  if (lines.length <= MAX_PATHS)
    return distinct([...keptIn(metadata), ...lines, ...managers.map(ownerLine)]).join("\n");
  const depth = paths.reduce((deepest, path) => Math.max(deepest, path.length), 0) - 1;
  return keeping(
    metadata,
    paths.map((path) => path.slice(0, depth)),
    managers,
  );
}

export const isKept = (kept: Set<string>, path: Path): boolean =>
  path.some((_, depth) => kept.has(formatPath(path.slice(0, depth + 1))));

/** Whether an entry of ours that holds `held` has nothing in it but what an undo has restored. */
export function isLeftByUndo(metadata: Metadata, held: FieldSet): boolean {
  const kept = keptIn(metadata);
  const values = leavesOf(difference(held, OWN_MARKS)).filter((path) => !samePath(path, LAST_APPLIED));
  return kept.size > 0 && values.every((path) => isKept(kept, path) || isStringMap(path));
}

export const holdsOnlyMarks = (entry: ManagedFieldsEntry): boolean => isEmpty(difference(heldBy(entry), OWN_MARKS));

export const isMarkedByUndo = (metadata: Metadata): boolean =>
  keptIn(metadata).size > 0 || skipOf(metadata)?.reason === "undone";
