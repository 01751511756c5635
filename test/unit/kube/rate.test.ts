import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { SECRETS } from "../../../shared/cluster/resources.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { serve } from "../../support/loopback.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn(async () => {}) }));

test("after a first second's worth, requests are spaced out to the rate, and an idle hour saves up no more", async () => {
  const { url, stop } = await serve((_request, response) => response.end("{}"));
  const clock = vi.spyOn(performance, "now");
  onTestFinished(() => [stop(), clock.mockRestore()]);
  const connection = { server: url, agent: async () => new Agent(), headers: async () => ({}) };
  const client = new KubeClient(connection, { requestsPerSecond: 4 });

  for (const now of [0, 3_600_000]) {
    clock.mockReturnValue(now);
    sleep.mockClear();
    await Promise.all(Array.from({ length: 7 }, () => client.list(SECRETS, {})));
    expect(sleep.mock.calls.flat()).toEqual([250, 500, 750]);
  }
});
