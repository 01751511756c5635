// One object's way from read to write: read, observe, diagnose, preview, commit.

import { isReleaseRecord } from "../appliers/profiles.ts";
import { type Address, refAt } from "../cluster/kube-api.ts";
import { describeRef, type KubeObject, refOf } from "../fields/object.ts";
import { isDefinition } from "../kinds/custom-resource-definition.ts";
import type { Finding, RuleName } from "../ownership/finding.ts";
import { type Ledger, ledgerOf } from "../ownership/ledger.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import { diagnose } from "../ownership/rules/index.ts";
import { whyPartial } from "../ownership/safety/partial-applier.ts";
import { type Skip, skipOf, whileUpgrading } from "../ownership/skips.ts";
import { whyUnapplied, whyUncompared } from "../ownership/unapplied.ts";
import { inLightOfDefinition } from "./blockers/coming-definition.ts";
import { identified } from "./choice.ts";
import { commit } from "./commit.ts";
import { retryOnConflict } from "./conflicts.ts";
import { migrateDefinition } from "./crd/migration.ts";
import { refusalToRelabel } from "./crd/pruning.ts";
import type { Bookmark } from "./crd/stored-objects.ts";
import type { DesiredStates } from "./desired/desired-states.ts";
import { checkRunningVersion, type VersionCheck } from "./desired/running-version.ts";
import { surroundingsOf } from "./desired/surroundings.ts";
import { faultsOf, faultsOfAbsence, findingsOf } from "./faults.ts";
import { observe } from "./observe.ts";
import type { PassContext } from "./pass-context.ts";
import { previewRepairs, withRisksOfReverting } from "./preview/preview.ts";
import { type Read, readLiveObject } from "./read.ts";
import type { Settled } from "./scope/batches.ts";
import { stateOf } from "./scope/triage.ts";

/** A repair can uncover another, as an adoption uncovers what blocks the install. */
const MAX_WRITES = 3;
const UNCOVERING_RULES: readonly RuleName[] = ["crd-version", "helm-adoption"];

export interface Reconciled extends Settled {
  /** Those that are not repaired. */
  findings: Finding[];
  /** The object as it was last read, if it exists. */
  object?: KubeObject | undefined;
  isVersionMismatch?: boolean | undefined;
  values?: Ledger | undefined;
  /** Where a migration that had to wrap up goes on. */
  bookmark?: Bookmark | undefined;
}

interface Round extends Reconciled {
  /** The object after a repair that may have uncovered more to do. */
  again?: KubeObject | undefined;
}

export class Reconciler {
  readonly #context: PassContext;
  readonly #desiredStates: DesiredStates;
  #versionCheck: Promise<VersionCheck> | undefined;

  constructor(context: PassContext, desiredStates: DesiredStates) {
    this.#context = context;
    this.#desiredStates = desiredStates;
  }

  /** `onRepaired` hears of each repair as it is made, so that it outlives a later error. */
  reconcile(
    start: Address,
    { listed, bookmark }: { listed?: KubeObject | undefined; bookmark?: Bookmark | undefined },
    onRepaired: (finding: Finding) => void,
  ): Promise<Reconciled> {
    const context = this.#context;
    let [address, known, writes] = [start, listed, 0];
    let migrationLeft: Finding[] | undefined = isDefinition(address.resource) ? undefined : [];
    const leftOpen = (findings: Finding[]): Finding[] => {
      findings.filter(({ outcome }) => outcome === "repaired").forEach(onRepaired);
      return findings.filter(({ outcome }) => outcome !== "repaired");
    };

    return retryOnConflict(async (conflict) => {
      if (conflict) known = undefined;
      if (conflict?.missingRoute) {
        // Its definition has been replaced since discovery.
        const resource = await context.resources.inVersion(address.resource, address.resource.apiVersion);
        if (!resource) return { findings: [] };
        address = { ...address, resource };
      }
      for (;;) {
        const read = await readLiveObject(context, this.#desiredStates, address, known);
        if (!read) return { findings: await findingsOf(context, await faultsOfAbsence(context, refAt(address))) };
        let { live } = read;
        const { object } = live;
        address = read.address;
        const refusal = await refusalToRelabel(context, address, object, read.outdated);
        if (refusal) return { findings: [await identified(context, live, refusal)], object };

        if (!migrationLeft) {
          const migrated = await migrateDefinition(context, address, live, bookmark);
          if (migrated.bookmark) return { findings: [], object, bookmark: migrated.bookmark };
          migrationLeft = leftOpen(
            await Promise.all(migrated.findings.map((finding) => identified(context, live, finding))),
          );
          known = migrated.definition ?? object;
          continue;
        }
        // Until its objects are migrated, the definition's refusal of the coming version is no news.
        if (migrationLeft.length > 0) live = live.with({ upgradeTo: undefined });

        const round = await this.#repairOnce({ ...read, live });
        const open = leftOpen(round.findings);
        known = round.again;
        if (known && ++writes < MAX_WRITES) continue;
        const reported = await findingsOf(context, await faultsOf(context, live), object);
        const findings = [...migrationLeft, ...(await inLightOfDefinition(context, address, open)), ...reported];
        const isClean = round.findings.length + reported.length === 0 && writes === 0 && !round.skip;
        return {
          ...round,
          findings,
          object,
          skip: reported.some(({ rule }) => rule === "abandoned-object") ? undefined : round.skip,
          isUncounted: isReleaseRecord(object) && !skipOf(object.metadata),
          verifiedAs: isClean ? stateOf(live) : undefined,
        };
      }
    });
  }

  /** Throws the server's 409 if the object has changed since it was read. */
  async #repairOnce(read: Read): Promise<Round> {
    const context = this.#context;
    const {
      address,
      live: { object, current, upgradeTo },
    } = read;
    const optOut =
      [object, current, upgradeTo].map((each) => each && skipOf(each.metadata)).find(Boolean) ??
      whyUncompared(read.live);
    if (optOut) return { findings: [], skip: optOut };

    const writes = this.#desiredStates.writesTo(address);
    let { live, facts } = await observe(
      context,
      { ...read, live: await this.#desiredStates.withEarlierRevisions(read.live) },
      writes,
    );
    let diagnoses = diagnose(live, facts);
    const isVersionMismatch = facts.mismatches.length > 0;
    const unseen = (): Round => {
      const values = ledgerOf(live, facts, []);
      return { findings: [], values, skip: whyUnapplied(live) ?? whyPartlyChecked(live, facts.isEstimated, values) };
    };
    if (diagnoses.length === 0) return unseen();

    const surroundings = await surroundingsOf(context, address, live);
    const skip = surroundings.skip ?? (isVersionMismatch ? undefined : await this.#mismatchNearby(live));
    if (skip) return { findings: [], skip };
    if (surroundings.more) {
      live = live.with({ desired: { ...live.desired, ...surroundings.more } });
      diagnoses = diagnose(live, facts);
      if (diagnoses.length === 0) return unseen();
    }

    const { request } = context;
    const setting = { cluster: request.cluster, release: facts.record?.release ?? surroundings.release, writes };
    const previewing = { context, address, live, facts };
    const { write, ...previewed } = await previewRepairs(previewing, diagnoses, setting);
    const findings = await withRisksOfReverting(previewing, previewed.findings, setting);
    const values = ledgerOf(live, facts, diagnoses);
    if (!write) return { findings, isVersionMismatch, values };
    const { conclude, written } = await commit(context, address, write.cleared, write.findings);
    if (written) await context.lists.replace(written);
    const uncovers =
      live.upgradeTo || whyPartial(live) || write.findings.some(({ rule }) => UNCOVERING_RULES.includes(rule));
    return { findings: [...write.findings.map(conclude), ...findings], values, again: uncovers ? written : undefined };
  }

  /** Files that do not fit another of their objects are no evidence for this one. */
  async #mismatchNearby({ source }: LiveObject): Promise<Skip | undefined> {
    if (source !== "files" || this.#context.request.isVersionShown) return undefined;
    this.#versionCheck ??= checkRunningVersion(this.#context, this.#desiredStates);
    const [mismatch] = (await this.#versionCheck).mismatches;
    return mismatch && { reason: "version-mismatch", detail: describeRef(mismatch) };
  }
}

/** Why an object with no finding cannot be called clean, if it cannot. */
function whyPartlyChecked(
  { object, isUpgrading, desired: { record } }: LiveObject,
  isEstimated: boolean | undefined,
  values: Ledger,
): Skip | undefined {
  if (isEstimated) return { reason: "no-dry-run", detail: "" };
  if (isUpgrading && record) return whileUpgrading(record.release, record.isPending ? "pending" : "failed");
  return values.unchecked > 0 ? { reason: "not-compared", detail: describeRef(refOf(object)) } : undefined;
}
