// Files that do not fit one of their objects are not the running version, and so are evidence for none.
import pMap from "p-map";
import { groupBy } from "../../basics/collections.ts";
import { type Address, ApiError, type KubeApi } from "../../cluster/kube-api.ts";
import { type KubeObject, type ObjectRef, refOf } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import { unlanded } from "../../ownership/drift.ts";
import { isServerSide } from "../../ownership/live-object.ts";
import { skipOf } from "../../ownership/skips.ts";
import { contradictsRecord, versionMismatches } from "../../ownership/version-mismatch.ts";
import { PassContext } from "../pass-context.ts";
import type { PassRequest } from "../pass-request.ts";
import { listBatch, MIN_TO_LIST } from "../scope/batches.ts";
import { DesiredStates } from "./desired-states.ts";

export interface VersionCheck {
  /** The objects on which the applier's last apply was of another version. */
  mismatches: ObjectRef[];
  /** How many of the version's objects exist, and how many do not. */
  found: number;
  missing: number;
  /** How many of those that exist have a server-side applier, and no record that is complete. */
  serverSide: number;
  /** Those of them that lack a declared field. Either somebody has removed it, or the applier is on another version. */
  incomplete: ObjectRef[];
  /** Each object that exists has its applier's complete record, so a pass does not depend on the files. */
  recorded: boolean;
}

/** Compares `manifests.current` with the live objects. The other manifests help to tell another version. Never writes. */
export async function findVersionMismatches(
  request: Pick<PassRequest, "api" | "policy" | "manifests" | "defaultNamespace" | "helmRelease">,
): Promise<VersionCheck> {
  const context = PassContext.aside(request);
  return checkRunningVersion(context, await DesiredStates.of(context));
}

export async function checkRunningVersion(
  { request }: PassContext,
  desiredStates: DesiredStates,
): Promise<VersionCheck> {
  const addresses = desiredStates.declared.filter((address) => desiredStates.inFiles(address).current);
  const check: VersionCheck = {
    mismatches: [],
    found: 0,
    serverSide: 0,
    incomplete: [],
    recorded: true,
    missing: addresses.length + desiredStates.unserved.length,
  };
  const batches = groupBy(
    addresses,
    ({ resource, namespace }) => `${resource.apiVersion} ${resource.kind} ${namespace}`,
  );
  const compare = async (address: Address, object: KubeObject): Promise<void> => {
    const live = await desiredStates.lookUp(address, object);
    check.found++;
    check.missing--;
    if (skipOf(object.metadata)) return;
    check.recorded &&= live.source === "record";
    if (contradictsRecord(live) || versionMismatches(live).some(({ isAhead }) => !isAhead))
      check.mismatches.push(refOf(object));
    if (live.source !== "files" || !live.current || !isServerSide(live)) return;
    check.serverSide++;
    if (unlanded(live, live.current).some(({ path }) => valueAt(object, path) === undefined))
      check.incomplete.push(refOf(object));
  };
  await pMap(batches.values(), (batch) => readEach(request.api, batch, compare), {
    concurrency: request.concurrency ?? 4,
  });
  return { ...check, recorded: check.recorded && check.found > 0 };
}

/** An object that cannot be read is passed over here. The pass reports it when its turn comes. */
async function readEach(
  api: KubeApi,
  addresses: [Address, ...Address[]],
  visit: (address: Address, object: KubeObject) => Promise<void>,
): Promise<void> {
  const unread = new Map(addresses.map((address) => [address.name, address]));
  const unlessRefused = (error: unknown): undefined => {
    if (!(error instanceof ApiError)) throw error;
  };
  const list = async (): Promise<void> => {
    const reading = { labelSelector: undefined, continueFrom: undefined, triage: async () => undefined };
    const absent = new Set(unread.keys());
    for await (const sightings of listBatch(api, { ...addresses[0], names: [...unread.keys()] }, reading)) {
      for (const { address, object, isPartial } of sightings) {
        absent.delete(address.name);
        if (object && !isPartial && unread.delete(address.name)) await visit(address, object);
      }
    }
    for (const name of absent) unread.delete(name);
  };
  if (addresses.length >= MIN_TO_LIST) await list().catch(unlessRefused);
  for (const address of unread.values()) {
    const object = await api.get(address).catch(unlessRefused);
    if (object) await visit(address, object);
  }
}
