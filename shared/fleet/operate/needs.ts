// What waits for a person. Events tell of most of these once; this is the list of those that still hold.

import { counted } from "../../basics/words.ts";
import { type Check, isOverdue } from "../model/check.ts";
import type { Cluster } from "../model/cluster.ts";
import type { FleetEvent } from "../model/events.ts";
import type { FleetPolicy } from "../model/fleet-policy.ts";
import { describeRegression } from "../model/regression.ts";
import type { Rollout } from "../model/rollout.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { UndoTask } from "../model/undo.ts";
import type { ActiveCause } from "./causes.ts";

/** A repair that has failed so often in a row is not going to mend itself. */
const FAILURES_TOLERATED = 2;
const SAMPLE_OVERDUE_SECONDS = 30 * MINUTE;

export type Need = Omit<FleetEvent, "version" | "id" | "at" | "type"> & {
  type: FleetEvent["type"] | "unreachable" | "failing";
};

/** Only the first release halted a rollout as such. */
export function needsOfRollout({ id, state, note }: Rollout): Need[] {
  const command = `fieldwarden fleet rollout show ${id}`;
  return state === "halted"
    ? [{ type: "halted", rollout: id, message: `Rollout ${id} is halted: ${note}.`, command }]
    : [];
}

export function needsOfCause({ id, module, title, state, note, stalled }: ActiveCause): Need[] {
  const need = (type: Need["type"], news: string, command = `findings --cause ${id}`): Need[] => [
    {
      type,
      cause: id,
      module,
      message: `The repair of ${title} in ${module} ${news}.`,
      command: `fieldwarden fleet ${command}`,
    },
  ];
  if (state === "halted") return need(state, `is halted: ${note}`);
  if (state === "unproven") return need(state, `is unproven, and goes no further: ${note}`);
  if (state === "needs-approval") return need(state, `waits for approval${note ? `: ${note}` : ""}`, `approve ${id}`);
  return stalled ? need("stalled", `is still ${note}`) : [];
}

/** A cluster may be down for a while. One that refuses its credential does not mend itself. */
export function needsOfCluster(
  { name, unreachable }: Pick<Cluster, "name" | "unreachable">,
  { rollout }: FleetPolicy,
  now: Instant,
): Need[] {
  if (!unreachable || !(unreachable.isRefused || now >= after(unreachable.since, rollout.stallSeconds))) return [];
  const message = `${name} has not been checked since ${unreachable.since}: ${unreachable.reason}`;
  return [{ type: "unreachable", cluster: name, message, command: `fieldwarden fleet status ${name}` }];
}

export function needsOfCheck(check: Check, policy: FleetPolicy, now: Instant): Need[] {
  const { cluster, module, harm, undoStalled, setback: requeue, soak, failures } = check;
  const latest = harm?.regressions.at(-1);
  const why = requeue ? `: ${requeue.reason}` : "";
  const isUnsampled = soak && now >= after(check.sampleAt ?? soak.until, SAMPLE_OVERDUE_SECONDS);
  const isFailing = requeue?.kind === "breaker" || (requeue?.kind === "failed" && failures > FAILURES_TOLERATED);
  const isUnchecked = check.dueAt && requeue?.kind !== "unreachable" && isOverdue(check, policy, now);
  const messages: [Need["type"], string | false | undefined][] = [
    ["regressed", latest && `On ${cluster}, ${describeRegression(latest)}, and has not recovered.`],
    ["stalled", undoStalled && `An undo on ${cluster} is still waiting${why}.`],
    ["stalled", isUnsampled && `Nothing can tell whether the repair of ${module} on ${cluster} has done harm${why}.`],
    ["stalled", isUnchecked && `The check of ${module} on ${cluster} has missed a whole sweep${why}.`],
    ["wrong-version", requeue?.kind === "misfit" && `${module} is not repaired on ${cluster}${why}.`],
    ["failing", isFailing && `${module} is not repaired on ${cluster}${why}.`],
  ];
  const command = `fieldwarden fleet status ${cluster}`;
  return messages.flatMap(([type, message]) => (message ? [{ type, cluster, module, message, command }] : []));
}

export function needsOfUndo(tasks: UndoTask[]): Need[] {
  return tasks
    .filter(({ refused }) => refused > 0)
    .map(({ cluster, module, refused, refusal }) => ({
      type: "undo-refused",
      cluster,
      module,
      message: `On ${cluster}, ${counted(refused, "repair")} could not be undone: ${refusal}`,
      command: `fieldwarden fleet journal ${cluster}`,
    }));
}
