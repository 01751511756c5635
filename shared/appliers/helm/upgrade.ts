// What `helm upgrade` does besides writing the chart's objects.

import { type JsonObject, listAt, textAt } from "../../basics/json.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { ReleaseName } from "../release.ts";
import type { HookRun } from "../upgrade.ts";
import type { RecordHead } from "./record.ts";

export const AS_FIRST_INSTALL =
  "It has no record, so this was tried as its first install, with --create-namespace. Helm 4 installs server-side; for Helm 3, pass --no-server-side.";

export function hookManifestsIn(release: JsonObject): string[] {
  return listAt(release, "hooks").flatMap((hook) => textAt(hook, "manifest") ?? []);
}

/** Returns nothing for a hook that does not run, such as a test. */
export function runOf({ kind, metadata }: KubeObject, event: "install" | "upgrade"): HookRun | undefined {
  const wordsIn = (key: string): string[] => metadata.annotations?.[key]?.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!wordsIn("helm.sh/hook").some((each) => each === `pre-${event}` || each === `post-${event}`)) return undefined;
  const policies = wordsIn("helm.sh/hook-delete-policy");
  const isDeletedFirst = policies.length === 0 || policies.includes("before-hook-creation");
  return {
    isDeletedFirst: isDeletedFirst && kind !== "CustomResourceDefinition",
    comesLast: !wordsIn("helm.sh/hook").includes(`pre-${event}`),
  };
}

export function whilePending(
  { namespace, name }: ReleaseName,
  { revision, status }: RecordHead,
  deployed: RecordHead | undefined,
): string {
  const command = `helm rollback ${name} ${deployed?.revision ?? revision} -n ${namespace}`;
  return `Revision ${revision} is ${status}, so Helm stops with "another operation is in progress". If nobody is deploying it now, run \`${command}\`.`;
}

export function whileUninstalling({ namespace, release: name }: RecordHead): string {
  return `An uninstall has not finished, so Helm stops with "has no deployed releases". Run \`helm uninstall ${name} -n ${namespace}\` again.`;
}

export function whileNaming({ apiVersion, kind }: KubeObject, { revision }: RecordHead): string {
  return `Revision ${revision} names ${kind} in ${apiVersion}, which the server does not serve, so Helm cannot read the release to upgrade it. Serve that version again, or correct the record, as the mapkubeapis plugin does.`;
}
