import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { watchfulJournal } from "../../../shared/fleet/remediate/journal.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const migration = { id: "entry", proposal: { irreversible: true } };

async function migrating(askAgain) {
  const journal = watchfulJournal({ begin: async () => {}, mark: async () => {} }, { askAgain, ageOfAnswer: () => 0 });
  await journal.begin(migration);
  return journal;
}

test.each([
  ["closes", async () => ({ kind: "paused" })],
  ["cannot be read", () => Promise.reject(new Error("no table"))],
])("a migration is told to stop within seconds when the gate %s", async (_name, answer) => {
  const askAgain = vi.fn(async () => undefined);
  const { closed } = await migrating(askAgain);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(closed.aborted).toBe(false);

  askAgain.mockImplementation(answer);
  await vi.advanceTimersByTimeAsync(3000);
  expect(closed.aborted).toBe(true);
});

test("no timer outlives a migration, however it ends", async () => {
  await (await migrating(vi.fn())).mark(migration, "written");
  (await migrating(vi.fn())).stopWatching();
  expect(vi.getTimerCount()).toBe(0);
});
