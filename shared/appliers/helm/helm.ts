import type { KubeObject } from "../../fields/object.ts";
import { formatPath, isItem, nameOf, type Path, valueAt } from "../../fields/path.ts";
import { LEAVE_IT_OUT, lines, quoted } from "../advice-text.ts";
import type { Applier } from "../applier.ts";
import { serverSideRequests } from "../requests/requests.ts";
import { HELM_MANAGERS, isHook, KEEP_MARK, markedRelease } from "./marks.ts";
import { headOf } from "./record.ts";
import { HelmReleases } from "./releases.ts";
import { helmClientSideRequests, helmFolding } from "./requests.ts";

/** Helm 3 and Helm 4, and the programs that embed them. A release's record says which method it uses. */
export const helm: Applier = {
  deployer: "helm",
  title: "Helm",
  managers: HELM_MANAGERS,
  clientSide: "three-way",
  forces: false,
  keepMark: KEEP_MARK,
  howToForce: "helm upgrade --server-side=true --force-conflicts",
  howToReplace: "helm upgrade --force (in Helm 4, --force-replace)",
  howToAdopt:
    "# helm upgrade --take-ownership adopts it too. That overwrites the object's values with the chart's, and deletes it\n# when the release is uninstalled.",
  isRecord: (object) => headOf(object) !== undefined,
  open: (view) => new HelmReleases(helm, view),
  marks: /^(meta\.helm\.sh\/|helm\.toolkit\.fluxcd\.io\/|app\.kubernetes\.io\/managed-by$)/,

  releaseOf(object) {
    const marked = markedRelease(object);
    return marked && { deployer: "helm", ...marked };
  },

  // Argo CD runs a chart's hooks too.
  optOut: (metadata) =>
    isHook({ metadata }) ? "it is a hook, which is created anew and not kept up to date" : undefined,

  requests({ profile, manager, method, wasClientSide, options }, coming) {
    if (method !== "server-side") return helmClientSideRequests(manager, options?.replaces);
    if (isHook(coming)) return serverSideRequests(manager, false);
    const forces = profile.forces || options?.forcesConflicts === true;
    return serverSideRequests(manager, forces, wasClientSide ? helmFolding(manager) : undefined);
  },

  advise(object, paths, method) {
    if (method === "server-side") return lines(LEAVE_IT_OUT.replace("manifest", "chart"));
    return lines(
      "# Do not just take the field out of the chart: this release is applied client-side, so the next upgrade",
      "# would remove the live value. Have the chart repeat the live value instead.",
      ...paths.map((path) => lookupOf(object, path)),
      "# The release's record then still has the field, so add an exception for this finding to the policy.",
    );
  },
};

function lookupOf(object: KubeObject, path: Path): string {
  const { apiVersion, kind, metadata } = object;
  const live = `(lookup ${[apiVersion, kind, metadata.namespace ?? "", metadata.name].map(quoted).join(" ")})`;
  // `dig` cannot enter a list, and only a number is sure to be no secret.
  const value = valueAt(object, path);
  if (path.some(isItem)) return `# Read ${quoted(formatPath(path))} from ${live}.`;
  const names = path.map((step) => quoted(nameOf(step))).join(" ");
  return `${quoted(nameOf(path.at(-1)))}: {{ dig ${names} ${typeof value === "number" ? value : "nil"} ${live} | toJson }}`;
}
