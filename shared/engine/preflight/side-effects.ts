// What an upgrade does to an object that the difference between its two manifests does not show.

import { dig, isJsonObject, type Json, listAt, sameJson, stringifyJson } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import { type Difference, diff, itemised } from "../../fields/diff.ts";
import { fromFieldsV1, touches } from "../../fields/field-set.ts";
import { contains, declaredAt, declares, isSecretData } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { formatPath, keyOf, keyStep, nameOf, type Path, valueAt } from "../../fields/path.ts";
import {
  childrenOf,
  descendantsOf,
  type FieldNode,
  isAtomic,
  isCollection,
  rootOf,
  shapeOf,
} from "../../fields/tree.ts";
import { isUsualDefault } from "../../kinds/defaults.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isBookkeeping } from "../../ownership/leftovers/claims.ts";
import { showValue } from "../../ownership/redaction.ts";
import type { Effect } from "./result.ts";

export interface Outcome {
  live: KubeObject;
  result: KubeObject;
  current: KubeObject | undefined;
  /** What a failed upgrade since then has declared. */
  failed?: KubeObject | undefined;
  coming: KubeObject;
  /** The name under which the deployer writes. */
  manager: string;
}

export function sideEffectsOf(outcome: Outcome): Effect[] {
  return [
    ...overwritten(outcome),
    ...leftBehind(outcome),
    ...notApplied(outcome),
    ...lostItems(outcome),
    ...lostData(outcome),
  ];
}

function lostData({ live, result }: Outcome): Effect[] {
  return (kindOf(live).lostByUpdate?.(live, result) ?? []).map(({ path, what }) => {
    const change = { path, before: valueAt(live, path), after: valueAt(result, path) };
    return { ...effect("deleted", live, change, `The upgrade deletes ${what}.`), losesData: true };
  });
}

function overwritten(outcome: Outcome): Effect[] {
  const { live, result, current } = outcome;
  const shape = shapeOf(live, result);
  const changes = diff(live, result, shape).flatMap((change) => itemised(change, shape));
  return changes.flatMap((change): Effect[] => {
    const { path, before, after } = change;
    const declared = declaredAt(current, path);
    if (isBookkeeping(path)) return [];
    if (before === undefined) {
      if (declared === undefined) return [];
      return [effect("overwritten", live, change, "This was removed from the object, and the upgrade puts it back.")];
    }
    const others = othersHolding(outcome, path);
    // Those who hold the value that the deployer gave it lose nothing of their own.
    const isDeployersValue = current ? contains(before, declared) : holdersOf(live, path).includes(outcome.manager);
    if (others.length === 0 || isDeployersValue) return [];
    const verb = after === undefined ? "removes" : "overwrites";
    const lost = effect(
      "overwritten",
      live,
      change,
      `The upgrade ${verb} this value, which came from ${listed(others)}.`,
    );
    return [isSecretData(live, path) ? { ...lost, losesData: true } : lost];
  });
}

function leftBehind(outcome: Outcome): Effect[] {
  const { live, result, current, failed, coming } = outcome;
  const wasDeclared = (path: Path): boolean =>
    current ? declares(current, path) : holdersOf(live, path).includes(outcome.manager);
  const visit = (node: FieldNode): Effect[] => {
    const { path, value } = node;
    if (!(wasDeclared(path) || declares(failed, path)) || isBookkeeping(path)) return [];
    if (declares(coming, path) || (isCollection(node) && !isAtomic(node))) return childrenOf(node).flatMap(visit);
    const others = othersHolding(outcome, path);
    const isFromFailure =
      !wasDeclared(path) && contains(value, declaredAt(failed, path)) && !isUsualDefault(nameOf(path.at(-1)), value);
    if ((others.length === 0 && !isFromFailure) || !contains(valueAt(live, path), value)) return [];
    const message = isFromFailure
      ? "An upgrade that failed set this, and this one does not remove it."
      : `The coming version drops this, and it stays because it also belongs to ${listed(others)}.`;
    return [effect("left-behind", live, { path, before: valueAt(live, path), after: value }, message)];
  };
  return childrenOf(rootOf(result, shapeOf(live, result))).flatMap(visit);
}

/** A deployer that compares only its two manifests does not notice a value that somebody else has changed. */
function notApplied(outcome: Outcome): Effect[] {
  const { live, result, coming } = outcome;
  return descendantsOf(rootOf(result, shapeOf(live, result))).flatMap((node): Effect[] => {
    const { path, value } = node;
    const declared = isAtomic(node) ? declaredAt(coming, path) : undefined;
    if (declared === undefined || contains(value, declared) || !sameJson(valueAt(live, path), value)) return [];
    const others = othersHolding(outcome, path);
    // If the deployer holds it, the two values are only spelled differently, as with 0.5 and 500m.
    if (others.length === 0 || holdersOf(result, path).includes(outcome.manager)) return [];
    const message = `The manifest has ${showValue(live, path, declared)}, and the upgrade keeps the value that ${listed(others)} set.`;
    return [effect("not-applied", live, { path, before: value, after: value }, message)];
  });
}

/** A patch finds list items by one field, so of two that share it, such as a TCP and a UDP port, it may keep only one. */
function lostItems({ live, result, coming }: Outcome): Effect[] {
  return descendantsOf(rootOf(result, shapeOf(live, result))).flatMap((node): Effect[] => {
    const declared = Array.isArray(node.value) && !isAtomic(node) ? declaredAt(coming, node.path) : undefined;
    if (!Array.isArray(declared)) return [];
    const keys = Object.keys(keyOf(childrenOf(node)[0]?.path.at(-1) ?? "k:{}"));
    const hasKeyOf = (item: Json, stored: Json): boolean =>
      keys.every((key) => (dig(item, key) ?? dig(stored, key)) === dig(stored, key)) &&
      (dig(item, "protocol") ?? "TCP") === (dig(stored, "protocol") ?? "TCP");
    return declared
      .filter((item) => isJsonObject(item) && !listAt(node.value).some((stored) => hasKeyOf(item, stored)))
      .map((item) => {
        const path = [
          ...node.path,
          keyStep(
            item,
            keys.filter((key) => dig(item, key) !== undefined),
          ),
        ];
        const message = `The manifest has ${showValue(live, path, item)}, and after the upgrade the object lacks it: the deployer's patch takes it for another item.`;
        return effect("not-applied", live, { path, before: valueAt(live, path), after: undefined }, message);
      });
  });
}

function holdersOf({ metadata }: KubeObject, path: Path): string[] {
  const entries = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => touches(fromFieldsV1(fieldsV1), path));
  return [...new Set(entries.map(({ manager = "" }) => manager))];
}

function othersHolding({ live, manager }: Outcome, path: Path): string[] {
  return holdersOf(live, path).filter((holder) => holder !== manager);
}

function effect(type: Effect["type"], live: KubeObject, { path, before, after }: Difference, message: string): Effect {
  const shown = (value: Json): Json => {
    const text = showValue(live, path, value);
    // A value that is cut short or withheld is text, and so is one that JSON.stringify cannot write.
    return text === stringifyJson(value) && !/\d{16}/.test(text) ? value : text;
  };
  return {
    type,
    live,
    path: formatPath(path),
    ...(before === undefined ? {} : { before: shown(before) }),
    ...(after === undefined ? {} : { after: shown(after) }),
    message,
  };
}
