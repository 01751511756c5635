// A registered cluster that runs the Helm release `shop`, of which the fleet is told nothing.
import { config, web } from "../../pipeline/support/objects.ts";
import { Deployer } from "./deployer.ts";
import type { SimulatedFleet } from "./fleet.ts";

export const DISCOVERING = { appliers: [], outsideModules: true, discovered: "enforce" };
const SETTINGS = config("settings", { kept: "yes" });
export const CHART = {
  1: [config("settings", { kept: "yes", dropped: "yes" }), web("web")],
  2: [SETTINGS, web("web")],
};

/** With `isAffected`, the upgrade has left the key `dropped` behind. With `needsIt`, its pods crash without that key. */
export async function addHelmCluster(
  fleet: SimulatedFleet,
  name: string,
  { isAffected = true, needsIt = false, labels = {} } = {},
) {
  const cluster = await fleet.register(name, { labels });
  const deployer = new Deployer(cluster, "shop");
  if (isAffected) deployer.create(CHART[1][0]);
  for (const version of ["1", "2"]) deployer.helm(version, CHART[version]);
  const hasKey = (): boolean => "dropped" in deployer.get(SETTINGS).data;
  if (needsIt) cluster.podsRun = hasKey;
  cluster.auditLog.length = 0;
  return { name, cluster, deployer, hasKey };
}

/** A Deployment that has MODE, and these variables. */
export function app(name: string, variables: string[], spec = {}) {
  const deployment = web(name);
  deployment.spec.template.spec.containers[0].env = ["MODE", ...variables].map((each) => ({ name: each, value: "1" }));
  return { ...deployment, spec: { ...deployment.spec, ...spec } };
}

/**
 * A cluster whose release, named after it, has left variables behind on its Deployment. `harmsAfter` is how many seconds
 * its pods last without LEDGER.
 */
export async function addAppCluster(
  fleet: SimulatedFleet,
  name: string,
  { leftovers = ["LEDGER"], harmsAfter = undefined, labels = {}, release = `shop-${name}`, spec = {} } = {},
) {
  const cluster = await fleet.register(name, { labels });
  const deployer = new Deployer(cluster, `ns-${name}`, release);
  const [before, after] = [leftovers, []].map((variables) => app(`${release}-web`, variables, spec));
  deployer.create(before);
  deployer.helm("1", [before]);
  deployer.helm("2", [after]);
  cluster.auditLog.length = 0;

  const has = (variable: string): boolean =>
    deployer.get(after).spec.template.spec.containers[0].env.some((each) => each.name === variable);
  /** Whatever else keeps its pods from running. */
  const troubles = new Set<string>();
  const lostAt = () => cluster.writes.find(({ after }) => !JSON.stringify(after.spec).includes("LEDGER"))?.at;
  const isHarmed = () => !has("LEDGER") && fleet.clock.now >= lostAt() + harmsAfter * 1000;
  cluster.podsRun = () => troubles.size === 0 && !isHarmed();
  const tellFleet = cluster.onWrite;
  cluster.onWrite = (write) => {
    tellFleet(write);
    if (harmsAfter > 0) fleet.clock.after(harmsAfter * 1000, () => cluster.reconcile());
  };
  const setTrouble = (trouble: string, isThere = true): void => {
    troubles[isThere ? "add" : "delete"](trouble);
    cluster.reconcile();
  };
  return { name, cluster, deployer, has, setTrouble, live: () => deployer.get(after) };
}

/** Each soak, this share of the clusters lose their pods for reasons of their own, for ten to thirty minutes. */
export function addNoise(
  fleet: SimulatedFleet,
  clusters: { setTrouble(trouble: string, isThere?: boolean): void }[],
  share: number,
  soakSeconds = 600,
): void {
  const { clock, random } = fleet;
  const strikeNext = (): void => {
    const seconds = (-Math.log(1 - random.fraction()) * soakSeconds) / (share * clusters.length);
    clock.after(seconds * 1000, () => {
      const [{ setTrouble }, trouble] = [clusters[random.below(clusters.length)], random.uuid()];
      setTrouble(trouble);
      clock.after((600 + random.below(1200)) * 1000, () => setTrouble(trouble, false));
      strikeNext();
    });
  };
  strikeNext();
}
