import { defineConfig } from "vitest/config";

const onRealServers = { testTimeout: 120_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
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
