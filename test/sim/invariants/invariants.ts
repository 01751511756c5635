// What must hold whatever happens. Each is checked at the moment at which it could break.
import { keyOf } from "../world/api-server.ts";
import type { Write } from "../world/cluster.ts";
import { SECRET_VALUE } from "../world/deployer.ts";
import type { SimulatedFleet } from "../world/fleet.ts";
import { contains } from "../world/owners.ts";
import { watchEvents } from "./events.ts";
import { watchGate } from "./gate.ts";
import { isAllowed } from "./roles.ts";
import { watchSpread } from "./spread.ts";
import { unfinishedUndos } from "./undo.ts";

export class Invariants {
  readonly #fleet: SimulatedFleet;
  readonly #untold: () => string[];
  readonly #breachBy: ReturnType<typeof watchSpread>;
  readonly #violations: string[] = [];
  /** The ids of the journal entries under which a cluster was changed. */
  readonly #written = new Set<string>();
  /** The entries whose own pass has begun to take their write back, and may have been killed over it. */
  readonly #overtaken = new Set<string>();

  constructor(fleet: SimulatedFleet) {
    this.#fleet = fleet;
    const obstacleTo = watchGate(fleet);
    this.#breachBy = watchSpread(fleet);
    this.#untold = watchEvents(fleet);
    fleet.aws.table.onChange(({ partition, sort }, item) => {
      const { id, state } = item && sort.startsWith("journal#") ? JSON.parse(item.body).doc : {};
      if (state === "undoing" && fleet.aws.table.documents(partition, "undo#").length === 0) this.#overtaken.add(id);
    });
    fleet.onWrite((write) => {
      const entry = this.#entryOf(write);
      if (!entry) return this.#violate("every write is journalled first", describe(write));
      if (entry.state === "undoing") return;
      this.#written.add(entry.id);
      const obstacle = obstacleTo(entry);
      if (obstacle) this.#violate("no write outside the gate", `${describe(write)} although ${obstacle}`);
      const [promise, reason] = this.#breachBy(write) ?? [];
      if (promise) this.#violate(promise, `${describe(write)} although ${reason}`);
      if (dropsDeclaredValue(write)) this.#violate("no write against the running version", describe(write));
    });
    fleet.onCall((call) => {
      if (!isAllowed(call))
        this.#violate("each role allows its calls", `${call.caller} ${call.operation} ${call.target}`);
    });
    fleet.aws.table.onChange(({ sort }, item) => {
      if (item?.body.includes(SECRET_VALUE)) this.#violate("secret values stay out of the table", sort);
    });
  }

  /** For a write that was made before the simulation began. */
  noteEarlier(write: Write): void {
    this.#breachBy(write);
  }

  /** Throws if an invariant has been broken. */
  check(): void {
    if (this.#violations.length > 0) throw new Error(this.#violations.join("\n"));
  }

  /** What the fleet has promised, and has yet to do. */
  debts(): string[] {
    return [...this.#untold(), ...unfinishedUndos(this.#fleet)];
  }

  /** Once nothing is under way, the journal says of each entry whether it was written. */
  checkAtRest(): void {
    const { logs, events, work } = this.#fleet.aws;
    if (JSON.stringify([logs, events, work.deadLetters]).includes(SECRET_VALUE))
      this.#violate("secret values stay out of logs, events and queues", "a value of Helm's is there");
    for (const cluster of this.#fleet.clusters.keys()) {
      for (const { id, state, refusal } of this.#fleet.journal(cluster)) {
        const made = ["written", "undone", ...(refusal || this.#overtaken.has(id) ? ["undoing"] : [])];
        const truth = this.#written.has(id) ? made : ["abandoned"];
        if (!truth.includes(state))
          this.#violate("the journal is true", `${cluster} ${id} is ${state}, not ${truth[0]}`);
      }
    }
    this.check();
  }

  #violate(invariant: string, detail: string): void {
    this.#violations.push(`Broken at ${this.#fleet.time()}: ${invariant}: ${detail}`);
  }

  /** The open entry of the object, if its images are stored too. */
  #entryOf({ cluster, before }: Write) {
    const { aws } = this.#fleet;
    return this.#fleet
      .journal(cluster.registeredAs)
      .filter(({ state, proposal }) => ["pending", "undoing"].includes(state) && proposal.uid === before.metadata.uid)
      .findLast(({ id, writtenAs = cluster.registeredAs }) =>
        aws.bucket.objects.has(`journal/${writtenAs}/${id}.json.gz`),
      );
  }
}

function dropsDeclaredValue({ cluster, before, after }: Write): boolean {
  const declared = cluster.declared.get(keyOf(after));
  return declared !== undefined && contains(before, declared) && !contains(after, declared);
}

function describe({ cluster, after }: Write): string {
  return `${keyOf(after)} was written on ${cluster.name}`;
}
