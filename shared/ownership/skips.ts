// Why no rule may touch an object.
import { hasOptedOut, IGNORE_ANNOTATION } from "../appliers/ignore.ts";
import { optOutIn } from "../appliers/profiles.ts";
import { describeRelease, type Release } from "../appliers/release.ts";
import { holds } from "../fields/entries.ts";
import type { Metadata } from "../fields/object.ts";
import { fields } from "../fields/path.ts";
import { OWN_MANAGER } from "./owners.ts";

export const IGNORE_MARK = fields("metadata", "annotations", IGNORE_ANNOTATION);

/** Why an object was not checked. */
export type SkipReason =
  /** It has no sign of a deployer, as with what controllers and the cluster itself create. */
  | "not-deployed"
  | "unknown-applier"
  /** It or its namespace is annotated `fieldwarden/ignore`. */
  | "ignored"
  /** `undo` has marked it as ignored. */
  | "undone"
  /** Its deployer has been told to leave it alone. */
  | "opted-out"
  | "being-deleted"
  /** A failed or pending upgrade has changed it, so only what blocks that upgrade was looked for. */
  | "upgrading"
  | "unreadable-record"
  | "version-mismatch"
  /** A release lists it, and there is nothing to compare it with. */
  | "not-compared"
  /** Here the count is of releases, whose list of objects is not in the cluster. */
  | "no-list"
  /** Only a dry run could tell whether it has a fault, and that needs the right to patch. */
  | "no-dry-run"
  /** The deployer's own write of its coming version could not be dry-run. */
  | "not-tried"
  /** Here the count is of kinds, since their objects could not be counted. */
  | "not-listed"
  | "error";

export interface Skip {
  reason: SkipReason;
  /** The particulars, as a clause or a name. */
  detail: string;
}

export function whileUpgrading(release: Release, state: string | undefined): Skip {
  return { reason: "upgrading", detail: `${describeRelease(release)} (${state})` };
}

/** `metadata` is that of an object, or of its manifest. */
export function skipOf(metadata: Metadata): Skip | undefined {
  if (metadata.deletionTimestamp) return { reason: "being-deleted", detail: "it is being deleted" };
  if (hasOptedOut(metadata)) {
    const isUndone = metadata.managedFields?.some(
      (entry) => entry.manager === OWN_MANAGER && holds(entry, IGNORE_MARK),
    );
    return { reason: isUndone ? "undone" : "ignored", detail: `it is annotated ${IGNORE_ANNOTATION}` };
  }
  const detail = optOutIn(metadata);
  return detail ? { reason: "opted-out", detail } : undefined;
}
