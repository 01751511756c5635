// The one way in which a value gets into a finding.

import { isHelmMark } from "../appliers/helm/marks.ts";
import { headOf } from "../appliers/helm/record.ts";
import { type Json, stringifyJson } from "../basics/json.ts";
import { shorten } from "../basics/words.ts";
import { type Difference, itemised } from "../fields/diff.ts";
import type { FieldSet } from "../fields/field-set.ts";
import { isSecret, type KubeObject } from "../fields/object.ts";
import { fields, formatPath, type Path, startsWith } from "../fields/path.ts";
import type { FieldChange } from "./finding.ts";
import { holdersWithin, type Owner } from "./owners.ts";

const LABELS = fields("metadata", "labels");
const MAX_VALUE_LENGTH = 300;
const WITHHELD = "(secret)";

export const showValue = (object: KubeObject, path: Path, value: Json): string =>
  shorten(textOf(object, path, value), MAX_VALUE_LENGTH);

/** Of a Secret or a release record, only labels and the type are shown: tools copy its data into annotations. */
function textOf(object: KubeObject, path: Path, value: Json): string {
  const isPublic =
    !(isSecret(object) || headOf(object)) ||
    startsWith(path, LABELS) ||
    path[0] === "f:type" ||
    (path.length === 3 && isHelmMark(path));
  return isPublic ? stringifyJson(value) : WITHHELD;
}

type Text = string | undefined;

/** Cuts two texts to about `length`, from just before where they part, so that different ones never look the same. */
export function contrasted(before: Text, after: Text, length: number): [Text, Text] {
  let same = 0;
  while (before?.[same] !== undefined && before[same] === after?.[same]) same++;
  const isLong = Math.max(before?.length ?? 0, after?.length ?? 0) > length;
  const start = isLong && before !== after && same > length / 2 ? same - Math.floor(length / 3) : 0;
  const cut = (text: Text): Text =>
    text && (start > 0 ? "…" : "") + shorten(text.slice(start).replace(/^\p{Surrogate}/u, ""), length);
  return [cut(before), cut(after)];
}

export function showChanges(
  object: KubeObject,
  owners: readonly Owner[],
  shape: FieldSet,
  differences: readonly Difference[],
): FieldChange[] {
  return differences
    .flatMap((difference) => itemised(difference, shape))
    .map(({ path, ...values }) => {
      const text = (value: Json | undefined): Text => (value === undefined ? undefined : textOf(object, path, value));
      const [before, after] = contrasted(text(values.before), text(values.after), MAX_VALUE_LENGTH);
      return {
        path: formatPath(path),
        ...(before === undefined ? {} : { before }),
        ...(after === undefined ? {} : { after }),
        owners: holdersWithin(owners, path).map((owner) => ({ manager: owner.manager, class: owner.class })),
      };
    });
}
