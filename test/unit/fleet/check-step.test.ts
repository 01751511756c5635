import { describe, expect, test } from "vitest";
import { isFailureRecent, newCheck, versionsIn } from "../../../shared/fleet/model/check.ts";
import { stepCheck } from "../../../shared/fleet/model/check-step.ts";
import { HOUR, after as later } from "../../../shared/fleet/model/time.ts";
import { NOW, policy, regression } from "./scenery.ts";

const fresh = newCheck("eu-1", "shop", NOW);
const stateAfter = (events, from = fresh) => events.reduce((check, event) => stepCheck(check, event).state, from);
const announced = (version, phase, { from, received = 0 } = {}) => ({
  type: "announced",
  now: NOW,
  announcement: {
    module: "shop",
    milestone: { version, phase, at: NOW },
    from,
    publishedEarlier: [],
    receivedAt: later(NOW, received),
  },
});
const found = (from, version) => ({ type: "versionFound", from, version, publishedEarlier: [], now: later(NOW, HOUR) });
const ran = (result = {}, wakes = 0) => ({
  type: "ran",
  ran: { at: NOW, wakes },
  result: { warnings: [], undone: [], ignored: [], recovered: false, ...result },
  policy: policy(),
  now: NOW,
});

describe("a check", () => {
  test("takes the same notification twice as no news, but a repeated failure as a new receipt", () => {
    const applied = stateAfter([announced("2", "applied")]);
    expect(stateAfter([announced("2", "applied", { received: HOUR })], applied)).toBe(applied);
    const failing = stateAfter([announced("2", "failing")]);
    const repeated = stateAfter([announced("2", "failing", { received: 6 * HOUR })], failing);
    expect([failing, repeated].map((check) => isFailureRecent(check, later(NOW, 13 * HOUR)))).toEqual([false, true]);
  });

  test("learns the versions before the running one, also if that is announced after a later plan", () => {
    const applied = announced("3", "applied");
    applied.announcement.publishedEarlier = ["1", "2"];
    expect(stateAfter([announced("4", "planned"), applied]).publishedEarlier).toEqual(["1", "2"]);
  });

  test("is corrected by a rollback, and takes the version that may never have run for no evidence", () => {
    const check = stateAfter([announced("2", "applied", { from: "1" }), found("2", "1")]);
    expect(versionsIn(check)).toMatchObject({ running: "1", upcoming: undefined, earlier: [] });
    expect(check.outbox).toMatchObject([{ type: "wrong-version", cluster: "eu-1" }]);
  });

  test("keeps a plan when the running version is corrected, and tells nobody when the plan has come true", () => {
    const planned = stateAfter([announced("3", "planned", { from: "1" })]);
    expect(versionsIn(stateAfter([found("1", "2")], planned))).toMatchObject({
      running: "2",
      upcoming: "3",
      earlier: ["1"],
    });
    const applied = stateAfter([found("1", "3")], planned);
    expect([versionsIn(applied).running, applied.outbox]).toEqual(["3", undefined]);
  });

  test("stores a regression, its event and its undo in one step, and remembers it until the workload recovers", () => {
    const event = { type: "regressed", regression: regression(), before: [], undoes: "soak" };
    const check = stateAfter([event, event, ran()]);
    expect(check).toMatchObject({
      undo: [{ soak: "soak" }],
      outbox: [{ type: "regressed" }],
      harm: { regressions: [{}] },
    });
    expect(stateAfter([ran({ recovered: true })], check).harm).toBeUndefined();
  });

  test("of a discovered module rests when it has nothing to write, unless it was woken during its run", () => {
    expect(stateAfter([ran()]).dueAt).toBeUndefined();
    expect(stateAfter([{ type: "woken", now: NOW }, ran()]).dueAt).toBe(NOW);
  });
});
