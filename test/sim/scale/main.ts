// Usage: node test/sim/scale/main.ts SIZE sound|harmful|late|denied [SEEDS]. One change spreads through a noisy fleet
// whose releases are named after their clusters. Prints a line of JSON for each seed, for dev/bench/fleet/scale.ts.
import { Invariants } from "../invariants/invariants.ts";
import { HOUR, MINUTE, SimulatedFleet } from "../world/fleet.ts";
import { addAppCluster, addNoise, DISCOVERING } from "../world/helm-cluster.ts";

const CANARIES = 3;
const SOAK = 10 * MINUTE;
const NOISE = 0.01;
const HARMS_AFTER = { harmful: 0, late: 3 * SOAK };

const [size, kind, seeds] = [Number(process.argv[2]), process.argv[3], Number(process.argv[4] ?? 1)];
for (let seed = 0; seed < seeds; seed++) console.log(JSON.stringify(await play(new SimulatedFleet({ seed }))));

/** Of every ten clusters, one is unreachable and one has another leftover too. One in twenty is scaled to zero. */
async function addClusters(fleet: SimulatedFleet) {
  const reachable = [];
  for (let index = 0; index < size; index++) {
    const app = await addAppCluster(fleet, `cluster-${index}`, {
      labels: { canary: String(index < CANARIES) },
      leftovers: index % 10 === 1 ? ["LEDGER", "TRACE"] : ["LEDGER"],
      spec: index % 20 === 4 ? { replicas: 0 } : {},
      harmsAfter: HARMS_AFTER[kind],
    });
    app.cluster.isDown = index % 10 === 9;
    if (!app.cluster.isDown) reachable.push(app);
  }
  return reachable;
}

function countCalls(fleet: SimulatedFleet) {
  const figures = { calls: 0, largestItemBytes: 0 };
  const byKey = new Map<string, number>();
  fleet.onCall(({ service, target, bytes = 0 }) => {
    if (service === "cluster") return;
    figures.calls++;
    figures.largestItemBytes = Math.max(figures.largestItemBytes, bytes);
    const [key] = target.split(" ");
    if (service === "table") byKey.set(key, (byKey.get(key) ?? 0) + 1);
  });
  return () => {
    const [busiestKey, busiestCalls] = [...byKey].reduce((a, b) => (b[1] > a[1] ? b : a));
    return { ...figures, busiestKey, busiestCalls };
  };
}

async function play(fleet: SimulatedFleet) {
  const invariants = new Invariants(fleet);
  // The default waves and soak. The default budget would let 200 clusters restart in an hour.
  const policy = { ...DISCOVERING, rollout: {}, budgets: { restartsPerHour: 5000 } };
  await fleet.setPolicy(kind === "denied" ? { ...policy, mode: "observe" } : policy);
  const affected = await addClusters(fleet);
  if (kind === "denied") {
    await fleet.tick();
    await fleet.run("deny", (await fleet.cause("LEDGER")).id);
    await fleet.run("enforce");
  }
  fleet.aws.table.indexLag = () => fleet.random.below(1000);
  addNoise(fleet, affected, NOISE, SOAK);
  const calls = countCalls(fleet);

  const start = fleet.clock.now;
  const reached = () => affected.filter(({ has }) => !has("LEDGER"));
  let minutes: number | undefined;
  for (let minute = 1; minute <= (4 * HOUR) / MINUTE; minute++) {
    fleet.functions.schedule();
    await fleet.wait(MINUTE);
    invariants.check();
    if (!minutes && reached().length === affected.length) minutes = (fleet.clock.now - start) / 60_000;
    for (const record of [fleet.aws.logs, fleet.aws.metrics]) record.length = 0;
  }
  await fleet.idle();
  invariants.checkAtRest();
  if (fleet.functions.errors.length > 0) throw fleet.functions.errors[0];

  const figures = calls();
  const { clusters, causes } = await fleet.json("status");
  const halt = causes.find(({ state, title }) => state === "halted" && title.includes("LEDGER"))?.note;
  const counts = { affected: affected.length, reached: reached().length, unreachable: clusters.unreachable.length };
  return { ...figures, ...counts, minutes, halt };
}
