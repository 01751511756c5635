import { counted } from "../../../shared/basics/words.ts";
import type { Check } from "../../../shared/fleet/model/check.ts";
import { after, MINUTE } from "../../../shared/fleet/model/time.ts";
import { readSettings } from "../../../shared/fleet/store/shared-state.ts";
import { shortTime } from "../../terminal/style.ts";
import { queueDepths } from "../context.ts";
import type { FleetContext } from "../open-stack.ts";
import { failed, ok, type Result, warning } from "./result.ts";

const LATE_SECONDS = 30 * MINUTE;
const WEBHOOK_TIMEOUT_MS = 15_000;

export async function examineSettings({ store, stack }: FleetContext): Promise<Result> {
  const { paused, policy } = await readSettings(store);
  if (paused) return warning(`${stack} is paused, and writes nothing until "fieldwarden fleet resume"`);
  return ok(`${stack} is in mode ${policy.mode}`);
}

export async function examineQueues(fleet: FleetContext): Promise<Result> {
  const { waiting, deadLetters: dead } = await queueDepths(fleet);
  if (dead > 0) return warning(`${counted(dead, "dead letter")}: "fieldwarden fleet dead-letters list" says why`);
  return ok(`${counted(waiting, "work item")} waiting, no dead letters`);
}

export function examineSchedule({ now }: FleetContext, checks: Check[]): Result {
  const lateBefore = after(now(), -LATE_SECONDS);
  const late = checks.flatMap(({ dueAt }) => (dueAt && dueAt < lateBefore ? dueAt : [])).sort();
  if (!late[0]) return ok("no check is late");
  const since = `the first was due at ${shortTime(late[0])}`;
  return failed(`${counted(late.length, "check")} not run, ${since}: see the logs of schedule and remediate`);
}

/** A 401 for no token shows that the API, the route and the function all work. */
export async function examineWebhook({ deployment: { webhookUrl } }: FleetContext): Promise<Result> {
  try {
    const signal = AbortSignal.timeout(WEBHOOK_TIMEOUT_MS);
    const { status } = await fetch(webhookUrl, { method: "POST", body: "[]", redirect: "manual", signal });
    if (status === 401) return ok(`${webhookUrl} answers, and asks for a token`);
    return failed(`${webhookUrl} answers ${status} to a request with no token, not 401`);
  } catch (error) {
    const { message } = ((error as Error).cause ?? error) as Error;
    return warning(`${webhookUrl} cannot be reached from here (${message}); it may demand a client certificate`);
  }
}
