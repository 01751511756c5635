import { dig, listAt, textAt } from "../basics/json.ts";
import { LEAVE_IT_OUT, lines } from "./advice-text.ts";
import { type Applier, markIn } from "./applier.ts";
import type { DeployedRelease } from "./release.ts";

const PREFIX = "operator.kyma-project.io";

/** A Manifest is named after its Kyma resource (a UUID), its module and a hash. */
const moduleOf = (manifest: string): string => manifest.replace(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}-|-\d+$/g, "");

/** Kyma's lifecycle-manager. */
export const kyma: Applier = {
  deployer: "kyma",
  title: "Kyma",
  managers: ["declarative.kyma-project.io/applier"],
  forces: true,
  declares: "whole",
  marks: /operator\.kyma-project\.io\//,

  releaseOf({ metadata: { labels = {} } }) {
    const name = labels["kyma-project.io/module"] ?? moduleOf(labels["app.kubernetes.io/component"] ?? "unnamed");
    return { deployer: "kyma", name };
  },

  optOut(metadata) {
    // When Kyma lets a module go, it takes this label off the module's objects and leaves the rest.
    const isLetGo =
      markIn(metadata, `${PREFIX}/managed-by-reconciler-disclaimer`) && !markIn(metadata, `${PREFIX}/managed-by`);
    if (isLetGo || markIn(metadata, `${PREFIX}/is-unmanaged`) === "true") return "its Kyma module is unmanaged";
    return markIn(metadata, `${PREFIX}/skip-reconciliation`) === "true"
      ? "Kyma's reconciliation of it is off"
      : undefined;
  },

  source: {
    group: PREFIX,
    kind: "Kyma",
    deploys: (source, object) =>
      listAt(source, "status", "modules").some((module) => dig(module, "name") === kyma.releaseOf(object)?.name),
    optOut: ({ metadata }) => kyma.optOut?.(metadata),
    failureIn(source) {
      const failed = listAt(source, "status", "modules").filter((module) => dig(module, "state") === "Error");
      return (
        failed.map((module) => `${dig(module, "name")}: ${dig(module, "message") ?? "Error"}`).join("; ") || undefined
      );
    },
    releasesIn: (source) =>
      listAt(source, "status", "modules").flatMap((module): DeployedRelease[] => {
        const [name, version, state] = ["name", "version", "state"].map((key) => textAt(module, key));
        if (!name || state === "Unmanaged") return [];
        // The status names the version that is being applied, so that is the running one only once it is ready.
        if (state === "Ready" || state === "Warning") return [{ deployer: "kyma", name, version }];
        return [{ deployer: "kyma", name, upgrade: { state: state === "Error" ? "failed" : "pending", version } }];
      }),
  },

  advise: () => lines(LEAVE_IT_OUT),
};
