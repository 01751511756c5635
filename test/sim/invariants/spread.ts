// The promises about how far a change goes. They are judged from the clusters and from what operators typed and read,
// and from none of the fleet's records. A change is known by the value that it takes away, whatever the object is called.
import { keyOf } from "../world/api-server.ts";
import type { Write } from "../world/cluster.ts";
import type { SimulatedFleet } from "../world/fleet.ts";

/** A soak begins when the gate opens, which is a few calls before the write, of which one may be slow. */
const SLACK_MS = 15_000;
/** The manual allows a write for 3 s after the gate was asked. */
const GRACE_MS = 4000;
const GROWTH = 4;

type Fate = "is soaking" | "was taken back" | "has crashed the pods" | "has run in no pod" | "has passed";

/** Returns a function that takes note of a write, and gives the promise that it breaks and how, if it breaks one. */
export function watchSpread(fleet: SimulatedFleet) {
  const { aws, commands } = fleet;
  const histories = new Map<string, { writes: Write[]; isProven: boolean }>();
  const typedSince = (time: number, ...words: string[]): boolean =>
    commands.some(
      ({ args, at, invocation }) =>
        (at > time || !invocation.ending) && args.slice(0, 2).some((word) => words.includes(word)),
    );

  function breachOf(field: string, write: Write): [string, string] | undefined {
    const denial = commands.findLast(
      ({ args, invocation }) => args[0] === "deny" && invocation.output.stdout.includes(`${field})`),
    );
    if (denial?.endedAt < write.at - GRACE_MS && !typedSince(denial.at - 60_000, "approve"))
      return ["a denied change reaches none", `${field} is denied`];

    // A published module has a namespace of its name, and its changes are its own.
    const { namespace } = write.after.metadata;
    const change = fleet.published.has(namespace) ? `${namespace} ${field}` : field;
    const history = histories.get(change) ?? { writes: [], isProven: false };
    histories.set(change, history);
    const [{ policy }] = aws.table.documents("settings#", "settings");
    const soakMs = Math.max(0, policy.rollout.soakSeconds * 1000 - SLACK_MS);
    const fate = (trial: Write): Fate => fateOf(trial, field, soakMs, write.at);
    const earlier = history.writes.filter(({ cluster }) => cluster !== write.cluster);
    const isWaived = (trial: Write): boolean =>
      fate(trial) === "has run in no pod" && typedSince(trial.at + soakMs, "approve");
    history.isProven ||= history.writes.some((trial) => fate(trial) === "has passed" || isWaived(trial));
    history.writes.push(write);
    if (history.isProven) {
      const count = (writes: Write[]): number => new Set(writes.map(({ cluster }) => cluster)).size;
      const soaked = count(history.writes.filter(({ at }) => at + soakMs <= write.at));
      const isTooMany = count(history.writes) > GROWTH * soaked && !typedSince(0, "approve", "promote", "resume");
      return isTooMany ? ["a change spreads in steps", `${field} has soaked on only ${soaked}`] : undefined;
    }
    const isInTheWay = (trial: Write): boolean =>
      fate(trial) === "is soaking" || !typedSince(trial.at - SLACK_MS, "approve", "resume", "promote", "abort", "undo");
    const obstacle = earlier.find(isInTheWay);
    return (
      obstacle && [
        "one cluster first, until there is proof",
        `on ${obstacle.cluster.name} the loss of ${field} ${fate(obstacle)}`,
      ]
    );
  }

  return (write: Write): [string, string] | undefined => {
    const kept = fieldsIn(write.after);
    const lost = fieldsIn(write.before).filter((field) => !kept.includes(field));
    return lost.map((field) => breachOf(field, write)).find(Boolean);
  };
}

function fateOf({ cluster: { server }, at, after }: Write, field: string, soakMs: number, now: number): Fate {
  const end = Math.min(at + soakMs, now);
  const hasIt = (time: number): boolean => fieldsIn(server.asOf(time, keyOf(after)) ?? {}).includes(field);
  // After the soak, a field that comes back without the mark of an undo is a later deploy's, and no verdict on this.
  const isUndone = hasIt(now) && server.asOf(now, keyOf(after)).metadata.annotations?.["fieldwarden/keep"];
  if (hasIt(end) || (now < at + 2 * soakMs && isUndone)) return "was taken back";
  if (now < at + soakMs) return "is soaking";
  const statusAt = (workload, time: number) => server.asOf(time, keyOf(workload))?.status ?? {};
  const isHarmed = (workload): boolean =>
    [end, now].every(
      (time) => statusAt(workload, time).availableReplicas < statusAt(workload, at - 1).availableReplicas,
    );
  if (server.all("Deployment", after.metadata.namespace).some(isHarmed)) return "has crashed the pods";
  const hasRun = (time: number): boolean =>
    statusAt(after, time).updatedReplicas > 0 && statusAt(after, time).availableReplicas > 0;
  return after.kind !== "Deployment" || hasRun(end) || hasRun(now) ? "has passed" : "has run in no pod";
}

/** As a finding's path would end. */
function fieldsIn({ data = {}, spec }): string[] {
  const { volumes = [], containers = [] } = spec?.template.spec ?? {};
  return [
    ...Object.keys(data).map((key) => `.data.${key}`),
    ...volumes.map(({ name }) => `.volumes[name="${name}"]`),
    ...containers.flatMap(({ env = [] }) => env.map(({ name }) => `.env[name="${name}"]`)),
  ];
}
