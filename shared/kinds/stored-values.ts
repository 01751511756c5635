// Compares a declared value with a stored one, which the server may have spelled another way.

import { dig, isJsonObject, type Json } from "../basics/json.ts";
import { isDroppedZero, isUsualDefault } from "./defaults.ts";

const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/;

export function amountOf(value: Json | undefined): number | undefined {
  const [, digits, binary, decimal] = QUANTITY.exec(String(value)) ?? [];
  if (digits === undefined) return undefined;
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(digits) * 1000 ** (decimal ? "num kMGTPE".indexOf(decimal) - 3 : 0);
}

/** The fields that hold quantities, in which `0.5` is `500m`. Anywhere else, `1.10` is not `1.1`. */
const QUANTITY_NAME =
  /^(cpu|memory|storage|ephemeral-storage|sizeLimit|divisor|averageValue|hugepages-.*|(limits|requests)\..*|.*\/gpu)$/;

/** `name` is that of the field which holds the two values. */
export function sameScalar(stored: Json | undefined, declared: Json | undefined, name: string): boolean {
  if (stored === declared) return true;
  const [a, b] = QUANTITY_NAME.test(name) ? [amountOf(stored), amountOf(declared)] : [];
  return a !== undefined && b !== undefined && Math.abs(a - b) <= Math.abs(a) * 1e-12;
}

/** Whether a manifest says nothing by this value, so that the server need not store it. */
export function isBlank(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isJsonObject(value) ? Object.values(value).every(isBlank) : (value ?? "") === "";
}

/** Whether `stored` has all that `declared` says. It may have more, such as defaults. */
export function satisfies(stored: Json | undefined, declared: Json | undefined, name = ""): boolean {
  if (declared === null || stored === undefined) return isBlank(declared) || isDroppedZero(name, declared);
  if (Array.isArray(declared)) {
    return (
      Array.isArray(stored) &&
      stored.length === declared.length &&
      declared.every((item, i) => satisfies(stored[i], item))
    );
  }
  if (!isJsonObject(declared)) return sameScalar(stored, declared, name);
  return (
    isJsonObject(stored) && Object.entries(declared).every(([key, value]) => satisfies(dig(stored, key), value, key))
  );
}

/** As `satisfies`, but `stored` has nothing more than the usual defaults: a selector with one more label is another. */
export function isAsDeclared(stored: Json | undefined, declared: Json | undefined, name = ""): boolean {
  if (Array.isArray(stored) && Array.isArray(declared))
    return stored.length === declared.length && stored.every((item, i) => isAsDeclared(item, declared[i]));
  if (!isJsonObject(stored) || !isJsonObject(declared)) return satisfies(stored, declared, name);
  return Object.keys({ ...stored, ...declared }).every((key) => {
    const [has, wants] = [dig(stored, key), dig(declared, key) ?? undefined];
    return wants === undefined ? has === undefined || isUsualDefault(key, has) : isAsDeclared(has, wants, key);
  });
}
