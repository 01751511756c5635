// How the bundled scheduler gives a new policy to a large fleet, within its function's time.
import pMap from "p-map";
import { SIZES } from "../../../infra/service/sizes.ts";
import { MINUTE } from "../../../shared/fleet/model/time.ts";
import { register } from "../../../shared/fleet/operate/clusters.ts";
import { enforcing, setPolicy } from "../../../shared/fleet/operate/policy.ts";
import { ensureUpgraded } from "../../../shared/fleet/store/upgrade.ts";
import { kubeconfigOf } from "../../../shared/kube/credentials/kubeconfig.ts";
import { checkStoredKubeconfig } from "../../../shared/kube/credentials/stored-kubeconfig.ts";
import { startDynalite } from "../../dynalite.ts";
import { type FleetOperator, operatorOf } from "../../fleet-operator.ts";
import { startLocalStack } from "../../local-stack/stack.ts";
import { LOOPBACK } from "../../processes.ts";
import type { Row } from "../row.ts";
import { whole } from "../statistics.ts";

const MOST_RUNS = 20;

/** No cluster is visited, so none needs a credential or its first work item. */
async function addClusters(operator: FleetOperator, size: number): Promise<void> {
  const nothing = async (): Promise<undefined> => undefined;
  const registrar = {
    ...operator,
    kubeconfigs: { put: nothing, get: nothing, delete: nothing },
    work: { send: nothing },
  };
  const kubeconfig = kubeconfigOf({ cluster: { server: `https://${LOOPBACK}` }, user: { token: "unused" } });
  const credential = checkStoredKubeconfig(JSON.stringify(kubeconfig));
  await pMap(Array(size).keys(), (index) => register(registrar, { name: `c${index}`, credential }), { concurrency: 8 });
}

async function enrol(size: number): Promise<Row> {
  const dynalite = await startDynalite();
  const stack = await startLocalStack({ processes: 1, dynamodbUrl: dynalite.url });
  try {
    await stack.pauseDelivery();
    const operator = await operatorOf(stack);
    // The first piece of work does this, and none is delivered here.
    await ensureUpgraded(operator);
    await addClusters(operator, size);
    const { rollout } = await setPolicy(operator, enforcing);
    if (!rollout) throw new Error("the policy has no rollout");
    while (stack.metricTotal("ChecksQueued") < size || (await operator.store.rollouts.get(rollout))?.waking) {
      if (stack.invocations.length === MOST_RUNS) throw new Error("the policy has not reached every cluster");
      stack.advanceClock(MINUTE);
      await stack.tick();
    }
    const longest = Math.max(...stack.invocations.map(({ milliseconds }) => milliseconds / 1000));
    const { timeoutSeconds } = SIZES.schedule;
    return {
      work: `A new policy on ${whole(size)} clusters, until each has its work queued`,
      measured: `${stack.invocations.length} runs, the longest ${longest.toFixed(1)} s; ${(stack.calls.length / size).toFixed(1)} AWS calls a cluster`,
      target: `no run reaches its timeout of ${timeoutSeconds} s`,
      met: longest < timeoutSeconds,
    };
  } finally {
    await stack.stop();
    await dynalite.stop();
  }
}

export function run(sizes = [500, 5000]): Promise<Row[]> {
  return pMap(sizes, enrol, { concurrency: 1 });
}
