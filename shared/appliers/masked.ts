// Argo CD masks the values of every Secret that it shows, and `flux build` those that SOPS has encrypted.

import { isJsonObject, type Json, parseJsonOrNothing } from "../basics/json.ts";
import { applyEdits } from "../fields/edit.ts";
import { holds } from "../fields/entries.ts";
import { asStored, declaredAt } from "../fields/manifest.ts";
import { isSecret, type KubeObject, refOf } from "../fields/object.ts";
import { fields, type Path, valueAt } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import type { Deployer } from "./applier.ts";
import { LAST_APPLIED_ANNOTATION } from "./last-applied.ts";
import type { Located, Unchecked } from "./upgrade.ts";

const MASK = /^(\+{8,}|\*\*SOPS\*\*|\{"mask":"\*\*SOPS\*\*"\})$/;
/** `{}`, which is valid in a Secret of any type. */
const STAND_IN = "e30=";

export function maskedKeysOf(manifest: KubeObject): string[] {
  const { data } = asStored(manifest);
  if (!isSecret(manifest) || !isJsonObject(data)) return [];
  const isMask = (text: string): boolean => MASK.test(text) || MASK.test(Buffer.from(text, "base64").toString());
  return Object.keys(data).filter((key) => isMask(String(data[key])));
}

/** A masked value is taken to stay as it is. If somebody else has set it, it is taken to be overwritten. */
export function withoutMasks(
  { profile }: Pick<Deployer, "profile">,
  manifest: KubeObject,
  live: KubeObject | undefined,
): KubeObject {
  const keys = maskedKeysOf(manifest);
  if (keys.length === 0) return manifest;
  const recorded = parseJsonOrNothing(live?.metadata.annotations?.[LAST_APPLIED_ANNOTATION]) as KubeObject | undefined;
  const standInFor = (path: Path): Json => {
    const value = valueAt(live, path);
    const holders = (live?.metadata.managedFields ?? []).filter((entry) => holds(entry, path));
    const isDeployers =
      holders.length === 0 || holders.some(({ manager = "" }) => matchesGlob(profile.managers, manager));
    return value !== undefined && (isDeployers || declaredAt(recorded, path) === value) ? value : STAND_IN;
  };
  const edits = keys.map((key) => fields("data", key)).map((path) => ({ path, value: standInFor(path) }));
  return applyEdits(asStored(manifest), edits).edited;
}

/** No value of a Secret can make its write fail, unless the Secret is immutable. */
export function aboutMasks({ manifest, live }: Located): Unchecked[] {
  if (maskedKeysOf(manifest).length === 0) return [];
  const object = refOf(manifest);
  return live?.immutable === true
    ? [
        {
          object,
          message: "Its coming values are masked, and it is immutable: the upgrade fails if one of them changes.",
        },
      ]
    : [
        {
          object,
          message: "Its coming values are masked, so only its keys, type and metadata were tried.",
          unavoidable: true,
        },
      ];
}
