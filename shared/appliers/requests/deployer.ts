// What a deployer sends for its next upgrade.

import { applyEdits } from "../../fields/edit.ts";
import { declares } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { fields } from "../../fields/path.ts";
import type { Applier, Deployer, Method } from "../applier.ts";
import { clientSideApplyRequests } from "./client-side-apply.ts";
import { replacingRequests } from "./replace.ts";
import { type Requests, serverSideRequests } from "./requests.ts";

/** With `serverSide`, a deployer that has both methods uses the one that is asked for. */
export function nextMethod({ clientSide }: Applier, method: Method, serverSide: boolean | undefined): Method {
  if (serverSide === undefined || clientSide !== "three-way") return method;
  return serverSide ? "server-side" : clientSide;
}

export function requestsOf(deployer: Deployer, coming: KubeObject, live: KubeObject | undefined): Requests {
  return (deployer.profile.requests ?? usualRequests)(deployer, coming, live);
}

export function usualRequests({ profile, manager, method }: Deployer): Requests {
  if (method === "server-side") return serverSideRequests(manager, profile.forces);
  return method === "three-way" ? clientSideApplyRequests(manager) : replacingRequests(profile, manager);
}

/** The manifest as the deployer sends it, with the labels and annotations that the deployer adds, as far as the live object shows them. */
export function asSent(deployer: Deployer, declared: KubeObject, live: KubeObject | undefined): KubeObject {
  const { profile } = deployer;
  const manifest = profile.adapt?.(deployer, declared, live) ?? declared;
  if (!live) return manifest;
  const marks = (["labels", "annotations"] as const).flatMap((map) =>
    Object.entries(live.metadata[map] ?? {})
      .filter(([key]) => profile.marks?.test(key))
      .map(([key, value]) => ({ path: fields("metadata", map, key), value }))
      .filter(({ path }) => !declares(manifest, path)),
  );
  return applyEdits(manifest, [...marks, ...(profile.additions?.(live, manifest) ?? [])]).edited;
}
