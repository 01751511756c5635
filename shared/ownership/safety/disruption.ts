// What a person should know of a write beforehand, whatever its verdict. Both answers err on the safe side.

import { isHelmMark } from "../../appliers/helm/marks.ts";
import type { Difference } from "../../fields/diff.ts";
import type { KubeObject } from "../../fields/object.ts";
import { samePath } from "../../fields/path.ts";
import { isCustom, kindOf } from "../../kinds/kinds.ts";
import { KEEP_MARK } from "../keep.ts";

export function restartsPods(object: KubeObject, effect: readonly Difference[]): boolean {
  // Operators copy a custom resource's labels and annotations onto its pods.
  const isInert = ({ path }: Difference): boolean =>
    path[0] === "f:metadata" && (!isCustom(object) || isHelmMark(path) || samePath(path, KEEP_MARK));
  return effect.some((change) => !isInert(change) && kindOf(object).restartsPods?.(change));
}

export function isIrreversible(object: KubeObject, effect: readonly Difference[]): boolean {
  return effect.some((change) => kindOf(object).isIrreversible?.(change));
}
