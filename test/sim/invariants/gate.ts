// No write outside the gate. This reads the stored documents itself, and shares no code with the gate.
import type { SimulatedFleet } from "../world/fleet.ts";

/** The manual allows a write for 3 s after the gate was asked. The rest is the time that calls take. */
const GRACE_MS = 4000;

/** Returns a function that says why a repair should not have been written now, if there is a reason. */
export function watchGate({ aws, clock, commands }: SimulatedFleet) {
  const history = new Map<string, { at: number; document }[]>();
  aws.table.onChange(({ partition, sort }, item) => {
    if (!["settings", "cluster", "rollout"].includes(sort)) return;
    const version = { at: clock.now, document: item && JSON.parse(item.body).doc };
    history.set(partition, [...(history.get(partition) ?? []), version]);
  });
  const asOf = (partition: string, time: number) => history.get(partition)?.findLast(({ at }) => at <= time)?.document;

  function obstacleAt(time: number, { cluster: name, module, rollouts }): string | undefined {
    const { paused, holds = [], policy = { modules: {} } } = asOf("settings#", time) ?? {};
    const cluster = asOf(`cluster#${name}`, time);
    if (!cluster) return "the cluster is not registered";
    if (paused) return "the fleet is paused";
    const covers = (hold) => Date.parse(hold.until) > time && (hold.module ?? module) === module;
    if ([...holds, ...cluster.holds].some(covers)) return "a hold lasts";
    const modes = [cluster.mode, policy.modules[module]];
    const observes = modes.includes("observe") || ![...modes, policy.mode].includes("enforce");
    const approves = ({ args, invocation }) =>
      args[0] === "approve" || (args[0] === "apply" && invocation.output.stdout.includes(": approved"));
    if (observes && !commands.some(approves)) return "the mode is observe";
    const stopped = rollouts.find((id) => ["halted", "aborted"].includes(asOf(`rollout#${id}`, time)?.state));
    return stopped && `rollout ${stopped} is stopped`;
  }

  return (entry): string | undefined => {
    const since = clock.now - GRACE_MS;
    const partitions = ["settings#", `cluster#${entry.cluster}`, ...entry.rollouts.map((id) => `rollout#${id}`)];
    const changes = partitions.flatMap((partition) => history.get(partition) ?? []).filter(({ at }) => at > since);
    const obstacles = [since, ...changes.map(({ at }) => at), clock.now].map((time) => obstacleAt(time, entry));
    return obstacles.every(Boolean) ? obstacles.at(-1) : undefined;
  };
}
