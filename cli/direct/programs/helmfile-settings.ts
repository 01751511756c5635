// What helmfile's flags and a release's settings mean for its `helm upgrade`.
import { dig, isJsonObject, type Json, listAt, textAt, textsIn } from "../../../shared/basics/json.ts";
import { flagsOf } from "../../terminal/shell.ts";
import type { CommandLine, FlagTable } from "./flags.ts";

/** Those of `apply` and `sync`. A test compares this with their `--help`. */
export const HELMFILE_FLAGS: FlagTable = {
  // Which releases there are.
  state: [
    ...["file,f=", "environment,e=", "selector,l=", "namespace,n=", "chart,c=", "kube-context=", "kubeconfig="],
    ...["state-values-file=", "state-values-set=*", "state-values-set-string=*", "allow-no-matching-release"],
    ...["kustomize-binary,k=", "sequential-helmfiles", "skip-deps", "skip-refresh", "disable-force-update"],
    ...["oci-plain-http", "enforce-plugin-verification"],
  ],
  // `helmfile template` turns these into Helm's.
  rendering: [
    ...["set=*", "values=", "args=*", "post-renderer=", "post-renderer-args=", "skip-schema-validation"],
    ...["skip-needs", "include-needs", "include-transitive-needs", "enforce-needs-are-installed"],
  ],
  modelled: ["helm-binary,b=", "reuse-values", "reset-values", "skip-crds", "take-ownership", "sync-args=*"],
  noEffect: [
    ...["concurrency=", "interactive,i", "detailed-exitcode", "skip-cleanup", "cascade=", "description="],
    ...["wait", "wait-for-jobs", "timeout=", "sync-release-labels", "hide-notes", "validate"],
    ...["track-mode=", "track-logs", "track-timeout=", "track-fail-on-error"],
    ...["color", "no-color", "debug", "quiet,q", "log-level=", "enable-live-output", "strip-args-values-on-exit-error"],
    ...["context=", "output=", "diff-args=", "include-tests", "no-hooks", "skip-diff-on-install", "strip-trailing-cr"],
    ...["show-secrets", "suppress=", "suppress-diff", "suppress-secrets", "suppress-output-line-regex="],
  ],
  notModelled: ["help,h"],
};

/** The switches of a release or of `helmDefaults` that only `helm upgrade` gets, with Helm's name for each. */
const SWITCHES = {
  force: "force",
  forceConflicts: "force-conflicts",
  takeOwnership: "take-ownership",
  skipCRDs: "skip-crds",
  disableOpenAPIValidation: "disable-openapi-validation",
  enableDNS: "enable-dns",
  verify: "verify",
};

const UNDERSTOOD = new Set([
  ...Object.keys(SWITCHES),
  ...["createNamespace", "reuseValues", "historyMax", "syncArgs", "installed", "installedTemplate", "hooks"],
  // `helmfile template` has dealt with these.
  ...["name", "namespace", "kubeContext", "chart", "chartPath", "directory", "version", "devel", "condition", "labels"],
  ...["values", "valuesTemplate", "valuesPathPrefix", "secrets", "set", "setString", "setTemplate", "env", "args"],
  ...["dependencies", "jsonPatches", "strategicMergePatches", "transformers", "forceNamespace", "forceGoGetter"],
  ...["postRenderer", "postRendererArgs", "skipSchemaValidation", "skipDeps", "skipRefresh", "inherit", "needs"],
  ...["missingFileHandler", "missingFileHandlerConfig", "keyring", "plainHttp", "insecureSkipTLSVerify"],
  // These have no effect on whether the requests go through.
  ...["wait", "waitTemplate", "waitRetries", "waitForJobs", "timeout", "atomic", "cleanupOnFail", "description"],
  ...["verifyTemplate", "apiVersions", "kubeVersion", "unitTests", "syncReleaseLabels", "cascade", "deleteWait"],
  ...["deleteTimeout", "diffArgs", "suppressDiff", "suppressOutputLineRegex", "disableAutoDetectedKubeVersionForDiff"],
  ...["disableValidation", "disableValidationOnInstall", "trackMode", "trackLogs", "trackTimeout", "trackKinds"],
  ...["trackResources", "trackFailOnError", "skipKinds", "kubedogQPS", "kubedogBurst"],
]);

/** Hooks that run before the upgrade, and that `helmfile template` does not run. */
const EARLY_HOOKS = ["preapply", "presync"];

/** One release, as `helmfile build` prints it, with the state that it is part of. */
export interface Declared {
  release: Json;
  state: Json | undefined;
}

export const settingOf = ({ release, state }: Declared, key: string): Json | undefined =>
  dig(release, key) ?? dig(state, "helmDefaults", key);

/** The flags that `helmfile sync` adds to those which `helmfile template` gives Helm. */
export function upgradeFlags(declared: Declared, command: CommandLine): string[] {
  const isOn = (key: string): boolean => settingOf(declared, key) === true;
  const reuses = !command.isOn("reset-values") && (command.isOn("reuse-values") || isOn("reuseValues"));
  const extra = command.value("sync-args") ?? textsIn(settingOf(declared, "syncArgs")).join(" ");
  return [
    ...flagsOf({
      install: true,
      "create-namespace": settingOf(declared, "createNamespace") !== false,
      "history-max": String(settingOf(declared, "historyMax") ?? 10),
      [reuses ? "reuse-values" : "reset-values"]: true,
      ...Object.fromEntries(Object.entries(SWITCHES).map(([key, flag]) => [flag, isOn(key) || command.isOn(flag)])),
    }),
    ...extra.split(" ").filter(Boolean),
  ];
}

/** What keeps the verdict on a release from being a pass. */
export function gapsIn({ release, state }: Declared): string[] {
  const settings = [release, dig(state, "helmDefaults")].flatMap((each) =>
    isJsonObject(each) ? Object.entries(each) : [],
  );
  const events = [release, state].flatMap((each) => listAt(each, "hooks")).flatMap((hook) => listAt(hook, "events"));
  return [
    ...settings
      .filter(([key, value]) => value && !UNDERSTOOD.has(key))
      .map(([key]) => `fieldwarden does not know what helmfile's setting ${key} would do.`),
    ...EARLY_HOOKS.filter((event) => events.includes(event)).map(
      (event) => `helmfile's ${event} hook of ${textAt(release, "name")} was not run, and may change the cluster.`,
    ),
  ];
}
