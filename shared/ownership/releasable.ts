import {
  difference,
  type FieldSet,
  isEmpty,
  leavesOf,
  membersOf,
  setOf,
  touches,
  within,
} from "../fields/field-set.ts";
import { declares, spellingsOf } from "../fields/manifest.ts";
import { isItem, type Path, valueAt } from "../fields/path.ts";
import { isStringMap } from "../fields/tree.ts";
import { isApplied, type LiveObject } from "./live-object.ts";
import type { Owner } from "./owners.ts";

/**
 * What `owner` can give up with no value lost, now or at any later apply. It keeps `leftovers`, since its hold is the
 * evidence, and what is precious, since its hold is all that keeps the applier from removing or overwriting that.
 */
export function releasable(live: LiveObject, owner: Owner, leftovers: readonly Path[]): FieldSet {
  const { object, upgradeTo } = live;
  const precious = live.precious.flatMap(({ path }) => spellingsOf(object, path));
  const rest = difference(owner.fields, within(owner.fields, ...leftovers, ...precious));
  const mustHold = (path: Path): boolean => {
    // Its name in another API version tells us nothing.
    if (owner.entry.apiVersion !== object.apiVersion && valueAt(object, path) === undefined) return true;
    const guard = live.guardOf(path);
    if (!guard || guard === "ignored") return guard === "ignored";
    if (owner.class === "manual") return true;
    if (isApplied(live, path)) return upgradeTo !== undefined && !declares(upgradeTo, path);
    // When an applier drops its last finalizer or annotation, the server prunes the unowned ones with it.
    return path[0] === "f:metadata" || isItem(path.at(-1)) || isStringMap(path.slice(0, -1));
  };
  const held = setOf(leavesOf(rest).filter(mustHold));
  if (isEmpty(held)) return rest;
  // A map or list item that it holds on to something in is left as it is, so that this alone causes no write.
  const containers = membersOf(rest).filter((path) => touches(held, path));
  return difference(rest, setOf(containers));
}

/** The few top-level fields under which a large set lies. */
export function summarise(fields: FieldSet): Path[] {
  return [...fields.children].flatMap(([step, { children }]) =>
    children.size > 0 ? [...children.keys()].map((child) => [step, child]) : [[step]],
  );
}
