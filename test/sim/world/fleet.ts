// A whole fleet in memory, and what a test does with it.
import { Aws } from "./aws.ts";
import { Clock } from "./clock.ts";
import { Cluster, type Write } from "./cluster.ts";
import { startCommand } from "./command-line.ts";
import { APPLIER } from "./deployer.ts";
import { Functions } from "./functions.ts";
import type { Invocation } from "./invocation.ts";
import { type Hook, Network } from "./network.ts";
import * as product from "./product.ts";
import { type Random, seeded } from "./random.ts";

export const MINUTE = 60;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const START = "2027-03-01T08:00:00Z";

export const POLICY = { mode: "enforce", appliers: [APPLIER], outsideModules: false, rollout: { waves: [] } };

export class SimulatedFleet {
  readonly clock: Clock;
  readonly random: Random;
  readonly network: Network;
  readonly aws: Aws;
  readonly functions: Functions;
  readonly clusters = new Map<string, Cluster>();
  readonly published = new Set<string>();
  /** The product's ports, for a test's own use: their calls take no time and meet no fault. */
  readonly ports;
  readonly #writeListeners: ((write: Write) => void)[] = [];
  /** Every command that was started, whatever became of it. */
  readonly commands: { args: string[]; at: number; endedAt?: number; invocation: Invocation }[] = [];
  readonly #tokens = new Map<string, string>();

  constructor({ seed = 0, start = START } = {}) {
    this.clock = new Clock(Date.parse(start));
    this.random = seeded(seed);
    this.network = new Network(this.clock, this.random);
    this.aws = new Aws(this.clock, this.network);
    this.functions = new Functions(this.aws, this.network, (kubeconfig) => this.clusters.get(kubeconfig).api());
    this.ports = this.aws.ports();
  }

  /** The time now, or so many seconds from now. */
  time(seconds = 0): string {
    return new Date(this.clock.now + seconds * 1000).toISOString();
  }

  onCall(hook: Hook): () => void {
    return this.network.onCall(hook);
  }

  /** `listener` hears of each change that fieldwarden makes to a cluster, before fieldwarden does. */
  onWrite(listener: (write: Write) => void): void {
    this.#writeListeners.push(listener);
  }

  /** A cluster that the fleet does not know of yet. Its kubeconfig is its name. */
  addCluster(name: string): Cluster {
    const cluster = new Cluster(name, this.clock, this.network);
    this.clusters.set(name, cluster);
    cluster.onWrite = (write) => {
      for (const listener of this.#writeListeners) listener(write);
    };
    return cluster;
  }

  async register(name: string, { labels = {}, kubeconfig = name, ...rest } = {}): Promise<Cluster> {
    const cluster = this.clusters.get(kubeconfig) ?? this.addCluster(kubeconfig);
    const credential = { kubeconfig, server: `https://${kubeconfig}.invalid`, kind: "token" };
    const { token } = await product.register(this.ports, { name, labels, credential, ...rest });
    cluster.registeredAs = name;
    if (token) this.#tokens.set(name, token);
    return cluster;
  }

  /** `POLICY` with these changes. Unlike the command, this starts no rollout and wakes no check. */
  async setPolicy(changes = {}): Promise<void> {
    const policy = product.fleetPolicySchema.parse({ ...POLICY, ...changes });
    await product.changeSettings(this.ports.store, (settings) => ({ ...settings, policy }));
    this.functions.restart();
  }

  /** Publishes each version, for a namespace of the module's name. */
  async publish(module: string, versions: Record<string, object[]>, traits = {}): Promise<void> {
    this.published.add(module);
    for (const [version, objects] of Object.entries(versions)) {
      await product.publish(this.ports, { module, version, namespace: module, ...traits }, objects);
    }
    this.functions.restart();
  }

  // These start something, and let no time pass.

  startCommand(...args: string[]): Invocation {
    const invocation = startCommand(this.aws, this.network, args);
    const command = { args, at: this.clock.now, invocation };
    this.commands.push(command);
    invocation.onEnd(() => Object.assign(command, { endedAt: this.clock.now }));
    return invocation;
  }

  sendNotification(module: string, moduleVersion: string, phase: string, clusters?: string[], rest = {}): void {
    const notification = { version: 1, module, moduleVersion, phase, clusters, at: this.time(), ...rest };
    this.aws.notifications.send(JSON.stringify(notification));
  }

  /** By default, the events that the cluster has logged since this was last done. */
  startPost(name: string, events = this.clusters.get(name).auditLog.splice(0)): Invocation {
    return this.functions.postAudit(this.#tokens.get(name), events);
  }

  // These let time pass.

  /** Until no function runs and the queues are empty. The scheduler does not run meanwhile. */
  idle(): Promise<void> {
    const { work, notifications } = this.aws;
    return this.network.runUntil(() => this.network.live.size === 0 && work.isEmpty && notifications.isEmpty);
  }

  wait(seconds: number): Promise<void> {
    let isOver = false;
    this.clock.after(seconds * 1000, () => {
      isOver = true;
    });
    return this.network.runUntil(() => isOver);
  }

  /** Resolves to the invocation's result, or throws its error. */
  async finish(invocation: Invocation) {
    await this.network.runUntil(() => invocation.ending !== undefined);
    const { result, error, killed } = invocation.ending;
    if (killed) throw new Error(`${invocation.caller} was killed`);
    if (error) throw error;
    return result;
  }

  /** Lets `seconds` pass, runs the scheduler once, and waits for the work that it queues. */
  async tick(seconds = 0): Promise<void> {
    await this.wait(seconds);
    await this.finish(this.functions.schedule());
    await this.idle();
  }

  /** Lets `seconds` pass, with a run of the scheduler at the end of each `step`. */
  async pass(seconds: number, step = 3 * MINUTE): Promise<void> {
    for (let left = seconds; left > 0; left -= step) await this.tick(Math.min(step, left));
  }

  /** Runs `fieldwarden fleet …`, waits for the work that it queues, and resolves to what it printed. */
  async run(...args: string[]): Promise<string> {
    const command = this.startCommand(...args);
    await this.finish(command);
    await this.idle();
    return command.output.stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.run(...args, "--output", "json"));
  }

  /** Sends a notification, and waits for the work that it causes. */
  async notify(...args: Parameters<SimulatedFleet["sendNotification"]>): Promise<void> {
    this.sendNotification(...args);
    await this.idle();
  }

  /** Posts audit events, and waits for the work that they cause. Resolves to the webhook's counts. */
  async forwardAudit(...args: Parameters<SimulatedFleet["startPost"]>) {
    const counts = await this.finish(this.startPost(...args));
    await this.idle();
    return counts;
  }

  // What the fleet says.

  /** Whether `fleet status --check` says that a person is needed. */
  async needsPerson(): Promise<boolean> {
    return (await this.finish(this.startCommand("status", "--check"))) === 1;
  }

  /** The events of one type that the topic has received, each once. */
  events(type: string) {
    return [
      ...new Map(this.aws.events.filter((event) => event.type === type).map((event) => [event.id, event])).values(),
    ];
  }

  async moduleStatus(cluster: string, module: string) {
    return (await this.json("status", cluster)).modules.find((each) => each.module === module);
  }

  /** The causes for which a module is not being repaired on a cluster. */
  async obstacles(cluster: string, module: string): Promise<string[]> {
    return (await this.moduleStatus(cluster, module)).obstacles.map(({ cause }) => cause);
  }

  /** The row of `fleet findings` that removes a field whose path has this text. */
  async cause(text: string) {
    const { causes } = await this.json("findings");
    return causes.find(({ rule, paths }) => rule === "orphaned-field" && paths.join().includes(text));
  }

  async openFindings(cluster: string) {
    return (await this.json("findings", "--cluster", cluster)).findings;
  }

  /** Oldest first. */
  journal(cluster: string) {
    return this.aws.table.documents(`state#${cluster}`, "journal#").sort((a, b) => a.at.localeCompare(b.at));
  }

  check(cluster: string, module: string) {
    return this.aws.table.documents(`state#${cluster}`, "check#").find((check) => check.module === module);
  }

  /** As `fleet rollout show` has it. */
  async rollout(id: string) {
    return (await this.json("rollout", "show", id)).rollout;
  }

  rollouts() {
    const items = this.aws.table.items().filter(({ sort }) => sort === "rollout");
    return items.map(({ body }) => JSON.parse(body).doc);
  }

  logged(message: string) {
    return this.aws.logs.filter((line) => line.message === message);
  }

  counted(metric: string): number[] {
    return this.aws.metrics.filter(({ name }) => name === metric).map(({ value }) => value);
  }
}
