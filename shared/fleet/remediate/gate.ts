// The one gate before every repair in a fleet. It reads what `admit` decides on, and spends and stores what a write
// takes before that write. Any read or write that fails here ends the pass with nothing written.

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import pMap from "p-map";
import { partition } from "../../basics/collections.ts";
import type { Proposal } from "../../engine/ports.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import type { Change } from "../model/change.ts";
import { type Check, isAnnounced } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import { rulingOn } from "../model/decision.ts";
import { admit, closure, type GateFacts, type GateRollouts } from "../model/gate.ts";
import { moduleNameOf } from "../model/names.ts";
import type { Requeue } from "../model/requeue.ts";
import { policyInForce, type Settings } from "../model/settings.ts";
import { newTried } from "../model/soak.ts";
import type { Turn } from "../model/spread.ts";
import { after } from "../model/time.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { readRollouts, readSettings } from "../store/shared-state.ts";
import type { CheckRun, ConnectedContext, WorkContext } from "./context.ts";
import { budgetOf, claimRestartSlot, restartInProgress, trippedBreaker, undecidedHarm } from "./limits.ts";
import type { PassInputs } from "./pass-inputs.ts";
import { Scenes } from "./scenes.ts";
import { beginSoak } from "./soak.ts";
import { beginTurns, keepTurns, standingIn, takeTurn } from "./turns.ts";

/** A write that the engine wants to make. */
export interface Candidate {
  proposal: Proposal;
  live: KubeObject;
  /** Each finding, with the change that it is. */
  repairs: { finding: Finding; change: Change }[];
}

export interface Admitted {
  planned: Finding[];
  changes: Change[];
  soak: string;
}

interface Snapshot extends GateRollouts {
  settings: Settings;
  cluster: Cluster;
}

/** What `admit` needs to know of one finding. By default, from what the run read when it began. */
export function factsOf(
  context: WorkContext,
  run: CheckRun,
  { module, finding }: { module: string; finding: Finding },
  snapshot: Snapshot = snapshotOf(context, run),
): GateFacts {
  return {
    ...snapshot,
    now: context.now(),
    module,
    releaseModule: finding.release && moduleNameOf(finding.release),
    isAnnounced: isAnnounced(run.check),
    rule: finding.rule,
    restartsPods: finding.restartsPods,
  };
}

function snapshotOf({ settings, cluster }: WorkContext, { policyRollout, moduleRollout }: CheckRun): Snapshot {
  return { settings, cluster, policyRollout, moduleRollout };
}

export class Gate {
  readonly #context: ConnectedContext;
  readonly #run: CheckRun;
  readonly #inputs: PassInputs;
  /** The check from which the pass was planned. */
  readonly #planned: Check;
  readonly #scenes: Scenes;
  readonly #spendBudget: ReturnType<typeof budgetOf>;
  readonly #asked = new Map<string, { candidate: Candidate; soak: string; at: number }>();
  // The engine works on several objects at once, and two must not both take the restart slot.
  readonly #inTurn = pLimit(1);
  #snapshot: Snapshot;

  constructor(context: ConnectedContext, run: CheckRun, inputs: PassInputs) {
    this.#context = context;
    this.#run = run;
    this.#inputs = inputs;
    this.#planned = run.check;
    this.#scenes = new Scenes(context.api);
    this.#spendBudget = budgetOf(context, run.policy);
    this.#snapshot = snapshotOf(context, run);
  }

  /** Resolves to what holds back each change, by its id. If nothing does, the write may be made. */
  ask(candidate: Candidate): Promise<Map<string, Requeue>> {
    return this.#inTurn(async () => {
      const soak = randomUUID();
      this.#asked.set(candidate.proposal.uid, { candidate, soak, at: performance.now() });
      const heldBack = await this.#admitEach(candidate);
      const obstacle = heldBack.size === 0 && (await this.#reserve(candidate, soak));
      return obstacle ? new Map(candidate.repairs.map(({ change }) => [change.id, obstacle])) : heldBack;
    });
  }

  /** For a write that has been let through. It spends nothing. */
  askAgain({ uid }: Proposal): Promise<Requeue | undefined> {
    return this.#inTurn(async () => {
      const known = this.#asked.get(uid);
      if (!known) throw new Error("the gate was asked again about a write that it never let through");
      known.at = performance.now();
      const { candidate } = known;
      const outdated = await this.#refresh(candidate);
      const answers = await pMap(
        candidate.repairs,
        async (repair) => {
          const standing = await standingIn(this.#context, this.#run, repair.change);
          return admit(
            repair.change,
            this.#factsOf(candidate, repair.finding),
            standing,
            ridesAlong(repair.change, candidate),
          );
        },
        { concurrency: WRITES_AT_ONCE },
      );
      return answers.find(Boolean) ?? outdated;
    });
  }

  /** In milliseconds. */
  ageOfAnswer({ uid }: Proposal): number {
    return performance.now() - (this.#asked.get(uid)?.at ?? 0);
  }

  /** What was let through as this proposal. */
  admitted({ uid }: Proposal): Admitted | undefined {
    const { candidate: { repairs = [] } = {}, soak } = this.#asked.get(uid) ?? {};
    const changes = [...new Map(repairs.map(({ change }) => [change.id, change])).values()];
    return soak === undefined ? undefined : { planned: repairs.map(({ finding }) => finding), changes, soak };
  }

  async #admitEach(candidate: Candidate): Promise<Map<string, Requeue>> {
    const [context, run] = [this.#context, this.#run];
    const { proposal, repairs } = candidate;
    // Cached settings are enough to refuse a write, which is tried again later. To allow one, they are read afresh.
    const isClosed = repairs.every(({ finding, change }) => closure(change, this.#factsOf(candidate, finding)));
    const ofWrite =
      run.mismatch ??
      this.#undoUnderWay() ??
      this.#irreversibleTooEarly(proposal) ??
      (isClosed
        ? undefined
        : ((await this.#refresh(candidate)) ??
          (await undecidedHarm(context, run.check)) ??
          (await trippedBreaker(context, run.policy, proposal))));

    const heldBack = new Map<string, Requeue>();
    // In one order everywhere, so that two clusters do not each become the first for a part of one object's changes.
    const [riders, others] = partition(
      repairs.toSorted((a, b) => a.change.id.localeCompare(b.change.id)),
      ({ change }) => ridesAlong(change, candidate),
    );
    for (const { finding, change } of others) {
      const readers = (): Promise<Turn["readers"]> => this.#scenes.readers(candidate.live, newTried(change, finding));
      const facts = this.#factsOf(candidate, finding);
      const wish = { change, object: proposal.object, facts, ofWrite, readers, mayClaim: heldBack.size === 0 };
      const obstacle = await takeTurn(context, run, wish);
      if (obstacle) heldBack.set(change.id, obstacle);
    }
    const [ofAll] = others.every(({ change }) => heldBack.has(change.id)) ? heldBack.values() : [];
    for (const { finding, change } of riders) {
      const obstacle =
        ofAll ?? admit(change, this.#factsOf(candidate, finding), await standingIn(context, run, change), true);
      if (obstacle) heldBack.set(change.id, obstacle);
    }
    return heldBack;
  }

  /** Resolves to nothing once all is reserved, or to what could not be had. The cluster keeps its turns meanwhile. */
  async #reserve(candidate: Candidate, id: string): Promise<Requeue | undefined> {
    const [context, run] = [this.#context, this.#run];
    const { proposal, live } = candidate;
    const { cluster } = this.#snapshot;
    const repairs = candidate.repairs.filter(({ change }) => !ridesAlong(change, candidate));
    const changes = repairs.map(({ change }) => change);
    const obstacle = (await restartInProgress(context, cluster, proposal)) ?? (await this.#spendBudget(proposal));
    if (obstacle) return keepTurns(context, run, changes, obstacle);

    await beginSoak(context, run, { id, live, repairs, scenes: this.#scenes, inputs: this.#inputs });
    if (!(await beginTurns(context, run, changes))) return this.#outdated("its turn was taken away during the pass");
    if (proposal.restartsPods) await claimRestartSlot(context, cluster, proposal, live);
    return undefined;
  }

  #factsOf({ proposal: { restartsPods } }: Candidate, finding: Finding): GateFacts {
    const { module } = this.#planned;
    return { ...factsOf(this.#context, this.#run, { module, finding }, this.#snapshot), restartsPods };
  }

  /** An undo that was cut off leaves an object half restored, and a repair of that would stand in its way. */
  #undoUnderWay(): Requeue | undefined {
    const retryAt = after(this.#context.now(), this.#run.policy.checks.retrySeconds);
    return this.#run.check.undo.length > 0 ? { kind: "undo", reason: "an undo goes first", retryAt } : undefined;
  }

  #irreversibleTooEarly({ irreversible }: Proposal): Requeue | undefined {
    if (!irreversible || !this.#inputs.request.upgradeIsOnlyPlanned) return undefined;
    const retryAt = after(this.#context.now(), this.#run.policy.checks.sweepSeconds);
    return { kind: "irreversible", reason: "it cannot be undone, and the upgrade is only planned", retryAt };
  }

  #outdated(reason: string): Requeue {
    return { kind: "outdated", reason, retryAt: this.#context.now() };
  }

  /** Reads what an operator can change at any moment. Resolves to nothing if the plan was made from what still holds. */
  async #refresh({ repairs }: Candidate): Promise<Requeue | undefined> {
    const [context, run] = [this.#context, this.#run];
    const { store } = context;
    const outdated = this.#outdated("the policy, the version or the registration changed during the pass");
    const [settings, cluster, check, rollouts] = await Promise.all([
      readSettings(store),
      store.clusters.get(context.cluster),
      store.checks.get(this.#planned),
      readRollouts(store, context.settings, this.#planned),
    ]);
    if (!cluster || !check) return outdated;
    this.#snapshot = { settings, cluster, ...rollouts };
    run.check = check;
    const verdictIn = ({ decisions }: Settings, change: Change): unknown => rulingOn(decisions, change)?.verdict;
    const isCurrent =
      settings.transition?.rollout === context.settings.transition?.rollout &&
      isDeepStrictEqual(policyInForce(settings, rollouts.policyRollout), run.policy) &&
      repairs.every(({ change }) => verdictIn(settings, change) === verdictIn(context.settings, change)) &&
      isDeepStrictEqual(check.progress, this.#planned.progress) &&
      check.inferred === this.#planned.inferred &&
      // The journal and the soak name the run's rollout, which was read before the plan's versions were.
      rollouts.moduleRollout?.id === run.moduleRollout?.id &&
      cluster.registeredAt === context.cluster.registeredAt &&
      cluster.credential.server === context.cluster.credential.server;
    return isCurrent ? undefined : outdated;
  }
}

/** A change of owners alone goes with the object's changes of values, so that the object is written once. */
function ridesAlong({ isStaged }: Change, { repairs }: Candidate): boolean {
  return !isStaged && repairs.some(({ change }) => change.isStaged);
}
