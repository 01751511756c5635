// A HelmRelease's values, as the texts of values files in rising order of precedence.

import { maskedKeysOf } from "../../../shared/appliers/masked.ts";
import {
  dig,
  isJsonObject,
  type Json,
  listAt,
  parseJson,
  stringifyJson,
  textAt,
  textsIn,
} from "../../../shared/basics/json.ts";
import { asStored } from "../../../shared/fields/manifest.ts";
import { describeRef, isSecret, type KubeObject, type ObjectRef } from "../../../shared/fields/object.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import { builtAs, type Checkout, comingObject, NotFollowed } from "./checkout.ts";

export const valuesRefsOf = ({ metadata: { namespace }, spec }: KubeObject): { ref: ObjectRef; entry: Json }[] =>
  listAt(spec, "valuesFrom").map((entry) => ({
    ref: { apiVersion: "v1", kind: textAt(entry, "kind") ?? "", namespace, name: textAt(entry, "name") ?? "" },
    entry,
  }));

export async function valuesOf(checkout: Checkout, release: KubeObject): Promise<string[]> {
  const [refs, inline] = [valuesRefsOf(release), dig(release, "spec", "values") ?? {}];
  await noteSecrets(
    checkout,
    refs.map(({ ref }) => ref),
  );
  const texts = await Promise.all(refs.map(({ ref, entry }) => valuesIn(checkout, ref, entry)));
  // A value with a nested targetPath outranks an inline one.
  const overriding = texts.filter((_, index) => {
    const path = textAt(refs[index]?.entry, "targetPath")?.split(".") ?? [];
    return path.length > 1 && dig(inline, ...path) !== undefined;
  });
  return [...texts.flat(), stringifyJson(inline), ...overriding.flat()];
}

/** What these hold, now or after the upgrade, turns up in other objects. */
export async function noteSecrets(
  checkout: Pick<Checkout, "built" | "live" | "secrets">,
  refs: ObjectRef[],
): Promise<void> {
  for (const ref of refs.filter(isSecret)) {
    const versions = [builtAs(checkout, ref), await checkout.live.get(ref)];
    const stored = versions.flatMap((each) => (each ? textsIn(asStored(each).data) : []));
    checkout.secrets.push(...stored.flatMap((each) => partsOf(Buffer.from(each, "base64").toString())));
  }
}

/** Of a values file, only the values are secret. */
function partsOf(text: string): string[] {
  const leavesOf = (value: Json): string[] =>
    typeof value === "object" ? Object.values(value ?? {}).flatMap((each) => leavesOf(each ?? null)) : [String(value)];
  try {
    const values = parseYamlDocuments(text, "a Secret")[0]?.value;
    return (isJsonObject(values) ? leavesOf(values) : [text.trim()]).filter(
      (each) => !/^(true|false|\d{0,3})$/.test(each),
    );
  } catch {
    return [text.trim()];
  }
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
