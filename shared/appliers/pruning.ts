// What becomes of the objects that a release has, and its coming version lacks.
import { identityOf, type KubeObject, type ObjectRef, refOf } from "../fields/object.ts";
import type { Draft, Dropped, Located, Unchecked } from "./upgrade.ts";

export type Fate = Omit<Dropped, "live">;

export const goes = (why: string): Fate => ({
  isDeleted: true,
  message: `The coming version drops this object, and ${why}.`,
});
export const stays = (why: string): Fate => ({
  isDeleted: false,
  message: `The coming version drops this object, and ${why}.`,
});

/** `fateOf` returns nothing for an object that is no longer the release's. */
export async function droppedFrom(
  { question }: Pick<Draft, "question">,
  listed: ObjectRef[],
  staying: Located[],
  fateOf: (live: KubeObject) => Fate | undefined,
): Promise<{ dropped: Dropped[]; unchecked: Unchecked[] }> {
  const [dropped, unchecked]: [Dropped[], Unchecked[]] = [[], []];
  if (question.isPartial) return { dropped, unchecked };
  const seen = new Set(staying.map(({ manifest }) => identityOf(refOf(manifest))));
  const stubs = listed.map(({ apiVersion, kind, namespace, name }) => ({
    apiVersion,
    kind,
    metadata: { name, namespace },
  }));
  const locate = (manifests: KubeObject[]): Promise<Located[]> => question.locate(manifests, question.defaultNamespace);
  for (const first of await locate(stubs)) {
    // A list may name a version that is no longer served.
    const [{ manifest, live, error } = first] = first.servedAs
      ? await locate([{ ...first.manifest, apiVersion: first.servedAs }])
      : [];
    const object = refOf(manifest);
    if (seen.has(identityOf(object))) continue;
    seen.add(identityOf(object));
    if (error)
      unchecked.push({ object, message: `The coming version drops it, and it cannot be read: ${error.message}.` });
    const fate = live && !live.metadata.deletionTimestamp && fateOf(live);
    if (fate) dropped.push({ live, ...fate });
  }
  return { dropped, unchecked };
}
