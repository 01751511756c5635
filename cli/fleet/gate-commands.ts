// The commands that open and close the gate.

import type { Command } from "commander";
import * as z from "zod";
import { discoveredMode, type FleetPolicy, fleetPolicySchema } from "../../shared/fleet/model/fleet-policy.ts";
import { moduleName, NO_MODULE } from "../../shared/fleet/model/names.ts";
import type { Hold } from "../../shared/fleet/model/settings.ts";
import { after } from "../../shared/fleet/model/time.ts";
import { changeCluster } from "../../shared/fleet/operate/clusters.ts";
import { enforcing, type PolicyOptions, setPolicy } from "../../shared/fleet/operate/policy.ts";
import { changeSettings, readSettings } from "../../shared/fleet/store/shared-state.ts";
import { validated } from "../../shared/formats/input-error.ts";
import { duration } from "./arguments.ts";
import { fleetCommand, openFleet, print } from "./context.ts";
import type { FleetContext } from "./open-stack.ts";

const AT_ONCE = ["--at-once", "begin no rollout that could be aborted; each repair still spreads in steps"] as const;
const REASON = ["--reason <text>", "shown by status", shortReason, "no reason was given"] as const;

interface HoldScope {
  cluster?: string;
  module?: string;
}

export function addGateCommands(parent: Command): void {
  const policy = parent.command("policy").description("show or set the fleet's policy");
  policy.addHelpText("after", "\nExample:\n  fieldwarden fleet policy show");
  fleetCommand(policy, "show", "print the policy, with every default", "policy show > policy.yaml").action(showAction);
  fleetCommand(
    policy,
    "schema",
    "print the policy's JSON Schema, for editors",
    "policy schema > fleet.schema.json",
  ).action(() => {
    console.log(JSON.stringify(z.toJSONSchema(fleetPolicySchema, { io: "input" }), null, 2));
  });
  fleetCommand(
    policy,
    "set <file>",
    "replace the policy; the repairs that it newly allows go through the waves",
    "policy set policy.yaml",
  )
    .option(...AT_ONCE)
    .action(async (file: string, _options: object, command: Command) => {
      const { readYamlFile } = await import("../input/policy-file.ts");
      const next = await readYamlFile(file, fleetPolicySchema);
      await setAction(command, () => next);
    });

  fleetCommand(parent, "enforce", "begin to repair published and discovered modules, canaries first", "enforce")
    .option(...AT_ONCE)
    .action((_options: object, command: Command) => setAction(command, enforcing));
  fleetCommand(
    parent,
    "observe",
    "take back all approvals, and repair only where a module or cluster is set to enforce",
    "observe",
  ).action((_options: object, command: Command) =>
    setAction(command, (current) => ({ ...current, mode: "observe" }), { keepsOnly: [] }),
  );

  fleetCommand(parent, "pause", "stop every repair, at once", 'pause --reason "incident 4711"')
    .option(...REASON)
    .action(async ({ reason }: { reason: string }, command: Command) => {
      const fleet = await openFleet(command);
      const paused = { since: fleet.now(), reason };
      await changeSettings(fleet.store, (settings) => ({ ...settings, paused }));
      print(command, { paused }, () => "Paused: no repair passes the gate from now on. Checks and undo go on.");
    });
  fleetCommand(parent, "resume", "end the pause", "resume").action(async (_options: object, command: Command) => {
    const { store } = await openFleet(command);
    await changeSettings(store, (settings) => ({ ...settings, paused: undefined }));
    print(command, { paused: false }, () => "Resumed. What the pause held back follows by itself.");
  });

  fleetCommand(
    parent,
    "hold",
    "stop the repairs of a cluster, a module or both, for a time",
    "hold --cluster eu-1 --for 2h",
  )
    .option("--cluster <name>", "by default, every cluster")
    .option("--module <name>", "by default, every module")
    .requiredOption("--for <duration>", "such as 2h or 7d", duration)
    .option(...REASON)
    .action(async (options: HoldScope & { for: number; reason: string }, command: Command) => {
      const fleet = await openFleet(command);
      const hold = { module: options.module, until: after(fleet.now(), options.for), reason: options.reason };
      await replaceHold(fleet, options, hold);
      print(command, { cluster: options.cluster, hold }, () => `On hold until ${hold.until}.`);
    });
  fleetCommand(parent, "release", "end a hold early", "release --cluster eu-1")
    .option("--cluster <name>", "as given to hold")
    .option("--module <name>", "as given to hold")
    .action(async (scope: HoldScope, command: Command) => {
      await replaceHold(await openFleet(command), scope, undefined);
      print(command, { released: { cluster: scope.cluster, module: scope.module } }, () => "Released.");
    });
}

async function showAction(_options: object, command: Command): Promise<void> {
  const { dump } = await import("js-yaml");
  const { policy: stored, revision, transition } = await readSettings((await openFleet(command)).store);
  const policy = { ...stored, discovered: discoveredMode(stored) };
  print(command, { policy, revision, rollout: transition?.rollout }, () =>
    dump(policy, { skipInvalid: true }).trimEnd(),
  );
}

async function setAction(
  command: Command,
  change: (policy: FleetPolicy) => FleetPolicy,
  options: PolicyOptions = {},
): Promise<void> {
  const { atOnce } = command.opts<{ atOnce?: boolean }>();
  const { settings, rollout } = await setPolicy(await openFleet(command), change, { atOnce, ...options });
  const { policy, revision } = settings;
  print(command, { policy, revision, rollout: rollout?.id }, () => {
    const under = rollout ? ` The repairs that it newly allows go through the waves, as rollout ${rollout.id}.` : "";
    return `The policy holds now. The fleet's mode is ${policy.mode}.${under}${describeDiscovery(policy)}`;
  });
}

function describeDiscovery(policy: FleetPolicy): string {
  const discovered = discoveredMode(policy);
  if (discovered === policy.mode) return "";
  if (discovered === "enforce")
    return " Discovered releases are repaired only where a module or cluster is set to enforce.";
  if (policy.mode === "observe") return "";
  return ` Releases that nobody announced are not repaired, since the policy has discovered: ${discovered}.`;
}

async function replaceHold(fleet: FleetContext, { cluster, module }: HoldScope, hold: Hold | undefined): Promise<void> {
  if (module && module !== NO_MODULE) validated(moduleName, module, JSON.stringify(module));
  const replaced = (holds: Hold[]): Hold[] => {
    const current = holds.filter(({ until }) => fleet.now() < until);
    const others = current.filter((each) => each.module !== module);
    if (!hold && others.length === current.length)
      throw new Error("there is no such hold: see fieldwarden fleet status");
    return hold ? [...others, hold] : others;
  };
  if (cluster) await changeCluster(fleet, cluster, (each) => ({ ...each, holds: replaced(each.holds) }));
  else await changeSettings(fleet.store, (settings) => ({ ...settings, holds: replaced(settings.holds) }));
}

/** It is copied into every finding that is held back. */
function shortReason(text: string): string {
  return text.slice(0, 200);
}
