import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.ts";

// Each test file has a process of its own, and would compile the same libraries again.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "node_modules/.cache/fieldwarden-compiled");

const onRealServers = { testTimeout: 120_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    globalSetup: "test/support/build-once.ts",
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 60_000 } },
      {
        test: {
          name: "engine",
          include: ["test/engine/**/*.test.ts"],
          globalSetup: "test/support/shared-control-plane.ts",
          ...onRealServers,
        },
      },
      { test: { name: "pipeline", include: ["test/pipeline/**/*.test.ts"], ...onRealServers } },
      { test: { name: "delivery", include: ["test/{infra,package,report}/**/*.test.ts"], ...onRealServers } },
    ],
  },
});
