// How a refused upgrade is explained, by a scan and by a preflight alike.

import type { Applier } from "../appliers/applier.ts";
import { kubectlWordsFor } from "../appliers/faults.ts";
import { LAST_APPLIED_ANNOTATION } from "../appliers/last-applied.ts";
import type { Json } from "../basics/json.ts";
import { firstFew, listed } from "../basics/words.ts";
import { diff, innermost } from "../fields/diff.ts";
import { declaredAt, declares } from "../fields/manifest.ts";
import { type KubeObject, refOf } from "../fields/object.ts";
import { layOver } from "../fields/patches/lay-over.ts";
import { formatPath, overlaps, type Path, valueAt } from "../fields/path.ts";
import { rootOf, shapeOf } from "../fields/tree.ts";
import { adviceForImmutable } from "../kinds/recreation.ts";
import type { StatusCause } from "./diagnosis.ts";
import { showValue } from "./redaction.ts";

/** Of a Secret's refusal we keep only the field and the reason's code. */
const IMMUTABLE =
  /immutable|may not (be )?change|updates to .* are forbidden|cannot change|^type: FieldValueInvalid|^(data|immutable): FieldValueForbidden/i;
const LONG_ANNOTATIONS = /^metadata\.annotations: (Too long|FieldValueTooLong)/;
const MAX_ANNOTATION_BYTES = 256 * 1024;

export const UNPATCHABLE = "no patch can be made";

export interface Versions {
  profile?: Applier | undefined;
  /** Absent for an object that the upgrade creates. */
  live?: KubeObject | undefined;
  current?: KubeObject | undefined;
  coming: KubeObject;
}

export function explainRefusal({ path, message }: StatusCause, versions: Versions): string {
  return `The ${versions.live ? "coming version" : "new object"} is refused: ${message.replace(/\.$/, "")}. ${nextStep(path, message, versions)}`;
}

export function explainConflict(managers: readonly string[]): string {
  return `The upgrade sets this field, which belongs to ${listed(managers)}, so its apply stops at a conflict.`;
}

function nextStep(path: Path, message: string, { profile, live, current, coming }: Versions): string {
  const { annotations = {}, managedFields, resourceVersion, uid } = coming.metadata;
  if (
    LONG_ANNOTATIONS.test(message) &&
    Buffer.byteLength(Object.entries(annotations).flat().join("")) < MAX_ANNOTATION_BYTES
  ) {
    return "A client-side apply copies the whole manifest into the last-applied annotation, and this one does not fit. Deploy it with server-side apply.";
  }
  if ((managedFields ?? resourceVersion ?? uid) && /managedFields|has been modified|\buid\b/i.test(message)) {
    return "The manifest was saved from a cluster: remove managedFields, resourceVersion and uid from its metadata.";
  }
  if (
    live &&
    /resourceVersion/.test(message) &&
    live.metadata.annotations?.[LAST_APPLIED_ANNOTATION]?.includes('"resourceVersion"')
  ) {
    const remove = ["kubectl annotate", ...kubectlWordsFor(refOf(live)), `${LAST_APPLIED_ANNOTATION}-`].join(" ");
    return `A saved copy of the object was once applied, so its last-applied annotation has a resourceVersion, which each patch tries to remove. Run \`${remove}\`, and deploy again.`;
  }
  if (message.startsWith(UNPATCHABLE) && profile?.howToReplace)
    return `If the fault is in the running version, no later one can be patched either: correct the manifest, and deploy it once with ${profile.howToReplace}.`;
  if (!live || !IMMUTABLE.test(message)) return "To go on, correct the manifest.";
  return `${liveAndWanted(path, live, current, coming)} ${adviceForImmutable(refOf(live))}`;
}

/** The server may name a whole pod template, so this narrows it down to the fields that differ. */
function liveAndWanted(path: Path, live: KubeObject, current: KubeObject | undefined, coming: KubeObject): string {
  const shape = shapeOf(live);
  const wanted = layOver(rootOf(live, shape), coming, { survives: (node) => !declares(current, node.path) });
  // It may also name the list `clusterIPs` for the manifest's `clusterIP`.
  const isNamed = (changed: Path): boolean =>
    overlaps(changed, path) || formatPath(path).startsWith(`${formatPath(changed)}s[`);
  const changes = diff(live, wanted, shape).filter((change) => isNamed(change.path));
  const whole = { path, before: valueAt(live, path), after: declaredAt(coming, path) };
  const sentences = (changes.length > 0 ? changes : [whole]).flatMap(innermost).map((change) => {
    const show = (value: Json | undefined): string =>
      value === undefined ? "unset" : showValue(live, change.path, value);
    return `${formatPath(change.path)} is ${show(change.before)}, and would become ${show(change.after)}`;
  });
  return path.length > 0 ? `Now ${firstFew(sentences, 3, "; ")}.` : "The server does not say which field.";
}
