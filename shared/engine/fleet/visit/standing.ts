// Keeps a check's members, which are all that the scheduler knows of it, in step with how the check ended.

import type { Check } from "../../../fleet/check.ts";
import { hasReached, isAwaited, type Member, type Rollout } from "../../../fleet/rollout.ts";
import { STANDING_BY_CAUSE } from "../../../fleet/setback.ts";
import { holdOn } from "../../../fleet/settings.ts";
import { isCanary, waveOf } from "../../../fleet/waves.ts";
import type { Assignment } from "./assignment.ts";
import type { Visit } from "./visit.ts";

type Standing = Pick<Member, "state" | "note">;

/** The rollouts that a write would be made under. */
export function governingRollouts({ cluster }: Visit, { policyRollout, moduleRollout }: Assignment): Rollout[] {
  const isOnTrial = policyRollout?.state === "running" && hasReached(policyRollout, cluster);
  return [moduleRollout, isOnTrial ? policyRollout : undefined].filter((rollout) => rollout !== undefined);
}

/** `ended` is the check as it is about to be stored, and `silence` what its soak waits for. */
export async function recordStanding(
  visit: Visit,
  assignment: Assignment,
  ended: Check,
  silence?: string,
): Promise<void> {
  const { store, cluster } = visit;
  const rollouts = [assignment.moduleRollout, assignment.policyRollout].filter((rollout) => rollout !== undefined);
  const members = await store.membersOf(cluster.name, ended.module);
  // A member may be waiting for a run that was asked for during this one, and only that run can answer.
  if (members.some(isAwaited) && (await store.checks.get(ended))?.wakes !== ended.ran?.wakes) return;

  for (const rollout of rollouts) {
    const known = members.find((member) => member.rollout === rollout.id);
    if (known?.state === "regressed" || (!known && rollout.of === "policy" && rollout.state !== "running")) continue;
    const standing = standingIn(rollout, visit, ended, silence);
    // An answer that was given stays given.
    if (known?.state === "passed" && standing.state === "unreachable") continue;
    const id = { rollout: rollout.id, cluster: cluster.name, module: ended.module };
    const member = { ...id, wave: waveOf(rollout.waves, cluster), ...standing, written: known?.written };
    // If this loses a race, it is to a notification, which also has the check run again.
    await store.members.replace(known, member);
    if (rollout.of === "module" && rollout.state === "complete" && isAwaited(member) && member.wave > rollout.wave) {
      await store.rollouts.update({ id: rollout.id }, reopened);
    }
  }

  // A member that is ahead of this run looks left behind too. What made it has woken the check, which restores it.
  const isLeftBehind = ({ rollout, state }: Member): boolean =>
    state !== "passed" &&
    state !== "regressed" &&
    !rollouts.some(({ id }) => id === rollout) &&
    !ended.soak?.rollouts.includes(rollout);
  for (const member of members.filter(isLeftBehind)) {
    if (member.written) await store.members.put({ ...member, state: "passed", note: undefined });
    else await store.members.delete(member);
  }
}

function standingIn(rollout: Rollout, visit: Visit, check: Check, silence: string | undefined): Standing {
  const { cluster, settings, now } = visit;
  const { soak, setback, cursor } = check;
  // A rollout that takes over would find nothing to repair here, and then make the same untried repairs elsewhere.
  if (soak && (soak.rollouts.includes(rollout.id) || isCanary(cluster) || now() < soak.until)) {
    return { state: "soaking", note: setback?.cause === "unreachable" ? setback.reason : silence };
  }
  const isInForce = rollout.state === "complete" || (rollout.state === "running" && hasReached(rollout, cluster));
  // Under the earlier policy, a clean check says nothing of the new one.
  if (cursor || (rollout.of === "policy" && !isInForce)) return { state: "waiting" };
  // A policy has a member for each module, and one with nothing to repair must not pass for the whole cluster.
  if (rollout.of === "policy" && cluster.mode === "observe" && !setback) return { state: "observed" };
  // A hold on every cluster is not one cluster's trouble: passed over, it would let all waves open behind it.
  if (setback?.cause === "hold" && holdOn(settings.holds, check.module, now()))
    return { state: "waiting", note: setback.reason };
  // Another rollout's abort may be for good.
  if (setback?.cause === "aborted" && rollout.state !== "aborted") return { state: "stuck", note: setback.reason };
  return setback ? { state: STANDING_BY_CAUSE[setback.cause], note: setback.reason } : { state: "passed" };
}

function reopened(rollout: Rollout): Rollout {
  return rollout.state === "complete" ? { ...rollout, state: "running" } : rollout;
}
