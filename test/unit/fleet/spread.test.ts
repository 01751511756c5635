import { describe, expect, test } from "vitest";
import { newSpread, tolerated } from "../../../shared/fleet/model/spread.ts";
import { step } from "../../../shared/fleet/model/spread-step.ts";
import { after, HOUR, MINUTE } from "../../../shared/fleet/model/time.ts";
import { NOW, policy, regression } from "./scenery.ts";

const at = (seconds) => ({ now: after(NOW, seconds), policy: policy().rollout });
const on = (cluster, type, rest = {}) => ({ type, cluster, module: "shop", wave: 1, ...at(0), ...rest });
const turn = (cluster, state, rest = {}) => ({ change: "abc", cluster, module: "shop", wave: 1, state, ...rest });
const regressed = (cluster, rest = {}) => on(cluster, "regressed", { regression: regression({ cluster }), ...rest });
const polled = (seconds, poll) => ({ type: "polled", poll, ...at(seconds) });
const play = (from, ...events) => events.reduce((spread, event) => step(spread, event).state, from);

const fresh = newSpread({ id: "abc", module: "shop", title: "a repair", isStaged: true, fields: [] });
const onTrial = play(fresh, on("a", "wanted", { firstWave: 1, rollouts: [] }), on("a", "claimed"), on("a", "begun"));
const proven = play(onTrial, on("a", "passed", { byPods: true }));

describe("the first cluster", () => {
  test("is one, and only its own pass ends the trial", () => {
    expect(play(onTrial, on("b", "claimed"), on("b", "passed"), on("b", "released"))).toEqual(onTrial);
    expect(proven).toMatchObject({ first: undefined, witnesses: [{ cluster: "a" }] });
  });

  test("may not regress, and a resume takes another", () => {
    const halted = play(onTrial, regressed("a"), on("b", "claimed"));
    expect(halted).toMatchObject({ state: "halted", first: undefined, outbox: [{ type: "halted", cluster: "a" }] });
    expect(play(halted, on("", "resume"), on("b", "claimed")).first.cluster).toBe("b");
  });

  test("is given up on an operator's word, but no soak is cut short", () => {
    const waiting = play(onTrial, polled(0, { first: { turn: turn("a", "soaking") } }));
    const firstAfter = (seconds) => play(waiting, { type: "promote", ...at(seconds) }).first?.cluster;
    expect([firstAfter(5 * MINUTE), firstAfter(HOUR)]).toEqual(["a", undefined]);
  });
});

describe("a later step", () => {
  const large = { ...proven, step: { number: 1, wave: 1, size: 48, at: NOW } };
  const numberAfter = (seconds, poll) =>
    play(large, polled(seconds, { ready: [turn("z", "waiting")], ...poll })).step.number;

  test("lasts a soak, and is held up by a few silent clusters among many for an hour only", () => {
    const open = [turn("b", "soaking")];
    expect([numberAfter(MINUTE, {}), numberAfter(HOUR, { open }), numberAfter(2 * HOUR, { open })]).toEqual([1, 1, 2]);
  });

  test("opens only once the earlier ones have been sampled again", () => {
    const sampled = (seconds) => ({ witnesses: [turn("a", "passed", { sampledAt: after(NOW, seconds) })] });
    expect([numberAfter(HOUR, sampled(0)), numberAfter(HOUR, sampled(HOUR))]).toEqual([1, 2]);
  });

  test("halts on a canary at once, and otherwise on too large a share", () => {
    const stateAt = (reached) => play(large, regressed("b"), regressed("c"), polled(0, { reached })).state;
    expect([play(large, regressed("b", { wave: 0 })).state, stateAt(4), stateAt(64)]).toEqual([
      "halted",
      "halted",
      "running",
    ]);
  });
});

test.each([
  [{}, [0, 1, 6, 135]],
  [{ toleratedPercent: 0 }, [0, 0, 0, 0]],
  [{ toleratedRegressions: 2 }, [0, 1, 2, 2]],
])("with %j, so many of 1, 4, 100 and 5,000 clusters may regress", (rollout, counts) => {
  expect([1, 4, 100, 5000].map((count) => tolerated(count, policy({ rollout }).rollout))).toEqual(counts);
});

test("a person is asked for approval once, however many clusters have the change", () => {
  const asked = play(fresh, on("a", "approvalNeeded", { why: "" }), on("b", "approvalNeeded", { why: "" }));
  expect(asked.outbox).toMatchObject([{ type: "needs-approval", command: "fieldwarden fleet approve abc" }]);
});
