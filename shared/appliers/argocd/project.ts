// What an Application's project lets it write.
import { partition } from "../../basics/collections.ts";
import { dig, listAt, textAt } from "../../basics/json.ts";
import { groupOf, type KubeObject } from "../../fields/object.ts";
import { matchesGlob } from "../../fields/path-pattern.ts";

export const PROJECTS = { group: "argoproj.io", kind: "AppProject" };

/** Why `project` keeps the Application from writing `object`, if it does. */
export function whyForbidden(project: KubeObject, application: KubeObject, object: KubeObject): string | undefined {
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = object;
  const scope = namespace ? "namespace" : "cluster";
  const isIn = (list: string): boolean =>
    listAt(project, "spec", list).some(
      (entry) =>
        matchesGlob([textAt(entry, "group") ?? ""], groupOf(apiVersion)) &&
        matchesGlob([textAt(entry, "kind") ?? ""], kind) &&
        matchesGlob([textAt(entry, "name") || "*"], name),
    );
  const allowsAll = namespace && !dig(project, "spec", "namespaceResourceWhitelist");
  const refuses = `The project ${project.metadata.name} does not permit`;
  if (isIn(`${scope}ResourceBlacklist`)) return `${refuses} this kind. Take it out of its ${scope}ResourceBlacklist.`;
  if (!allowsAll && !isIn(`${scope}ResourceWhitelist`))
    return `${refuses} this kind. Add it to its ${scope}ResourceWhitelist.`;
  return namespace && !isDestination(project, application, namespace)
    ? `${refuses} namespace ${namespace}. Add it to its destinations.`
    : undefined;
}

/** An Application names its cluster in one way, and a project may use the other. Such an entry is taken to fit. */
function isDestination(project: KubeObject, application: KubeObject, namespace: string): boolean {
  const fits = (pattern = "", value: string): boolean =>
    pattern.startsWith("!") !== matchesGlob([pattern.replace(/^!/, "")], value);
  const entries = listAt(project, "spec", "destinations").filter((entry) =>
    ["server", "name"].some((key) => {
      const [pattern, value] = [textAt(entry, key), textAt(application, "spec", "destination", key)];
      return pattern && (!value || fits(pattern, value));
    }),
  );
  const [denials, grants] = partition(
    entries.map((entry) => textAt(entry, "namespace") ?? ""),
    (each) => each.startsWith("!"),
  );
  return (
    denials.every((each) => fits(each, namespace)) &&
    (denials.length > 0 || grants.some((each) => fits(each, namespace)))
  );
}

/** What a project may do to a sync that no manifest shows. */
export function caveatsOf(project: KubeObject): string[] {
  const caveats = {
    syncWindows: "Whether a sync window is open when you sync is not checked.",
    signatureKeys: "The revision's signature is not checked.",
    destinationServiceAccounts: "The rights of the account that Argo CD acts as are not checked.",
  };
  return Object.entries(caveats).flatMap(([key, caveat]) => (listAt(project, "spec", key).length > 0 ? [caveat] : []));
}
