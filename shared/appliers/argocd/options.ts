// The options of an Application and of its objects, as Argo CD 3.4 reads them. It knows each by its exact spelling.

import { listAt } from "../../basics/json.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Told } from "../applier.ts";
import { strangeKeys } from "../settings.ts";
import { PREFIX } from "./application.ts";

export const SYNC_OPTIONS = `${PREFIX}/sync-options`;

export const COMPARE_OPTIONS = `${PREFIX}/compare-options`;

/** They change the order, the wait or what happens when the Application is deleted, and no write. */
const HARMLESS = /^(PruneLast|Validate)=(true|false)$|^Delete=(true|false|confirm)$/;
const ON_BOTH =
  /^(ServerSideApply|Replace|Force|SkipDryRunOnMissingResource)=(true|false)$|^Prune=(true|false|confirm)$/;
const ON_APPLICATION =
  /^(RespectIgnoreDifferences|ApplyOutOfSyncOnly|CreateNamespace|FailOnSharedResource|ClientSideApplyMigration)=(true|false)$|^PrunePropagationPolicy=(foreground|background|orphan)$/;

const SPEC = [
  "project",
  "source",
  "sources",
  "destination",
  "syncPolicy",
  "ignoreDifferences",
  "info",
  "revisionHistoryLimit",
];
const SYNC_POLICY = ["automated", "syncOptions", "retry", "managedNamespaceMetadata"];
const AUTOMATED = ["enabled", "prune", "selfHeal", "allowEmpty"];

export const wordsIn = (object: KubeObject | undefined, annotation: string): string[] =>
  (object?.metadata.annotations?.[annotation] ?? "")
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);

export const optionsOn = (object: KubeObject | undefined): string[] => wordsIn(object, SYNC_OPTIONS);

/** If a command has any of the flags that stand for options, those replace all of the Application's. */
export function syncOptionsOf({ config, options }: Told): string[] {
  return options?.syncOptions ?? listAt(config?.source, "spec", "syncPolicy", "syncOptions").map(String);
}

export function strangeInApplication(source: KubeObject): string[] {
  const isKnown = (option: string): boolean => [HARMLESS, ON_BOTH, ON_APPLICATION].some((each) => each.test(option));
  return [
    ...strangeKeys(source, ["spec"], SPEC),
    ...strangeKeys(source, ["spec", "syncPolicy"], SYNC_POLICY),
    ...strangeKeys(source, ["spec", "syncPolicy", "automated"], AUTOMATED),
    ...listAt(source, "spec", "syncPolicy", "syncOptions")
      .map(String)
      .filter((option) => !isKnown(option)),
  ];
}

export function strangeOnObject(object: KubeObject | undefined, syncOptions: string[]): string[] {
  // Argo CD 3.4 replaces such an object all the same, and later versions may not.
  const isInDoubt = (option: string): boolean => option === "Replace=false" && syncOptions.includes("Replace=true");
  return optionsOn(object).filter((option) => isInDoubt(option) || !(HARMLESS.test(option) || ON_BOTH.test(option)));
}

/** Whether an object that the source lacks makes the Application OutOfSync. */
export const isExtraneous = (live: KubeObject): boolean => !wordsIn(live, COMPARE_OPTIONS).includes("IgnoreExtraneous");
