import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { newCheck, nextPass } from "../../../shared/fleet/model/check.ts";
import { expiresSoon } from "../../../shared/fleet/model/cluster.ts";
import { notificationSchema } from "../../../shared/fleet/model/notification.ts";
import { PHASES, publishedBefore, versionsOf, withMilestone } from "../../../shared/fleet/model/progress.ts";
import { backoffSeconds, DAY, HOUR, after as later, MINUTE } from "../../../shared/fleet/model/time.ts";
import { isUndoneBy } from "../../../shared/fleet/model/undo.ts";
import { NOW, policy, SEEDED } from "./scenery.ts";

const told = (notices) =>
  notices.reduce(
    (progress, [version, phase, second, from]) =>
      withMilestone(progress, { version, phase, at: later(NOW, second) }, from),
    undefined,
  );

describe("notifications", () => {
  test("give the same result in any order, and however often", async () => {
    const version = fc.constantFrom("1", "2", "3", "4", "5", "6", "7");
    const notice = fc.tuple(
      version,
      fc.constantFrom(...PHASES.filter((phase) => phase !== "withdrawn")),
      fc.nat(5),
      fc.option(version, { nil: undefined }),
    );
    const deliveries = fc
      .array(notice, { minLength: 1, maxLength: 12 })
      .chain((sent) =>
        fc.tuple(fc.constant(sent), fc.shuffledSubarray([...sent, ...sent], { minLength: 2 * sent.length })),
      );
    await fc.assert(
      fc.property(deliveries, ([sent, received]) => {
        expect(told(received)).toEqual(told(sent));
      }),
      SEEDED,
    );
  });

  test.each([
    [
      "a plan, and then word of what runs",
      [
        ["2", "planned", 2],
        ["1", "applied", 1],
      ],
      { running: "1", upcoming: "2" },
    ],
    [
      "an upgrade",
      [
        ["2", "failing", 1, "1"],
        ["2", "applied", 2],
      ],
      { running: "2", upcoming: undefined, earlier: ["1"] },
    ],
    [
      "a rollback",
      [
        ["2", "applied", 1, "1"],
        ["1", "applied", 2],
      ],
      { running: "1", earlier: ["2"] },
    ],
    [
      "a plan for what already runs",
      [
        ["2", "applied", 1],
        ["2", "planned", 2],
      ],
      { upcoming: undefined, target: { phase: "applied" } },
    ],
    [
      "a failure of what already runs",
      [
        ["2", "applied", 1],
        ["2", "failing", 2],
      ],
      { running: "2", upcoming: "2" },
    ],
    [
      "a plan after a removal",
      [
        ["1", "applied", 1],
        ["1", "removed", 2],
        ["2", "planned", 3],
      ],
      { running: undefined, upcoming: "2" },
    ],
    [
      "a plan with the time of the apply before it",
      [
        ["2", "planned", 1],
        ["1", "applied", 1],
      ],
      { running: "1", upcoming: "2" },
    ],
    [
      "a withdrawal",
      [
        ["2", "planned", 1, "1"],
        ["2", "withdrawn", 2],
      ],
      { running: "1", upcoming: undefined },
    ],
    [
      "the withdrawal of another version",
      [
        ["3", "planned", 1, "1"],
        ["2", "withdrawn", 2],
      ],
      { upcoming: "3" },
    ],
  ])("%s", (_name, notices, expected) => {
    expect(versionsOf(told(notices))).toMatchObject(expected);
  });

  test.each([
    [{ phase: "applied" }, "either clusters or a selector"],
    [{ phase: "applied", clusters: ["a"], selector: {} }, "either clusters or a selector"],
    [{}, "give a phase, a manifest or both"],
    [{ phase: "applied", clusters: ["a#check"] }, "a cluster name has"],
    [{ phase: "applied", cluster: "a" }, "cluster"],
  ])("%j is refused", (rest, reason) => {
    expect(() => notificationSchema.parse({ version: 1, module: "shop", moduleVersion: "2", ...rest })).toThrow(reason);
  });
});

test("earlier versions go by number where they have one, and else by the time of publication", () => {
  const published = (...versions) => versions.map((version, index) => ({ version, publishedAt: later(NOW, index) }));
  expect(publishedBefore("1.10.0", published("2.0.0", "1.10.0", "1.9.0", "v1.2.0"))).toEqual(["v1.2.0", "1.9.0"]);
  expect(publishedBefore("0be1f3c", published("9fa15cd", "0be1f3c", "abc1234"))).toEqual(["9fa15cd"]);
});

describe("the next check", () => {
  const secondsUntil = (changes) =>
    (Date.parse(
      nextPass({ ...newCheck("eu-1", "shop", NOW), progress: told([["1", "applied", 0]]), ...changes }, policy(), NOW),
    ) -
      Date.parse(NOW)) /
    1000;
  const setback = (kind, seconds) => ({ setback: { kind, reason: "", retryAt: later(NOW, seconds) } });

  test("of a clean module is a sweep away, a little sooner on some clusters", () => {
    const waits = ["a", "b", "c"].map((cluster) => secondsUntil({ cluster }));
    expect(new Set(waits).size).toBe(3);
    expect(waits.filter((wait) => wait > 6 * HOUR || wait < 4.8 * HOUR)).toEqual([]);
  });

  test.each([
    ["a saved place", { cursor: {} }, 0],
    ["a held repair", setback("budget", 300), 300],
    ["an undo that failed", { undo: [{}] }, 2 * MINUTE],
    ["an unreachable cluster, whatever else waits", { ...setback("unreachable", 900), cursor: {}, undo: [{}] }, 900],
  ])("with %s", (_name, changes, seconds) => {
    expect(secondsUntil(changes)).toBe(seconds);
  });

  test("backs off by doubling, up to a limit", () => {
    expect([1, 2, 3, 6, 5000].map((failures) => backoffSeconds(failures, policy().checks))).toEqual([
      120,
      240,
      480,
      HOUR,
      HOUR,
    ]);
  });
});

test("the undo of a cluster leaves what was repaired after it was asked for", () => {
  const writtenAt = (seconds) => ({ id: "e", at: later(NOW, seconds), state: "written", rollouts: [] });
  const request = { askedAt: NOW, since: later(NOW, -HOUR) };
  expect([-2 * HOUR, -1, 1].map((seconds) => isUndoneBy(writtenAt(seconds), request))).toEqual([false, true, false]);
});

test("the undo of a rollout takes a write that was on its way, and leaves those made after a resume", () => {
  const writtenAt = (seconds) => ({ id: "e", at: later(NOW, seconds), state: "written", rollouts: ["shop@2"] });
  const request = { askedAt: NOW, rollout: "shop@2" };
  expect([-HOUR, 3, HOUR].map((seconds) => isUndoneBy(writtenAt(seconds), request))).toEqual([true, true, false]);
});

test.each([
  ["Kyma's, when it is due for rotation", DAY, 0.6 * DAY, false],
  ["Kyma's, when its rotation was missed", DAY, 0.8 * DAY, true],
  ["a year's, a month before", 365 * DAY, 335 * DAY, false],
  ["a year's, a week before", 365 * DAY, 358 * DAY, true],
  ["one that was stored with minutes left", 20 * MINUTE, 0, true],
])("a warning of expiry for %s", (_name, life, age, expected) => {
  expect(expiresSoon({ credential: { since: NOW, expiresAt: later(NOW, life) } }, later(NOW, age))).toBe(expected);
});
