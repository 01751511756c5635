import { ApiError, ClusterUnreachableError, ThrottledError } from "../../cluster/kube-api.ts";
import { InputError } from "../../formats/input-error.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Requeue } from "../model/requeue.ts";
import { after, backoffSeconds, instantOf, jittered, MINUTE } from "../model/time.ts";
import type { ClusterLink } from "../ports.ts";
import { bindName, SecondNameError } from "../store/identities.ts";
import type { ConnectedContext, WorkContext } from "./context.ts";
import { identify, WrongClusterError, whoAmI } from "./identity.ts";
import { GateClosedError } from "./journal.ts";

const MAX_REASON_LENGTH = 500;
const IDENTITY_SECONDS = 5 * MINUTE;
const TROUBLES_OF_THE_CLUSTER = [ClusterUnreachableError, ApiError, WrongClusterError, SecondNameError, InputError];

export type Reached<Result> = { result: Result; requeue?: never } | { result?: never; requeue: Requeue };

/** Runs `work` against the cluster. Trouble with the cluster is no error: it starts a backoff, and the result is a requeue. */
export async function withConnection<Result>(
  context: WorkContext,
  work: (context: ConnectedContext) => Promise<Result>,
): Promise<Reached<Result>> {
  const { cluster, links, settings } = context;
  const { unreachable } = cluster;
  if (unreachable && context.now() < unreachable.retryAt) return { requeue: requeueOf(unreachable) };
  try {
    const link = await links.open(cluster, settings.policy.load);
    await confirmIdentity(context, link);
    const reached = await attempt(context, () => work({ ...context, api: link.api, dryRuns: link.dryRuns() }));
    await noteReached(context, link);
    return reached;
  } catch (error) {
    if (error instanceof ThrottledError) return { requeue: throttled(context, error) };
    if (!TROUBLES_OF_THE_CLUSTER.some((kind) => error instanceof kind)) throw error;
    return { requeue: await backOff(context, error as Error) };
  }
}

/** It is no failure, so the cluster is not called unreachable, and no backoff grows. */
function throttled(
  { log, now, settings }: WorkContext,
  { message: reason, retryAfterSeconds }: ThrottledError,
): Requeue {
  const { retrySeconds, maxBackoffSeconds } = settings.policy.checks;
  const retryAt = after(now(), Math.min(Math.max(retryAfterSeconds, retrySeconds), maxBackoffSeconds));
  log("warn", "cluster throttles", { reason, retryAt });
  return { kind: "throttled", reason, retryAt };
}

/** A request that the server refuses holds up this work, and not the cluster's other modules. */
async function attempt<Result>(context: WorkContext, work: () => Promise<Result>): Promise<Reached<Result>> {
  try {
    return { result: await work() };
  } catch (error) {
    if (error instanceof GateClosedError) return { requeue: error.requeue };
    if (!(error instanceof ApiError)) throw error;
    const reason = `the server answered ${error.status}: ${error.message}`.slice(0, MAX_REASON_LENGTH);
    context.count("RepairsFailed");
    context.log("error", "repair failed", { reason });
    return {
      requeue: { kind: "failed", reason, retryAt: after(context.now(), context.settings.policy.checks.retrySeconds) },
    };
  }
}

async function noteReached({ cluster, store, now }: WorkContext, link: ClusterLink): Promise<void> {
  const expiry = link.expiresAt();
  const expiresAt = expiry && instantOf(expiry);
  if (!cluster.unreachable && expiresAt === cluster.credential.expiresAt) return;
  await store.clusters.update({ name: cluster.name }, (current) => {
    const { digest, expiresAt: known } = current.credential;
    const isRotatedInItsStore = digest === cluster.credential.digest && expiresAt !== known;
    const credential = { ...current.credential, ...(isRotatedInItsStore && { expiresAt, since: now() }) };
    return { ...current, credential, unreachable: undefined };
  });
}

async function confirmIdentity(context: WorkContext, link: ClusterLink): Promise<void> {
  const { cluster, store, now } = context;
  const { identified } = link;
  if (identified && identified.uid === cluster.uid && now() < after(identified.at, IDENTITY_SECONDS)) return;
  const uid = await identify(link.api, cluster.uid);
  if (uid !== cluster.uid) await bindName(context, uid, cluster.name);
  const ownUser = (identified && cluster.ownUser) ?? (await whoAmI(link.api));
  if (uid !== cluster.uid || ownUser !== cluster.ownUser) {
    await store.clusters.update(cluster, (current) =>
      current.credential.digest === cluster.credential.digest ? { ...current, uid, ownUser } : current,
    );
  }
  link.identified = { uid, at: now() };
}

async function backOff(context: WorkContext, error: Error): Promise<Requeue> {
  const { cluster, links, settings, store } = context;
  links.forget(cluster.name);
  const now = context.now();
  const failures = (cluster.unreachable?.failures ?? 0) + 1;
  const retryAt = after(now, jittered(backoffSeconds(failures, settings.policy.checks), cluster.name));
  const unreachable = {
    since: cluster.unreachable?.since ?? now,
    failures,
    reason: error.message.slice(0, MAX_REASON_LENGTH),
    retryAt,
    isRefused: isRefusal(error),
  };
  // A credential that was stored meanwhile deserves a try of its own.
  await store.clusters.update(cluster, (current) =>
    current.credential.digest === cluster.credential.digest ? { ...current, unreachable } : current,
  );
  context.count("ClustersUnreachable");
  context.log("warn", "cluster unreachable", unreachable);
  return requeueOf(unreachable);
}

function isRefusal(error: Error): boolean {
  if (error instanceof ClusterUnreachableError) return error.reason === "unauthorized";
  return !(error instanceof ApiError) || error.status === 403;
}

function requeueOf({ reason, retryAt }: NonNullable<Cluster["unreachable"]>): Requeue {
  return { kind: "unreachable", reason, retryAt };
}
