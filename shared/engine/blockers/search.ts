// Finds the fewest leftovers that make the server refuse a manifest. The server is the only judge: its causes say where
// to look first, and the ownership sets say what there is to try.

import { distinct, partition } from "../../basics/collections.ts";
import { isJsonObject, sameJson } from "../../basics/json.ts";
import type { Address, KubeApi } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { field, overlaps, type Path, startsWith, valueAt } from "../../fields/path.ts";
import type { Blocker, DryRunApply, StatusCause } from "../../ownership/diagnosis.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { overlay, type Role, type Survivor, survivorsOf } from "../../ownership/overlay.ts";
import { guardedWrite } from "../../ownership/write/plan.ts";
import { dryRun } from "../dry-run.ts";
import { closeness, type KeyedCause, settledBy, statusCausesOf } from "./status-causes.ts";

/** Bounds the load that one stubborn object puts on its API server. */
const MAX_DRY_RUNS = 80;

interface Attempt {
  result: KubeObject | undefined;
  causes: KeyedCause[];
}

export class BlockerSearch {
  readonly #validate: (object: KubeObject) => Promise<Attempt>;
  readonly #merged: (without: Path[]) => KubeObject;
  readonly #stored: KubeObject;
  readonly #survivors: Survivor[];
  readonly #blockers: Blocker[] = [];
  #dryRuns = 0;

  constructor(api: KubeApi, address: Address, live: LiveObject, manifest: KubeObject, role: Role) {
    this.#stored = live.object;
    this.#survivors = survivorsOf(live, manifest, role);
    this.#merged = (without) => overlay(live, manifest, role, without);
    this.#validate = (object) => validate(api, address, live.object, object);
  }

  async run(): Promise<DryRunApply> {
    let current = await this.#attemptWithout([]);
    const hopeless = new Set<string>();
    for (;;) {
      const cause = current.causes.find(({ id }) => !hopeless.has(id));
      if (!cause) break;
      const relief = await this.#relieve(cause, current);
      if (relief) current = relief;
      else hopeless.add(cause.id);
    }
    const causes: StatusCause[] = [];
    for (const cause of current.causes) causes.push(...(await this.#narrowed(cause)));
    return { result: current.result, blockers: this.#blockers, causes };
  }

  /** Adds the blockers behind `cause`, if it has any, and returns the attempt without them. */
  async #relieve(cause: KeyedCause, current: Attempt): Promise<Attempt | undefined> {
    const candidates = this.#survivors.filter(({ path }) => !this.#blockers.some((each) => overlaps(each.path, path)));
    const count = (attempt: Attempt): number => attempt.causes.filter(({ id }) => id === cause.id).length;
    const helps = (attempt: Attempt): boolean =>
      settledBy(current.causes, attempt.causes).some(({ id }) => id === cause.id);
    const blame = (culprits: Survivor[], attempt: Attempt): Attempt => {
      this.#blockers.push(...culprits.map((culprit) => ({ ...culprit, cause })));
      return attempt;
    };

    const bare = await this.#attemptWithout(candidates);
    // It stands with every leftover gone, so it is the manifest's own.
    if (count(bare) >= count(current)) return undefined;

    const nearest = candidates.toSorted((a, b) => closeness(b.path, cause.path) - closeness(a.path, cause.path));
    const clearable = nearest.filter(({ kept }) => !kept);
    const [near, far] = partition(
      clearable,
      ({ path }) => closeness(path, cause.path) >= closeness(cause.path, cause.path) - 2,
    );
    const [keptNear, keptFar] = partition(
      nearest.filter(({ kept }) => kept),
      ({ path }) => closeness(path, cause.path) > 0,
    );
    for (const candidate of [...near, ...keptNear, ...far, ...keptFar]) {
      if (this.#dryRuns >= MAX_DRY_RUNS) return undefined;
      const attempt = await this.#attemptWithout([candidate]);
      if (helps(attempt)) return blame([candidate], attempt);
    }

    // No single one is to blame: start from all that may go, and put back each that need not.
    let culprits = clearable.filter(
      ({ path }) => !clearable.some((other) => other.path !== path && startsWith(path, other.path)),
    );
    let best = await this.#attemptWithout(culprits);
    if (!helps(best)) return undefined;
    for (const innocent of [...culprits]) {
      const fewer = culprits.filter((each) => each !== innocent);
      const attempt = await this.#attemptWithout(fewer);
      if (helps(attempt)) [culprits, best] = [fewer, attempt];
    }
    return blame(culprits, best);
  }

  /** Some kinds object to `spec` as a whole. Then the fields to name are those whose new value alone is refused. */
  async #narrowed(cause: KeyedCause): Promise<StatusCause[]> {
    const [merged, stored] = [this.#merged(this.#blockers.map(({ path }) => path)), this.#stored];
    const [coming, running] = [merged, stored].map((object) => valueAt(object, cause.path));
    if (cause.path.join() !== "f:spec" || !isJsonObject(coming) || !isJsonObject(running)) return [cause];
    const refused: StatusCause[] = [];
    for (const name of new Set([...Object.keys(coming), ...Object.keys(running)])) {
      if (sameJson(coming[name], running[name])) continue;
      const path = [...cause.path, field(name)];
      const { causes } = await this.#validate(guardedWrite(stored, [{ path, value: coming[name] }]).requested);
      if (causes.some(({ id }) => id === cause.id)) refused.push({ path, message: cause.message });
    }
    return refused.length > 0 ? refused : [cause];
  }

  #attemptWithout(more: Survivor[]): Promise<Attempt> {
    this.#dryRuns++;
    return this.#validate(this.#merged([...this.#blockers, ...more].map(({ path }) => path)));
  }
}

/** A patch that replaces every field, since patching is the one right that a repair needs anyway. */
async function validate(api: KubeApi, address: Address, stored: KubeObject, object: KubeObject): Promise<Attempt> {
  const names = distinct([...Object.keys(stored), ...Object.keys(object)]).filter((name) => name !== "status");
  const { patch } = guardedWrite(
    stored,
    names.map((name) => ({ path: [field(name)], value: object[name] })),
  );
  const { after, refusal } = await dryRun(api, address, patch);
  return { result: after, causes: refusal ? statusCausesOf(refusal, object) : [] };
}
