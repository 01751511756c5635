import { expect, test } from "vitest";
import { orphanedVolume } from "./modules.ts";
import { POLICY, startProvingGround } from "./proving-ground.ts";

const ground = await startProvingGround();
const { stack } = ground;

test("events that come several times, at once and again later", async () => {
  const trial = await ground.trial(orphanedVolume);
  const events = await trial.breakUnnoticed();
  expect(await Promise.all([events, events, [...events, ...events]].map((batch) => trial.post(batch)))).toEqual([
    200, 200, 200,
  ]);
  await stack.idle();
  expect(await trial.isBroken()).toBe(false);
  await trial.post(events);
  await trial.expectOneRepair();
});

test("events that come newest first", async () => {
  const trial = await ground.trial(orphanedVolume);
  const events = await trial.breakUnnoticed();
  expect(events).toHaveLength(3);
  for (const event of events.toReversed()) {
    await trial.post([event]);
    await stack.idle();
    expect(await trial.isBroken()).toBe(false);
  }
  await trial.expectOneRepair();
});

test("no event at all", async () => {
  const trial = await ground.trial(orphanedVolume);
  await trial.breakUnnoticed();
  await stack.tick();
  await stack.idle();
  expect(await trial.isBroken()).toBe(true);
  stack.advanceClock(POLICY.checks.sweepSeconds);
  await stack.tick();
  await trial.expectOneRepair();
});

test("a notification that comes twice, and then an older one", async () => {
  const trial = await ground.trial(orphanedVolume);
  const earlier = new Date(stack.now().getTime() - 60_000).toISOString();
  const at = stack.now().toISOString();
  await trial.breakObject();
  await Promise.all([trial.notify({ at }), trial.notify({ at })]);
  await stack.idle();
  await trial.notify({ moduleVersion: "1", from: undefined, at: earlier });
  await trial.expectOneRepair();
});

test("the events of a repair cause no further work", async () => {
  const trial = await ground.trial(orphanedVolume);
  await trial.post(await trial.breakUnnoticed());
  await trial.expectOneRepair();
  const own = (await trial.events()).filter(({ user }) => user.username === "fieldwarden");
  expect(own.length).toBeGreaterThan(1);
  stack.calls.length = 0;
  expect(await trial.post(own)).toBe(200);
  await stack.idle();
  expect(new Set(stack.calls.map(({ caller, operation }) => `${caller} ${operation}`))).toEqual(
    new Set(["audit-webhook GetItem"]),
  );
});
