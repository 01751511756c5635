// Dry-runs a manifest as its applier and, if the server refuses it, finds out what is to blame.

import { ADOPTING_MANAGER } from "../../appliers/profiles.ts";
import type { Address, KubeApi } from "../../cluster/kube-api.ts";
import { usesApply } from "../../fields/entries.ts";
import type { KubeObject } from "../../fields/object.ts";
import { withApplierLabels } from "../../ownership/applier-labels.ts";
import type { DryRunApply, StatusCause } from "../../ownership/diagnosis.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import type { Role } from "../../ownership/overlay.ts";
import { isRefusal, isUnreadableManifest } from "../refusal.ts";
import { BlockerSearch } from "./search.ts";
import { statusCausesOf } from "./status-causes.ts";

export async function dryRunApply(
  api: KubeApi,
  address: Address,
  live: LiveObject,
  raw: KubeObject,
  role: Role,
): Promise<DryRunApply> {
  const manifest = withApplierLabels(live, raw);
  const { applier, object } = live;
  let refusal: StatusCause[] | undefined;
  // A forced apply stands for the coming version only if the applier has applied server-side so far.
  if (role === "running" || !applier || usesApply(applier.entry)) {
    try {
      const pinned = {
        ...manifest,
        metadata: { ...manifest.metadata, resourceVersion: object.metadata.resourceVersion },
      };
      const result = await api.dryRunApply(address, pinned, applier?.manager ?? ADOPTING_MANAGER);
      return { result, blockers: [], causes: [] };
    } catch (error) {
      if (!isRefusal(error) && !isUnreadableManifest(error)) throw error;
      refusal = statusCausesOf(error, manifest);
      if (!isRefusal(error) && role === "coming") return { blockers: [], causes: refusal };
    }
  }
  return findBlockers(api, address, live, manifest, role, refusal);
}

/** A `refusal` of the coming version that no leftover explains is the manifest's own. */
export async function findBlockers(
  api: KubeApi,
  address: Address,
  live: LiveObject,
  manifest: KubeObject,
  role: Role,
  refusal: StatusCause[] | undefined,
): Promise<DryRunApply> {
  const found = await new BlockerSearch(api, address, live, manifest, role).run();
  const isUnexplained = role === "coming" && refusal && found.result && found.blockers.length === 0;
  return isUnexplained ? { blockers: [], causes: refusal } : found;
}
