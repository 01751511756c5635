// What the rules that remove leftovers have in common.
import { listed } from "../../basics/words.ts";
import { touches, unionOf, within } from "../../fields/field-set.ts";
import type { Path } from "../../fields/path.ts";
import type { Diagnosis, Remedy, Withheld } from "../diagnosis.ts";
import { type LiveObject, revertsEdits } from "../live-object.ts";
import { namesOf, type Owner, ofClass, onlyUnrecognised } from "../owners.ts";
import { evidenceOf, ONLY_ON_REQUEST, unreadableOwners } from "./claims.ts";
import type { Leftover } from "./leftovers.ts";

/** `owners` give up all that they hold at and beneath `paths`. */
export function releaseWithin(owners: readonly Owner[], paths: readonly Path[]): Remedy["release"] {
  return {
    from: owners.map((owner) => owner.entry),
    fields: unionOf(owners.map((owner) => within(owner.fields, ...paths))),
  };
}

export function removalOf(
  live: LiveObject,
  { paths, claim, withheld, pinned }: Leftover,
  { rule, message, ifOnlyDefaults }: Pick<Diagnosis, "rule" | "message" | "ifOnlyDefaults">,
): Diagnosis {
  const touching = live.owners.filter((owner) => paths.some((path) => touches(owner.fields, path)));
  const holders = ofClass(touching, "stale", "manual", "unknown");
  const found = { rule, paths, message, evidence: evidenceOf(claim) };
  const overrules = pinned?.reason === "other-owner" && claim === "dropped" ? onlyUnrecognised(touching) : undefined;
  if (pinned && overrules && !paths.some((path) => live.guardOf(path))) {
    const doubt = `${listed(overrules)} holds it, and is not known to be a controller or a person. If it no longer writes, name it with ${overrules.map((name) => `--stale ${name}`).join(" ")}.`;
    const remedy = { edits: paths.map((path) => ({ path })) };
    const waiting = revertsEdits(live.options) ? {} : ONLY_ON_REQUEST;
    return { ...found, ...waiting, message: `${message} ${doubt}`, managers: overrules, overrules, remedy };
  }
  if (pinned) return { ...found, ...pinned, managers: namesOf(touching.filter((owner) => owner.class !== "applier")) };
  const unreadable = namesOf(unreadableOwners(live));
  const unsure: Withheld = {
    reason: "other-owner",
    withheld: `${listed(unreadable)} may hold it under its name in another API version.`,
  };
  return {
    ...found,
    ...(withheld ?? (unreadable.length > 0 ? unsure : undefined)),
    managers: namesOf(holders),
    remedy: { edits: paths.map((path) => ({ path })), release: releaseWithin(holders, paths) },
    ifOnlyDefaults,
  };
}
