// What kustomize-controller will do with one version of a Kustomization.

import { partition } from "../../basics/collections.ts";
import { dig, listAt, textAt } from "../../basics/json.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { aboutMasks, maskedKeysOf } from "../masked.ts";
import { droppedFrom, type Fate, goes, stays } from "../pruning.ts";
import type { Draft, Located, Unchecked, Upgrade } from "../upgrade.ts";
import { inventoryOf, isMarked, sparingMarkOn } from "./kustomization.ts";
import { isLabelledFor } from "./resource.ts";

export async function fluxUpgrade(draft: Draft): Promise<Upgrade> {
  const { question, config, writeOf } = draft;
  const source = config?.source;
  const home = textAt(source, "spec", "targetNamespace");
  const given = (question.coming ?? []).map((each) =>
    home ? { ...each, metadata: { ...each.metadata, namespace: home } } : each,
  );
  const coming = await question.locate(given, question.defaultNamespace);
  const isSkipped = ({ manifest }: Located): boolean =>
    isMarked(manifest, "reconcile", "disabled") || isMarked(manifest, "ssa", "ignore");
  const [encrypted, plain] = partition(
    coming.filter((each) => !isSkipped(each)),
    ({ manifest }) => dig(manifest, "sops", "mac"),
  );
  const upgrade: Upgrade = { release: question.release, writes: plain.map(writeOf), kinds: "looked-up-in-turn" };
  const sealed = encrypted.map(({ manifest }) => ({
    object: refOf(manifest),
    message: "SOPS has encrypted it, so it was not tried.",
  }));
  if (!source) return { ...upgrade, unchecked: sealed };

  const { dropped, unchecked } = await droppedFrom(draft, inventoryOf(source) ?? [], coming, (live) =>
    fateOf(source, live),
  );
  // Unlike kubectl, it has no namespace to fall back on.
  const homeless = coming.filter(
    ({ manifest }, index) => manifest.metadata.namespace && !given[index]?.metadata.namespace,
  );
  const isBuilt = question.options !== undefined;
  const needsKey =
    !dig(source, "spec", "decryption") && coming.some(({ manifest }) => maskedKeysOf(manifest).length > 0);
  return {
    ...upgrade,
    dropped,
    obstacles: (isBuilt ? homeless : []).map(({ manifest }) => ({
      rule: "upgrade-blocker",
      object: refOf(manifest),
      message:
        'Flux stops with "namespace not specified". Give the object a namespace, or the Kustomization a targetNamespace.',
    })),
    unchecked: [
      ...sealed,
      ...unchecked,
      ...plain.flatMap(aboutMasks),
      ...caveatsOf(source),
      ...(needsKey ? [{ message: "SOPS has encrypted a Secret, and the Kustomization has no spec.decryption." }] : []),
    ],
  };
}

function caveatsOf({ spec }: KubeObject): Unchecked[] {
  const account = textAt(spec, "serviceAccountName");
  const hasSelector = listAt(spec, "ignore").some(
    (rule) => dig(rule, "target", "labelSelector") || dig(rule, "target", "annotationSelector"),
  );
  return [
    ...(hasSelector ? [{ message: "Its Kustomization has a selector in spec.ignore, which is not modelled." }] : []),
    ...(account
      ? [{ message: `Flux acts as the account ${account}, whose rights are not checked.`, unavoidable: true }]
      : []),
    ...(dig(spec, "suspend") === true
      ? [{ message: "The Kustomization is suspended: this is what happens once it is resumed.", unavoidable: true }]
      : []),
  ];
}

export function fateOf(source: KubeObject, live: KubeObject): Fate | undefined {
  if (!isLabelledFor(source, live)) return undefined;
  if (dig(source, "spec", "prune") !== true) return stays("its Kustomization does not prune");
  const mark = sparingMarkOn(live);
  return mark ? stays(`${mark} keeps it`) : goes("Flux prunes it");
}
