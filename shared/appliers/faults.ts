// The words for what a release's list or status shows, whichever deployer it has.

import { harmlessPartOf } from "../basics/harmless-words.ts";
import { shorten } from "../basics/words.ts";
import { groupOf, type KubeObject, type ObjectRef, refOf } from "../fields/object.ts";
import { type KeepMark, markIn } from "./applier.ts";
import type { Release } from "./release.ts";
import type { Fault } from "./releases.ts";

/** A deployer quotes whole patches and command lines, and the server quotes the values that it refuses. */
const MAY_QUOTE_SECRET = /secret|password|token|--set/i;
const DUMP = /\{.*\}/g;

/** `where` is the command that shows the deployer's own words. */
export function failedRelease(release: Release, anchor: ObjectRef, words: string, where: string): Fault {
  const text = words.replace(DUMP, "{…}").replace(/\s+/g, " ").trim().replace(/\.$/, "");
  const cause = MAY_QUOTE_SECRET.test(words) ? harmlessPartOf(words) : shorten(text);
  return {
    rule: "failed-release",
    release,
    object: anchor,
    message: `The last attempt to deploy it failed${cause ? `: ${cause}` : ""}. \`${where}\` shows the deployer's own words. Mend the cause and deploy again, or roll back.`,
  };
}

/** `why` says how the object came to be left. No command deletes it: nothing here shows that it is not in use. */
export function abandonedObject(release: Release, live: KubeObject, why: string, { key, value }: KeepMark): Fault {
  const object = refOf(live);
  const earlier = live.metadata.annotations?.[key];
  const mark = `${key}=${earlier ? `${earlier},` : ""}${value}`;
  return {
    rule: "abandoned-object",
    release,
    object,
    message: `${why} No deployment will update it. If nothing uses it, delete it.`,
    wayOut: {
      purpose: "Marks it as kept on purpose.",
      commands: [["kubectl", "annotate", "--overwrite", ...kubectlWordsFor(object), mark]],
    },
  };
}

export function hasMark({ metadata }: KubeObject, { key, value }: KeepMark): boolean {
  return markIn(metadata, key)
    .split(/\s*,\s*/)
    .includes(value.toLowerCase());
}

export function kubectlWordsFor({ apiVersion, kind, namespace, name }: ObjectRef): string[] {
  const type = [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join(".");
  return [`${type}/${name}`, ...(namespace ? ["--namespace", namespace] : [])];
}
