import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, expiresSoon } from "../../../shared/fleet/model/cluster.ts";
import { after, DAY, type Instant } from "../../../shared/fleet/model/time.ts";
import { checkAtOnce } from "../../../shared/fleet/operate/clusters.ts";
import { shortTime } from "../../terminal/style.ts";
import type { FleetContext } from "../open-stack.ts";
import { failed, ok, type Result, warning } from "./result.ts";

const POLL_MS = 500;

/** Only `remediate` can read the stored kubeconfig, and only its network counts, so it has to do the trying. */
export async function examineContact(fleet: FleetContext, name: string, waitSeconds: number): Promise<Result> {
  if (waitSeconds > 0 && !(await checkNow(fleet, name, waitSeconds))) {
    return failed(
      `a check was queued, and has not ended in ${waitSeconds} s: see the log of remediate, or pass --wait`,
    );
  }
  const [cluster, checks] = await Promise.all([fleet.store.clusters.get({ name }), fleet.store.checksOf(name)]);
  if (cluster?.unreachable) {
    return failed(`unreachable since ${shortTime(cluster.unreachable.since)}: ${cluster.unreachable.reason}`);
  }
  const checkedAt = checks
    .flatMap((check) => check.checkedAt ?? [])
    .sort()
    .at(-1);
  if (!checkedAt) return warning("the stack has not checked it yet");
  const user = cluster?.ownUser ? ` as ${cluster.ownUser}` : "";
  return ok(`the stack reached it${user} at ${shortTime(checkedAt)}, and it is the cluster that was registered`);
}

/** Resolves to whether the checks ran in time. */
async function checkNow(fleet: FleetContext, name: string, waitSeconds: number): Promise<boolean> {
  const before = new Map((await fleet.store.checksOf(name)).map(({ module, wakes }) => [module, wakes]));
  await checkAtOnce(fleet, name);
  for (const deadline = performance.now() + waitSeconds * 1000; performance.now() < deadline; await sleep(POLL_MS)) {
    const checks = await fleet.store.checksOf(name);
    // Counting wakes, and not comparing times, keeps this machine's clock out of it.
    if (checks.every(({ module, ran }) => ran && ran.wakes > (before.get(module) ?? -1))) return true;
  }
  return false;
}

export function examineCredential(cluster: Cluster, now: Instant): Result {
  const { kind, expiresAt } = cluster.credential;
  const credential = kind === "eks" ? "an EKS token, minted as needed" : `a ${kind}`;
  if (!expiresAt) return ok(`${credential}, with no known expiry`);
  const renew = "register or import the cluster again";
  if (expiresAt <= now) return failed(`${credential} that expired at ${shortTime(expiresAt)}: ${renew}`);
  const detail = `${credential} that expires at ${shortTime(expiresAt)}`;
  return expiresSoon(cluster, now) ? warning(`${detail}: ${renew}`) : ok(detail);
}

export function examineAuditFlow({ name, lastEventAt, logGroup, certificateSubject }: Cluster, now: Instant): Result {
  if (lastEventAt && lastEventAt > after(now, -DAY)) return ok(`an event was kept at about ${shortTime(lastEventAt)}`);
  const setUp =
    (logGroup && `the subscription filter on ${logGroup}`) ||
    (certificateSubject && `that the forwarder's certificate has the subject ${certificateSubject}`) ||
    `the API server against "fieldwarden fleet connect ${name}"`;
  const silence = lastEventAt ? `no event has been kept since ${shortTime(lastEventAt)}` : "no event has been kept yet";
  // Noise leaves no trace, so a quiet cluster looks like a disconnected one.
  return warning(
    `${silence}. Audit events are optional. If you send them, and an edit with kubectl does not show here, check ${setUp}`,
  );
}
