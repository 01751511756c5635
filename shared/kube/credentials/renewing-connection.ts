import type { Agent } from "node:http";
import { isDeepStrictEqual } from "node:util";
import type { Connection } from "../connection.ts";
import { createAgent, type TlsOptions } from "./agent.ts";
import type { ContextEntries } from "./kubeconfig.ts";

/** Requests that left with the old credential may come back refused for this long after it was replaced. */
const STRAGGLER_MS = 60_000;

/** All that it takes to call a cluster, for now. */
export interface Access {
  cluster: ContextEntries["cluster"];
  headers: Record<string, string | string[]>;
  tls: TlsOptions;
  /** When to obtain it again, in epoch milliseconds. */
  staleAt?: number | undefined;
}

/** A connection whose access is obtained on first use, when it goes stale and after a 401: once for all who wait. */
export class RenewingConnection implements Connection {
  readonly server: string;
  readonly #obtain: (wasRefused: boolean) => Promise<Access>;
  #access: Access | undefined;
  #obtaining: Promise<Access> | undefined;
  #replacedAt = Number.NEGATIVE_INFINITY;
  #agent: Promise<Agent> | undefined;
  /** Replaced agents may still have requests under way. */
  readonly #agents: Promise<Agent>[] = [];

  constructor(server: string, obtain: (wasRefused: boolean) => Promise<Access>) {
    this.server = server;
    this.#obtain = obtain;
  }

  async agent(): Promise<Agent> {
    // Staleness is for `headers` to notice: a plugin whose credentials expire at once then runs once a request.
    const { cluster, tls } = this.#access ?? (await this.#refresh(false));
    if (!this.#agent) {
      this.#agent = createAgent(cluster, tls);
      this.#agents.push(this.#agent);
    }
    return this.#agent;
  }

  async headers(): Promise<Access["headers"]> {
    const known = this.#access;
    const isFresh = known && Date.now() < (known.staleAt ?? Number.POSITIVE_INFINITY);
    return (isFresh ? known : await this.#refresh(false)).headers;
  }

  async renew(): Promise<boolean> {
    await this.#refresh(true);
    return performance.now() - this.#replacedAt < STRAGGLER_MS;
  }

  close(): void {
    this.#agent = undefined;
    for (const agent of this.#agents.splice(0)) {
      // An agent that could not be made has already failed its request.
      agent.then((made) => made.destroy()).catch(() => {});
    }
  }

  #refresh(wasRefused: boolean): Promise<Access> {
    this.#obtaining ??= this.#obtain(wasRefused)
      .then((access) => this.#adopt(access))
      .finally(() => {
        this.#obtaining = undefined;
      });
    return this.#obtaining;
  }

  #adopt(access: Access): Access {
    const before = this.#access;
    this.#access = access;
    if (!before) return access;
    const isSameTls = isDeepStrictEqual([before.cluster, before.tls], [access.cluster, access.tls]);
    // A certificate is shown when a socket opens, so the open ones cannot be used again.
    if (!isSameTls) this.#agent = undefined;
    if (!isSameTls || !isDeepStrictEqual(before.headers, access.headers)) this.#replacedAt = performance.now();
    return access;
  }
}
