// The one door to a cluster. It opens only for what the judge has cleared, and keeps the fifth condition of a safe
// write: that the facts still stand.

import { type Address, ApiError, type KubeApi } from "../cluster/kube-api.ts";
import type { JsonPatch } from "../fields/edit.ts";
import { entryKey, heldBy } from "../fields/entries.ts";
import { difference, isEmpty } from "../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../fields/object.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import { OWN_MANAGER } from "../ownership/owners.ts";
import { isIrreversible } from "../ownership/safety/disruption.ts";
import type { Cleared } from "../ownership/safety/judge.ts";
import { type Trial, valueChanges } from "../ownership/safety/trial.ts";
import { guardedWrite, type Plan } from "../ownership/write/plan.ts";
import { type Images, reversalOf } from "../ownership/write/reversal.ts";
import { retryOnConflict } from "./conflicts.ts";
import type { JournalState } from "./ports.ts";

const PERMIT = Symbol("permit");
export type Permit = typeof PERMIT;

/** Hears what has become of a write. If it hears nothing, the write may or may not have happened. */
type OnOutcome = (outcome: Exclude<JournalState, "pending">) => Promise<void>;

export interface Written {
  /** The server's answer to the patch itself. */
  response: KubeObject;
  /** The object once its owners have been put right. */
  settled: KubeObject;
}

export class Writer {
  readonly #api: KubeApi;

  constructor(api: KubeApi) {
    this.#api = api;
  }

  /** Throws a 409 if the object or its release has changed since it was read. Nothing of the write is then left. */
  async write(address: Address, { trial }: Cleared, onOutcome?: OnOutcome): Promise<Written> {
    const { live, plan } = trial;
    let [response, isSent]: [KubeObject | undefined, boolean] = [undefined, false];
    try {
      if (!(await this.#factsStillStand(live))) throw overtaken();
      isSent = true;
      // An undo that was cut short may have only its owners left to restore.
      const isDone = trial.isUndo && plan.edits.length === 0;
      response = isDone ? live.object : await this.#send(address, plan.patch, plan.subresource);
    } catch (error) {
      if (!isSent || (error instanceof ApiError && error.status < 500)) await onOutcome?.("abandoned");
      throw error;
    }

    const settled = await this.#settleOwners(address, response, plan).finally(() => onOutcome?.("written"));
    if (!canBeTakenBack(trial) || (await this.#factsStillStand(live))) return { response, settled };
    await onOutcome?.("undoing");
    await this.#takeBack(address, { before: live.object, after: settled });
    await onOutcome?.("undone");
    throw overtaken();
  }

  /**
   * A deployer that records its manifest in the object changes the resourceVersion, which guards every patch. Helm may
   * upgrade a release and leave the object as it is. It stores a revision first, so an upgrade that begins after the
   * second look sees our write.
   */
  async #factsStillStand({ desired: { record } }: LiveObject): Promise<boolean> {
    return !record || record.isCurrent();
  }

  #takeBack(address: Address, images: Images): Promise<void> {
    return retryOnConflict(async () => {
      const object = await this.#api.get(address);
      if (!object || object.metadata.uid !== images.before.metadata.uid) return;
      const plan = reversalOf(images, object);
      await this.#settleOwners(address, plan.edits.length > 0 ? await this.#send(address, plan.patch) : object, plan);
    });
  }

  #settleOwners(address: Address, written: KubeObject, plan: Plan): Promise<KubeObject> {
    return retryOnConflict(async (conflict) => {
      const object = conflict ? await this.#api.get(address) : written;
      if (!object || object.metadata.uid !== written.metadata.uid) return written;
      const owners = plan.ownersOf(object);
      if (areSameOwners(owners, object.metadata.managedFields ?? [])) return object;
      const settled = await this.#send(address, guardedWrite(object, [], owners).patch);
      if (areSameOwners(owners, settled.metadata.managedFields ?? [])) return settled;
      throw new ApiError(500, "the server did not record the owners as it was asked to");
    });
  }

  #send(address: Address, patch: JsonPatch, subresource?: "status"): Promise<KubeObject> {
    return this.#api.patch(address, patch, { manager: OWN_MANAGER, dryRun: false, permit: PERMIT, subresource });
  }
}

const overtaken = (): ApiError => new ApiError(409, "its release has changed, or its record can no longer be read");

function canBeTakenBack({ live, changes }: Trial): boolean {
  const isForGood = changes.some(({ diagnosis }) => diagnosis?.irreversible || diagnosis?.remedy?.relabel);
  return !isForGood && !isIrreversible(live.object, valueChanges(changes));
}

function areSameOwners(a: readonly ManagedFieldsEntry[], b: readonly ManagedFieldsEntry[]): boolean {
  const isSame = (one: ManagedFieldsEntry, other: ManagedFieldsEntry): boolean => {
    if (one === other || entryKey(one) !== entryKey(other)) return one === other;
    return isEmpty(difference(heldBy(one), heldBy(other))) && isEmpty(difference(heldBy(other), heldBy(one)));
  };
  return a.length === b.length && a.every((entry) => b.some((other) => isSame(entry, other)));
}
