// An undo that a command has acknowledged ends, for each of its repairs, as done or as refused.
import type { SimulatedFleet } from "../world/fleet.ts";

export function unfinishedUndos(fleet: SimulatedFleet): string[] {
  const standing = [...fleet.clusters.keys()]
    .flatMap((cluster) => fleet.journal(cluster))
    .filter(({ state, refusal }) => state === "written" && !refusal);
  return fleet.commands.flatMap(({ args, at, invocation }) => {
    const [first, second, third] = args;
    const isMeant = (entry): boolean =>
      first === "undo"
        ? entry.cluster === second || second === "--all"
        : first === "rollout" && second === "undo" && entry.rollouts.includes(third);
    const isWhole = !args.includes("--entry") && (second === "--all" || !args.includes("--since"));
    if (invocation.ending?.result !== 0 || !isWhole) return [];
    // An entry is dated a few calls before it is stored, and the command cannot know of it until then.
    const known = standing.filter((entry) => isMeant(entry) && Date.parse(entry.at) < at - 15_000);
    return known.map(({ id, cluster }) => `"${args.join(" ")}" has neither undone nor refused ${id} on ${cluster}`);
  });
}
