// How an object's applier will make its next upgrade, which need not be how it made the last one.

import type { Deployer } from "../appliers/applier.ts";
import { nextMethod } from "../appliers/requests/deployer.ts";
import { usesApply } from "../fields/entries.ts";
import type { KubeObject } from "../fields/object.ts";
import type { LiveObject } from "./live-object.ts";

export function nextDeployerOf({ applier, options, desired: { config }, upgradeTo }: LiveObject): Deployer | undefined {
  if (!applier) return undefined;
  const { profile, manager, method } = applier;
  const told = { config, options: options.options?.deployer === profile.deployer ? options.options : undefined };
  // A failed move to server-side apply binds the next upgrade, also for the objects that it never reached.
  const usual = applier.record?.isServerSide ? "server-side" : method;
  const next = (upgradeTo && profile.methodFor?.(told, upgradeTo, usual)) ?? usual;
  return {
    profile,
    manager,
    method: nextMethod(profile, next, options.serverSide),
    wasClientSide: method !== "server-side",
    ...told,
  };
}

export const upgradesServerSide = (live: LiveObject): boolean => nextDeployerOf(live)?.method === "server-side";

/** Argo CD moves to server-side apply without folding its own client-side entry, which then is in the way like any other. */
export const leavesOwnEntry = (live: LiveObject): boolean =>
  live.applier?.profile.methodFor !== undefined && !usesApply(live.applier.entry) && upgradesServerSide(live);

export function stopsAtConflicts(live: LiveObject): boolean {
  const deployer = nextDeployerOf(live);
  return deployer?.method === "server-side" && !deployer.profile.forces && !deployer.options?.forcesConflicts;
}

/** With no coming version, a move to server-side apply is tried with the running one. */
export function comingManifestOf(live: LiveObject): KubeObject | undefined {
  return live.upgradeTo ?? (live.options.serverSide && upgradesServerSide(live) ? live.current : undefined);
}
