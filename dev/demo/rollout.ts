import { eventually } from "../processes.ts";
import { chapter, DemoFailure, say, verify } from "./narrator.ts";
import { type ClusterName, NAMESPACE, type Stage } from "./stage.ts";
import { BILLING, readBack, reportPods } from "./workloads.ts";

const ROLLOUT = "billing@2.0";

async function hasLedgerUrl({ clusters }: Stage, name: ClusterName): Promise<boolean> {
  return (await readBack(clusters[name], BILLING["2.0"])).variables.includes("LEDGER_URL");
}

/** Stands in for the minutes between the scheduler's runs. */
async function runScheduleUntil({ stack }: Stage, what: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
  await eventually(async () => {
    await stack.tick();
    await stack.idle();
    if (!(await isSo())) throw new DemoFailure(`Not so: ${what}`);
  }, 60);
}

async function shipBilling(stage: Stage): Promise<void> {
  const { stack, clusters } = stage;
  await stack.pauseDelivery("remediate");
  for (const cluster of [clusters.north, clusters.south]) {
    await cluster.upgradeOverStaleOwner(BILLING["1.0"], BILLING["2.0"]);
    await reportPods(cluster, BILLING["2.0"], "ready");
  }
  const publishing = Object.entries(BILLING).map(([version, workload]) => {
    const manifest = stage.save(`billing-${version}.yaml`, JSON.stringify(workload));
    return stage.run("publish", "billing", version, "--filename", manifest, "--namespace", NAMESPACE);
  });
  await Promise.all(publishing);
  await stage.show("notify", "billing", "2.0", "--from", "1.0", "--phase", "applied", "--cluster", "north", "south");
  await stack.idle();
  stack.resumeDelivery();
}

export async function haltRollout(stage: Stage): Promise<void> {
  chapter("4. A repair that does harm");
  say(
    "billing 2.0 drops the variable LEDGER_URL from its manifest, but its code still reads it. It runs only because the",
    "variable was orphaned. The release pipeline announces the version, and the repair goes to the canary, north, first.",
  );
  await shipBilling(stage);
  await stage.stack.idle();
  verify({ "north has lost LEDGER_URL": !(await hasLedgerUrl(stage, "north")) });

  say("north's new pods crash. After the soak, fieldwarden compares their health with what it was before the repair.");
  await reportPods(stage.clusters.north, BILLING["2.0"], "crashing");
  await runScheduleUntil(stage, "the rollout halts", () => stage.stack.metricTotal("HaltedRollouts") > 0);
  await stage.show("rollout", "show", ROLLOUT);
  verify({ "south, in the next wave, still has LEDGER_URL": await hasLedgerUrl(stage, "south") });
}

export async function undoRollout(stage: Stage): Promise<void> {
  chapter("5. An undo");
  say("Each write was journalled before it was made, so the operator can take the whole rollout back.");
  await stage.show("rollout", "undo", ROLLOUT, "--yes");
  await runScheduleUntil(stage, "north gets LEDGER_URL back", () => hasLedgerUrl(stage, "north"));
  await reportPods(stage.clusters.north, BILLING["2.0"], "ready");

  const { owners, variables } = await readBack(stage.clusters.north, BILLING["2.0"]);
  verify({
    "north has LEDGER_URL again": variables.includes("LEDGER_URL"),
    "kubectl owns it again, as it did before the repair": owners.includes("kubectl-client-side-apply"),
  });
}
