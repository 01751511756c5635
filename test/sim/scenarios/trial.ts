// One orphaned volume on one cluster, for the tests of lost messages, outages and crashes.
import { isDeepStrictEqual } from "node:util";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { cluster, DAY, fleet, HOUR, invariants, volumeDropped } from "./scene.ts";

/** Sweeps are so rare that none can cover for an event or a retry. */
export const SWEEP = 30 * DAY;
const MOST_SCHEDULER_RUNS = 8;
const versions = volumeDropped("web");

export async function startTrial() {
  await fleet.setPolicy({ rollout: { waves: [], soakSeconds: 60 }, checks: { sweepSeconds: SWEEP } });
  const scene = await cluster("eu-1", versions);
  const { writes, auditLog } = scene.cluster;
  const live = () => scene.deployer.get(versions[2][0]);
  const isBroken = () => live().spec.template.spec.volumes !== undefined;

  return {
    ...scene,
    live,
    isBroken,

    /** The fault appears only after the cluster has been checked, so nothing but an event or a sweep can tell of it. */
    async breakUnnoticed() {
      await scene.notify();
      await fleet.tick();
      await scene.leaveOrphans();
      return auditLog.splice(0);
    },

    /** Converged, with the repair made once, journalled beforehand, and with images that are those of the real write. */
    async expectOneRepair() {
      await settle();
      expect([isBroken(), writes.length]).toEqual([false, 1]);
      const entries = fleet.journal("eu-1").filter(({ state }) => state !== "abandoned");
      expect(entries).toMatchObject([{ state: "written" }]);
      const { images } = JSON.parse(gunzipSync(fleet.aws.bucket.objects.get(`journal/eu-1/${entries[0].id}.json.gz`)));
      expect(images.before.metadata.resourceVersion).toBe(writes[0].before.metadata.resourceVersion);
      expect(images.after.spec).toEqual(writes[0].after.spec);
      expect(live().spec).toEqual(versions[2][0].spec);
    },

    /** One write for the repair, and two for the undo: values, then owners. */
    async expectUndone(before) {
      await settle();
      const owners = ({ metadata }) => metadata.managedFields.map(({ manager, fieldsV1 }) => [manager, fieldsV1]);
      expect([live().spec, owners(live())]).toEqual([before.spec, owners(before)]);
      // An undo that was cut off sends its values again, which changes nothing.
      const changes = writes.filter((write) => !isDeepStrictEqual(write.before, write.after));
      expect([scene.journalStates(), changes.length]).toEqual([["undone"], 3]);
    },
  };
}

/** Lets time pass, with nobody's help but the scheduler's, until the fleet holds nothing open. */
async function settle(): Promise<void> {
  await fleet.idle();
  for (let run = 0; run < MOST_SCHEDULER_RUNS && looseEnds().length > 0; run++) await fleet.tick(HOUR);
  expect(looseEnds()).toEqual([]);
  invariants.checkAtRest();
}

function looseEnds(): string[] {
  const stored = (kind) => fleet.aws.table.documents("state#eu-1", kind);
  const check = fleet.check("eu-1", "shop");
  if (!check?.checkedAt) return ["never checked"];
  return [
    check.setback?.reason,
    check.soak && "soaking",
    check.unsettled && "a write may be pending",
    check.undo.length > 0 && "an undo waits",
    ...stored("change#shop#").map(({ change, state }) => state !== "passed" && `${state} in ${change}`),
    ...stored("finding#").flatMap(({ open }) => open.map(({ reason, message }) => reason !== "excepted" && message)),
  ].filter(Boolean);
}
