// Shows that the random scenarios bite: each test breaks the product in one place, and some seed must notice.
import { afterEach, expect, test, vi } from "vitest";
import { explore } from "./random/explore.ts";

const planted = vi.hoisted(() => new Set<string>());
afterEach(() => planted.clear());

vi.mock("../../shared/fleet/store/shared-state.ts", async (original) => {
  const state = await original();
  const seen = async (settings) => ({ ...(await settings), ...(planted.has("pause") && { paused: undefined }) });
  const sharedState = (...args) => {
    const shared = state.sharedState(...args);
    return { ...shared, settings: () => seen(shared.settings()) };
  };
  return { ...state, sharedState, readSettings: (store) => seen(state.readSettings(store)) };
});

vi.mock("../../shared/fleet/store/trials.ts", async (original) => {
  const trials = await original();
  const blind =
    (name, answer) =>
    (...args) =>
      planted.has("names") ? answer : trials[name](...args);
  return { ...trials, rivalOf: blind("rivalOf", undefined), reserveFields: blind("reserveFields", true) };
});

vi.mock("../../shared/fleet/store/packed.ts", async (original) => {
  const packed = await original();
  const putPacked = (...args) =>
    packed.putPacked(...args).catch((error) => {
      if (!planted.has("images")) throw error;
    });
  return { ...packed, putPacked };
});

vi.mock("../../shared/engine/undo.ts", async (original) => {
  const undo = await original();
  return { ...undo, settleEntry: async (...args) => (planted.has("settle") ? "abandoned" : undo.settleEntry(...args)) };
});

/** Plays only the short scenarios that have a step which could show the fault. The others would only cost time. */
function search(isApt, shrink = false): Promise<void> {
  return explore({ count: 20_000, shrink, only: ({ steps }) => steps.length <= 6 && steps.some(isApt) });
}

test("a gate that overlooks the pause is found, and its scenario shrinks to the pause", async () => {
  planted.add("pause");

  const { message } = await search(({ command }) => command === "pause", true).catch((error) => error);

  expect(message).toMatch(/^Seed \d+ fails.*no write outside the gate.*the fleet is paused/);
  expect(message).toContain('"command":"pause"');
  expect(message.match(/"do":/g).length).toBeLessThan(5);
});

test("a fleet that takes one change under two names for two is found", async () => {
  planted.add("names");
  const only = ({ namedAfter, module, steps }) => namedAfter === "nothing" && !module.isPublished && steps.length <= 6;

  await expect(explore({ count: 20_000, shrink: false, only })).rejects.toThrow("one cluster first");
});

test.each([
  [
    "a journal that goes on when it cannot store the object",
    "images",
    "bucket fail",
    "every write is journalled first",
  ],
  [
    "a recovery that takes every interrupted write for abandoned",
    "settle",
    "cluster kill-after",
    "the journal is true",
  ],
])("%s is found", async (_what, name, hit, invariant) => {
  planted.add(name);

  await expect(search(({ service, fault }) => `${service} ${fault}` === hit)).rejects.toThrow(invariant);
});
