import { memoised } from "../basics/collections.ts";
import type { KubeObject, Metadata } from "../fields/object.ts";
import { nameOf, type Path } from "../fields/path.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import type { Applier } from "./applier.ts";
import { argoCd } from "./argocd/argocd.ts";
import { eksAddOns } from "./eks-add-ons.ts";
import { flux } from "./flux/flux.ts";
import { helm } from "./helm/helm.ts";
import { helmController } from "./helm/helm-controller.ts";
import { kapp } from "./kapp.ts";
import { kubectl } from "./kubectl.ts";
import { kyma } from "./kyma.ts";
import { pulumi } from "./pulumi.ts";
import { terraform } from "./terraform.ts";
import { unknownApplier } from "./unknown.ts";

export const PROFILES: readonly Applier[] = [
  helm,
  helmController,
  flux,
  kyma,
  argoCd,
  kapp,
  kubectl,
  terraform,
  pulumi,
  eksAddOns,
];

export const profileOf = memoised(
  (manager): Applier => PROFILES.find(({ managers }) => matchesGlob(managers, manager)) ?? unknownApplier,
);

/** Why no deployer manages the whole object, if its labels or annotations say so. */
export function optOutIn(metadata: Metadata): string | undefined {
  if (!metadata.labels && !metadata.annotations) return undefined;
  return PROFILES.map(({ optOut }) => optOut?.(metadata)).find(Boolean);
}

/** Whether `path` is one of `profile`'s marks, or a map that has one. */
export function isMarkOf({ marks }: Applier, { metadata }: KubeObject, [top, map, key]: Path): boolean {
  const name = nameOf(map);
  if (!marks || top !== "f:metadata" || (name !== "labels" && name !== "annotations")) return false;
  return (key ? [nameOf(key)] : Object.keys(metadata[name] ?? {})).some((each) => marks.test(each));
}

/** A release's record is no deployed object, and may hold Secrets. */
export const isReleaseRecord = (object: KubeObject): boolean => PROFILES.some(({ isRecord }) => isRecord?.(object));

/** The name under which an object that has no applier yet will be applied, once a release has adopted it. */
export const ADOPTING_MANAGER = helm.managers[0];
