// What part an object has in a sync. Argo CD also reads Helm's annotations for hooks.

import type { KubeObject } from "../../fields/object.ts";
import type { HookRun } from "../upgrade.ts";
import { PREFIX } from "./application.ts";
import { wordsIn } from "./options.ts";

const HOOK = `${PREFIX}/hook`;
const RUNS = /^(PreSync|Sync|PostSync)$/;
const RUNS_AS_HELMS = /^(pre|post)-(install|upgrade)$/;

export function isArgoHook(object: KubeObject): boolean {
  const { [HOOK]: own, "helm.sh/hook": helms } = object.metadata.annotations ?? {};
  return own !== undefined || (helms !== undefined && helms !== "crd-install");
}

/** Nothing for a hook that a sync which succeeds does not write, such as a test, or one that says `Skip`. */
export function runOfHook(hook: KubeObject): HookRun | undefined {
  const own = wordsIn(hook, HOOK).filter((word) => /^((Pre|Post)?Sync|SyncFail|Skip)$/.test(word));
  const phases =
    own.length > 0
      ? own.filter((word) => RUNS.test(word))
      : wordsIn(hook, "helm.sh/hook").filter((word) => RUNS_AS_HELMS.test(word));
  if (phases.length === 0) return undefined;
  const policies = [
    ...wordsIn(hook, `${HOOK}-delete-policy`).filter((word) =>
      /^(BeforeHookCreation|HookSucceeded|HookFailed)$/.test(word),
    ),
    ...wordsIn(hook, "helm.sh/hook-delete-policy").filter((word) =>
      /^(before-hook-creation|hook-succeeded|hook-failed)$/.test(word),
    ),
  ];
  return {
    isDeletedFirst: policies.length === 0 || policies.some((policy) => /^before/i.test(policy)),
    isAppliedOver: true,
    comesLast: phases.every((phase) => /^post/i.test(phase)),
  };
}
