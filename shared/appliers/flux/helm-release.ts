// Which Helm release a HelmRelease stands for, and when helm-controller uninstalls it.

import { createHash } from "node:crypto";
import { dig, listAt, textAt } from "../../basics/json.ts";
import { groupOf, type KubeObject } from "../../fields/object.ts";
import { strangeKeys } from "../settings.ts";

export const HELM_RELEASES = { group: "helm.toolkit.fluxcd.io", kind: "HelmRelease" };
const LONGEST_NAME = 53;

const SPEC = [
  ...[
    "chart",
    "chartRef",
    "values",
    "valuesFrom",
    "postRenderers",
    "postRenderStrategy",
    "commonMetadata",
    "releaseName",
  ],
  ...[
    "targetNamespace",
    "storageNamespace",
    "maxHistory",
    "install",
    "upgrade",
    "test",
    "rollback",
    "uninstall",
    "driftDetection",
  ],
  ...[
    "interval",
    "timeout",
    "suspend",
    "dependsOn",
    "waitStrategy",
    "healthCheckExprs",
    "serviceAccountName",
    "kubeConfig",
    "persistentClient",
  ],
];
const ACTION = [
  ...[
    "timeout",
    "strategy",
    "remediation",
    "disableWait",
    "disableWaitForJobs",
    "disableHooks",
    "disableTakeOwnership",
  ],
  ...["disableOpenAPIValidation", "disableSchemaValidation", "crds", "serverSideApply"],
];

export const isHelmRelease = ({ apiVersion, kind }: KubeObject): boolean =>
  kind === HELM_RELEASES.kind && groupOf(apiVersion) === HELM_RELEASES.group;

export const strangeInHelmRelease = (source: KubeObject): string[] => [
  ...strangeKeys(source, ["spec"], SPEC),
  ...strangeKeys(source, ["spec", "install"], [...ACTION, "replace", "skipCRDs", "createNamespace"]),
  ...strangeKeys(
    source,
    ["spec", "upgrade"],
    [...ACTION, "force", "preserveValues", "cleanupOnFail", "chartNameChangeStrategy"],
  ),
];

export function helmReleaseOf({ metadata, spec }: KubeObject): { namespace: string; name: string } {
  const target = textAt(spec, "targetNamespace");
  const whole = textAt(spec, "releaseName") || [target, metadata.name].filter(Boolean).join("-");
  const name =
    whole.length > LONGEST_NAME
      ? `${whole.slice(0, 40)}-${createHash("sha256").update(whole).digest("hex").slice(0, 12)}`
      : whole;
  return { namespace: target || (metadata.namespace ?? ""), name };
}

/** `chartName` is that of the coming chart, if it has been had. Otherwise the HelmRelease's own words for it count. */
export function whyReinstalled(live: KubeObject, coming: KubeObject, chartName?: string): string | undefined {
  const identityIn = (each: KubeObject): Record<string, string | undefined> => ({
    "its release's name": helmReleaseOf(each).name,
    "its target namespace": helmReleaseOf(each).namespace,
    "its storage namespace": textAt(each, "spec", "storageNamespace") || each.metadata.namespace,
  });
  const [before, after] = [identityIn(live), identityIn(coming)];
  const moved = Object.keys(before).find((what) => before[what] !== after[what]);
  if (moved) return `${moved} changes`;
  if (dig(coming, "spec", "upgrade", "chartNameChangeStrategy") === "InPlaceUpdate") return undefined;
  const [named, next] = [live, coming].map((each) =>
    textAt(each, "spec", "chart", "spec", "chart")?.split("/").findLast(Boolean),
  );
  const running = textAt(listAt(live, "status", "history")[0], "chartName") ?? named;
  const renamed = chartName ?? (next === named ? undefined : next);
  return running && renamed && renamed !== running ? "its chart's name changes" : undefined;
}
