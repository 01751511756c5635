// One copy of a history, in a namespace of its own. It remembers what really happened, which fieldwarden has to infer.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeObject } from "../../shared/fields/object.ts";
import { Actors } from "../actors.ts";
import { type ClusterAccess, rawRequest } from "../cluster-access.ts";
import { read } from "../differential/play.ts";
import { deliver, newestRevision, refusalOf, rollBack } from "./deployers.ts";
import { type Deploy, type Deployer, type History, isHelm, type Rollback, type Step } from "./history.ts";
import {
  type FeatureName,
  featuresIn,
  type Kind,
  kindOf,
  objectOf,
  type Settings,
  stubOf,
  withSettings,
} from "./module.ts";
import { addNeighbour, CERTIFICATE, FIXTURES, type Neighbour, troublesOf } from "./neighbours.ts";
import { beyond, type Values, valuesOf } from "./values.ts";

/** A value that is not the module's: a person's, or else another tool's. */
export interface Foreign {
  value: string;
  isByHand: boolean;
  /** If it came with a site's copy of the manifests. */
  siteFeature?: FeatureName;
}

export interface State {
  values: Values;
  troubles: string[];
}

export interface Attempt {
  version: Settings;
  /** What the running version declared until then. */
  declaredBefore: Values;
  error: string | undefined;
}

type Result = Pick<Attempt, "version" | "error">;

const CLEARED_AWAY = [
  "api/v1/namespaces/*/secrets",
  "api/v1/namespaces/*/services",
  "apis/apps/v1/namespaces/*/deployments",
  "apis/networking.k8s.io/v1/namespaces/*/networkpolicies",
];

export class Twin {
  readonly actors: Actors;
  readonly kinds: Kind[];
  readonly neighbours = new Set<Neighbour>();
  /** By place. Only those that are still live. */
  readonly foreign = new Map<string, Foreign>();
  /** Every version that a deployer has tried, oldest first. */
  readonly attempts: Attempt[] = [];
  /** The version that was last delivered, which after a failure may differ from object to object. */
  readonly running = new Map<Kind, Settings>();
  deployer: Deployer | undefined;
  readonly #revisions = new Map<number, Settings>();
  #lastWrite = { by: "", at: 0 };

  private constructor(actors: Actors, kinds: Kind[]) {
    this.actors = actors;
    this.kinds = kinds;
  }

  static async live(access: ClusterAccess, { kinds, past }: History): Promise<Twin> {
    const twin = new Twin(await Actors.inNewNamespace(access, `twin-${randomBytes(4).toString("hex")}`), kinds);
    if (kinds.includes("Deployment")) await Promise.all(FIXTURES.map((each) => twin.actors.create(each, "other-team")));
    for (const step of past) await twin.play(step);
    await twin.#takeTurn("fieldwarden");
    return twin;
  }

  /** Resolves to what a deployer tried, if one did. */
  async play(step: Step): Promise<Attempt | undefined> {
    if (step.do === "add") {
      this.neighbours.add(step.neighbour);
      await addNeighbour(this.actors, step.neighbour);
      return undefined;
    }
    await this.#takeTurn("by" in step ? step.by : step.do);
    const declaredBefore = valuesOf(this.runningObjects());
    const result = await this.#act(step);
    const attempt = result && { ...result, declaredBefore };
    this.#lastWrite.at = Date.now();
    if (attempt) this.attempts.push(attempt);
    if (this.foreign.size > 0) await this.#forgetOverwritten(attempt);
    return attempt;
  }

  objectsOf(version: Settings): KubeObject[] {
    return this.kinds.map((kind) => objectOf(kind, version, this.actors.namespace));
  }

  runningObjects(): KubeObject[] {
    return [...this.running].map(([kind, version]) => objectOf(kind, version, this.actors.namespace));
  }

  async liveObjects(): Promise<KubeObject[]> {
    const objects = await Promise.all(this.objectsOf({}).map((object) => read(this.actors, object)));
    return objects.flatMap((object) => object ?? []);
  }

  async state(): Promise<State> {
    const objects = await this.liveObjects();
    const values = valuesOf(objects);
    return { values, troubles: await troublesOf(this.actors, this.neighbours, objects, values) };
  }

  /** Deletes what would use up node ports, or slow down later lists across the cluster. */
  async end(): Promise<void> {
    const { access, namespace } = this.actors;
    for (const path of CLEARED_AWAY) await rawRequest(access, "DELETE", `/${path.replace("*", namespace)}`);
  }

  /** Real writers are more than a second apart, and managedFields has no finer times. */
  async #takeTurn(by: string): Promise<void> {
    const { at, by: last } = this.#lastWrite;
    if (by !== last) await sleep(Math.max(0, at - (at % 1000) + 1010 - Date.now()));
    this.#lastWrite = { by, at };
  }

  async #act(step: Exclude<Step, { do: "add" }>): Promise<Result | undefined> {
    const { actors } = this;
    if (step.do === "deploy") return this.#deploy(step);
    if (step.do === "rollback") return this.#rollBack(step);
    if (step.do === "delete-certificate") await refusalOf(actors.delete(CERTIFICATE));
    else if (step.do === "autoscale") await this.#scale(7, "kube-controller-manager");
    else for (const kind of this.kinds) await this.#meddle(step, kind);
    return undefined;
  }

  async #deploy(step: Deploy): Promise<Result> {
    const { by, version, site = {} } = step;
    const objects = this.objectsOf({ ...version, ...site });
    const { error, delivered } = await deliver(this.actors, step, objects);
    for (const { kind } of delivered) this.running.set(kind as Kind, { ...version, ...site });
    if (!error && isHelm(by)) this.#revisions.set(await newestRevision(this.actors), version);
    for (const siteFeature of featuresIn(site)) {
      const changed = valuesOf(this.objectsOf({ ...version, [siteFeature]: site[siteFeature] }));
      this.#remember(beyond(changed, valuesOf(this.objectsOf(version))), { isByHand: true, siteFeature });
    }
    this.deployer = by;
    return { version, error };
  }

  async #rollBack({ by }: Rollback): Promise<Result | undefined> {
    const newest = await newestRevision(this.actors);
    const [revision, version] = [...this.#revisions].findLast(([number]) => number < newest) ?? [];
    if (!revision || !version) return undefined;
    const error = await rollBack(this.actors, by, revision);
    if (!error) {
      for (const kind of this.kinds) this.running.set(kind, version);
      this.#revisions.set(newest + 1, version);
    }
    return { version, error };
  }

  async #meddle({ do: action, by, set }: Extract<Step, { set: Settings }>, kind: Kind): Promise<void> {
    const { actors } = this;
    const stub = stubOf(kind, actors.namespace);
    const live = featuresIn(set).map(kindOf).includes(kind) && (await read(actors, stub));
    if (!live) return;
    const part = withSettings(stub, set);
    if (action === "apply-part") {
      if (!(await refusalOf(actors.apply(part, { manager: by }))))
        this.#remember(valuesOf([part]), { isByHand: false });
      return;
    }
    if (by === "kubectl-client-side-apply") {
      const edited = objectOf(kind, { ...this.running.get(kind), ...set }, actors.namespace);
      await deliver(actors, { do: "deploy", by: "kubectl", version: set }, [edited]);
    } else {
      await refusalOf(actors.send("PUT", `${actors.path(stub)}?fieldManager=${by}`, { body: withSettings(live, set) }));
    }
    this.#remember(beyond(valuesOf([part]), valuesOf([live])), { isByHand: by.startsWith("kubectl") });
  }

  async #scale(replicas: number, manager: string): Promise<void> {
    const deployment = stubOf("Deployment", this.actors.namespace);
    await refusalOf(
      this.actors.patch(deployment, { spec: { replicas } }, manager, { type: "merge", subresource: "scale" }),
    );
  }

  #remember(values: Values, origin: Omit<Foreign, "value">): void {
    for (const [place, value] of values) this.foreign.set(place, { value, ...origin });
  }

  /** A person's value that a version goes on to declare has become the module's. */
  async #forgetOverwritten(attempt: Attempt | undefined): Promise<void> {
    const live = valuesOf(await this.liveObjects());
    const declared = valuesOf(attempt ? this.objectsOf(attempt.version) : []);
    for (const [place, { value, isByHand }] of this.foreign) {
      if (live.get(place) !== value || (isByHand && declared.get(place) === value)) this.foreign.delete(place);
    }
  }
}
