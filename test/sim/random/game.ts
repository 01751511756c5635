// What each step of a scenario does. A step starts things, and most do not wait for them.
import { config, web } from "../../pipeline/support/objects.ts";
import { Deployer } from "../world/deployer.ts";
import { MINUTE, type SimulatedFleet } from "../world/fleet.ts";
import { DISCOVERING } from "../world/helm-cluster.ts";

const MODULE = "shop";
/** Names that have nothing in common. */
const TENANTS = ["acme", "globex", "initech", "umbrella"];

/** Each version drops something of the one before, and adds nothing. */
function versionsOf({ prefix = "", more = {}, spec = {} } = {}) {
  const [mounting, plain] = [true, false].map((certificate) => web(`${prefix}web`, { certificate }));
  for (const each of [mounting, plain]) Object.assign(each.spec, spec);
  const settings = (data) => config(`${prefix}settings`, { kept: "yes", ...data });
  return {
    1: [settings({ first: "yes", second: "yes", ...more }), mounting],
    2: [settings({ second: "yes" }), mounting],
    3: [settings({}), plain],
  };
}

export class Game {
  readonly #fleet: SimulatedFleet;
  readonly #scenario;
  readonly #members: { name: string; deployer: Deployer; versions; version: string; troubles: Set<unknown> }[] = [];
  readonly #faults: (() => void)[] = [];

  constructor(fleet: SimulatedFleet, scenario) {
    this.#fleet = fleet;
    this.#scenario = scenario;
  }

  /** Every cluster has just been upgraded from version 1 to 2. */
  async setUp(): Promise<void> {
    const fleet = this.#fleet;
    const { clusters, module, harmsAfter, namedAfter, onRegression, indexLagSeconds } = this.#scenario;
    const discovery = module.isHelm ? DISCOVERING : module.isUnannounced && { discovered: "enforce" };
    await fleet.setPolicy({ ...discovery, rollout: { waves: [], onRegression } });
    if (module.isPublished) await fleet.publish(MODULE, versionsOf());
    for (const [index, { isCanary, hasOrphans, hasMore, workload }] of clusters.entries()) {
      const name = `c${index}`;
      const cluster = await fleet.register(name, { labels: isCanary ? { canary: "true" } : {} });
      // What is published is the same everywhere.
      const release = module.isPublished
        ? MODULE
        : { module: MODULE, cluster: `${MODULE}-${name}`, nothing: TENANTS[index] }[namedAfter];
      const own = {
        prefix: release === MODULE ? "" : `${release}-`,
        more: hasMore && { [`only-${index}`]: "yes" },
        spec: workload === "at zero" && { replicas: 0 },
      };
      const versions = versionsOf(module.isPublished ? {} : own);
      const deployer = new Deployer(cluster, MODULE, release);
      for (const object of hasOrphans ? versions[1] : []) deployer.create(object);
      const troubles = new Set(workload === "down" ? [workload] : []);
      const lostAt = () => cluster.writes.find(({ before, after }) => before.data?.first && !after.data.first)?.at;
      const isHarmed = () =>
        fleet.clock.now >= lostAt() + harmsAfter * 1000 && !deployer.get(versions[1][0]).data.first;
      cluster.podsRun = () => troubles.size === 0 && !isHarmed();
      this.#members.push({ name, deployer, versions, version: "1", troubles });
    }
    fleet.onWrite(({ cluster }) => harmsAfter && fleet.clock.after(harmsAfter * 1000, () => cluster.reconcile()));
    fleet.aws.table.indexLag = () => fleet.random.below(indexLagSeconds * 1000);
    this.deploy({ version: "1", told: "not at all" });
    this.deploy({ version: "2", told: module.isUnannounced ? "not at all" : "by name" });
  }

  deploy({ cluster, version, told }): void {
    const { isHelm, isPublished } = this.#scenario.module;
    const members = cluster === undefined ? this.#members : [this.#member(cluster)];
    for (const member of members) {
      if (isHelm) member.deployer.helm(version, member.versions[version]);
      else for (const object of member.versions[version]) member.deployer.apply(object);
      member.version = version;
      if (told === "by audit" || (!isPublished && told !== "not at all")) this.#fleet.startPost(member.name);
    }
    if (!isPublished) return;
    const names = members.map(({ name }) => name);
    if (told === "by name") this.#fleet.sendNotification(MODULE, version, "applied", names);
    if (told === "as a plan") this.#fleet.sendNotification(MODULE, version, "planned", names);
    // After a deployment to one cluster, this is untrue of the others.
    if (told === "by selector") this.#fleet.sendNotification(MODULE, version, "applied", undefined, { selector: {} });
  }

  /** The command may be refused, or be cut short by a fault. */
  async command({ command, target }): Promise<void> {
    const fleet = this.#fleet;
    const idAmong = (things) => things[target % things.length]?.id ?? "none";
    const words = { CLUSTER: this.#member(target).name, ROLLOUT: idAmong(fleet.rollouts()) };
    if (command.includes("CAUSE")) {
      const listing = fleet.startCommand("findings", "--closed", "--output", "json");
      const causes = await fleet.finish(listing).then(
        () => JSON.parse(listing.output.stdout).causes,
        () => [],
      );
      words.CAUSE = idAmong(causes);
    }
    fleet.startCommand(...command.split(" ").map((word) => words[word] ?? word));
  }

  fault({ do: _step, after, fault, ...kind }): void {
    let seen = 0;
    const end = this.#fleet.onCall((call) => {
      if (Object.keys(kind).some((key) => call[key] !== kind[key]) || seen++ < after) return undefined;
      end();
      // The gate's promise allows for one slow call before a write.
      if (fault.stall && call.invocation.hasStalled) return undefined;
      call.invocation.hasStalled ||= fault.stall;
      return fault;
    });
    this.#faults.push(end);
  }

  garble({ queue, fault }): void {
    this.#fleet.aws[queue].faults.push(fault);
  }

  outage({ cluster: index, seconds }): void {
    const { cluster } = this.#member(index).deployer;
    const end = (): void => {
      cluster.isDown = false;
    };
    cluster.isDown = true;
    this.#fleet.clock.after(seconds * 1000, end);
    this.#faults.push(end);
  }

  noise({ cluster: index, seconds }): void {
    const { troubles, deployer } = this.#member(index);
    const trouble = Symbol();
    const end = (): void => {
      troubles.delete(trouble);
      deployer.cluster.reconcile();
    };
    troubles.add(trouble);
    deployer.cluster.reconcile();
    this.#fleet.clock.after(seconds * 1000, end);
  }

  async schedule({ after, for: seconds }): Promise<void> {
    await this.#fleet.wait(after);
    this.#fleet.functions.schedule();
    await this.#fleet.wait(seconds);
  }

  wait({ seconds }): Promise<void> {
    return this.#fleet.wait(seconds);
  }

  /** No lost notification is sent again: the fleet has to find out for itself what runs. */
  async endFaults(): Promise<void> {
    const fleet = this.#fleet;
    for (const end of this.#faults) end();
    for (const queue of [fleet.aws.work, fleet.aws.notifications]) queue.faults.length = 0;
    await fleet.idle();
    // A plan that never comes true needs a merge at each check, which a simulated cluster cannot make.
    for (const { name, version } of this.#members) {
      const { latest } = fleet.check(name, MODULE)?.progress ?? {};
      if (latest?.phase === "planned" && latest.version !== version)
        await fleet.notify(MODULE, latest.version, "withdrawn", [name]);
    }
    await fleet.wait(MINUTE);
  }

  looseEnds(): string[] {
    return this.#members.flatMap(({ name, deployer, versions, version }) => {
      const hasOrphans = (manifest): boolean => {
        const { metadata, data, spec } = deployer.get(manifest);
        const isUndone = metadata.annotations?.["fieldwarden/keep"];
        return !isUndone && JSON.stringify([data, spec]).length > JSON.stringify([manifest.data, manifest.spec]).length;
      };
      // An undo that was cut off, and is refused since, is a person's to finish.
      const unfinished = this.#fleet
        .journal(name)
        .filter(({ state, refusal }) => state === "pending" || (state === "undoing" && !refusal));
      return [
        ...versions[version].filter(hasOrphans).map(({ kind }) => `the ${kind} on ${name} has orphans`),
        ...unfinished.map(({ id, state }) => `entry ${id} on ${name} is ${state}`),
      ];
    });
  }

  #member(index: number) {
    return this.#members[index % this.#members.length];
  }
}
