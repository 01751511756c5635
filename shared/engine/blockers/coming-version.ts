// Tries the coming version of an object as its deployer will send it, and finds out what is to blame for a refusal.
import { asSent, requestsOf } from "../../appliers/requests/deployer.ts";
import { sameJson } from "../../basics/json.ts";
import type { Address } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { type Path, valueAt } from "../../fields/path.ts";
import { withApplierLabels } from "../../ownership/applier-labels.ts";
import type { DryRunApply } from "../../ownership/diagnosis.ts";
import { type LiveObject, liveObjectOf } from "../../ownership/live-object.ts";
import { nextDeployerOf, upgradesServerSide } from "../../ownership/next-upgrade.ts";
import type { PassContext } from "../pass-context.ts";
import { predictUpdate } from "../preflight/predict.ts";
import { withCoupledValues } from "./coupling.ts";
import { dryRunApply, findBlockers } from "./dry-run-apply.ts";

/** Returns nothing if the manifest's API version comes with the upgrade, and so cannot be tried yet. */
export async function dryRunComing(
  context: PassContext,
  address: Address,
  live: LiveObject,
  manifest: KubeObject,
): Promise<DryRunApply | undefined> {
  const { api } = context.request;
  const { object } = live;
  const isPruned = upgradesServerSide(live);
  if (manifest.apiVersion === object.apiVersion) {
    const tried = await tryUpgrade(context, address, live, manifest);
    return isPruned ? tried : withCoupledValues(api, address, object, tried);
  }

  const resource = await context.resources.inVersion(address.resource, manifest.apiVersion);
  const converted = resource?.apiVersion === manifest.apiVersion && (await api.get({ ...address, resource }));
  if (!resource || !converted) return undefined;
  const inVersion = liveObjectOf(converted, live.desired, live.options);
  const { blockers, causes, conflicts } = await tryUpgrade(context, { ...address, resource }, inVersion, manifest);
  const renamed = `the applier wrote in ${object.apiVersion}, where it cannot be cleared`;
  const isHere = (path: Path): boolean => isPruned && sameJson(valueAt(converted, path), valueAt(object, path));
  return {
    causes,
    conflicts,
    blockers: blockers.map((each) => (isHere(each.path) ? each : { ...each, kept: renamed })),
  };
}

async function tryUpgrade(
  { request }: PassContext,
  address: Address,
  live: LiveObject,
  manifest: KubeObject,
): Promise<DryRunApply> {
  const { api, dryRuns } = request;
  const { object, current } = live;
  const deployer = nextDeployerOf(live);
  // With no record of the running version, a client-side deployer's patch cannot be worked out.
  const isPredictable = deployer?.method !== "three-way" || live.source === "record";
  if (!dryRuns || !deployer || !isPredictable) return dryRunApply(api, address, live, manifest, "coming");

  const sent = (each: KubeObject): KubeObject => asSent(deployer, withApplierLabels(live, each), object);
  const coming = sent(manifest);
  const attempt = { dryRuns, address, requests: requestsOf(deployer, coming, object), coming };
  // A record has what the deployer added to the running version, and files do not.
  const running = current && live.source === "files" ? sent(current) : current;
  const { result, conflicts, causes, isUnreadable } = await predictUpdate(attempt, object, running);
  if (causes.length === 0 || isUnreadable) return { result, conflicts, causes, blockers: [] };
  return { ...(await findBlockers(api, address, live, coming, "coming", causes)), conflicts };
}
