import { expect, onTestFinished } from "vitest";
import { Actors } from "../../../dev/actors.ts";
import { WEBHOOK_PATH } from "../../../shared/fleet/model/deployment.ts";
import { DAY, HOUR } from "../../../shared/fleet/model/time.ts";
import { imagesOf } from "../../../shared/fleet/remediate/journal.ts";
import { fleet } from "../support/shared.ts";
import { startApiProxy } from "./api-proxy.ts";

const MOST_SCHEDULER_RUNS = 8;
/** Sweeps are so rare that none can cover for an event or a retry. */
export const POLICY = { rollout: { waves: [], soakSeconds: 60 }, checks: { sweepSeconds: 30 * DAY } };

let serial = 0;

/** One fault on one registered cluster. The cluster, its module and their namespace have one name. */
export class Trial {
  /** Writes that reached the cluster while the journal had no entry open. */
  unjournalled = [];
  #events = [];

  static async start(fault, policy = {}) {
    const [plane] = fleet.servers;
    const name = `trial-${serial++}`;
    const [actors, proxy] = await Promise.all([Actors.inNewNamespace(plane, name), startApiProxy(plane)]);
    onTestFinished(proxy.stop);
    const trial = Object.assign(new Trial(), { actors, fault, name, proxy });
    proxy.onWrite = async ({ path }) => {
      const states = await trial.journalStates();
      if (!states.includes("pending") && !states.includes("undoing")) trial.unjournalled.push(path);
    };
    await fleet.setPolicy({ ...POLICY, ...policy });
    trial.token = await trial.register();
    for (const [version, object] of Object.entries(fault.versions)) {
      await fleet.operator.publish(name, version, [actors.placed(object)]);
    }
    return trial;
  }

  register() {
    return fleet.register(this.name, { kubeconfig: this.proxy.kubeconfig() });
  }

  live() {
    return this.actors.get(this.fault.versions[1]);
  }

  async isBroken() {
    return this.fault.isThere(await this.live());
  }

  async breakObject() {
    await this.fault.cause(this.actors);
    expect(await this.isBroken()).toBe(true);
  }

  notify(rest = {}) {
    const { name } = this;
    const milestone = { module: name, moduleVersion: "2", from: "1", phase: "applied" };
    return fleet.operator.notify({ ...milestone, clusters: [name], ...rest });
  }

  /** The fault appears only after the cluster has been checked, so nothing but an event or a sweep can tell of it. */
  async breakUnnoticed() {
    await this.notify();
    await fleet.stack.idle();
    await this.breakObject();
    return this.events();
  }

  async events() {
    const logged = await fleet.newAuditEvents(this.name);
    this.#events.push(...logged.filter(({ objectRef }) => objectRef?.namespace === this.name));
    return [...this.#events];
  }

  deadLetters() {
    return fleet.stack.messages(fleet.variables.workDeadLettersUrl);
  }

  /** Resolves to the HTTP status. */
  async post(items) {
    const body = JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "EventList", items });
    const headers = { authorization: `Bearer ${this.token}` };
    return (await fleet.stack.post(WEBHOOK_PATH, { body, headers })).status;
  }

  /** What the API server says that fieldwarden changed. */
  async writes() {
    return (await this.events()).filter(
      ({ verb, user, requestURI, responseStatus }) =>
        verb === "patch" &&
        user.username === "fieldwarden" &&
        !requestURI.includes("dryRun") &&
        responseStatus.code < 300,
    );
  }

  journal() {
    return fleet.operator.store.journalOf(this.name);
  }

  async journalStates() {
    return (await this.journal()).map(({ state }) => state);
  }

  /** Lets time pass, with nobody's help but the scheduler's, until the fleet holds nothing open for this cluster. */
  async settle() {
    const { stack } = fleet;
    await stack.idle();
    for (let run = 0; run < MOST_SCHEDULER_RUNS && (await this.#looseEnds()).length > 0; run++) {
      stack.advanceClock(HOUR);
      await stack.tick();
      await stack.idle();
    }
    expect(await this.#looseEnds()).toEqual([]);
  }

  /** Converged, with the repair made once, journalled beforehand, and with images that are those of the real write. */
  async expectOneRepair() {
    await this.settle();
    expect(await this.isBroken()).toBe(false);
    const writes = await this.writes();
    expect(writes).toHaveLength(this.fault.writes);
    expect(this.unjournalled).toEqual([]);

    // A hand-over that was cut short is finished under an entry of its own.
    const entries = (await this.journal()).filter(({ state }) => state !== "abandoned");
    const guardOf = ({ requestObject }) => requestObject.find(({ path }) => path === "/metadata/resourceVersion").value;
    expect(entries.length).toBeGreaterThan(0);
    for (const [index, { id, state }] of entries.entries()) {
      const { before, after } = (await imagesOf(fleet.operator, { cluster: this.name, id })).images;
      expect(state).toBe("written");
      expect(before.metadata.resourceVersion).toBe(guardOf(writes[index]));
      expect(after.spec).toEqual(writes[index].responseObject.spec);
    }
    await this.fault.expectMended(this.actors);
  }

  /** One write for the repair, and two for the undo: values, then owners. */
  async expectUndone(before) {
    await this.settle();
    const owners = ({ metadata }) =>
      Object.fromEntries(metadata.managedFields.map((entry) => [entry.manager, entry.fieldsV1]));
    const live = await this.live();
    expect(live.spec).toEqual(before.spec);
    expect(owners(live)).toMatchObject(owners(before));
    expect(await this.journalStates()).toEqual(["undone"]);
    expect(await this.writes()).toHaveLength(3);
    expect(this.unjournalled).toEqual([]);
  }

  async #looseEnds() {
    const { store } = fleet.operator;
    const [check, turns, findings] = await Promise.all([
      store.checks.get({ cluster: this.name, module: this.name }),
      store.turnsOf(this.name, this.name),
      store.findingsOf(this.name),
    ]);
    if (!check?.checkedAt) return ["never checked"];
    return [
      check.setback?.reason,
      check.soak && "soaking",
      check.unsettled && "a write may be pending",
      check.undo.length > 0 && "an undo waits",
      ...turns.map(
        ({ change, state }) => ["waiting", "held", "granted", "soaking"].includes(state) && `${state} in ${change}`,
      ),
      ...findings.flatMap(({ open }) => open.map(({ reason, message }) => reason !== "excepted" && message)),
    ].filter(Boolean);
  }
}
