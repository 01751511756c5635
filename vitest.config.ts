import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.ts";

// Each test file has a process of its own, and would compile the same libraries again.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "node_modules/.cache/fieldwarden-compiled");

const CONTROL_PLANE = "test/support/shared-control-plane.ts";

/** Starts no server and builds nothing. `npm run test:quick` runs these projects. */
function quick(name: string, options = {}) {
  return { test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout: 60_000, ...options } };
}

function onRealServers(name: string, folders = name, ...setup: string[]) {
  const globalSetup = ["test/support/build.ts", ...setup];
  const include = [`test/${folders}/**/*.test.ts`];
  return { test: { name, include, globalSetup, testTimeout: 120_000, hookTimeout: 180_000 } };
}

export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    projects: [
      quick("unit"),
      quick("frozen"),
      quick("rules", { isolate: false, globalSetup: process.env.RECORD_RULES === "1" ? CONTROL_PLANE : [] }),
      // Node loads its modules, which is faster, and lets the simulation give the commands another stack.
      quick("sim", { experimental: { viteModuleRunner: false } }),
      onRealServers("package"),
      onRealServers("engine", "engine", CONTROL_PLANE),
      onRealServers("pipeline"),
      onRealServers("delivery", "{infra,report}"),
      // Only `npm run test:gitops` has the real Argo CD and Flux, and a network for them.
      ...(process.env.GITOPS_CRDS ? [onRealServers("gitops")] : []),
    ],
  },
});
