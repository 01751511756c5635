import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { obstacles } from "../../../shared/fleet/model/gate.ts";
import { NO_MODULE } from "../../../shared/fleet/model/names.ts";
import { DAY, HOUR, after as later, MINUTE } from "../../../shared/fleet/model/time.ts";
import { waveOf } from "../../../shared/fleet/model/waves.ts";
import { nextOpening, windowSchema } from "../../../shared/fleet/model/windows.ts";
import { budgetShares } from "../../../shared/fleet/remediate/limits.ts";
import { cluster, NOW, policy, rollout, SEEDED } from "./scenery.ts";

function kinds({ settings = {}, ...facts } = {}) {
  const open = {
    now: NOW,
    cluster: cluster(),
    module: "shop",
    isAnnounced: true,
    moduleRollout: rollout(),
    restartsPods: false,
  };
  const all = { policy: policy({ mode: "enforce" }), revision: 1, holds: [], ...settings };
  return obstacles({ ...open, settings: all, policyRollout: undefined, ...facts }).map(({ kind }) => kind);
}

const hold = (changes = {}) => ({ until: later(NOW, HOUR), reason: "", ...changes });
const discovering = { policy: policy({ mode: "enforce", discovered: "enforce" }) };
const toEnforce = { transition: { rollout: "policy-1", baseline: policy() } };

describe("the conditions that follow from stored state", () => {
  test.each([
    ["nothing in the way", {}, []],
    ["a new fleet", { settings: { policy: policy() } }, ["observe"]],
    [
      "an enforcing cluster in an observing fleet",
      { settings: { policy: policy() }, cluster: cluster({ mode: "enforce" }) },
      [],
    ],
    [
      "a module named like a property of every object",
      { settings: { policy: policy() }, module: "constructor" },
      ["observe"],
    ],
    ["a hold on this module", { settings: { holds: [hold({ module: "shop" })] } }, ["hold"]],
    ["a hold on another module", { settings: { holds: [hold({ module: "other" })] } }, []],
    ["a hold that has just expired", { cluster: cluster({ holds: [hold({ until: NOW })] }) }, []],
    ["a halted rollout", { moduleRollout: rollout({ state: "halted" }) }, ["halted"]],
    ["an object of no release in a fleet that enforces", { module: NO_MODULE, isAnnounced: false }, ["observe"]],
    ["a discovered release in a fleet that enforces", { isAnnounced: false }, ["observe"]],
    [
      "that release on an enforcing cluster",
      { isAnnounced: false, cluster: cluster({ mode: "enforce" }) },
      ["observe"],
    ],
    ["that release once the policy says so", { isAnnounced: false, settings: discovering }, []],
    [
      "that release under a hold outside modules",
      { isAnnounced: false, settings: { ...discovering, holds: [hold({ module: NO_MODULE })] } },
      ["hold"],
    ],
    [
      "a release that has the name of an enforcing module",
      { isAnnounced: false, settings: { policy: policy({ modules: { shop: "enforce" } }) } },
      ["observe"],
    ],
    ["an approved cause in a new fleet", { isApproved: true, settings: { policy: policy() } }, []],
    [
      "an approved cause on a cluster that observes",
      { isApproved: true, cluster: cluster({ mode: "observe" }) },
      ["observe"],
    ],
    [
      "an approved cause under a halted rollout",
      { isApproved: true, moduleRollout: rollout({ state: "halted" }) },
      ["halted"],
    ],
    ["a policy that is rolling out", { settings: toEnforce, policyRollout: rollout() }, []],
    ["a policy that was aborted", { settings: toEnforce, policyRollout: rollout({ state: "aborted" }) }, ["observe"]],
    ["several at once", { settings: { paused: { since: NOW, reason: "" }, holds: [hold()] } }, ["paused", "hold"]],
  ])("%s", (_name, facts, expected) => {
    expect(kinds(facts)).toEqual(expected);
  });
});

describe("windows", () => {
  const opening = (window, now, repair = {}) =>
    nextOpening([windowSchema.parse(window)], { labels: {}, restartsPods: false, ...repair }, now);
  const sundayNight = { days: ["Sun"], start: "22:00", end: "04:00" };

  test("one that passes midnight belongs to the day on which it opens, also across the end of the week", () => {
    expect(opening(sundayNight, "2026-03-02T03:59:59.000Z")).toBeUndefined();
    expect(opening(sundayNight, "2026-03-02T04:00:00.000Z")).toBe("2026-03-08T22:00:00.000Z");
  });

  test("follow their time zone through the year", () => {
    const berlin = { start: "02:00", end: "05:00", timeZone: "Europe/Berlin" };
    expect(opening(berlin, "2026-01-10T12:00:00.000Z")).toBe("2026-01-11T01:00:00.000Z");
    expect(opening(berlin, "2026-07-10T12:00:00.000Z")).toBe("2026-07-11T00:00:00.000Z");
  });

  test("govern only the clusters and repairs that they name", () => {
    const narrow = { ...sundayNight, selector: { region: "eu" }, governs: "restarts" };
    expect(opening(narrow, NOW, { labels: { region: "eu" }, restartsPods: true })).toBeDefined();
    expect(opening(narrow, NOW, { labels: { region: "us" }, restartsPods: true })).toBeUndefined();
    expect(opening(narrow, NOW, { labels: { region: "eu" } })).toBeUndefined();
  });

  test("are open at the opening that they give, and closed a minute before", async () => {
    const time = fc.nat(24 * 60 - 1).map((minute) => later("2026-01-01T00:00:00.000Z", minute * MINUTE).slice(11, 16));
    const days = fc.subarray(["Mon", "Wed", "Sat", "Sun"], { minLength: 1 });
    const windows = fc.record({ days, start: time, end: time, timeZone: fc.constantFrom("UTC", "Asia/Kolkata") });
    await fc.assert(
      fc.property(windows, fc.nat(7 * DAY), (window, seconds) => {
        const next = opening(window, later(NOW, seconds));
        fc.pre(next !== undefined);
        expect([opening(window, next), opening(window, later(next, -MINUTE))]).toEqual([undefined, next]);
      }),
      SEEDED,
    );
  });

  test("an unknown time zone is refused", () => {
    expect(() => policy({ windows: [{ ...sundayNight, timeZone: "Mars/Olympus" }] })).toThrow("expected a time zone");
  });
});

test("every cluster can draw on exactly the whole budget", async () => {
  await fc.assert(
    fc.property(fc.nat(100_000), fc.string(), (limit, name) => {
      const byShard = (shares) => shares.toSorted((a, b) => a.shard - b.shard);
      expect(budgetShares(limit, name).reduce((sum, share) => sum + share.limit, 0)).toBe(limit);
      expect(byShard(budgetShares(limit, name))).toEqual(byShard(budgetShares(limit, "another")));
    }),
    SEEDED,
  );
});

test("waves take canaries first, then by label and share, and the rest last", () => {
  const { waves } = policy({
    rollout: {
      waves: [
        { name: "dev", selector: { tier: "dev" } },
        { name: "early", percent: 10 },
      ],
    },
  }).rollout;
  expect(waveOf(waves, { name: "a", labels: { canary: "true", tier: "dev" } })).toBe(0);
  expect(waveOf(waves, { name: "a", labels: { tier: "dev" } })).toBe(1);
  const fleet = Array.from({ length: 5000 }, (_, index) => waveOf(waves, { name: `cluster-${index}`, labels: {} }));
  expect(new Set(fleet)).toEqual(new Set([2, 3]));
  expect(fleet.filter((wave) => wave === 2).length / fleet.length).toBeCloseTo(0.1, 1);
});
