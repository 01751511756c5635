// A HelmRelease's values, as the texts of values files in rising order of precedence.

import { maskedKeysOf } from "../../../shared/appliers/masked.ts";
import { dig, type Json, listAt, parseJson, stringifyJson, textAt } from "../../../shared/basics/json.ts";
import { asStored } from "../../../shared/fields/manifest.ts";
import { describeRef, isSecret, type KubeObject, type ObjectRef } from "../../../shared/fields/object.ts";
import { type Checkout, comingObject, NotFollowed } from "./checkout.ts";

export const valuesRefsOf = ({ metadata: { namespace }, spec }: KubeObject): { ref: ObjectRef; entry: Json }[] =>
  listAt(spec, "valuesFrom").map((entry) => ({
    ref: { apiVersion: "v1", kind: textAt(entry, "kind") ?? "", namespace, name: textAt(entry, "name") ?? "" },
    entry,
  }));

export async function valuesOf(checkout: Checkout, release: KubeObject): Promise<string[]> {
  const texts = await Promise.all(valuesRefsOf(release).map(({ ref, entry }) => valuesIn(checkout, ref, entry)));
  return [...texts.flat(), stringifyJson(dig(release, "spec", "values") ?? {})];
}

async function valuesIn(checkout: Checkout, ref: ObjectRef, entry: Json): Promise<string[]> {
  const key = textAt(entry, "valuesKey") ?? "values.yaml";
  const coming = await comingObject(checkout, ref);
  // What SOPS has encrypted is taken to stay as it is.
  const holder = coming && maskedKeysOf(coming).includes(key) ? await checkout.live.get(ref) : coming;
  const stored = holder && textAt(asStored(holder), "data", key);
  if (stored === undefined) {
    if (dig(entry, "optional") === true && holder === coming) return [];
    throw new NotFollowed(`its values ${key} in ${describeRef(ref)} cannot be had`);
  }
  const text = isSecret(ref) ? Buffer.from(stored, "base64").toString() : stored;
  const target = textAt(entry, "targetPath");
  if (!target) return [text];
  if (/[[\\]/.test(target) || /[,{\\"']/.test(text))
    throw new NotFollowed(`how its value for ${target} is read is not modelled`);
  // Flux reads such a value as `helm --set` does.
  const value = /^(true|false|null|0|-?[1-9]\d*)$/.test(text) && !dig(entry, "literal") ? parseJson(text) : text;
  return [stringifyJson(target.split(".").reduceRight<Json>((inner, name) => ({ [name]: inner }), value))];
}
