// `--argocd`: the Applications that deploy to one cluster, and their running manifests, by the user's login.

import pMap from "p-map";
import {
  applicationOf,
  qualifiedName,
  refIn,
  resourcesOf,
  revisionIn,
  seenByLogin,
  trackedName,
} from "../../../shared/appliers/argocd/application.ts";
import { isArgoHook } from "../../../shared/appliers/argocd/hooks.ts";
import { LAST_APPLIED_ANNOTATION } from "../../../shared/appliers/last-applied.ts";
import { groupBy, partition } from "../../../shared/basics/collections.ts";
import { dig, type Json, type JsonObject, listAt, sameJson, textAt } from "../../../shared/basics/json.ts";
import type { PassRequest } from "../../../shared/engine/pass-request.ts";
import { describeRef, identityOf, isSecret, type KubeObject, refOf } from "../../../shared/fields/object.ts";
import { type LiveObjects, liveObjectsOf } from "../live-objects.ts";
import { ArgoCdLogin, ArgoCdRefusal, isKeptElsewhere, revisionFlags } from "./login.ts";

const AT_ONCE = 4;
const TRIED_FOR_EACH_DESTINATION = 3;

type Asked = Pick<PassRequest, "api" | "scope" | "manifests">;

const login = new ArgoCdLogin();

/** The user's own files of the running version outrank Argo CD's. */
export async function withRunning({
  api,
  scope,
  manifests,
}: Asked): Promise<Pick<PassRequest, "sources" | "manifests"> & { warnings: string[]; failures: string[] }> {
  const namespace = scope.of === "cluster" ? scope.namespace : undefined;

  const live = liveObjectsOf(api);
  const isInScope = (application: KubeObject): boolean =>
    resourcesOf(application).some((each) => !namespace || dig(each, "namespace") === namespace);
  const destinationOf = (each: KubeObject): string =>
    ["server", "name"].map((key) => textAt(each, "spec", "destination", key)).join();
  const byDestination = groupBy((await login.applications()).filter(isInScope), destinationOf);
  const here = await pMap(byDestination.values(), async (group) => ((await isThisCluster(group, live)) ? group : []), {
    concurrency: AT_ONCE,
  });
  const [warnings, failures]: [string[], string[]] = [[], []];
  const manifestsOf = async (application: KubeObject): Promise<KubeObject[]> => {
    const running = await runningManifests(application).catch(({ message }: Error) => {
      warnings.push(`the running manifests of ${qualifiedName(application)} were not used: ${message}`);
      return [];
    });
    const [secrets, others] = partition(running, isSecret);
    const inScope = secrets.filter(({ metadata }) => !namespace || metadata.namespace === namespace);
    failures.push(...(await maskedDifferences(application, inScope, live)));
    return others;
  };
  return {
    sources: await pMap(here.flat(), async (each) => seenByLogin(each, await isKeptElsewhere(each, live)), {
      concurrency: AT_ONCE,
    }),
    manifests: {
      ...manifests,
      current: manifests?.current ?? (await pMap(here.flat(), manifestsOf, { concurrency: AT_ONCE })).flat(),
    },
    warnings,
    failures,
  };
}

/** A Secret's values are masked, so without a record on it only Argo CD can tell that it differs. */
async function maskedDifferences(application: KubeObject, secrets: KubeObject[], live: LiveObjects): Promise<string[]> {
  const { status } = application;
  if (revisionIn(dig(status, "sync")) !== revisionIn(dig(status, "operationState", "syncResult"))) return [];
  const outOfSync = resourcesOf(application).filter((each) => dig(each, "status") === "OutOfSync");
  const identities = outOfSync.map((each) => identityOf(refIn(each)));
  const refs = secrets.map(refOf).filter((ref) => identities.includes(identityOf(ref)));
  return (await Promise.all(refs.map(live.get))).flatMap((secret) =>
    secret && !secret.metadata.annotations?.[LAST_APPLIED_ANNOTATION]
      ? `${describeRef(refOf(secret))} is OutOfSync, and Argo CD masks its values. \`argocd app diff ${qualifiedName(application)}\` shows the keys`
      : [],
  );
}

/** A hub may have thousands of clusters, so Argo CD is asked only about an Application that has marked an object here. */
async function isThisCluster(applications: KubeObject[], live: LiveObjects): Promise<boolean> {
  for (const application of applications.slice(0, TRIED_FOR_EACH_DESTINATION)) {
    const refs = resourcesOf(application)
      .map(refIn)
      .filter(({ kind }) => kind !== "Secret");
    const objects = await Promise.all(refs.slice(0, TRIED_FOR_EACH_DESTINATION).map(live.get));
    const hasMarked = objects.some((object) => object && applicationOf(object) === trackedName(application));
    // It answers no question about an invalid Application, and then the mark has to do.
    const orMarked = (error: unknown): Promise<boolean> =>
      error instanceof ArgoCdRefusal ? Promise.resolve(true) : Promise.reject(error);
    if (hasMarked) return (await login.deploysTo(application, live).catch(orMarked)) === true;
  }
  return false;
}

/** Argo CD renders with the Application's settings of today, so those must be the ones that it last synced with. */
async function runningManifests(application: KubeObject): Promise<KubeObject[]> {
  const last = listAt(application, "status", "history").at(-1);
  const operation = dig(application, "status", "operationState");
  if (dig(operation, "phase") !== "Succeeded" || revisionIn(dig(operation, "syncResult")) !== revisionIn(last))
    throw new Error("its last sync was not a whole one that succeeded");
  const settingsIn = (holder: Json | undefined): Json[] => {
    const several = listAt(holder, "sources");
    return (several.length > 0 ? several : [dig(holder, "source")]).map((each) => ({
      ...(each as JsonObject),
      targetRevision: "",
    }));
  };
  if (!sameJson(settingsIn(last), settingsIn(application.spec)))
    throw new Error("its source has been changed since its last sync");
  const { upgradeTo } = await login.manifests(
    application,
    revisionFlags(application, revisionIn(last)?.split(",") ?? []),
  );
  const home = textAt(application, "spec", "destination", "namespace");
  return upgradeTo
    .filter((manifest) => !isArgoHook(manifest))
    .map((manifest) => ({ ...manifest, metadata: { namespace: home, ...manifest.metadata } }));
}
