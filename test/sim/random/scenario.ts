// What a seed stands for: a small fleet, and a list of things that happen to it.
import * as fc from "fast-check";

const pick = fc.constantFrom;
/** Counted round, so that it names a cluster of any fleet. */
const index = fc.nat(5);

const fault = pick("kill-after", "kill-before", "fail", "lose-answer", { stall: 10 });
const caller = pick("remediate", "remediate", "remediate", "schedule", "notify", "audit-webhook", "operator");

/** Hits the call that comes `after` so many others of its kind. Most calls are reads of the table, so some aim elsewhere. */
const callFault = fc.oneof(
  fc.record({ do: pick("fault"), fault, caller, isWrite: fc.boolean(), after: fc.nat(24) }),
  fc.record({
    do: pick("fault"),
    fault,
    service: pick("cluster", "bucket", "queue", "topic"),
    isWrite: pick(true),
    after: fc.nat(2),
  }),
);

const messageFault = fc.record({
  do: pick("garble"),
  queue: pick("work", "notifications"),
  fault: pick("lose", "double", 2, 900),
});

const deployment = fc.record({
  do: pick("deploy"),
  /** By default, all. */
  cluster: fc.option(index, { nil: undefined, freq: 3 }),
  version: pick("2", "3", "1"),
  told: pick("by name", "by selector", "by audit", "as a plan", "not at all"),
});

const command = fc.record({
  do: pick("command"),
  command: pick(
    "pause",
    "resume",
    "enforce",
    "observe",
    "hold --for 1h",
    "hold --for 1h --cluster CLUSTER",
    "release",
    "mode CLUSTER observe",
    "mode CLUSTER inherit",
    "label CLUSTER canary=true",
    "label CLUSTER canary-",
    "check CLUSTER",
    "undo CLUSTER --yes",
    "undo --all --since 9d --yes",
    "approve CAUSE",
    "deny CAUSE",
    "rollout resume ROLLOUT",
    "rollout promote ROLLOUT",
    "rollout abort ROLLOUT",
    "rollout undo ROLLOUT --yes",
  ),
  target: index,
});

const outage = fc.record({ do: pick("outage"), cluster: index, seconds: pick(1, 200, 4000) });
/** A workload's pods are down for a while, for a reason of their own. */
const noise = fc.record({ do: pick("noise"), cluster: index, seconds: pick(100, 1000) });
/** The short waits end in the middle of a function's work, so that the next step races with it. */
const schedule = fc.record({ do: pick("schedule"), after: pick(60, 200, 660), for: pick(5, 0.1, 0.2, 0.3, 0.5) });
const wait = fc.record({ do: pick("wait"), seconds: pick(5, 0.05, 0.1, 0.2, 0.4) });

const step = fc.oneof(
  { arbitrary: schedule, weight: 5 },
  { arbitrary: wait, weight: 2 },
  { arbitrary: command, weight: 4 },
  { arbitrary: callFault, weight: 4 },
  { arbitrary: deployment, weight: 2 },
  { arbitrary: messageFault, weight: 1 },
  { arbitrary: outage, weight: 1 },
  { arbitrary: noise, weight: 1 },
);

const cluster = fc.record({
  isCanary: pick(false, false, true),
  hasOrphans: pick(true, true, true, false),
  /** Only this cluster's first version had one more key. */
  hasMore: pick(false, false, true),
  workload: pick("running", "running", "running", "down", "at zero"),
});

export const scenarios = fc.record({
  /** Decides how long each call takes, and so who wins each race. */
  timing: fc.nat(999),
  indexLagSeconds: pick(0, 1, 20),
  module: pick(
    { isPublished: true },
    { isHelm: true },
    { isHelm: true, isPublished: true },
    { isPublished: true, isUnannounced: true },
  ),
  onRegression: pick("halt", "undo"),
  /** For how long pods last without a key that the module's later versions have dropped. */
  harmsAfter: pick(undefined, undefined, 0, 0, 1500),
  /** What a discovered release, and so its objects, are named after. */
  namedAfter: pick("module", "cluster", "nothing"),
  clusters: fc.array(cluster, {
    minLength: 1,
    maxLength: 4,
  }),
  steps: fc.array(step, { maxLength: 24, size: "max" }),
});
