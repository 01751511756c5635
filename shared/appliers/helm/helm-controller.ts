import { type Applier, markIn } from "../applier.ts";
import { fluxSource } from "../flux.ts";
import { helm } from "./helm.ts";
import { HELM_CONTROLLER } from "./marks.ts";

const PREFIX = "helm.toolkit.fluxcd.io";

/** Flux's helm-controller. Its releases are Helm's, with Helm's records. */
export const helmController: Applier = {
  ...helm,
  title: "Flux's helm-controller",
  managers: [HELM_CONTROLLER],
  helpsItself: true,
  // Helm answers for the releases. This answers for the HelmReleases.
  open: undefined,
  forces: true,
  optOut: (metadata) =>
    markIn(metadata, `${PREFIX}/driftDetection`) === "disabled" ? "Flux has been told to let it drift" : undefined,
  source: { ...fluxSource(PREFIX, "HelmRelease", ["spec", "driftDetection", "ignore"]), releasesIn: () => [] },
};
