// Workload health, noted before the first write and compared some time after the last.
import pMap from "p-map";
import { type Check, dueBy, type Soak } from "../../../fleet/check.ts";
import { compareHealth, healthOf, isWorkload } from "../../../fleet/health.ts";
import { withRegression } from "../../../fleet/rollout.ts";
import { after } from "../../../fleet/time.ts";
import { waveOf } from "../../../fleet/waves.ts";
import { describeRef, identityOf, type KubeObject, refOf } from "../../../ownership/object.ts";
import { governingRollouts } from "./standing.ts";
import type { Brief, Subject } from "./subject.ts";
import { type Contact, readObject } from "./visit.ts";

const MAX_WORKLOADS_WATCHED = 200;
/** A soak runs a little long, so that a run of writes need not store a new end for each. */
const SLACK = 1.1;

/** The result must be called before each write: what it stores is what finds the write again after a crash. */
export function soakStarter(contact: Contact, subject: Subject, brief: Brief): (live: KubeObject) => Promise<void> {
  const { store, cluster, now } = contact;
  const { soakSeconds } = subject.policy.rollout;
  const rollouts = governingRollouts(contact, subject);
  let isEnrolled = false;

  return async (live) => {
    const objects = subject.check.soak ? [live] : [live, ...(await workloadsOf(contact, brief, live))];
    const extended = (check: Check): Check => {
      const { soak } = check;
      const lastsLongEnough = soak !== undefined && soak.until >= after(now(), soakSeconds);
      const until = lastsLongEnough ? soak.until : after(now(), soakSeconds * SLACK);
      const ids = [...new Set([...(soak?.rollouts ?? []), ...rollouts.map(({ id }) => id)])];
      const before = withBaselines(soak?.before ?? [], objects);
      return dueBy({ ...check, unsettled: true, soak: { until, rollouts: ids, before } }, until);
    };
    const stored = await store.checks.update(subject.check, extended);
    if (!stored) throw new Error(`${cluster.name} was removed during the pass`);
    subject.check = stored;

    for (const rollout of isEnrolled ? [] : rollouts) {
      const id = { rollout: rollout.id, cluster: cluster.name, module: stored.module };
      await store.members.change(id, (member) => {
        if (member?.state === "regressed") return member;
        return { ...id, wave: waveOf(rollout.waves, cluster), state: "soaking", written: true };
      });
    }
    isEnrolled = true;
  };
}

/** Ends a soak whose time is up. Resolves to what it still waits for, if a controller has not yet answered. */
export async function judgeSoak(contact: Contact, subject: Subject): Promise<string | undefined> {
  const { soak } = subject.check;
  if (!soak || contact.now() < soak.until) return undefined;
  const verdicts = await pMap(
    soak.before,
    async ({ object, health }) => {
      const live = await readObject(contact.api, object);
      return { name: describeRef(object), verdict: live ? compareHealth(health, live) : "fine" };
    },
    { concurrency: subject.policy.load.concurrency },
  );
  const named = (wanted: string): string =>
    verdicts
      .filter(({ verdict }) => verdict === wanted)
      .map(({ name }) => name)
      .slice(0, 5)
      .join(", ");

  if (named("regressed")) await recordRegression(contact, subject, soak, `${named("regressed")} lost health`);
  else if (named("silent")) return `the status of ${named("silent")} has not caught up with the repair`;
  const ended = await contact.store.checks.update(subject.check, (check) => ({ ...check, soak: undefined }));
  subject.check = ended ?? subject.check;
  return undefined;
}

async function recordRegression(contact: Contact, subject: Subject, soak: Soak, note: string): Promise<void> {
  const { store, cluster } = contact;
  const { module } = subject.check;
  for (const id of soak.rollouts) {
    const rollout = await store.rollouts.update({ id }, (current) => {
      const member = { cluster: cluster.name, wave: waveOf(current.waves, cluster) };
      return withRegression(current, member, subject.policy.rollout.toleratedRegressions);
    });
    if (!rollout) continue;
    const wave = waveOf(rollout.waves, cluster);
    await store.members.put({
      rollout: id,
      cluster: cluster.name,
      module,
      wave,
      state: "regressed",
      note,
      written: true,
    });
    if (rollout.state === "halted") contact.log("error", "rollout halted", { rollout: id, reason: rollout.note });
  }
  contact.count("Regressions");
  contact.log("warn", "workloads regressed", { module, reason: note, rollouts: soak.rollouts });
}

/** A repair of a Secret or a Service shows only in the workloads beside it. */
async function workloadsOf({ api, settings }: Contact, brief: Brief, live: KubeObject): Promise<KubeObject[]> {
  const placed = brief.declared.filter(isWorkload).map((workload) => ({
    ...refOf(workload),
    namespace: workload.metadata.namespace || brief.request.defaultNamespace,
  }));
  const others = new Map(placed.map((ref) => [identityOf(ref), ref]));
  others.delete(identityOf(refOf(live)));
  const refs = [...others.values()].slice(0, MAX_WORKLOADS_WATCHED);
  const found = await pMap(refs, (ref) => readObject(api, ref), { concurrency: settings.policy.load.concurrency });
  return found.filter((workload) => workload !== undefined);
}

/** The first note of an object stands. */
function withBaselines(known: Soak["before"], objects: KubeObject[]): Soak["before"] {
  const noted = new Set(known.map(({ object }) => identityOf(object)));
  const added = objects
    .map((object) => ({ object: refOf(object), health: healthOf(object) ?? 0 }))
    .filter(({ object, health }) => health > 0 && !noted.has(identityOf(object)));
  return [...known, ...added].slice(0, 2 * MAX_WORKLOADS_WATCHED);
}
