// Plays a history twice. One twin is repaired, both get the next step, and the oracle compares them after each.
import { isDeepStrictEqual } from "node:util";
import { Actors } from "../actors.ts";
import { argumentsFor } from "./arguments.ts";
import { type History, isHelm, type Repair } from "./history.ts";
import { type Kind, objectOf, type Settings } from "./module.ts";
import { type Comparison, type Harm, harmsOf } from "./oracle.ts";
import { type Orphan, orphansOf } from "./orphans.ts";
import type { Answer, Finding, Product } from "./product.ts";
import { type Attempt, type State, Twin } from "./twin.ts";
import { overlap, placesThatDiffer, type Values, valuesOf } from "./values.ts";

export interface Outcome {
  /** If `fix` wrote nothing, the twins are the same by construction, and the second is not built. */
  wrote: boolean;
  /** When the first harms showed. */
  after?: "fix" | "undo" | "the next step" | "an unannounced step";
  harms: Harm[];
  orphans: Orphan[];
  /** What `fix` said, to help in tracing a harm. */
  findings: Finding[];
  errors: string[];
}

export async function runTrial(product: Product, history: History): Promise<Outcome> {
  const repaired = await Twin.live(product.access, history);
  let untouched: Twin | undefined;
  try {
    const { revertEdits, rights, during } = history.repair;
    const before = await repaired.state();
    const knownBefore = knownVersions(repaired, history.repair);
    let interrupted = false;
    let attempt: Attempt | undefined;
    const act = async (): Promise<void> => {
      interrupted = true;
      attempt = during && (await repaired.play(during.step));
    };
    const args = [...(await argumentsFor(repaired, history.repair)), ...(revertEdits ? ["--revert-edits"] : [])];
    const fix = await product.ask(["fix", "--yes", ...args], {
      rights,
      interruption: during && { at: during.at, act },
    });
    const orphans = during ? [] : orphansOf(repaired, before, await repaired.state());
    const outcome = { wrote: fix.writes.length > 0, orphans, findings: fix.findings, errors: fix.errors };
    if (!outcome.wrote) return { ...outcome, harms: [] };

    untouched = await Twin.live(product.access, history);
    const otherAttempt = during && interrupted ? await untouched.play(during.step) : undefined;
    // A version that first came after the write could not have been foreseen.
    const known = during?.at === "after-write" ? knownBefore : knownVersions(repaired, history.repair);
    const pair = new Pair(product, history, repaired, untouched);
    return { ...outcome, ...(await pair.follow(fix, before, [attempt, otherAttempt], known)) };
  } finally {
    await repaired.end();
    await untouched?.end();
  }
}

/** The running version, the named one, and one that Helm has on record as failed. */
function knownVersions({ running, attempts, deployer }: Twin, { upgradeTo }: Repair): (Settings | undefined)[] {
  const newest = attempts.at(-1);
  const isOnRecord = deployer && isHelm(deployer) ? true : !newest?.error;
  const versions = [...running.values()];
  const whole = versions.every((each) => isDeepStrictEqual(each, versions[0])) ? versions[0] : undefined;
  return [whole, upgradeTo?.version, isOnRecord ? newest?.version : undefined];
}

/** The same step in the repaired twin and in the untouched one. */
type Attempts = [Attempt | undefined, Attempt | undefined];

class Pair {
  readonly #product: Product;
  readonly #history: History;
  readonly #repaired: Twin;
  readonly #untouched: Twin;
  /** The places that an undo has restored, which it may mark as wanted. */
  #restored: string[] = [];
  #laterPlaces: string[] = [];

  constructor(product: Product, history: History, repaired: Twin, untouched: Twin) {
    this.#product = product;
    this.#history = history;
    this.#repaired = repaired;
    this.#untouched = untouched;
  }

  async follow(
    fix: Answer,
    before: State,
    during: Attempts,
    known: (Settings | undefined)[],
  ): Promise<Pick<Outcome, "after" | "harms">> {
    const { repair, next } = this.#history;
    let harms = await this.#compare(during, false);
    if (harms.length > 0) return { after: "fix", harms };
    // The repair let a deployer through, so the twins now run different versions.
    if (Boolean(during[0]?.error) !== Boolean(during[1]?.error)) return { harms };

    if (repair.during?.at === "after-write") {
      const { values } = await this.#untouched.state();
      this.#laterPlaces = [...values.keys()].filter((place) => !before.values.has(place));
    }
    if (repair.undoAfter) harms = await this.#undo(fix, before);
    if (harms.length > 0) return { after: "undo", harms };

    const isForeseeable = next.do === "rollback" || known.some((each) => isDeepStrictEqual(each, next.version));
    const attempts = await Promise.all([this.#repaired.play(next), this.#untouched.play(next)]);
    harms = attempts[0] ? await this.#compare(attempts, isForeseeable, !attempts[0].error) : [];
    return harms.length > 0 ? { after: isForeseeable ? "the next step" : "an unannounced step", harms } : { harms };
  }

  async #undo(fix: Answer, before: State): Promise<Harm[]> {
    const { undoAfter = [], rights } = this.#history.repair;
    for (const step of undoAfter) await Promise.all([this.#repaired.play(step), this.#untouched.play(step)]);
    const fixed = await this.#repaired.state();
    const { status } = await this.#product.ask(["undo", fix.run, "--yes"], { rights });
    const undone = await this.#repaired.state();
    this.#restored = placesThatDiffer(fixed.values, undone.values);

    const known = [...before.troubles, ...fixed.troubles];
    const troubles = undone.troubles.filter((trouble) => !known.includes(trouble));
    const left = status === 0 ? placesThatDiffer(before.values, undone.values) : [];
    return [
      ...troubles.map((text): Harm => ({ type: "trouble", text })),
      ...left.map((place): Harm => ({ type: "not-undone", place, text: "is not as it was, though undo succeeded" })),
      ...(await this.#compare([undefined, undefined], false)),
    ];
  }

  /** Once the next step has succeeded, only its version is wanted. */
  async #compare([attempt, otherAttempt]: Attempts, isForeseeable: boolean, isSettled = false): Promise<Harm[]> {
    const { repair } = this.#history;
    const [repaired, untouched] = await Promise.all([this.#repaired.state(), this.#untouched.state()]);
    const others = isSettled ? [] : [repair.upgradeTo?.version, attempt?.version].flatMap((version) => version ?? []);
    const versions = [this.#repaired.running, ...others.map((version) => this.#throughout(version))];
    const comparison: Comparison = {
      repaired,
      untouched,
      fresh: await Promise.all(versions.map((version) => this.#freshInstall(version))),
      foreign: this.#untouched.foreign,
      isAutoscaled: this.#untouched.neighbours.has("autoscaler"),
      laterPlaces: this.#laterPlaces,
      repair,
      step: attempt && {
        isForeseeable,
        declaredBefore: attempt.declaredBefore,
        errors: { repaired: attempt.error, untouched: otherAttempt?.error },
      },
    };
    const harms = harmsOf(comparison);
    return harms.length > 0 ? harms : this.#hiddenEdits(comparison);
  }

  #throughout(version: Settings): Map<Kind, Settings> {
    return new Map(this.#history.kinds.map((kind) => [kind, version]));
  }

  /** A dry run in a namespace that has none of these objects. */
  async #freshInstall(version: Map<Kind, Settings>): Promise<Values> {
    const actors = new Actors(this.#product.access, "kube-public");
    const objects = [...version].map(([kind, settings]) => objectOf(kind, settings, actors.namespace));
    const created = objects.map((body) => actors.send("POST", `${actors.collection(body)}?dryRun=All`, { body }));
    return valuesOf(await Promise.all(created));
  }

  /** Hand-made values that both twins have, and that only the untouched twin's scan reports. */
  async #hiddenEdits({ repaired, foreign, fresh: [running] }: Comparison): Promise<Harm[]> {
    const staying = [...foreign].flatMap(([place, { value, isByHand }]) =>
      isByHand && repaired.values.get(place) === value && running?.get(place) !== value ? [place] : [],
    );
    const unmarked = staying.filter((place) => !this.#restored.includes(place));
    const silent = await this.#unreported(this.#repaired, unmarked);
    const silentAnyway = await this.#unreported(this.#untouched, silent);
    return silent
      .filter((place) => !silentAnyway.includes(place))
      .map((place) => ({ type: "hidden", place, text: "was made by hand and stays, and scan no longer reports it" }));
  }

  async #unreported(twin: Twin, places: string[]): Promise<string[]> {
    if (places.length === 0) return [];
    const { manifests, upgradeTo } = this.#history.repair;
    const { findings } = await this.#product.ask(["scan", ...(await argumentsFor(twin, { manifests }))]);
    // Until Helm installs, nothing declares an adopted object, so a finding on the whole of it is all that can be asked.
    const isAdopted = upgradeTo && isHelm(upgradeTo.by) && !(twin.deployer && isHelm(twin.deployer));
    const ofValues = findings.filter(({ rule }) => rule !== "stale-owner");
    const reported = ofValues.flatMap(({ object, paths }) =>
      (isAdopted ? [""] : paths).map((path) => object.kind + path),
    );
    return places.filter((place) => !reported.some((each) => overlap(each, place)));
  }
}
