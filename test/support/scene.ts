// A namespace on the shared API server, the writers who make its history, and the engine.

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { test as base, expect, inject } from "vitest";
import { Actors, APPLIER } from "../../dev/actors.ts";
import { rawRequest } from "../../dev/cluster-access.ts";
import { eventually } from "../../dev/processes.ts";
import { PROFILES } from "../../shared/appliers/profiles.ts";
import { runPass } from "../../shared/engine/pass.ts";
import { undoEntry } from "../../shared/engine/undo.ts";
import { KubeClient } from "../../shared/kube/client.ts";
import { loadUserKubeconfig } from "../../shared/kube/credentials/user-kubeconfig.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { holdsOnlyMarks } from "../../shared/ownership/keep.ts";
import { policySchema } from "../../shared/ownership/policy/policy-schema.ts";

export class Scene extends Actors {
  /** Each call that the engine made, as "list", "get", "dry run" or "write". */
  calls = [];
  entries = [];
  states = new Map();
  #connections = [];
  #clients = new Map();

  static async open() {
    const scene = new Scene(inject("controlPlane"), `test-${randomBytes(5).toString("hex")}`);
    await Actors.inNewNamespace(scene.access, scene.namespace);
    return scene;
  }

  /** An API group that no other test uses. */
  get group() {
    return `${this.namespace}.test`;
  }

  journal = {
    begin: async (entry) => {
      this.entries.push(entry);
      this.states.set(entry.id, "pending");
    },
    mark: async (entry, state) => void this.states.set(entry.id, state),
  };

  /** One client for each user, kept as a long-lived process keeps it. */
  client(user = "fieldwarden") {
    if (!this.#clients.has(user)) {
      const connection = loadUserKubeconfig(this.access.kubeconfigs[user]).connect(this.access.name);
      this.#connections.push(connection);
      this.#clients.set(user, new KubeClient(connection));
    }
    return this.#clients.get(user);
  }

  close() {
    for (const connection of this.#connections) connection.close();
  }

  #watched(client, beforeWrite) {
    const noted = (call, work) => {
      this.calls.push(call);
      return work();
    };
    return {
      catalogue: (options) => client.catalogue(options),
      // Other tests' releases change while a sweep reads them.
      get: (address) =>
        noted((address.namespace ?? this.namespace) === this.namespace ? "get" : "get elsewhere", () =>
          client.get(address),
        ),
      list: (resource, options) => {
        const isOfSources = PROFILES.some(
          ({ source }) => source?.kind === resource.kind && source.labelSelector === options.labelSelector,
        );
        const isOfRecords = !options.metadataOnly && options.labelSelector?.startsWith("owner=helm");
        const call = isOfSources || isOfRecords ? "list of releases" : options.metadataOnly ? "list" : "full list";
        return noted(call, () => client.list(resource, options));
      },
      dryRunApply: (...args) => noted("dry run", () => client.dryRunApply(...args)),
      dryRunCreate: (...args) => noted("dry-run create", () => client.dryRunCreate(...args)),
      patch: async (address, patch, options) => {
        if (!options.dryRun) await beforeWrite?.(address);
        const answer = await client
          .patch(address, patch, options)
          .finally(() => options.dryRun && this.calls.push("dry run"));
        if (!options.dryRun) this.calls.push("write");
        return answer;
      },
    };
  }

  async pass({ current, previous, upgradeTo, objects, policy = {}, user, beforeWrite, acceptAll, ...request } = {}) {
    const named = objects?.map(({ apiVersion, kind, metadata }) => ({
      type: kind,
      group: apiVersion.includes("/") ? apiVersion.split("/")[0] : "",
      name: metadata.name,
    }));
    const wide = current || upgradeTo ? { of: "manifests" } : { of: "cluster", namespace: this.namespace };
    const plainJson = (manifest) => manifest && JSON.parse(JSON.stringify(manifest));
    const start = this.calls.length;
    const result = await runPass({
      run: "test",
      cluster: "test",
      api: this.#watched(this.client(user), beforeWrite),
      dryRuns: dryRunsOn(this.client(user)),
      gate: async () => ({ open: true }),
      journal: this.journal,
      policy: policySchema.parse({ appliers: [APPLIER], ...policy }),
      attended: true,
      scope: named ? { of: "objects", targets: named } : wide,
      manifests: { current: plainJson(current), previous: plainJson(previous), upgradeTo: plainJson(upgradeTo) },
      deployerConfig: current && [],
      defaultNamespace: this.namespace,
      accepts: () => acceptAll,
      ...request,
    });
    const count = (call) => this.calls.slice(start).filter((each) => each === call).length;
    const said = result.findings.map(({ outcome, rule }) => `${outcome} ${rule}`).sort();
    const risks = [
      ...new Set(result.findings.flatMap((each) => (each.reason === "held" ? each.risks.map(({ code }) => code) : []))),
    ].sort();
    return { ...result, said, risks, count, finding: (rule) => result.findings.find((each) => each.rule === rule) };
  }

  scan(options = {}) {
    return this.pass({ ...options, gate: async () => ({ open: false, reason: "scan" }) });
  }

  /** Also holds every repair to two promises: it leaves no entry of ours, and a second pass writes nothing. */
  async fix(options = {}) {
    const result = await this.pass(options);
    expect(result.failures).toEqual([]);
    for (const { object } of result.findings.filter(({ journalEntry }) => journalEntry)) {
      const { managedFields } = (await this.get({ ...object, metadata: object })).metadata;
      expect(managedFields.filter((entry) => entry.manager === "fieldwarden" && !holdsOnlyMarks(entry))).toEqual([]);
    }
    const again = await this.pass({ ...options, beforeWrite: undefined });
    expect(again.count("write"), `a second pass made ${again.said}`).toBe(0);
    return result;
  }

  async undo(entries = this.entries) {
    const findings = [];
    for (const entry of entries.toReversed())
      findings.push(await undoEntry({ api: this.client(), journal: this.journal, entry }));
    return findings;
  }

  async managers(object) {
    return (await this.get(object)).metadata.managedFields.map(({ manager }) => manager).sort();
  }

  /** What a first install of `object` would store. */
  freshInstall(object) {
    const body = this.placed({ ...object, metadata: { ...object.metadata, name: "fresh" } });
    return this.send("POST", `${this.collection(object)}?dryRun=All`, { body });
  }

  async expectFresh(object, part = ({ spec, data }) => spec ?? data) {
    expect(part(await this.get(object))).toEqual(part(await this.freshInstall(object)));
  }

  /** The applier's next apply goes through without force, and changes nothing. */
  async expectSettled(object) {
    const { metadata } = await this.get(object);
    expect((await this.apply(object, { force: false })).metadata.resourceVersion).toBe(metadata.resourceVersion);
  }

  async expectUntouched(object, action) {
    const before = await this.get(object);
    const result = await action();
    expect(await this.get(object)).toEqual(before);
    return result;
  }

  async define(definition) {
    const { metadata } = await this.apply(definition);
    const { group, versions } = definition.spec;
    const probe = `/apis/${group}/${versions[0].name}/namespaces/${this.namespace}/gadgets`;
    await eventually(async () => {
      const { resources } = await this.client("admin").catalogue({ refresh: true });
      const served = resources.filter(({ apiVersion }) => apiVersion.startsWith(`${group}/`));
      expect(served.map(({ apiVersion }) => apiVersion.split("/")[1]).sort()).toEqual(names(versions).sort());
      expect((await rawRequest(this.access, "GET", probe)).status).not.toBe(404);
    });
    // Nothing shows when the server has taken up a changed schema.
    if (metadata.generation > 1) await sleep(500);
  }

  /** Entries have their times in whole seconds. */
  nextSecond() {
    return sleep(1050 - (Date.now() % 1000));
  }
}

const names = (versions) => versions.map(({ name }) => name);

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  scene: async ({}, use) => {
    const scene = await Scene.open();
    await use(scene);
    scene.close();
  },
});
