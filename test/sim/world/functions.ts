// Lambda's part, and the little wiring that `functions/` adds. test/pipeline runs the handlers themselves.
import { LRUCache } from "lru-cache";
import type { Aws } from "./aws.ts";
import type { Caller, Invocation } from "./invocation.ts";
import type { Network } from "./network.ts";
import * as product from "./product.ts";
import type { MemoryQueue, Message } from "./queue.ts";

const RETRY_SECONDS = [5, 30, 120, 600];
const CONCURRENCY = { remediate: 50, notify: 10 };
const LINKS_KEPT = 100;

export class Functions {
  /** Errors that ended an invocation. */
  readonly errors: Error[] = [];
  readonly #aws: Aws;
  readonly #network: Network;
  readonly #connect: (kubeconfig: string) => object;
  #warm: Partial<Record<Caller, object[]>> = {};

  /** `connect` gives the API of the cluster that a kubeconfig leads to. */
  constructor(aws: Aws, network: Network, connect: (kubeconfig: string) => object) {
    this.#aws = aws;
    this.#network = network;
    this.#connect = connect;
    this.#consume("notify", aws.notifications, (fleet, { id, body, sentAt }) =>
      product.handleNotification(fleet, product.readNotification(body), {
        sentAt: new Date(sentAt).toISOString(),
        trace: id,
      }),
    );
    this.#consume("remediate", aws.work, (worker, { body }, invocation) => {
      const item = product.workItemSchema.parse(JSON.parse(body));
      Object.assign(invocation.tags, { trace: item.trace, trigger: item.trigger, cluster: item.cluster });
      return product.remediate(worker, item, invocation.timeout(0.7 * product.SIZES.remediate.timeoutSeconds));
    });
  }

  /** The next invocations start cold. */
  restart(): void {
    this.#warm = {};
  }

  schedule(): Invocation {
    const { timeoutSeconds } = product.SIZES.schedule;
    return this.#invoke("schedule", (fleet, invocation) =>
      product.runSchedule(fleet, {
        trace: invocation.tags.trace,
        stopFanningOut: invocation.timeout(0.4 * timeoutSeconds),
        wrapUp: invocation.timeout(0.75 * timeoutSeconds),
      }),
    );
  }

  /** Its result is the webhook's counts, or nothing if the token was refused. */
  postAudit(token: string, items: unknown[]): Invocation {
    const body = JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "EventList", items });
    return this.#invoke("audit-webhook", async (fleet, { tags }) => {
      const cluster = await product.clusterOfToken(fleet, token);
      if (!cluster) return undefined;
      const batch = product.parseAuditBody(body, await product.auditFilterFor(fleet, cluster));
      return product.takeIn(fleet, cluster, batch, tags.trace);
    });
  }

  /** As Flux or Argo CD tells of a release. */
  postRelease(name: string, involvedObject: object): Invocation {
    return this.#invoke("audit-webhook", async (fleet, { tags }) =>
      product.takeInRelease(
        fleet,
        await fleet.store.clusters.get({ name }),
        JSON.stringify({ involvedObject }),
        tags.trace,
      ),
    );
  }

  #invoke(name: Caller, work: (ports, invocation: Invocation) => Promise<unknown>): Invocation {
    this.#warm[name] ??= [];
    const warm = this.#warm[name];
    const ports = warm.pop() ?? this.#coldStart();
    const invocation = this.#network.invoke(name, async (invocation) => {
      invocation.tags.trace = invocation.random.uuid();
      return work(ports, invocation);
    });
    invocation.after(product.SIZES[name].timeoutSeconds * 1000, () => invocation.kill());
    invocation.onEnd(({ killed, error }) => {
      if (error) this.errors.push(error);
      if (!killed) warm.push(ports);
    });
    return invocation;
  }

  #coldStart() {
    const ports = this.#aws.ports();
    const known = new LRUCache({ max: LINKS_KEPT });
    const open = async ({ name, credential: { digest } }) => {
      if (known.get(name)?.digest !== digest) {
        const kubeconfig = await ports.kubeconfigs.get(name);
        if (!kubeconfig) throw new product.InputError("refused", "no kubeconfig is stored: register it again");
        known.set(name, { digest, link: { api: this.#connect(kubeconfig), dryRuns() {}, expiresAt() {} } });
      }
      return known.get(name).link;
    };
    return {
      ...ports,
      journalDays: product.DEFAULT_JOURNAL_DAYS,
      links: { open, forget: (name) => known.delete(name) },
    };
  }

  #consume(
    name: "notify" | "remediate",
    queue: MemoryQueue,
    handle: (ports, message: Message, invocation) => Promise<void>,
  ) {
    const visibilitySeconds = 6 * product.SIZES[name].timeoutSeconds;
    let busy = 0;
    const deliver = (): void => {
      const message = busy < CONCURRENCY[name] ? queue.receive() : undefined;
      if (!message) return;
      busy++;
      this.#invoke(name, (ports, invocation) => handle(ports, message, invocation)).onEnd(({ killed, error }) => {
        const isLast = message.receives >= product.MAX_RECEIVE_COUNT || error instanceof product.InputError;
        if (!killed && !error) queue.delete(message);
        else if (isLast) queue.giveUp(message, error?.message ?? "killed");
        else queue.showAgain(message, killed ? visibilitySeconds : RETRY_SECONDS[message.receives - 1]);
        busy--;
        deliver();
      });
      deliver();
    };
    queue.onVisible = deliver;
  }
}
