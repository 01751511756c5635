import type { Agent } from "node:http";

/** How to reach one API server and prove who is calling. */
export interface Connection {
  /** May have a path, as behind Rancher. */
  server: string;
  /** Keeps connections alive, and carries the TLS settings and any proxy. */
  agent(): Promise<Agent>;
  /** Asked before each request, so it must be cheap while the credential is fresh. */
  headers(): Promise<Record<string, string | string[]>>;
  /** Called after a 401. Resolves to whether there is another credential to try. */
  renew(): Promise<boolean>;
  close(): void;
}
