// kapp deletes what bears its app's label, was made by it, and is not among the files.

import pMap from "p-map";
import { listAt, parseJsonOrNothing, textAt } from "../basics/json.ts";
import { firstFew } from "../basics/words.ts";
import { groupOf, identityOf, type KubeObject, type ObjectRef, refOf } from "../fields/object.ts";
import { type Applier, markIn } from "./applier.ts";
import { type Fate, goes, stays } from "./pruning.ts";
import type { ClusterView } from "./releases.ts";
import type { Located, Upgrade } from "./upgrade.ts";

const PREFIX = "kapp.k14s.io";
const APP = `${PREFIX}/app`;

export async function prunedByKapp(
  kapp: Applier,
  { lists, resources }: ClusterView,
  coming: Located[],
): Promise<Pick<Upgrade, "dropped" | "unchecked">> {
  const member = coming.find(({ live }) => live && kapp.hasMarked?.(live))?.live;
  const { objects: apps } = kapp.source ? await lists.get(kapp.source) : { objects: [] };
  const app = parseJsonOrNothing(
    textAt(
      apps.find((each) => member && kapp.source?.deploys(each, member)),
      "data",
      "spec",
    ),
  );
  const [key, value] = [textAt(app, "labelKey") ?? APP, textAt(app, "labelValue") ?? member?.metadata.labels?.[APP]];
  if (!value)
    return {
      unchecked: [{ message: "What kapp deletes could not be told: none of these objects has the label of an app." }],
    };
  const used = listAt(app, "usedGKs").map((each) => ({
    group: textAt(each, "Group") ?? "",
    kind: textAt(each, "Kind") ?? "",
  }));
  const kinds =
    used.length > 0
      ? used
      : (await resources.repairable()).map(({ apiVersion, kind }) => ({ group: groupOf(apiVersion), kind }));
  const found = await pMap(kinds, (kind) => lists.get({ ...kind, labelSelector: `${key}=${value}` }), {
    concurrency: 8,
  });

  const staying = new Set(coming.map(({ manifest }) => identityOf(refOf(manifest))));
  // It makes a versioned object as `NAME-ver-N`.
  const isStaying = (ref: ObjectRef): boolean =>
    [ref.name, ref.name.replace(/-ver-\d+$/, "")].some((name) => staying.has(identityOf({ ...ref, name })));
  const fateOf = ({ metadata }: KubeObject): Fate =>
    markIn(metadata, `${PREFIX}/delete-strategy`) === "orphan"
      ? stays("its delete-strategy keeps it")
      : goes("kapp deletes it");
  const problems = found.flatMap(({ problem }) => problem ?? []);
  return {
    dropped: found
      .flatMap(({ objects }) => objects)
      .filter((live) => kapp.hasMarked?.(live) && !isStaying(refOf(live)))
      .map((live) => ({ live, ...fateOf(live) })),
    unchecked:
      problems.length > 0 ? [{ message: `What kapp deletes could not be told: ${firstFew(problems, 3)}.` }] : [],
  };
}
