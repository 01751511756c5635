// The local stack with real API servers behind it, as the pipeline's tests share it.
import { randomUUID } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PurgeQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { Actors, APPLIER } from "../../../dev/actors.ts";
import { rawRequest } from "../../../dev/cluster-access.ts";
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "../../../dev/control-plane.ts";
import { type FleetOperator, operatorOf, uidOf } from "../../../dev/fleet-operator.ts";
import { type LocalStack, type LocalStackOptions, startLocalStack } from "../../../dev/local-stack/stack.ts";
import { eventually } from "../../../dev/processes.ts";
import { SqsQueue } from "../../../shared/aws/sqs-queue.ts";
import { ENVIRONMENT, WEBHOOK_PATH } from "../../../shared/fleet/model/deployment.ts";
import { settingsSchema } from "../../../shared/fleet/model/settings.ts";
import { removeCluster } from "../../../shared/fleet/operate/clusters.ts";
import { clusterStatus } from "../../../shared/fleet/operate/status.ts";
import { publish } from "../../../shared/fleet/store/releases.ts";
import { changeSettings, SHARED_STATE_SECONDS } from "../../../shared/fleet/store/shared-state.ts";

/** Many clusters are mapped onto one API server, so each keeps to the modules that it is told of. */
export const POLICY = { mode: "enforce", appliers: [APPLIER], outsideModules: false, rollout: { waves: [] } };

/** Starts one fleet for the file's tests. Each test begins with no cluster and the default settings. */
export function useFleet({ server, ...options }: LocalStackOptions & { server?: ControlPlaneOptions }): TestFleet {
  const fleet = new TestFleet();
  beforeAll(() => fleet.start(server, options));
  afterEach(() => fleet.reset());
  afterAll(() => fleet.stop());
  return fleet;
}

/** `run` and `json` go through the command line. The rest sets the scene in process, which is quicker. */
export class TestFleet {
  stack: LocalStack;
  servers: ControlPlane[] = [];
  operator: FleetOperator;
  variables: Record<string, string>;
  #clusters = new Map<string, { server: ControlPlane; token: string; auditOffset: number }>();

  async start(server: ControlPlaneOptions | undefined, options: LocalStackOptions): Promise<void> {
    const planes = server ? [startControlPlane(server)] : [];
    [this.stack, ...this.servers] = await Promise.all([startLocalStack({ processes: 1, ...options }), ...planes]);
    const environment = this.stack.environmentOf("remediate");
    this.variables = Object.fromEntries(Object.entries(ENVIRONMENT).map(([name, key]) => [name, environment[key]]));
    this.operator = await operatorOf(this.stack);
  }

  async reset(): Promise<void> {
    this.stack.resumeDelivery();
    await this.stack.idle();
    const { store } = this.operator;
    for (const { name } of await store.listClusters().all()) {
      await removeCluster(this.operator, name);
      for (const record of await store.journalOf(name)) await store.journal.delete(record);
    }
    for (const rollout of await store.allRollouts()) await store.rollouts.delete(rollout);
    for (const spread of await store.listSpreads().all()) await store.spreads.delete(spread);
    await store.settings.delete({});
    const sqs = new SQSClient(this.stack.clientConfig);
    for (const QueueUrl of [this.variables.workDeadLettersUrl, this.variables.notificationDeadLettersUrl]) {
      await sqs.send(new PurgeQueueCommand({ QueueUrl }));
    }
    this.#outlastCaches();
    this.#clusters.clear();
    this.forget();
  }

  async stop(): Promise<void> {
    await Promise.all([this.stack?.stop(), ...this.servers.map((server) => server.stop())]);
  }

  /** Empties the records of calls, logs, metrics and invocations. */
  forget(): void {
    const { calls, logs, metrics, invocations } = this.stack;
    for (const record of [calls, logs, metrics, invocations]) record.length = 0;
  }

  queue(variable: keyof typeof ENVIRONMENT): SqsQueue {
    return new SqsQueue(this.variables[variable], this.stack.clientConfig);
  }

  async run(...args: string[]): Promise<string> {
    const { status, stdout, stderr } = await this.stack.fleet(args);
    expect(status, stderr).toBe(0);
    return stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.run(...args, "--output", "json"));
  }

  /** Saves `content` as JSON, which is also YAML. */
  file(content: unknown): string {
    const path = join(this.servers[0].folder, `${randomUUID()}.json`);
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  /** Unlike the command, this starts no rollout and wakes no check. */
  async setPolicy(policy = {}): Promise<void> {
    const parsed = settingsSchema.parse({ policy: { ...POLICY, ...policy } }).policy;
    await changeSettings(this.operator.store, (settings) => ({ ...settings, policy: parsed }));
    this.#outlastCaches();
  }

  /** A warm function reuses the settings and the appliers' names for a few seconds. */
  #outlastCaches(): void {
    this.stack.advanceClock(SHARED_STATE_SECONDS + 1);
  }

  async register(
    name: string,
    { server = this.servers[0], labels = {}, kubeconfig = undefined } = {},
  ): Promise<string> {
    const text = kubeconfig ?? readFileSync(server.kubeconfigs.fieldwarden, "utf8");
    const token = await this.operator.register(name, text, await uidOf(server), labels);
    if (token) this.follow(name, token, server);
    return token;
  }

  /** From now on, `forwardAudit` posts the server's events with this token. */
  follow(name: string, token: string, server = this.servers[0]): void {
    this.#clusters.set(name, { server, token, auditOffset: statSync(server.auditLog).size });
  }

  /** Publishes each version for a namespace of the module's name, and makes that namespace. */
  async module(module: string, versions: Record<string, object[]>, traits = {}): Promise<Actors[]> {
    for (const [version, objects] of Object.entries(versions)) {
      await publish(this.operator, { module, version, namespace: module, ...traits }, objects);
    }
    this.#outlastCaches();
    return Promise.all(this.servers.map((server) => Actors.inNewNamespace(server, module)));
  }

  /** Sends a notification, and waits for the work that it causes. */
  async notify(module: string, moduleVersion: string, phase: string, clusters: string[], rest = {}): Promise<void> {
    await this.operator.notify({ module, moduleVersion, phase, clusters, ...rest });
    await this.stack.idle();
  }

  /** Lets `seconds` pass, runs the schedule, and waits for the work that it queues. */
  async tick(seconds = 0): Promise<void> {
    this.stack.advanceClock(seconds);
    await this.stack.tick();
    await this.stack.idle();
  }

  /** The events that the cluster's API server has logged since this was last asked. */
  async newAuditEvents(name: string) {
    const cluster = this.#clusters.get(name);
    // The server logs a request after it has answered, so a later request marks the end.
    const marker = randomUUID();
    await rawRequest(cluster.server, "GET", `/api/v1/namespaces/${marker}`);
    const text = await eventually(() => {
      const logged = readFileSync(cluster.server.auditLog).subarray(cluster.auditOffset).toString();
      expect(logged).toContain(marker);
      return logged.slice(0, logged.lastIndexOf("\n") + 1);
    });
    cluster.auditOffset += Buffer.byteLength(text);
    return text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  }

  async post(name: string, items: unknown[]) {
    const body = JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "EventList", items });
    const headers = { authorization: `Bearer ${this.#clusters.get(name).token}`, "content-type": "application/json" };
    const { status, text } = await this.stack.post(WEBHOOK_PATH, { body, headers });
    expect(status, text).toBe(200);
    await this.stack.idle();
    return JSON.parse(text);
  }

  /** Posts the new events as the API server's webhook would, and waits for the work that they cause. */
  async forwardAudit(name: string) {
    return this.post(name, await this.newAuditEvents(name));
  }

  async moduleStatus(cluster: string, module: string) {
    return (await clusterStatus(this.operator, cluster)).modules.find((each) => each.module === module);
  }

  /** The causes for which a module is not being repaired on a cluster. */
  async obstacles(cluster: string, module: string): Promise<string[]> {
    return (await this.moduleStatus(cluster, module)).obstacles.map(({ cause }) => cause);
  }

  async openFindings(cluster: string) {
    return (await this.operator.store.findingsOf(cluster)).flatMap(({ open }) => open);
  }

  logged(message: string) {
    return this.stack.logs.map(({ json }) => json).filter((line) => line?.message === message);
  }

  writesBy(caller: string): string[] {
    const writes = this.stack.calls.filter(
      (call) => call.caller === caller && /^(Put|Send|Update)/.test(call.operation),
    );
    return writes.map(({ operation }) => operation);
  }
}
