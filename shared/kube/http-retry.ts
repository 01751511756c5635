import { setTimeout as sleep } from "node:timers/promises";
import { ClusterUnreachableError, ThrottledError } from "../cluster/kube-api.ts";
import type { Connection } from "./connection.ts";
import { type Deadline, exchange, type Request, type Response } from "./http.ts";

const MAX_ATTEMPTS = 6;
/** How long a request that changes nothing waits for a server that throttles it, beyond its own deadline. */
const PATIENCE_MS = 30_000;
const CLOSED_BY_PEER = new Set(["ECONNRESET", "EPIPE"]);

export interface RetryOptions extends Deadline {
  /** A real write is repeated only when the server says that it did not act on it. */
  changesNothing: boolean;
  /** Resolves when the next attempt may start. */
  pace(): Promise<void>;
}

/** Honours Retry-After, a renewed credential and a kept-alive socket that has gone stale. */
export async function exchangeWithRetries(
  connection: Connection,
  request: Request,
  { changesNothing, pace, timeoutMs, signal }: RetryOptions,
): Promise<Response> {
  let waitedMs = 0;
  let patienceMs = changesNothing ? PATIENCE_MS : 0;
  let renewed = false;
  for (let attempt = 1; ; attempt++) {
    const mayRetry = attempt < MAX_ATTEMPTS;
    await pace();
    const response = await exchange(connection, request, { timeoutMs: timeoutMs - waitedMs, signal }).catch(
      (error: Error) => {
        const code = (error.cause as NodeJS.ErrnoException | undefined)?.code ?? "";
        if (!(mayRetry && changesNothing && CLOSED_BY_PEER.has(code))) throw error;
      },
    );
    if (!response) continue;

    if (response.status === 401) {
      if (renewed || !(await connection.renew())) {
        throw new ClusterUnreachableError("unauthorized", `${connection.server} does not accept the credential (401)`);
      }
      renewed = true;
      continue;
    }

    const retryAfter = response.headers["retry-after"];
    const isThrottled = response.status === 429;
    if (!isThrottled && !(changesNothing && response.status >= 500 && retryAfter)) return response;
    const waitMs = 1000 * (/^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) : 1);
    // A real write must not come long after the checks that allowed it, so its waits count towards its deadline.
    if (isThrottled && waitMs <= patienceMs) patienceMs -= waitMs;
    else waitedMs += waitMs;
    if (!mayRetry || waitedMs >= timeoutMs) {
      if (!isThrottled) return response;
      throw new ThrottledError(connection.server, waitMs / 1000);
    }
    // An abort ends the wait, and the next attempt reports it.
    await sleep(waitMs, undefined, { signal }).catch(() => {});
  }
}

/** Spaces calls out to `perSecond`, after a first second's worth. */
export function pacer(perSecond: number | undefined): () => Promise<void> {
  let nextSlot = Number.NEGATIVE_INFINITY;
  return async () => {
    if (!perSecond) return;
    const now = performance.now();
    nextSlot = Math.max(nextSlot, now - 1000) + 1000 / perSecond;
    if (nextSlot > now) await sleep(nextSlot - now);
  };
}
