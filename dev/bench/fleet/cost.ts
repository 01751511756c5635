import type { Row } from "../row.ts";
import { sum, whole } from "../statistics.ts";
import { measureActivities } from "./activities.ts";
import {
  type Activities,
  type Activity,
  billFor,
  type KubeconfigStore,
  monthlyUsage,
  nearestQuota,
  perSecond,
} from "./bill.ts";
import type { Unit, Usage } from "./usage.ts";

const FLEET_SIZES = [100, 5000, 50_000];

const ACTIVITY_NAMES: Record<Activity, string> = {
  schedulerRun: "A run of the scheduler with nothing due",
  noiseBatch: "An audit batch of noise",
  edit: "An audit batch with an edit, and the look at its object",
  moduleSweep: "A clean sweep of one module",
  outsideSweep: "A clean sweep outside the modules",
  upgrade: "An upgrade of one module, with a repair and its soak",
};

const UNIT_NAMES: Partial<Record<Unit, string>> = {
  busySeconds: "s of Lambda",
  readUnits: "read units",
  writeUnits: "write units",
  queueRequests: "SQS requests",
  bucketPuts: "S3 writes",
  secretReads: "kubeconfig reads",
};

const rounded = (value: number): string => (value >= 100 ? whole(value) : String(Number(value.toPrecision(2))));

function describeUsage(usage: Usage): string {
  const used = Object.entries(UNIT_NAMES).filter(([unit]) => usage[unit as Unit] > 0);
  return used.map(([unit, name]) => `${rounded(usage[unit as Unit])} ${name}`).join(", ");
}

function rowsFor(clusters: number, measured: Record<KubeconfigStore, Activities>): Row[] {
  const month = (store: KubeconfigStore): { total: number; bill: string; quota: string } => {
    const usage = monthlyUsage(measured[store], clusters);
    const lines = Object.entries(billFor(usage, clusters, store)).filter(([, dollars]) => dollars > 0);
    const total = sum(lines.map(([, dollars]) => dollars));
    const { name, share } = nearestQuota(usage, clusters, store);
    return {
      total,
      bill: `$${whole(total)}: ${lines.map(([service, dollars]) => `${service} ${whole(dollars)}`).join(", ")}`,
      quota: `${rounded(share * 100)}% of ${name}`,
    };
  };
  const [table, secrets] = [month("table"), month("secrets-manager")];
  const usage = monthlyUsage(measured.table, clusters);
  const [requests, remediating] = [perSecond(usage, "webhookRequests"), perSecond(usage, "remediateSeconds")];
  const size = `${whole(clusters)} clusters`;
  return [
    {
      work: `Monthly bill for ${size}, kubeconfigs in the table`,
      measured: table.bill,
      baseline: `in Secrets Manager, ${secrets.bill}`,
      ratio: table.total / secrets.total,
    },
    { work: `Nearest AWS quota at ${size}`, measured: table.quota, baseline: `with Secrets Manager, ${secrets.quota}` },
    {
      work: `Average load at ${size}`,
      measured: `${rounded(requests)} webhook requests a second, ${rounded(remediating)} remediate functions at once`,
    },
  ];
}

export async function run(): Promise<Row[]> {
  const measured = {
    "secrets-manager": await measureActivities("secrets-manager"),
    table: await measureActivities("table"),
  };
  const activities = Object.entries(measured["secrets-manager"]).map(([name, usage]) => ({
    work: ACTIVITY_NAMES[name as Activity],
    measured: describeUsage(usage),
  }));
  return [...activities, ...FLEET_SIZES.flatMap((clusters) => rowsFor(clusters, measured))];
}
