import * as z from "zod";
import { policySchema } from "../../ownership/policy/policy-schema.ts";
import { moduleName } from "./names.ts";
import { DAY, HOUR, MINUTE } from "./time.ts";
import { wavesSchema } from "./waves.ts";
import { windowSchema } from "./windows.ts";

const modeSchema = z.enum(["observe", "enforce"]);
export type Mode = z.output<typeof modeSchema>;

function seconds(least: number, standard: number, meaning: string): z.ZodDefault<z.ZodNumber> {
  const most = 30 * DAY;
  return z.number().min(least).max(most).default(standard).describe(meaning);
}

const rollout = z.strictObject({
  waves: wavesSchema.prefault([{ name: "early", percent: 10 }]).describe("Between the canaries and the rest."),
  soakSeconds: seconds(0, 10 * MINUTE, "How long workloads must stay well after a write."),
  toleratedPercent: z
    .number()
    .min(0)
    .max(100)
    .default(2)
    .describe("The share of clusters that may regress, with a margin for chance. No canary may, nor a first cluster."),
  toleratedRegressions: z.int().min(0).max(100).optional().describe("The most that may regress, whatever their share."),
  onRegression: z
    .enum(["halt", "undo"])
    .default("halt")
    .describe("With `undo`, the repairs are also undone on each cluster that regresses."),
  stallSeconds: seconds(1, 4 * HOUR, "How long a change waits for one cluster before a person is told."),
});

const budgets = z.strictObject({
  metadataPerHour: z.int().min(0).default(5000).describe("Repairs that restart no pod, across the fleet."),
  restartsPerHour: z.int().min(0).default(200).describe("Repairs that restart pods, across the fleet."),
});

const breaker = z.strictObject({
  repairs: z.int().min(1).max(100).default(3).describe("How often one object may get the same repair."),
  withinSeconds: seconds(1, DAY, "In how long."),
});

const checks = z.strictObject({
  sweepSeconds: seconds(1, 6 * HOUR, "Between two checks of a module on a cluster, when all is well."),
  retrySeconds: seconds(0, 2 * MINUTE, "Before the first retry. Each further wait is twice as long."),
  maxBackoffSeconds: seconds(0, HOUR, "The longest wait for a retry."),
  restartSeconds: seconds(0, 15 * MINUTE, "How long a restart that has not settled holds up a cluster's next one."),
});

const load = z.strictObject({
  requestsPerSecond: z.number().min(1).max(1000).default(50).describe("To one cluster."),
  concurrency: z.int().min(1).max(32).default(4).describe("Objects in work at once in one cluster."),
  timeoutSeconds: z.number().min(0.1).max(60).default(15).describe("For one request."),
});

/** The engine's policy, and how a fleet applies it. */
export const fleetPolicySchema = policySchema.safeExtend({
  mode: modeSchema.default("observe").describe("Whether repairs are written, or only planned."),
  modules: z
    .record(moduleName, modeSchema)
    .default({})
    .describe("A mode for single modules. `observe` on either a module or a cluster wins."),
  outsideModules: z.boolean().default(true).describe("Also check objects that belong to no release."),
  discovered: z
    // In YAML as kubectl reads it, a bare `off` is `false`.
    .union([z.enum(["off", "observe", "enforce"]), z.literal(false).transform(() => "off" as const)], {
      error: "expected off, observe or enforce",
    })
    .optional()
    .describe(
      "The most that is done for what nobody announced. By default `observe`, or `off` without `outsideModules`.",
    ),
  windows: z.array(windowSchema).max(50).default([]).describe("When repairs may be written; by default, always."),
  rollout: rollout.prefault({}),
  budgets: budgets.prefault({}),
  breaker: breaker.prefault({}),
  checks: checks.prefault({}),
  load: load.prefault({}),
});
export type FleetPolicy = z.output<typeof fleetPolicySchema>;

export function modeFor(policy: FleetPolicy, module: string, clusterMode: Mode | undefined): Mode {
  const explicit = [clusterMode, moduleMode(policy, module)];
  if (explicit.includes("observe")) return "observe";
  return explicit.includes("enforce") ? "enforce" : policy.mode;
}

export function moduleMode({ modules }: FleetPolicy, module: string): Mode | undefined {
  return Object.hasOwn(modules, module) ? modules[module] : undefined;
}

export function discoveredMode({ discovered, outsideModules }: FleetPolicy): Mode | "off" {
  return discovered ?? (outsideModules ? "observe" : "off");
}
