import pMap from "p-map";
import { changeCluster } from "../operate/clusters.ts";
import { decide } from "../operate/decide.ts";
import { type PolicySet, setPolicy } from "../operate/policy.ts";
import type { Fleet } from "../ports.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { describeChange } from "./changes.ts";
import type { SettingsFile } from "./file.ts";
import { type Plan, planOf, readPresent } from "./plan.ts";

export interface Applying {
  atOnce: boolean;
  /** Hears of each change once it is stored, so that a run that fails halfway can say what it did. */
  onDone(subject: string, change: string): void;
}

/**
 * What forbids comes before what allows, so no moment in between, and no run that is cut short, allows more than the
 * old settings or the new.
 */
export async function applyPlan(
  fleet: Fleet,
  file: SettingsFile,
  plan: Plan,
  { atOnce, onDone }: Applying,
): Promise<PolicySet | undefined> {
  async function decideEach({ decisions }: Plan, wanted: Plan["decisions"][number]["verdict"]): Promise<void> {
    for (const { cause, verdict } of decisions.filter((each) => each.verdict === wanted)) {
      await decide(fleet, cause, verdict);
      onDone(cause, `${cause}: ${verdict}`);
    }
  }

  async function changeEach(isDue: (change: { key: string; after?: unknown }) => boolean): Promise<void> {
    const changeOne = async ({ name, next, changes }: Plan["clusters"][number]): Promise<void> => {
      const due = changes.filter(isDue);
      if (due.length === 0) return;
      const setsMode = due.some(({ key }) => key === "mode");
      const mode = next.mode === "inherit" ? undefined : next.mode;
      await changeCluster(fleet, name, (cluster) => ({ ...cluster, labels: next.labels, ...(setsMode && { mode }) }));
      for (const change of due) onDone(name, `${name}: ${describeChange(change)}`);
    };
    await pMap(plan.clusters, changeOne, { concurrency: WRITES_AT_ONCE, stopOnError: false }).catch(
      ({ errors }: AggregateError) => Promise.reject(errors[0]),
    );
  }
  const opensCluster = ({ key, after }: { key: string; after?: unknown }): boolean =>
    key === "mode" && after !== "observe";

  await decideEach(plan, "denied");
  // Labels come before the policy too, since they say which clusters its first wave has.
  await changeEach((change) => !opensCluster(change));
  const set = plan.policy.changes.length > 0 ? await setPolicy(fleet, () => plan.policy.next, { atOnce }) : undefined;
  for (const change of plan.policy.changes) onDone("policy", `policy: ${describeChange(change)}`);
  await changeEach(opensCluster);
  // Going back to `observe` takes back the approvals, and the file may keep some.
  await decideEach(set ? planOf(file, await readPresent(fleet)) : plan, "approved");
  return set;
}
