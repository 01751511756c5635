import { type Command, Option } from "commander";
import { MINUTE } from "../../../shared/fleet/model/time.ts";
import { requireCluster } from "../../../shared/fleet/operate/clusters.ts";
import { colours, printable } from "../../terminal/style.ts";
import { duration } from "../arguments.ts";
import { fleetCommand, openFleet, print } from "../context.ts";
import type { FleetContext } from "../open-stack.ts";
import { examineAuditFlow, examineContact, examineCredential } from "./cluster.ts";
import { failed, type Result } from "./result.ts";
import { examineQueues, examineSchedule, examineSettings, examineWebhook } from "./stack.ts";

const COLOURS = { ok: colours.green, warning: colours.yellow, failed: colours.red };

interface DoctorOptions {
  kubeconfig?: string;
  context?: string;
  wait: number;
}

/** By subject, in the order in which they are to run. */
type Examinations = Record<string, () => Promise<Result>>;

export function addDoctorCommand(parent: Command): void {
  const wait = new Option("--wait <duration>", "for the check that it queues; with 0s it queues none, and only reads");
  fleetCommand(
    parent,
    "doctor [cluster]",
    "check the stack, and a cluster's credential, rights and audit flow",
    "doctor",
    "doctor eu-1 --context eu-1-admin",
  )
    .option("--kubeconfig <file>", "your own access to the cluster, to review each right")
    .option("--context <name>", "the context of that access")
    .addOption(wait.argParser(duration).default(2 * MINUTE, "2m"))
    .action(doctorAction);
}

async function doctorAction(name: string | undefined, options: DoctorOptions, command: Command): Promise<void> {
  const fleet = await openFleet(command);
  if (name) await requireCluster(fleet, name);
  const examinations = { ...ofStack(fleet, name), ...(name && ofCluster(fleet, name, options)) };

  const results: (Result & { subject: string })[] = [];
  for (const [subject, examine] of Object.entries(examinations)) {
    results.push({ subject, ...(await examine().catch((error: Error) => failed(error.message))) });
  }
  print(command, { results }, () => results.map(renderResult).join("\n"));
  if (results.some(({ verdict }) => verdict === "failed")) process.exitCode = 1;
}

function ofStack(fleet: FleetContext, name: string | undefined): Examinations {
  const { store } = fleet;
  return {
    stack: () => examineSettings(fleet),
    queues: () => examineQueues(fleet),
    schedule: async () => examineSchedule(fleet, await (name ? store.checksOf(name) : store.listChecks().all())),
    webhook: () => examineWebhook(fleet),
  };
}

/** Each reads the cluster's record anew, since the first may change it. */
function ofCluster(fleet: FleetContext, name: string, options: DoctorOptions): Examinations {
  return {
    contact: () => examineContact(fleet, name, options.wait),
    credential: async () => examineCredential(await requireCluster(fleet, name), fleet.now()),
    async rights() {
      const { examineRefusals, reviewRights } = await import("./rights.ts");
      const cluster = await requireCluster(fleet, name);
      return options.kubeconfig || options.context
        ? reviewRights(fleet, cluster, options)
        : examineRefusals(fleet, cluster);
    },
    audit: async () => examineAuditFlow(await requireCluster(fleet, name), fleet.now()),
  };
}

function renderResult({ subject, verdict, detail }: Result & { subject: string }): string {
  return `${COLOURS[verdict](verdict.padEnd("warning".length))}  ${subject.padEnd("credential".length)}  ${printable(detail)}`;
}
