// Asks the server what it thinks of a write's result: its warnings, and whether it would admit a pod made from it.
// What it also says of the live object is no reason to hold the write.

import { dig, isJsonObject, listAt, sameJson } from "../../basics/json.ts";
import { shorten } from "../../basics/words.ts";
import { type Address, ApiError } from "../../cluster/kube-api.ts";
import { PODS } from "../../cluster/resources.ts";
import type { KubeObject } from "../../fields/object.ts";
import { fields, type Path, valueAt } from "../../fields/path.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Risk } from "../../ownership/finding.ts";
import type { Checks } from "../../ownership/safety/checked.ts";
import { type Trial, valueChanges } from "../../ownership/safety/trial.ts";
import { guardedWrite } from "../../ownership/write/plan.ts";
import { answerTo, dryRun } from "../dry-run.ts";
import type { PassContext } from "../pass-context.ts";
import { lacksRights } from "../refusal.ts";

const DRY_RUN_NAME = "fieldwarden-dry-run";
const NO_RIGHT = "no right to create pods, which a dry run needs. In a fleet, fleet doctor says how to add it.";

type Admission = Pick<Checks, "admission" | "podUntried">;

export async function admissionOf(context: PassContext, address: Address, trial: Trial): Promise<Admission> {
  const warned = await newWarnings(context, address, trial);
  const { admission, podUntried } = await admissionOfPod(context, trial.live.object, [trial.after, trial.next]);
  const risks = warned.map((text): Risk => ({ code: "server-warning", message: shorten(`The server warns: ${text}`) }));
  return { admission: [...risks, ...admission], podUntried };
}

async function newWarnings(
  context: PassContext,
  address: Address,
  { live: { object }, warnings, changes }: Trial,
): Promise<string[]> {
  if (warnings.length === 0 || valueChanges(changes).length === 0) return [];
  // The server warns about a pod template only when it changes.
  const { podTemplate = [] } = kindOf(object);
  const touch = { path: [...podTemplate, ...fields("metadata", "annotations", DRY_RUN_NAME)], value: "" };
  const baseline = await dryRun(context.request.api, address, guardedWrite(object, [touch]).patch);
  return saidAnew(warnings, baseline.refusal ? [] : baseline.warnings);
}

/** Tries the first of `results` whose pods are not those of `object`. */
export async function admissionOfPod(
  context: PassContext,
  object: KubeObject,
  results: KubeObject[],
): Promise<Admission> {
  const { podTemplate = [] } = kindOf(object);
  const { namespace = "" } = object.metadata;
  const result = results.find(
    (each) => podTemplate.length > 0 && !sameJson(valueAt(each, podTemplate), valueAt(object, podTemplate)),
  );
  if (!result) return { admission: [] };
  if (context.cannotCreatePods.has(namespace)) return { admission: [], podUntried: NO_RIGHT };

  const refusalsOf = async (workload: KubeObject): Promise<string[]> => {
    const address = { resource: PODS, namespace, name: DRY_RUN_NAME };
    const { refusal } = await answerTo(() => context.request.api.dryRunCreate(address, podOf(workload, podTemplate)));
    return refusal ? [refusal.message.replace(/^pods "[^"]*" is forbidden: /, "")] : [];
  };
  try {
    const refusals = await refusalsOf(result);
    const fresh = refusals.length > 0 ? saidAnew(refusals, await refusalsOf(object)) : [];
    const risks = fresh.map(
      (text): Risk => ({ code: "pod-refused", message: shorten(`The server would refuse its pods: ${text}`) }),
    );
    return { admission: risks };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (lacksRights(error)) context.cannotCreatePods.add(namespace);
    return { admission: [], podUntried: lacksRights(error) ? NO_RIGHT : shorten(error.message) };
  }
}

function podOf(workload: KubeObject, podTemplate: Path): KubeObject {
  const template = valueAt(workload, podTemplate);
  const [metadata, spec] = ["metadata", "spec"]
    .map((name) => dig(template, name))
    .map((part) => (isJsonObject(part) ? part : {}));
  // A StatefulSet gives its pods a volume for each claim template.
  const claimed = listAt(workload, "spec", "volumeClaimTemplates")
    .map((claim) => dig(claim, "metadata", "name"))
    .filter((name) => !listAt(spec, "volumes").some((volume) => dig(volume, "name") === name))
    .map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { ...metadata, name: DRY_RUN_NAME, namespace: workload.metadata.namespace },
    spec: { ...spec, volumes: [...listAt(spec, "volumes"), ...claimed] },
  };
}

/** The texts that give a reason which `known` does not. One text may list several, with positions and amounts that vary. */
function saidAnew(texts: string[], known: string[]): string[] {
  const reasonsIn = (text: string): string[] =>
    text
      .replace(/^[^(]*?": /, "")
      .replace(/\d+/g, "0")
      .split(/(?<=\)), /);
  const old = new Set(known.flatMap(reasonsIn));
  return texts.filter((text) => reasonsIn(text).some((reason) => !old.has(reason)));
}
