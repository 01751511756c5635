import { dig } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import { describeRef, refOf } from "../../fields/object.ts";
import { type Applier, markIn } from "../applier.ts";
import { HELM_RELEASES, helmReleaseOf, strangeInHelmRelease, whyReinstalled } from "../flux/helm-release.ts";
import { fluxSource } from "../flux/resource.ts";
import { helm } from "./helm.ts";
import { HELM_CONTROLLER, isKept } from "./marks.ts";

const PREFIX = HELM_RELEASES.group;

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
  source: {
    ...fluxSource(PREFIX, HELM_RELEASES.kind, ["spec", "driftDetection", "ignore"]),
    releasesIn: () => [],
    notModelled: ({ source }) => strangeInHelmRelease(source),
    howToRender(source) {
      const settings = ["postRenderers", "commonMetadata"].filter((key) => dig(source, "spec", key));
      if (settings.length === 0) return undefined;
      return `Its HelmRelease has ${listed(settings)}, which these files lack. Name the Kustomization that deploys the HelmRelease, with --kustomization`;
    },
    removes(source, coming) {
      const cause = coming ? whyReinstalled(source, coming) : "it is deleted";
      if (!cause || dig(coming ?? source, "spec", "suspend") === true) return undefined;
      return {
        release: { deployer: helm.deployer, ...helmReleaseOf(source) },
        why: `Flux uninstalls the release of ${describeRef(refOf(source))}, since ${cause}`,
        isElsewhere: Boolean(dig(source, "spec", "kubeConfig")),
        spares: isKept,
      };
    },
  },
};
