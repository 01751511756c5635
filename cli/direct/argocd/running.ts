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
import { groupBy } from "../../../shared/basics/collections.ts";
import { dig, type Json, type JsonObject, listAt, sameJson, textAt } from "../../../shared/basics/json.ts";
import type { PassRequest } from "../../../shared/engine/pass-request.ts";
import { isSecret, type KubeObject } from "../../../shared/fields/object.ts";
import { type LiveObjects, liveObjectsOf } from "../live-objects.ts";
import { ArgoCdLogin, isKeptElsewhere, revisionFlags } from "./login.ts";

const AT_ONCE = 4;
const TRIED_FOR_EACH_DESTINATION = 3;

type Asked = Pick<PassRequest, "api" | "scope" | "manifests">;

const login = new ArgoCdLogin();

/** The user's own files of the running version outrank Argo CD's. */
export async function withRunning({
  api,
  scope,
  manifests,
}: Asked): Promise<Pick<PassRequest, "sources" | "manifests"> & { warnings: string[] }> {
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
  const warnings: string[] = [];
  const manifestsOf = (application: KubeObject): Promise<KubeObject[]> =>
    runningManifests(application).catch(({ message }: Error) => {
      warnings.push(`the running manifests of ${qualifiedName(application)} were not used: ${message}`);
      return [];
    });
  return {
    sources: await pMap(here.flat(), async (each) => seenByLogin(each, await isKeptElsewhere(each, live)), {
      concurrency: AT_ONCE,
    }),
    manifests: {
      ...manifests,
      current: manifests?.current ?? (await pMap(here.flat(), manifestsOf, { concurrency: AT_ONCE })).flat(),
    },
    warnings,
  };
}

/** A hub may have thousands of clusters, so Argo CD is asked only about an Application that has marked an object here. */
async function isThisCluster(applications: KubeObject[], live: LiveObjects): Promise<boolean> {
  for (const application of applications.slice(0, TRIED_FOR_EACH_DESTINATION)) {
    const refs = resourcesOf(application)
      .map(refIn)
      .filter(({ kind }) => kind !== "Secret");
    const objects = await Promise.all(refs.slice(0, TRIED_FOR_EACH_DESTINATION).map(live.get));
    const hasMarked = objects.some((object) => object && applicationOf(object) === trackedName(application));
    if (hasMarked) return (await login.deploysTo(application, live)) === true;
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
  // A Secret's values are masked.
  return upgradeTo
    .filter((manifest) => !isSecret(manifest) && !isArgoHook(manifest))
    .map((manifest) => ({ ...manifest, metadata: { namespace: home, ...manifest.metadata } }));
}
