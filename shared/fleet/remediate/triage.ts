// The fleet's answers to the engine in one pass: whose a finding is, and whether its repair goes on to the gate.

import { remember } from "../../basics/collections.ts";
import type { GateAnswer, Proposal } from "../../engine/ports.ts";
import { describeRef, identityOf, type KubeObject, type ObjectRef } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import { byField, changeOf } from "../model/change.ts";
import { isDiscovered } from "../model/check.ts";
import { rulingOn } from "../model/decision.ts";
import { refusal } from "../model/gate.ts";
import { combined, type Requeue } from "../model/requeue.ts";
import { applyToSpread } from "../store/machines.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import type { ModuleFinding } from "./findings.ts";
import { factsOf, type Gate } from "./gate.ts";

/** Of one object at a time. Each has items of its own, on every cluster. */
const MAX_CHANGES = 100;

/** Nothing if the finding is another check's business: it is then neither repaired nor stored. */
export type ModuleOf = (finding: Finding) => string | undefined;

export class Triage {
  found: ModuleFinding[] = [];
  /** The objects that a discovered module's own check is to repair, by `identityOf`. */
  readonly handedOver = new Set<string>();
  readonly #context: ConnectedContext;
  readonly #run: CheckRun;
  readonly #gate: Gate;
  readonly #moduleOf: ModuleOf;
  /** Why a change is not written, by its object and its id. */
  readonly #heldBack = new Map<string, Requeue>();
  /** The ids of each object's changes that are in work. */
  readonly #inWork = new Map<string, Set<string>>();
  /** Objects of which only some changes have their turn, and the changes that are left out for now. */
  readonly #narrowed = new Map<string, ObjectRef>();
  readonly #leftOut = new Set<string>();
  /** Some object has more changes than are in work. */
  #isCut = false;

  constructor(context: ConnectedContext, run: CheckRun, gate: Gate, moduleOf: ModuleOf) {
    this.#context = context;
    this.#run = run;
    this.#gate = gate;
    this.#moduleOf = moduleOf;
  }

  accepts(finding: Finding): boolean {
    const own = this.#own(finding);
    return own !== undefined && rulingOn(this.#context.settings.decisions, own.change)?.verdict === "approved";
  }

  /** A change that is denied or only observed stays out of the write, so that the object's other changes can be made. */
  selects(finding: Finding): boolean {
    const own = this.#own(finding);
    if (!own || !this.#isInWork(own) || this.#leftOut.has(keyOf(own))) return false;
    const refused = refusal(own.change, factsOf(this.#context, this.#run, own));
    if (refused) this.#heldBack.set(keyOf(own), refused);
    return !refused;
  }

  async ask(proposal: Proposal, live: KubeObject, planned: Finding[]): Promise<GateAnswer> {
    const run = this.#run;
    const identity = identityOf(proposal.object);
    const repairs = planned.flatMap((finding) => this.#own(finding) ?? []);
    const module = repairs[0]?.module;
    if (module === undefined || repairs.filter((each) => each.module === module).length < planned.length)
      return { open: false, reason: "it is another module's" };
    if (module !== run.check.module) {
      run.discovered.add(module);
      this.handedOver.add(identity);
      return { open: false, reason: `the check of ${module} is to make it` };
    }

    const obstacles = await this.#gate.ask({ proposal, live, repairs });
    const [first] = obstacles.values();
    if (!first) return { open: true };
    const isNarrowed = repairs.some(({ change }) => !obstacles.has(change.id));
    if (isNarrowed) this.#narrowed.set(identity, proposal.object);
    for (const each of repairs) {
      const obstacle = obstacles.get(each.change.id);
      if (obstacle) this.#heldBack.set(keyOf(each), obstacle);
      if (obstacle && isNarrowed) this.#leftOut.add(keyOf(each));
    }
    this.#context.count("RepairsHeld");
    return { open: false, reason: first.reason };
  }

  /** The objects that are to be planned again. What was found open on them is forgotten. */
  takeNarrowed(): ObjectRef[] {
    const objects = [...this.#narrowed.values()];
    this.found = this.found.filter(
      ({ finding }) => finding.outcome === "repaired" || !this.#narrowed.has(identityOf(finding.object)),
    );
    this.#narrowed.clear();
    return objects;
  }

  /** A repair that the policy withholds is not itemised. It must have the ids that it will have once it is allowed. */
  note(finding: Finding): void {
    const isWithheld =
      finding.outcome === "reported" && finding.reason !== "held" && finding.paths.length <= MAX_CHANGES;
    for (const part of isWithheld && finding.paths.length === finding.changes?.length ? byField(finding) : [finding])
      this.#note(part);
  }

  #note(finding: Finding): void {
    const own = this.#own(finding);
    if (!own) return;
    const isRepair = finding.outcome === "planned" || finding.reason === "held";
    if (isRepair && !this.#isInWork(own)) return;
    const heldBack = finding.outcome === "planned" && (this.#heldBack.get(keyOf(own))?.reason ?? finding.heldBack);
    this.found.push(heldBack ? { ...own, finding: { ...finding, heldBack } } : own);
  }

  /** What has held changes back. */
  requeue(): Requeue | undefined {
    const isUnfinished =
      this.#narrowed.size > 0 || (this.#isCut && this.found.some(({ finding }) => finding.outcome === "repaired"));
    const rest = {
      kind: "outdated",
      reason: "more of an object's changes are to follow",
      retryAt: this.#context.now(),
    } as const;
    return [...this.#heldBack.values()].reduce(combined, isUnfinished ? rest : undefined);
  }

  /** Resolves to the changes that nothing but a person's word keeps from being made. */
  async askForApprovals(): Promise<string[]> {
    const context = this.#context;
    const { check } = this.#run;
    const held = new Set<string>();
    const now = context.now();
    // The cluster's own sweep has the same findings, and it sees when they go.
    for (const own of isDiscovered(check) ? [] : this.found) {
      const { finding, change } = own;
      const { verdict, cause } = rulingOn(context.settings.decisions, change, finding.rule) ?? {};
      const isWaiting =
        verdict === "doubted"
          ? finding.outcome === "planned" || finding.reason === "held"
          : !verdict && finding.reason === "held";
      if (!isWaiting || held.has(change.id) || refusal(change, factsOf(context, this.#run, own))?.kind === "observe")
        continue;
      held.add(change.id);
      if (check.held?.includes(change.id)) continue;
      const why = cause
        ? `It changes the same field as the denied cause ${cause}.`
        : (finding.risks?.[0]?.message ?? "");
      await applyToSpread(context, change, { type: "approvalNeeded", cluster: check.cluster, why, now });
    }
    return [...held];
  }

  #isInWork({ finding: { object }, change }: ModuleFinding): boolean {
    const ids = remember(this.#inWork, identityOf(object), () => new Set());
    if (ids.size < MAX_CHANGES) ids.add(change.id);
    if (ids.has(change.id)) return true;
    const warning = `${describeRef(object)} has more than ${MAX_CHANGES} fields to repair. The others follow once these are settled.`;
    if (!this.#run.warnings.includes(warning)) this.#run.warnings.push(warning);
    this.#isCut = true;
    return false;
  }

  #own(finding: Finding): ModuleFinding | undefined {
    const module = this.#moduleOf(finding);
    if (module === undefined) return undefined;
    const { cluster, progress } = this.#run.check;
    return { module, finding, change: changeOf({ cluster, module, isPublished: progress !== undefined }, finding) };
  }
}

const keyOf = ({ finding, change }: ModuleFinding): string => `${identityOf(finding.object)} ${change.id}`;
